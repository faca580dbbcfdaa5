"""Turns what users hold into the float32 rows that the engine borrows."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils import check_array

from . import _gpu, _mapped, _native, _origin, _paths
from ._anndata import is_anndata, values_of
from ._mapped import DEFAULT_STORAGE, Storage
from ._origin import Origin
from ._vectors import holds_vectors, stack_vectors

#: A NumPy, SciPy sparse, pandas, Polars, CuPy or PyTorch matrix, an AnnData, or the paths of files.
Matrix: TypeAlias = Any
Floats: TypeAlias = NDArray[np.float32]

#: The blocks of a mapped file that its fingerprint covers. All of them would take another pass over the disk.
HASHED_BLOCKS = 16


def as_numbers(matrix: Matrix, name: str = "X", storage: Storage = DEFAULT_STORAGE) -> Any:
    """A NumPy array, a CSR matrix or an array on a GPU, in the matrix's own precision."""
    if _paths.as_paths(matrix):
        return _paths.take_rows(_paths.read(matrix, storage))[0]
    matrix = values_of(matrix, name)
    if _gpu.is_on_gpu(matrix):
        return _gpu.as_matrix(matrix, name)
    matrix = _gpu.to_host(matrix)
    if hasattr(matrix, "__cuda_array_interface__"):
        raise TypeError(f"{name} is a GPU array of an unknown library; pass cupy.from_dlpack({name})")
    if np.ma.isMaskedArray(matrix) and np.ma.is_masked(matrix):
        raise ValueError(f"{name} has masked values; fill them, or drop their rows")
    if holds_vectors(matrix):
        matrix = stack_vectors(matrix, name)
    if isinstance(matrix, np.matrix):
        matrix = np.asarray(matrix)
    # The engine checks that values are finite, on all its threads.
    checked = check_array(matrix, accept_sparse="csr", ensure_all_finite=False, input_name=name)
    if checked.dtype.kind not in "biufO":
        raise TypeError(f"{name} must hold numbers, not {checked.dtype}")
    return checked


def as_rows(matrix: Matrix, name: str = "X", storage: Storage = DEFAULT_STORAGE) -> Any:
    """A C-ordered array, a CSR matrix with sorted rows, or an array on a GPU. It copies only if it must."""
    return as_float32_rows(as_numbers(matrix, name, storage), None, name, storage)


def as_float32_rows(numbers: Any, origin: Origin, name: str, storage: Storage = DEFAULT_STORAGE) -> Any:
    """Subtracts the origin from a result of `as_numbers`, and converts it as `as_rows` does."""
    if _mapped.needs_spill(numbers, origin, storage):
        return _mapped.spilled(numbers, origin, storage)
    checked = numbers if origin is None else _origin.subtract(numbers, origin)
    if _gpu.is_on_gpu(checked):
        return _gpu.as_floats(checked)
    if not scipy.sparse.issparse(checked):
        return as_floats(checked)
    if checked.shape[1] >= 2**32:
        raise ValueError(f"{name} has {checked.shape[1]} columns; the limit is {2**32 - 1}")
    with np.errstate(over="ignore"):
        rows = checked.astype(np.float32, copy=not checked.has_canonical_format)
    rows.sum_duplicates()
    return rows


def as_host_rows(matrix: Matrix, name: str = "X", storage: Storage = DEFAULT_STORAGE) -> Any:
    return _gpu.to_host(as_rows(matrix, name, storage))


def as_layout(matrix: Matrix, name: str) -> tuple[Floats, Origin]:
    """Coordinates on the host, and their origin."""
    if scipy.sparse.issparse(matrix):
        raise TypeError(f"{name} must be dense")
    if is_anndata(matrix):
        raise TypeError(f"{name} must be coordinates, not an AnnData; pass an entry of its obsm")
    numbers = as_numbers(_gpu.to_host(matrix), name)
    origin = _origin.choose(numbers)
    return as_float32_rows(numbers, origin, name), origin


def as_floats(values: Any) -> Floats:
    # The engine reports an overflow, with its row and column.
    with np.errstate(over="ignore"):
        # The view drops an explicit byte order, as Zarr gives, which the extension would refuse.
        return np.require(values, np.float32, ["C", "A", "E"]).view(np.float32)


def are_counts(rows: Any) -> bool:
    """Whether a NumPy array or a compressed sparse matrix holds only whole numbers from 0 up."""
    values = rows.data if scipy.sparse.issparse(rows) else np.asarray(rows).ravel("K")
    # In parts, which takes little memory and mostly ends at the first.
    parts = (values[start : start + 2**20] for start in range(0, len(values), 2**20))
    return all(((part >= 0) & (part == np.floor(part))).all() for part in parts)


def to_native(rows: Any) -> object:
    """The result of `as_rows`, or None, as the extension takes it."""
    if _gpu.is_on_gpu(rows):
        return _gpu.capsule(rows)
    if _mapped.is_mapped(rows):
        return _native.MappedRows(rows)
    if not scipy.sparse.issparse(rows):
        return rows
    columns = np.ascontiguousarray(rows.indices[: rows.nnz])
    columns = columns.view(np.uint32) if columns.dtype == np.int32 else columns.astype(np.uint32)
    return rows.indptr.astype(np.uint64), columns, as_floats(rows.data[: rows.nnz]), rows.shape[1]


def fingerprint(rows: Any) -> object:
    """A hash of the result of `as_rows`, to detect a change in place."""
    if _gpu.is_on_gpu(rows):
        return _gpu.fingerprint(rows)
    arrays: Any = (rows.indptr, rows.indices, rows.data) if scipy.sparse.issparse(rows) else (rows,)
    if _mapped.is_mapped(rows):
        arrays = _mapped.blocks(rows, HASHED_BLOCKS)
    return [_native.fingerprint(np.ascontiguousarray(each).view(np.uint8)) for each in arrays]
