"""The `arcsinh` parameter, which replaces each value by `asinh(x / cofactor)`."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from . import _gpu

Arcsinh: TypeAlias = float | Sequence[float] | Mapping[Any, float] | None
#: One for all columns, or one for each. A column whose cofactor is 0 stays as it is.
Cofactors: TypeAlias = NDArray[np.float64] | None


def as_cofactors(arcsinh: Any, width: int, names: Sequence[Any]) -> Cofactors:
    """The parameter as an array, for data with `width` columns. `names` is empty if they have none."""
    if arcsinh is None:
        return None
    values = arcsinh
    if hasattr(arcsinh, "keys"):
        by_name = dict(arcsinh)
        if not names:
            raise ValueError("arcsinh names columns, but X has no column names; give one number, or a list")
        if unknown := [name for name in by_name if name not in names]:
            raise ValueError(f"arcsinh names {unknown}, but X has only the columns {list(names)}")
        values = [by_name.get(name, 0) for name in names]
    cofactors = np.atleast_1d(values)
    if cofactors.dtype.kind not in "iuf" or cofactors.ndim != 1:
        raise ValueError(f"arcsinh is {arcsinh!r}, but it must be a number, or a list or dict of numbers")
    if len(cofactors) not in (1, width):
        raise ValueError(f"arcsinh has {len(cofactors)} cofactors, but X has {width} columns")
    return cofactors.astype(np.float64)


def apply(rows: Any, cofactors: Cofactors) -> Any:
    """`asinh(rows / cofactors)`, for the few results that Python computes without the engine."""
    if cofactors is None:
        return rows
    if not scipy.sparse.issparse(rows):
        return _where_set(rows, cofactors, lambda library, scale: library.arcsinh(rows / scale))
    values = apply(rows.data, np.broadcast_to(cofactors, rows.shape[1])[rows.indices])
    return scipy.sparse.csr_matrix((values, rows.indices, rows.indptr), rows.shape)


def invert(rows: Any, cofactors: Cofactors) -> Any:
    """Undoes `apply` on dense rows."""
    if cofactors is None:
        return rows
    # Only the unused sinh of a column without a cofactor can overflow.
    with np.errstate(over="ignore"):
        return _where_set(rows, cofactors, lambda library, scale: library.sinh(rows) * scale)


def _where_set(rows: Any, cofactors: NDArray[np.float64], function: Any) -> Any:
    """`function(library, cofactors)` in the columns that have a cofactor, and `rows` in the others."""
    library, is_set = _gpu.functions_for(rows), _gpu.to_device_of(rows, cofactors > 0)
    scale = _gpu.to_device_of(rows, np.where(cofactors > 0, cofactors, 1).astype(np.float32))
    with _gpu.on_its_device(rows):
        return library.where(is_set, function(library, scale), rows)
