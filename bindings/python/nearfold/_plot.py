"""Pictures of a layout, the same as the command line's."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _anndata, _native, _plot_anndata
from ._arcsinh import Arcsinh
from ._arrays import Matrix, as_layout
from ._ids import in_order_of
from ._picture import Picture, draw
from ._plot_columns import Features, as_native, find
from ._vectors import column_names, holds_vectors

if TYPE_CHECKING:
    from ._widget import MapWidget

#: What nearfold, scanpy and Seurat call their clusters.
CLUSTERINGS = ("cluster", "leiden", "louvain", "seurat_clusters")


def plot(
    layout: Matrix,
    path: str | PathLike[str] | None = None,
    *,
    color: Any = None,
    columns: Mapping[str, Any] | Any = None,
    features: Matrix | None = None,
    feature_names: Sequence[str] | None = None,
    counts: bool | None = None,
    arcsinh: Arcsinh = None,
    basis: str | None = None,
    layer: str | None = None,
    split: Any = None,
    palette: str | Sequence[str] | None = None,
    title: str | None = None,
    axes: Sequence[int] | None = None,
    point_size: float | None = None,
    dpi: int | None = None,
    names: bool = True,
    feature_size: int | None = None,
    interactive: bool = False,
) -> "Picture | MapWidget | None":
    """Draw a layout to a file or, without a path, return it for a notebook.

    Parameters
    ----------
    layout : matrix or AnnData
        A data frame's column names label the axes. An AnnData gives its map, its `obs` as the columns, and
        its genes as the features.
    path : path, default=None
        Its extension picks the format: .png, .svg, .pdf, or .html for an interactive page.
    color : array, str or list of str, default=None
        A value for each row, or names of columns and features, each of which gets a panel. Text, categories
        and cluster numbers are classes; other numbers get a colour scale.
    columns : mapping or data frame, default=None
        More values for each row, which the page shows, searches, exports and offers as colourings. For an
        AnnData they replace `obs`. A column of vectors is left out.
    features : matrix, default=None
        The genes or markers behind the map, dense or sparse. The page colours by them, and lists those that
        set a selection apart.
    feature_names : sequence of str, default=None
        Their names, unless `features` is a data frame.
    counts : bool, default=None
        Whether the features are raw counts, which are normalised and get log1p. By default an AnnData's
        whole numbers are.
    arcsinh : float, sequence or mapping, default=None
        The features' cofactors. By default an AnnData has those of its map.
    basis : str, default=None
        The entry of an AnnData's `obsm` to draw. By default it is the map that nearfold wrote last.
    layer : str, default=None
        The layer of an AnnData that has the features.
    split : array or str, default=None
        A class for each row, or a column's name. Each class gets a panel, with the other rows in grey.
    palette : str or sequence of str, default=None
        A palette for classes, one for values, or both, such as "tab20,magma"; or colours such as "#1b9e77".
    title : str, default=None
    axes : sequence of ints, default=None
        One to three dimensions to show, counted from 0.
    point_size : float, default=None
        A factor on the points' diameter.
    dpi : int, default=None
        The resolution. None is 300 for a file.
    names : bool, default=True
        Write each class's name on the map.
    feature_size : int, default=None
        The most bytes that a page spends on features, though a panel of up to 64 is always held whole. None
        is 50 MiB. With 0 the page has only those of `color`.
    interactive : bool, default=False
        Return the page as a widget for Jupyter, whose `selection` has the numbers of the selected rows. It
        needs the extra `nearfold[widget]`.
    """
    if interactive and path is not None:
        raise ValueError("interactive=True shows the page in a notebook; to save it, give only the path")
    is_page = interactive or (path is not None and Path(path).suffix.lower() == ".html")
    source, noun, is_anndata = None, None, _anndata.is_anndata(layout)
    adata, layout = layout, _plot_anndata.layout(layout, basis) if is_anndata else layout
    if features is not None:
        features = in_order_of(layout, features, ("layout", "features"))
        source = Features.of(features, feature_names, counts=bool(counts), arcsinh=arcsinh)
    if is_anndata:
        named = [*(_names(color, len(layout)) or ()), *([split] if isinstance(split, str) else ())]
        columns = _plot_anndata.columns(adata, named) if columns is None else columns
        stem = str(layout.columns[0]).rstrip("1")
        source = source or _plot_anndata.features(adata, stem, layer, counts, arcsinh)
        noun = _plot_anndata.nouns(adata)[0]
    elif basis is not None or layer is not None:
        raise ValueError("basis and layer are for an AnnData, but layout is a matrix")
    elif source is None and (counts or arcsinh is not None or feature_names is not None):
        raise ValueError("counts, arcsinh and feature_names describe the features, but none are given")

    points, given = as_layout(layout, "layout")[0], _named_columns(layout, columns)
    if color is None and is_anndata:
        color = next((name for name in CLUSTERINGS if name in given), None)
    wanted, arrays = _names(color, len(points)), []
    if wanted is None:
        arrays.append(_named_array(layout, color, "color", "label"))
    if split is not None and not isinstance(split, str):
        arrays.append(_named_array(layout, split, "split", "sample"))
    listed = [*arrays, *given.items()]
    lacking = [
        name for name in wanted or () if not find(name, [*given]) and not (source and source.find(name))
    ]
    if lacking and is_anndata and features is None and layer is None and adata.raw:
        source = _plot_anndata.features(adata, stem, _plot_anndata.RAW, counts, arcsinh)
    colors = [(False, 0)] if wanted is None else _find_colors(wanted, [name for name, _ in listed], source)

    # The command's output holds NaN for the cells that it left out.
    placed = np.flatnonzero(~np.isnan(points).all(axis=1)) if is_anndata else np.arange(len(points))
    rows = placed if len(placed) < len(points) else None
    needs_features = (is_page and feature_size != 0) or any(is_feature for is_feature, _ in colors)
    split_at = len(arrays) - 1 if split is not None else None
    if isinstance(split, str):
        split_at = _find_colors([split], [name for name, _ in listed], None, "split")[0][1]
    options = {
        "title": title,
        "axes": None if axes is None else list(axes),
        "axis_names": [str(name) for name in column_names(layout)] or None,
        "point_size": point_size,
        "names": names,
        "split": split_at,
        "noun": noun,
        "feature_size": feature_size,
        "widget": interactive,
        "rows": None if rows is None else rows.astype(np.uint64),
    }
    arguments = (
        points if rows is None else points[rows],
        [(name, as_native(values, name, rows)) for name, values in listed],
        colors,
        source.to_native(len(points)) if source and needs_features else None,
    )
    drawn = draw(lambda target, style: _native.plot(*arguments, target, options | style), path, palette, dpi)
    if not interactive:
        return Picture(drawn) if path is None else None
    from ._widget import MapWidget

    return MapWidget(drawn, placed, len(points))


def _named_columns(layout: Any, columns: Any) -> dict[str, Any]:
    columns = in_order_of(layout, columns, ("layout", "columns"))
    named = {
        str(name): in_order_of(layout, columns[name], ("layout", f"columns[{name!r}]"))
        if isinstance(columns, Mapping)
        else columns[name]
        for name in (() if columns is None else getattr(columns, "columns", columns))
    }
    return {name: values for name, values in named.items() if not holds_vectors(values)}


def _named_array(layout: Any, values: Any, argument: str, unnamed: str) -> tuple[str, Any]:
    return str(getattr(values, "name", None) or unnamed), in_order_of(layout, values, ("layout", argument))


def _names(color: Any, rows: int) -> list[str] | None:
    """The names that `color` gives, or None if it holds a value for each row."""
    if color is None or isinstance(color, str):
        return [] if color is None else [color]
    are_names = not hasattr(color, "iloc") and hasattr(color, "__len__") and len(color) != rows
    return list(color) if are_names and all(isinstance(name, str) for name in color) else None


def _find_colors(
    wanted: list[str], columns: list[str], source: Features | None, argument: str = "color"
) -> list[tuple[bool, int]]:
    """For each, whether it is a feature, and its place among those or the columns."""
    colors: list[tuple[bool, int]] = []
    for name in wanted:
        as_column, as_feature = find(name, columns), source.find(name) if source else []
        if as_column and (columns[as_column[0]] == name or not as_feature):
            colors.append((False, as_column[0]))
        elif as_feature:
            colors += [(True, at) for at in as_feature]
        else:
            among = f"the columns: {', '.join(columns) or 'none'}"
            features = source.described(name) if source else ""
            raise ValueError(f"{argument} is {name!r}, which is not among {features}{among}")
    return list(dict.fromkeys(colors))
