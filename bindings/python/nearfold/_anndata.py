"""An AnnData as data: its `X`, with `var_names` as the column names and `obs_names` as the row ids."""

from typing import Any

import scipy.sparse


def is_anndata(value: Any) -> bool:
    return hasattr(value, "obsm") and hasattr(value, "var_names")


def in_memory(matrix: Any) -> Any:
    if hasattr(matrix, "compute"):
        return matrix.compute()
    is_on_disk = type(matrix).__module__.partition(".")[0] in ("h5py", "zarr") or hasattr(matrix, "to_memory")
    return matrix[:] if is_on_disk and not scipy.sparse.issparse(matrix) else matrix


def values_of(matrix: Any, name: str = "X") -> Any:
    """An AnnData's `X`, in memory. Anything else is given back."""
    if not is_anndata(matrix):
        return matrix
    if (values := matrix.X) is None:
        raise ValueError(f"{name} is an AnnData without X; pass one of its layers, or an entry of its obsm")
    return in_memory(values)


def indexed(matrix: Any) -> Any:
    """What holds the row ids: an AnnData's `obs`, or else the matrix itself."""
    return matrix.obs if is_anndata(matrix) else matrix
