"""Dot plots and heatmaps of the tables that `nearfold summarize` writes."""

from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal

from . import _native
from ._labels import as_column, is_missing
from ._picture import Picture, draw


def plot_summary(
    table: Any,
    path: str | PathLike[str] | None = None,
    *,
    kind: Literal["dots", "heatmap"] | None = None,
    top: int | None = None,
    features: Sequence[str] | None = None,
    scaled: bool | None = None,
    palette: str | Sequence[str] | None = None,
    title: str | None = None,
    dpi: int | None = None,
) -> Picture | None:
    """Draw a table of markers, words or shares to a file or, without a path, return it as a `Picture`.

    Parameters
    ----------
    table : data frame or mapping
        For markers, its columns are the group, `feature`, `mean`, `share` and, to rank them by, `auc`.
    path : path, default=None
        Its extension picks the format: .png, .svg or .pdf.
    kind : "dots" or "heatmap", default=None
        None is dots for genes and words, and otherwise a heatmap.
    top : int, default=None
        How many of each group's best features to show. None makes about 50 in all.
    features : sequence of str, default=None
        Show these instead, in this order.
    scaled : bool, default=None
        Colour by each feature's range across the groups. None does so for markers.
    palette : str or sequence of str, default=None
        A palette for values, or a scale's colours.
    title : str, default=None
    dpi : int, default=None
        The resolution. None is 300 for a file.
    """
    if isinstance(table, str | PathLike):
        raise TypeError("table must be a data frame; read the file first, as with pandas.read_csv")
    columns = [
        (str(name), ["" if is_missing(cell) else str(cell) for cell in as_column(table[name], str(name))])
        for name in getattr(table, "columns", table)
    ]
    if len({len(cells) for _, cells in columns}) > 1:
        raise ValueError("the columns of table differ in length")
    chosen = [features] if isinstance(features, str) else None if features is None else list(features)
    options = {"kind": kind, "top": top, "features": chosen, "scaled": scaled, "title": title}
    drawn = draw(
        lambda target, style: _native.plot_summary(columns, target, options | style), path, palette, dpi
    )
    return Picture(drawn) if path is None else None
