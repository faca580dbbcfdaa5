"""Subtracts an origin from columns far from 0, such as timestamps, so that float32 keeps their detail."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from . import _gpu, _mapped, _native
from ._arcsinh import Cofactors

#: What was subtracted from each column. None for ordinary data.
Origin: TypeAlias = NDArray[np.float64] | None

# A sparse column with an origin is stored in full, so it must have entries in this share of the rows.
MIN_DENSITY = 0.125


def choose(numbers: Any, cofactors: Cofactors = None) -> Origin:
    """The origin for a result of `as_numbers`. It reads a few dozen rows."""
    size = numbers.element_size() if _gpu.is_torch(numbers) else numbers.dtype.itemsize
    if size < 4 or str(numbers.dtype).endswith("float32") or 0 in numbers.shape:
        return None
    take = _gpu.take if _mapped.memmap_of(numbers) is None else _mapped.copy_rows
    sample: Any
    sample, columns = take(numbers, _native.origin_sample(numbers.shape[0])), slice(None)
    if scipy.sparse.issparse(sample):
        used, counts = np.unique(sample.indices, return_counts=True)
        columns = used[counts >= MIN_DENSITY * sample.shape[0]]
        sample = sample[:, columns].toarray()
    with np.errstate(over="ignore"):
        found = _native.choose_origin(np.ascontiguousarray(sample, np.float64)) if sample.size else None
    if found is None:
        return None
    origin = np.zeros(numbers.shape[1])
    origin[columns] = found
    if cofactors is not None:
        # Arcsinh needs the raw values.
        origin = np.where(cofactors == 0, origin, 0.0)
    return origin if origin.any() else None


def subtract(numbers: Any, origin: NDArray[np.float64]) -> Any:
    """`numbers - origin`, rounded to float32 only afterwards, in a matrix of the same kind."""
    far = np.flatnonzero(origin)
    if _gpu.is_on_gpu(numbers):
        rows = _gpu.as_floats(numbers, copy=True)
        with _gpu.on_its_device(rows):
            rows[:, far] = _gpu.as_floats(numbers[:, far] - _gpu.to_device_of(rows, origin[far]))
        return rows
    if not scipy.sparse.issparse(numbers):
        # The engine reports an overflow, with its row and column.
        with np.errstate(over="ignore"):
            return np.subtract(numbers, origin, out=np.empty(numbers.shape, np.float32), casting="unsafe")
    count = numbers.shape[0]
    offsets = np.tile(origin[far], count), np.tile(far, count), np.arange(count + 1) * len(far)
    return numbers - scipy.sparse.csr_matrix(offsets, numbers.shape)
