"""CuPy and PyTorch arrays. Neither library is imported unless the caller has done so."""

import sys
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native

# DLPack's number for CUDA's default stream. CuPy or PyTorch makes it wait until the array is written.
LEGACY_DEFAULT_STREAM = 1


def is_torch(array: object) -> bool:
    return isinstance(array, getattr(sys.modules.get("torch"), "Tensor", ()))


def is_cupy(array: object) -> bool:
    return isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ()))


def is_on_gpu(array: Any) -> bool:
    """Whether the array is on an NVIDIA GPU."""
    return is_cupy(array) or (is_torch(array) and array.is_cuda)


def functions_for(array: Any) -> Any:
    """The module whose functions take this array. NumPy's hand a CuPy array on to CuPy."""
    return sys.modules["torch"] if is_torch(array) else np


def as_matrix(array: Any, name: str) -> Any:
    """The array, if it is a dense matrix of real numbers."""
    if array.ndim != 2:
        raise ValueError(f"{name} must have 2 dimensions, but has {array.ndim}")
    if array.is_complex() if is_torch(array) else array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} is {array.dtype}")
    return _dense(array) if is_torch(array) else array


def as_floats(array: Any, copy: bool = False) -> Any:
    """The array as C-ordered float32 on the same GPU. It is copied only if needed, or with `copy`."""
    if is_torch(array):
        return array.to(sys.modules["torch"].float32, copy=copy).contiguous()
    with array.device:
        return array.astype(np.float32, order="C", copy=copy)


def take(array: Any, rows: list[int]) -> Any:
    """These rows of any array, on the host."""
    with on_its_device(array):
        return to_host(array[rows])


def _dense(tensor: Any) -> Any:
    if tensor.layout != sys.modules["torch"].strided:
        raise TypeError("sparse tensors are not supported; pass a SciPy sparse matrix")
    return tensor.detach()


def on_its_device(array: Any) -> Any:
    """A context that makes the array's GPU the current device. It does nothing for an array on the host."""
    if not is_on_gpu(array):
        return nullcontext()
    return sys.modules["torch"].cuda.device(array.device) if is_torch(array) else array.device


def capsule(array: Any) -> object:
    with on_its_device(array):
        return array.__dlpack__(stream=LEGACY_DEFAULT_STREAM)


def to_host(array: Any) -> Any:
    """A CuPy or PyTorch array as NumPy's. Anything else is left as it is."""
    if is_torch(array):
        tensor = _dense(array).cpu()
        # NumPy lacks some of the narrow floats.
        narrow = tensor.is_floating_point() and tensor.element_size() < 4
        return (tensor.float() if narrow else tensor).numpy()
    return array.get() if is_cupy(array) else array


def to_device_of(rows: Any, array: NDArray[Any]) -> Any:
    """If `rows` is on a GPU, copies the array to the same library and the same GPU."""
    if not is_on_gpu(rows):
        return array
    with on_its_device(rows):
        if is_torch(rows):
            return sys.modules["torch"].asarray(array, device=rows.device)
        return sys.modules["cupy"].asarray(array)


def as_result(rows: Any, result: NDArray[Any] | _native.DeviceResult, columns: int) -> Any:
    """The engine's layout or scores for `rows`, in the same kind of array. One on the GPU stays there."""
    if not isinstance(result, _native.DeviceResult):
        return to_device_of(rows, result)
    shape = (rows.shape[0], columns)
    with on_its_device(rows):
        target = rows.new_empty(shape) if is_torch(rows) else sys.modules["cupy"].empty(shape, np.float32)
    result.copy_to(capsule(target))
    return target


def fingerprint(matrix: Any) -> bytes:
    """The sums of the columns, and of some rows, so that the matrix itself stays on the GPU."""
    with on_its_device(matrix):
        sums = matrix.sum(0), matrix[:: max(1, matrix.shape[0] // 1024)].sum(1)
        return b"".join(to_host(each).tobytes() for each in sums)
