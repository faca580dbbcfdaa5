"""A column that has a vector in each row, as pandas and Polars read embeddings from Parquet."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._anndata import is_anndata


def holds_vectors(matrix: Any) -> bool:
    """Whether it is such a column, or a data frame of just one."""
    column = _only_column(matrix)
    if column is None or getattr(column.dtype, "kind", "O") != "O":
        return False
    for cell in column:
        if _length(cell):
            return isinstance(next(iter(cell)), Real | np.bool_)
        if isinstance(cell, str):
            break
    return False


def stack_vectors(matrix: Any, name: str) -> NDArray[Any]:
    cells = np.asarray(_only_column(matrix))
    if cells.ndim == 2:  # From Polars' arrays of a fixed length.
        return cells
    lengths = np.fromiter(map(_length, cells), np.intp, len(cells))
    if (lengths != lengths.max()).any():
        row = int(lengths.argmin())
        raise ValueError(
            f"{name} has vectors of {lengths.max()} numbers, but {lengths[row]} in row {row} (counted from 0)"
        )
    return np.stack(list(cells))


def column_names(matrix: Any) -> list[Any]:
    """Those of a data frame or an AnnData. The entries of a vector have none."""
    if is_anndata(matrix):
        return list(matrix.var_names)
    return [] if holds_vectors(matrix) else list(getattr(matrix, "columns", ()))


def _only_column(matrix: Any) -> Any:
    shape = getattr(matrix, "shape", ())
    # A lazy collection does not know its length.
    if not shape or not isinstance(shape[0], int):
        return None
    if len(shape) == 1:
        return matrix if isinstance(matrix, np.ndarray) or hasattr(matrix, "to_list") else None
    if shape[1:] == (1,) and hasattr(matrix, "iloc"):
        return matrix.iloc[:, 0]
    return matrix.to_series() if shape[1:] == (1,) and hasattr(matrix, "to_series") else None


def _length(cell: Any) -> int:
    """0 for what is not a vector."""
    return len(cell) if isinstance(cell, list) or len(getattr(cell, "shape", ())) == 1 else 0
