"""Pictures of a layout, the same as the command line's."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

import numpy as np

from . import _native
from ._arrays import Matrix, as_layout
from ._errors import translate_errors
from ._ids import in_order_of
from ._labels import as_column, classes, is_missing
from ._permissions import writing
from ._reports import warn

# Up to this many distinct whole numbers are classes, as on the command line.
MAX_NUMBERED_CLASSES = 60
# Enough for a notebook's cell.
SCREEN_DPI = 110


@dataclass(frozen=True)
class Picture:
    """A PNG image, which shows itself in a notebook."""

    png: bytes = field(repr=False)

    def _repr_png_(self) -> bytes:
        return self.png


def plot(
    layout: Matrix,
    path: str | PathLike[str] | None = None,
    *,
    color: Any = None,
    columns: Mapping[str, Any] | Any = None,
    title: str | None = None,
    axes: Sequence[int] | None = None,
    point_size: float | None = None,
    dpi: int | None = None,
    names: bool = True,
) -> Picture | None:
    """Draw a layout to a file or, without a path, return it as a `Picture`.

    Parameters
    ----------
    layout : matrix
        A data frame's column names label the axes.
    path : path, default=None
        Its extension picks the format: .png, .svg, or .html for an interactive page.
    color : array or str, default=None
        A value for each row, or the name of one of `columns`. Text, categories and a few distinct whole
        numbers are classes; other numbers get a colour scale.
    columns : mapping or data frame, default=None
        More values for each row, which the page shows, searches and offers as colourings.
    title : str, default=None
    axes : sequence of ints, default=None
        One to three dimensions to show, counted from 0.
    point_size : float, default=None
        A factor on the points' diameter.
    dpi : int, default=None
        The resolution. None is 300 for a file.
    names : bool, default=True
        Write each class's name on the map.
    """
    points, columns = as_layout(layout, "layout")[0], in_order_of(layout, columns, ("layout", "columns"))
    given = {
        str(name): in_order_of(layout, columns[name], ("layout", f"columns[{name!r}]"))
        if isinstance(columns, Mapping)
        else columns[name]
        for name in (() if columns is None else getattr(columns, "columns", columns))
    }
    if isinstance(color, str):
        if color not in given:
            raise ValueError(
                f"color is {color!r}, which is not among the columns: {', '.join(given) or 'none'}"
            )
        label, color = color, given.pop(color)
    else:
        label = str(getattr(color, "name", None) or "label")
        color = in_order_of(layout, color, ("layout", "color"))
    coloring = None if color is None else (label, _as_native(color, label))
    options = {
        "title": title,
        "axes": None if axes is None else list(axes),
        "axis_names": [str(name) for name in getattr(layout, "columns", [])] or None,
        "point_size": point_size,
        "dpi": SCREEN_DPI if dpi is None and path is None else dpi,
        "names": names,
    }
    others = [(name, _as_native(values, name)) for name, values in given.items()]
    with translate_errors({}, {}, {}), nullcontext() if path is None else writing(path) as target:
        png, warnings = _native.plot(points, target, coloring, others, options)
    for message in warnings:
        warn(message)
    return Picture(png) if path is None else None


def _as_native(values: Any, name: str) -> object:
    if not hasattr(getattr(values, "array", values), "categories"):
        column = as_column(values, name)
        if column.dtype.kind not in "biuf":
            return ["" if is_missing(value) else str(value) for value in column]
        if column.dtype.kind == "f" or len(np.unique(column)) > MAX_NUMBERED_CLASSES:
            # Text keeps every digit of a long id.
            is_exact = column.dtype.kind == "f" or np.abs(column).max() <= 2**53
            return np.ascontiguousarray(column, np.float64) if is_exact else [str(value) for value in column]
    levels, codes = classes(values, name)
    # Drop unused categories, so that a shared picture does not reveal rows that were filtered out.
    used = np.unique(codes[codes >= 0])
    return [str(levels[code]) for code in used], np.where(codes < 0, -1, np.searchsorted(used, codes))
