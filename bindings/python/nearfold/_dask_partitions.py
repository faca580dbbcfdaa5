"""Tasks over the partitions of a Dask collection."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import dask
import numpy as np
import scipy.sparse
from dask.delayed import Delayed
from numpy.typing import NDArray

from . import _gpu
from ._arrays import Matrix, as_numbers

# The results of this many tasks are merged by one.
FAN_IN = 8


def stack(*parts: Matrix) -> Matrix:
    if hasattr(parts[0], "iloc"):
        return sys.modules["pandas"].concat(parts)
    return scipy.sparse.vstack(parts, "csr") if scipy.sparse.issparse(parts[0]) else np.concatenate(parts)


def numbers(partition: Matrix) -> Matrix:
    return as_numbers(_gpu.to_host(partition))


def starts_of(sizes: Sequence[int]) -> list[int]:
    """Each partition's first row, and then the number of all."""
    return list(accumulate(map(int, sizes), initial=0))


def each_of(function: Callable[[Matrix], Any], partitions: Sequence[Delayed]) -> list[Delayed]:
    # Each task carries its own arguments. With a shared task, Dask might load all partitions first.
    return [dask.delayed(function)(partition) for partition in partitions]


def merged(tasks: list[Delayed], merge: Callable[..., Any]) -> Delayed:
    """Merges in a tree, so that no worker holds a result for every partition."""
    while True:
        tasks = [dask.delayed(merge)(*tasks[at : at + FAN_IN]) for at in range(0, len(tasks), FAN_IN)]
        if len(tasks) == 1:
            return tasks[0]


def sample(
    partitions: Sequence[Delayed], sizes: Sequence[int], count: int, random: np.random.Generator
) -> list[Delayed]:
    return take(partitions, sizes, np.sort(random.choice(sum(sizes), min(count, sum(sizes)), replace=False)))


def take(partitions: Sequence[Delayed], sizes: Sequence[int], rows: NDArray[Any]) -> list[Delayed]:
    """Copies of these rising `rows`: a task for each partition that has any."""
    starts = starts_of(sizes)
    shares = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    return [
        dask.delayed(partial(_take, share - start))(partition)
        for partition, share, start in zip(partitions, shares, starts, strict=False)
        if len(share)
    ]


def _take(rows: NDArray[Any], partition: Matrix) -> Matrix:
    return numbers(partition)[rows]
