"""Turns what users hold into the float32 rows that the engine borrows."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils import check_array

from . import _gpu, _native
from ._calls import warn

#: A NumPy, SciPy sparse, pandas, Polars, CuPy or PyTorch matrix.
Matrix: TypeAlias = Any
Floats: TypeAlias = NDArray[np.float32]

# Rounding may move the rows by this share of their spread before it is worth a warning.
TOLERATED_ROUNDING = 0.01
SAMPLE_ROWS = 256


def as_numbers(matrix: Matrix, name: str = "X") -> Any:
    """A NumPy array, a CSR matrix or an array on a GPU, in the matrix's own precision."""
    if _gpu.holds(matrix):
        return _gpu.as_matrix(matrix, name)
    matrix = _gpu.to_host(matrix)
    if hasattr(matrix, "__cuda_array_interface__"):
        raise TypeError(f"{name} is on a GPU but not of CuPy or PyTorch; pass cupy.from_dlpack({name})")
    if np.ma.isMaskedArray(matrix) and np.ma.is_masked(matrix):
        raise ValueError(f"{name} has masked values; fill them, or drop their rows")
    if isinstance(matrix, np.matrix):
        matrix = np.asarray(matrix)
    # The engine checks that values are finite, on all its threads.
    checked = check_array(matrix, accept_sparse="csr", ensure_all_finite=False, input_name=name)
    if checked.dtype.kind not in "biufO":
        raise TypeError(f"{name} must hold numbers, not {checked.dtype}")
    return checked


def as_rows(matrix: Matrix, name: str = "X") -> Any:
    """A C-ordered array, a CSR matrix with sorted rows, or an array on a GPU. It copies only if it must."""
    checked = as_numbers(matrix, name)
    if _gpu.holds(checked):
        return checked
    if not scipy.sparse.issparse(checked):
        rows = as_floats(checked)
        if checked.dtype.kind != "O" and checked.itemsize >= 4 and checked.dtype != np.float32:
            _warn_of_rounding(checked, rows, name)
        return rows
    if checked.shape[1] >= 2**32:
        raise ValueError(f"{name} has {checked.shape[1]} columns; the limit is {2**32 - 1}")
    with np.errstate(over="ignore"):
        rows = checked.astype(np.float32, copy=not checked.has_canonical_format)
    rows.sum_duplicates()
    return rows


def as_host_rows(matrix: Matrix, name: str = "X") -> Any:
    return _gpu.to_host(as_rows(matrix, name))


def as_dense(matrix: Matrix, name: str) -> Floats:
    if scipy.sparse.issparse(matrix):
        raise TypeError(f"{name} must be dense")
    rows: Floats = as_host_rows(matrix, name)
    return rows


def as_floats(values: Any) -> Floats:
    # The engine names the place of an overflow.
    with np.errstate(over="ignore"):
        return np.require(values, np.float32, ["C", "A", "E"])


def _warn_of_rounding(exact: NDArray[Any], rounded: Floats, name: str) -> None:
    step = max(1, len(exact) // SAMPLE_ROWS)
    sample = exact[::step].astype(np.float64)
    with np.errstate(all="ignore"):
        spread, error = np.ptp(sample, axis=0).max(), np.ptp(sample - rounded[::step], axis=0).max()
    if np.isfinite(error) and error > TOLERATED_ROUNDING * spread:
        warn(f"float32 loses much of the differences between the rows of {name}; centre and scale it first")


def lend(rows: Any) -> object:
    """The result of `as_rows`, or None, as the extension takes it."""
    if _gpu.holds(rows):
        return _gpu.capsule(rows)
    if not scipy.sparse.issparse(rows):
        return rows
    columns = np.ascontiguousarray(rows.indices[: rows.nnz])
    columns = columns.view(np.uint32) if columns.dtype == np.int32 else columns.astype(np.uint32)
    return rows.indptr.astype(np.uint64), columns, as_floats(rows.data[: rows.nnz]), rows.shape[1]


def fingerprint(rows: Any) -> object:
    """Differs once the result of `as_rows` has been changed in place."""
    if _gpu.holds(rows):
        return _gpu.fingerprint(rows)
    arrays = (rows.indptr, rows.indices, rows.data) if scipy.sparse.issparse(rows) else (rows,)
    return [_native.fingerprint(np.ascontiguousarray(each).view(np.uint8)) for each in arrays]
