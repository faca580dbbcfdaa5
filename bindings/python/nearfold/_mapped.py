"""Memory maps, which are read a block at a time so that they need not fit in memory."""

import mmap
import tempfile
from collections.abc import Iterator
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import translate_errors

#: The values that a pass holds at a time.
BLOCK_VALUES = 1 << 21
#: With each column of a Fortran-ordered map, the system may load up to 2 MiB around the values that are read.
STRIPE_COLUMNS = 16


class Storage(NamedTuple):
    """The parameters that say how large input is read."""

    memory_limit: int | None = None
    temp_dir: str | PathLike[str] | None = None
    threads: int | None = None
    verbose: bool | int = False

    def budget(self) -> dict[str, Any]:
        return {"memory_limit": self.memory_limit, "temp_dir": self.temp_dir}


#: What is free, and the system's temporary folder.
DEFAULT_STORAGE = Storage()


def memmap_of(array: Any) -> np.memmap | None:
    """The memory map whose memory the array uses."""
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
            return array
        array = array.base
    return None


def is_mapped(rows: Any) -> bool:
    """Whether the engine can take the rows as they lie in a file, and let their pages go."""
    if not isinstance(rows, np.ndarray) or rows.dtype != np.float32 or rows.ndim != 2:
        return False
    if not (rows.flags.c_contiguous and rows.flags.aligned):
        return False
    if (source := memmap_of(rows)) is not None:
        # A copy-on-write map would lose its changes.
        return source.mode != "c"
    while isinstance(rows, np.ndarray):
        rows = rows.base
    return isinstance(rows, _native.ArrayOwner) and rows.is_mapped


def blocks(rows: NDArray[Any], most: int | None = None) -> Iterator[NDArray[Any]]:
    """Float32 rows in blocks, or `most` of those, evenly spread. A mapped block is let go after its use."""
    step, mapped = (
        max(1, BLOCK_VALUES // rows.shape[1]),
        _native.MappedRows(rows) if is_mapped(rows) else None,
    )
    firsts = range(0, len(rows), step)
    if most is not None and len(firsts) > most:
        firsts = [firsts[at * (len(firsts) - 1) // (most - 1)] for at in range(most)]  # type: ignore[assignment]
    for first in firsts:
        yield rows[first : first + step]
        if mapped:
            mapped.release(first, first + step)


def copy_rows(numbers: NDArray[Any], rows: Any) -> NDArray[Any]:
    """`numbers[rows]` of a memory map, whose pages are let go again."""
    source, (_, width) = memmap_of(numbers), numbers.shape
    step = STRIPE_COLUMNS if abs(numbers.strides[1]) > abs(numbers.strides[0]) else width
    stripes = []
    for first in range(0, width, step):
        stripes.append(np.array(numbers[rows, first : first + step]))
        if source is not None and source.mode != "c" and hasattr(mmap, "MADV_DONTNEED"):
            source.base.madvise(mmap.MADV_DONTNEED)  # type: ignore[union-attr]
    return np.hstack(stripes)


def needs_spill(numbers: Any, origin: Any, storage: Storage) -> bool:
    """Whether it is a memory map that must be converted, and is too large for that to be done in memory."""
    if memmap_of(numbers) is None or (origin is None and is_mapped(numbers)):
        return False
    with translate_errors({}, {}, {}):
        return bool(numbers.size * max(numbers.itemsize, 4) > _native.memory_share(storage.budget()))


def spilled(numbers: NDArray[Any], origin: Any, storage: Storage) -> NDArray[np.float32]:
    """`numbers - origin` as float32, in a private temporary file that ends with the array or the process."""
    step = max(1, BLOCK_VALUES // numbers.shape[1])
    try:
        with tempfile.TemporaryFile(dir=storage.temp_dir) as file:
            for first in range(0, len(numbers), step):
                block = copy_rows(numbers, slice(first, first + step))
                # The engine reports an overflow, with its row and column.
                with np.errstate(over="ignore"):
                    file.write(
                        (block if origin is None else block - origin).astype(np.float32, order="C").data
                    )
            file.flush()
            return np.asarray(np.memmap(file, np.float32, "r", shape=numbers.shape))
    except OSError as error:
        folder = storage.temp_dir or tempfile.gettempdir()
        raise OSError(
            error.errno,
            f"{folder}: the input is too large for memory, and its temporary file failed here: "
            f"{error.strerror}; choose a folder that has room with temp_dir",
        ) from None
