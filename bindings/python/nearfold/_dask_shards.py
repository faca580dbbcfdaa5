"""The tasks that move rows to their shards, search those, and merge the lists in each partition."""

import uuid
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from typing import Any, TypeAlias

import dask
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from numpy.typing import NDArray

from . import _native
from ._arrays import Floats, Matrix
from ._dask_partitions import stack, starts_of
from ._dask_rows import Rows
from ._dask_workers import shards_under_way, worker_lock
from ._inputs import Inputs
from ._parameters import Search

#: Indices and distances.
Lists: TypeAlias = tuple[NDArray[np.uint32], Floats]
#: Some rising rows, and their lists.
Found: TypeAlias = tuple[NDArray[np.uint32], Lists]
#: A shard, and its pieces in one search: a partition, and a stretch of that one's rows in the shard.
Pieces: TypeAlias = tuple[int, list[tuple[int, range]]]

# A partition merges once it has been offered this many lists for each of its rows, so that those take little
# memory, and few are left for the end.
WAITING_LISTS = 2


def search_shards(
    rows: Rows,
    routed: list[Delayed] | None,
    counts: NDArray[Any],
    searching: tuple[Search, int, int],
    earlier: list[Delayed],
) -> tuple[list[Delayed], int, int]:
    """Each partition's lists, with any `earlier` ones; the number of searches; and the rows in them all.

    `routed` has each partition's rows in each shard, unless all make one, and `counts` their numbers.
    `searching` has the options, k and the most rows in a search.
    """
    (search, k, shard_rows), starts = searching, starts_of(rows.sizes)
    token, tasks = uuid.uuid4().hex, dict[Any, Any]()
    piece, searched, done, part, so_far, lists = (
        f"{step}-{token}" for step in ("piece", "search", "done", "part", "merged", "lists")
    )
    # The largest first, so that the workers end together.
    searches = sorted(_searches(counts, shard_rows), key=_size, reverse=True)
    ends, room = starts_of(list(map(_size, searches)))[1:], shards_under_way() * shard_rows
    # For each partition: its lists so far, the parts that wait to join them, and the rows in those.
    kept: list[Any] = [part.key for part in earlier] or [None] * len(rows.sizes)
    offers, offered = [list[Any]() for _ in rows.sizes], [0] * len(rows.sizes)

    def merge_offers(partition: int, key: Any) -> None:
        tasks[key] = (
            partial(_merge_partition, (rows.sizes[partition], k)),
            kept[partition],
            *offers[partition],
        )
        kept[partition], offers[partition], offered[partition] = key, [], 0

    for number, (shard, pieces) in enumerate(searches):
        # Until an earlier search has made room, its rows take no memory.
        gate = (done, bisect_left(ends, ends[number] - room)) if ends[number] > room else None
        before = 0
        for at, (partition, stretch) in enumerate(pieces):
            cut = partial(_cut, shard, stretch, starts[partition])
            tasks[piece, number, at] = (
                cut,
                rows.partitions[partition].key,
                routed and routed[partition].key,
                gate,
            )
            own = slice(before, before := before + len(stretch))
            tasks[part, number, at] = (partial(_part, own, starts[partition]), (searched, number))
            if offered[partition] >= WAITING_LISTS * rows.sizes[partition]:
                merge_offers(partition, (so_far, number, at))
            offers[partition].append((part, number, at))
            offered[partition] += len(stretch)
        tasks[searched, number] = (
            partial(_search, search, k),
            *((piece, number, at) for at in range(len(pieces))),
        )
        tasks[done, number] = (bool, (searched, number))
    for number in range(len(rows.sizes)):
        merge_offers(number, (lists, number))
    graph = HighLevelGraph.from_collections(lists, tasks, [*rows.partitions, *(routed or ()), *earlier])
    merged = dask.persist(
        *(Delayed((lists, number), graph, layer=lists) for number in range(len(rows.sizes)))
    )
    return list(merged), len(searches), sum(map(_size, searches))


def aligned(value: Any) -> Any:
    """Any arrays in it, as the extension needs them. Those that come over the network may lie anywhere."""
    if isinstance(value, tuple | list):
        return type(value)(map(aligned, value))
    return np.require(value, requirements=["C", "A"]) if isinstance(value, np.ndarray) else value


def knn(search: Search, rows: Matrix, k: int, queries: Matrix | None = None) -> Lists:
    """Of prepared rows. The report's warnings would be about a part of the data."""
    options = search._options("knn", Inputs(), {}, k=k)
    data, others = aligned((Inputs(rows).data(), Inputs(queries).data()))
    with search._running() as run:
        return _native.knn(data, others, options, run)[:2]


def merge(shape: tuple[int, int], *found: Found) -> Found:
    indices, distances = _native.merge_lists(shape, aligned(list(found)))
    return np.arange(shape[0], dtype=np.uint32), (indices, distances)


def _searches(counts: NDArray[Any], shard_rows: int) -> Iterator[Pieces]:
    for shard, sizes in enumerate(counts.T):
        ends, members = np.cumsum(sizes).tolist(), int(sizes.sum())
        for first, second in _native.shard_stretches(members, shard_rows) if members > 1 else ():
            stretches = [(first[0], second[1])] if first[1] == second[0] else [first, second]
            pieces = (
                (partition, range(max(low - end + size, 0), min(high - end + size, size)))
                for low, high in stretches
                for partition, (end, size) in enumerate(zip(ends, sizes.tolist(), strict=True))
            )
            yield shard, [piece for piece in pieces if piece[1]]


def _size(search: Pieces) -> int:
    return sum(len(stretch) for _, stretch in search[1])


def _cut(
    shard: int,
    stretch: range,
    start: int,
    partition: Matrix,
    routed: list[NDArray[Any]] | None,
    _gate: object,
) -> tuple[NDArray[np.uint32], Matrix]:
    rows = np.array(stretch, np.uint32) if routed is None else routed[shard][stretch.start : stretch.stop]
    return rows + np.uint32(start), partition[rows]


def _search(search: Search, k: int, *pieces: tuple[NDArray[np.uint32], Matrix]) -> Found:
    members = np.concatenate([piece[0] for piece in pieces])
    rows = stack(*(piece[1] for piece in pieces))
    with worker_lock(search) as own:
        indices, distances = knn(own, rows, min(k, len(members) - 1))
    return members, (members[indices], distances)


def _part(own: slice, start: int, found: Found) -> Found:
    """Copies, so that the whole can go."""
    return found[0][own] - np.uint32(start), (found[1][0][own].copy(), found[1][1][own].copy())


def _merge_partition(shape: tuple[int, int], earlier: Lists | None, *found: Found) -> Lists:
    kept = [] if earlier is None else [(np.arange(shape[0], dtype=np.uint32), earlier)]
    return merge(shape, *kept, *found)[1]
