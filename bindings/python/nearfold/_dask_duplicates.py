"""Leaves out the copies of rows where they would crowd a cluster's lists, as the engine does in memory."""

from collections.abc import Sequence
from functools import partial
from itertools import compress

import dask
import numpy as np
from dask.delayed import Delayed
from numpy.typing import NDArray

from ._arrays import Matrix
from ._dask_partitions import starts_of
from ._dask_rows import Rows
from ._dask_shards import Lists

# As in the engine, which merges fewer copies than this share in the lists alone.
CROWDED_SHARE = 0.02


def distinct_rows(rows: Rows, lists: Sequence[Delayed], always: bool) -> tuple[Rows, Delayed] | None:
    """The first of each set of equal rows, and each row's place among those; or None if copies are few."""
    if rows.search._engine_metric() == "inner-product":
        # A row need not be its own nearest.
        return None
    starts = starts_of(rows.sizes)
    earlier = [
        dask.delayed(partial(_earlier, start))(part) for start, part in zip(starts, lists, strict=False)
    ]
    masks = [part < 0 for part in earlier]
    sizes = [int(size) for size in dask.compute(*(mask.sum() for mask in masks))]
    copies = starts[-1] - sum(sizes)
    if not copies or sum(sizes) < 2 or (copies <= CROWDED_SHARE * starts[-1] and not always):
        return None
    places, *masks = dask.persist(dask.delayed(_places)(*earlier), *masks)
    kept = [dask.delayed(_select)(part, mask) for part, mask in zip(rows.partitions, masks, strict=True)]
    merged = f"{copies} rows are copies; each set of copies counts as one row, which leaves {sum(sizes)}"
    # The first search has given the others.
    warnings = [] if always else [merged]
    partitions, sizes = list(compress(kept, sizes)), list(filter(None, sizes))
    return rows._replace(partitions=partitions, sizes=sizes, warnings=warnings), places


def _earlier(start: int, lists: Lists) -> NDArray[np.int64]:
    """A lower row that equals each, or -1."""
    nearest = lists[0][:, 0].astype(np.int64)
    return np.where((lists[1][:, 0] == 0) & (nearest < start + np.arange(len(nearest))), nearest, -1)


def _select(partition: Matrix, mask: NDArray[np.bool_]) -> Matrix:
    return partition[np.flatnonzero(mask)]


def _places(*parts: NDArray[np.int64]) -> NDArray[np.int64]:
    earlier = np.concatenate(parts)
    first = np.where(earlier < 0, np.arange(len(earlier)), earlier)
    while (earlier[first] >= 0).any():
        first = first[first]
    places: NDArray[np.int64] = (np.cumsum(earlier < 0) - 1)[first]
    return places
