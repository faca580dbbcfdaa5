"""Classes, from labels of any type."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _gpu
from ._ids import in_order_of


def as_column(values: Any, name: str) -> NDArray[Any]:
    values = _gpu.to_host(values)
    # NumPy would turn a NaN among strings into the word.
    has_text = isinstance(values, list | tuple) and any(isinstance(each, str) for each in values)
    column = np.asarray(values, dtype=object if has_text else None)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.ndim != 1:
        raise ValueError(f"{name} must hold one value for each row, but its shape is {column.shape}")
    return column


def classes(values: Any, name: str) -> tuple[list[Any], NDArray[np.int64]]:
    """The distinct labels, and each row's position among them: -1 for None or NaN."""
    factor = getattr(values, "array", values)
    if hasattr(factor, "categories") and hasattr(factor, "codes"):
        return list(factor.categories), factor.codes.astype(np.int64)
    column = as_column(values, name)
    codes = np.full(len(column), -1, np.int64)
    if column.dtype != object:
        known = column == column
        distinct, codes[known] = np.unique(column[known], return_inverse=True)
        return distinct.tolist(), codes
    levels = [label for label in dict.fromkeys(column) if not is_missing(label)]
    levels.sort(key=lambda label: (isinstance(label, str), label))
    positions = {label: at for at, label in enumerate(levels)}
    codes[:] = [positions.get(label, -1) for label in column]
    return levels, codes


def is_missing(label: Any) -> bool:
    try:
        return label is None or (not isinstance(label, np.ndarray) and bool(label != label))
    except TypeError:  # pandas' NA is neither true nor false.
        return True


def as_text(label: Any) -> str:
    """pandas makes whole numbers floats as soon as one is missing, but they are still the same classes."""
    return str(int(label) if isinstance(label, float | np.floating) and float(label).is_integer() else label)


class Column(NamedTuple):
    """A named column of labels, as `classes` gives it."""

    name: str
    classes: list[Any]
    codes: NDArray[np.int64]

    def to_native(self) -> tuple[str, list[str], NDArray[np.int64]]:
        return self.name, [as_text(label) for label in self.classes], self.codes


def as_columns(values: Any, reference: Any, argument: str, unnamed: str) -> list[Column]:
    """One vector of labels, or a data frame, dict or matrix of several, in the row order of `reference`."""
    values = _gpu.to_host(values)
    if isinstance(values, str):
        raise ValueError(
            f"{argument} is {values!r}, but it must hold a label for each row, not a column's name"
        )
    if hasattr(values, "iloc") and values.ndim == 2:
        named = list(values.items())
    elif hasattr(values, "columns") or isinstance(values, Mapping):
        named = [(name, values[name]) for name in getattr(values, "columns", values)]
    else:
        values = values if hasattr(values, "shape") else np.array(values, dtype=object)
        if len(values.shape) == 2:
            named = [(f"{unnamed}{at + 1}", values[:, at]) for at in range(values.shape[1])]
        else:
            named = [(getattr(values, "name", None) or unnamed, values)]
    if not named:
        raise ValueError(f"{argument} has no columns")
    return [
        Column(str(name), *classes(in_order_of(reference, column, ("X", argument)), argument))
        for name, column in named
    ]


def as_batches(batch: Any, X: Any) -> list[tuple[str, list[str], NDArray[np.int64]]]:
    """The argument `batch`, as the extension takes it. The engine refuses a row without a batch."""
    return [] if batch is None else [column.to_native() for column in as_columns(batch, X, "batch", "batch")]


def as_label_columns(labels: Any, reference: Any, rows: int) -> list[Column]:
    """The argument of `add_labels`, for a map of so many rows."""
    columns = as_columns(labels, reference, "labels", "label")
    for name, levels, codes in columns:
        if len(codes) != rows:
            raise ValueError(f"the labels {name!r} have {len(codes)} rows, but the map has {rows}")
        if are_continuous(levels):
            raise ValueError(f"the labels {name!r} are continuous, but only classes can be predicted")
        mark_unlabelled(levels, codes)
    return columns


def are_continuous(levels: list[Any]) -> bool:
    return any(isinstance(level, Real) and level % 1 for level in levels)


def mark_unlabelled(levels: list[Any], codes: NDArray[np.int64]) -> None:
    """scikit-learn's label -1 is no class."""
    if -1 in levels:
        codes[codes == levels.index(-1)] = -1


def predicted_labels(texts: list[str], codes: NDArray[Any], given: list[Any] | None) -> NDArray[Any]:
    """Each row's class, in the type that it was `given` in. A code beyond the `texts` is None."""
    own = {as_text(label): label for label in given or ()}
    levels = [own.get(text, text) for text in texts]
    are_numbers = all(isinstance(level, Real) for level in levels) and (codes < len(levels)).all()
    choices = np.array(levels) if are_numbers else np.fromiter([*levels, None], object)
    return np.asarray(choices[np.minimum(codes, len(levels))])
