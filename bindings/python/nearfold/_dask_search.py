"""The engine's search in shards, with a Dask task for each step.

A sample's true neighbours choose the shards, and then measure the recall of the whole result. The shards
follow from the rows and the seed, and never from the cluster.
"""

import time
from functools import partial
from typing import Any

import dask
import numpy as np
from dask.delayed import Delayed
from numpy.typing import NDArray

from . import _native
from ._arcsinh import as_cofactors
from ._arrays import Floats, Matrix
from ._dask_partitions import merged, stack, starts_of, take
from ._dask_projection import Projection
from ._dask_rows import Rows, flat_row_warnings
from ._dask_shards import Found, Lists, aligned, knn, merge, search_shards
from ._dask_steps import components
from ._dask_workers import worker_lock
from ._inputs import Inputs
from ._parameters import Search
from ._reports import Report, warn

# By default a shard has an eighth of the rows, so that a cluster has tasks to share, but no more than these
# bytes.
SHARD_SHARE = 8
MOST_SHARD_BYTES = 2**30
LEAST_SHARD_ROWS = 1024
# As for rows that the engine reads in blocks: components beyond the map's dimensions, to guide its start.
SPARE_SCORES = 5
# The index that pads a short list.
MISSING = np.iinfo(np.uint32).max


class ShardedSearch:
    def __init__(self, rows: Rows, k: int) -> None:
        self.rows, self.k, self.count = rows, k, sum(rows.sizes)
        self.starts = starts_of(rows.sizes)
        #: For the searches of prepared rows.
        self.search = rows.search._search(arcsinh=None, standardize=False, pca=None, shard_rows=None)
        self.shard_rows = (
            self._usual_shard_rows() if rows.search.shard_rows is None else rows.search.shard_rows
        )
        self.planning = self.search._search(shard_rows=self.shard_rows)
        self.options = self.planning._options("knn", Inputs(), {}, k=k)
        self.began = time.perf_counter()
        # The client may have neither a GPU nor the workers' folder.
        with self.planning._search(backend="cpu", gpu=None, temp_dir=None)._running() as run:
            self.queries, *samples = _native.shard_samples((self.count, rows.widths[1]), self.options, run)
        self.sampled = np.unique(np.concatenate([self.queries, *samples]))
        self.sample = self._fetch(self.sampled).persist()
        self.projection = dask.delayed(partial(Projection.fitted, self.search))(self.sample).persist()

    def run(self) -> tuple[list[Delayed], Report]:
        """Each partition's lists, which stay on the cluster, and the report."""
        target, warnings = self.search.recall, list(self.rows.warnings)
        lists: list[Delayed] = []
        is_whole = self.count <= self.shard_rows or self.search.search == "exact" or target >= 1
        attempts = [] if is_whole else _native.shard_attempts()
        exact = self._exact(self.queries, self.sample[np.searchsorted(self.sampled, self.queries)])
        # In the same pass over the partitions.
        truth, flat = dask.compute(exact, flat_row_warnings(self.rows), traverse=False)
        truth, warnings = aligned(truth), warnings + flat
        for share in [*attempts, None]:
            routed, counts, search = self._route(truth, share)
            lists, tasks, visits = search_shards(
                self.rows, routed, counts, (search, self.k, self.shard_rows), earlier=lists
            )
            lists, found = self._completed(lists)
            if (recall := _native.recall(truth, found)) >= target:
                break
        if attempts and share is None:
            warnings.append(f"the shards did not reach a recall of {target}, so the search was exact")
        for message in warnings:
            warn(message)
        how = {
            "method": "exact" if search.search == "exact" else "approximate",
            "recall": recall,
            "recall_queries": len(self.queries),
            "shard_rows": self.shard_rows,
            "shards": tasks,
            "overlap": visits / self.count,
        }
        asked = self.rows.search
        cofactors = as_cofactors(asked.arcsinh, self.rows.widths[0], ())
        options = asked._options("knn", Inputs(cofactors=cofactors), {}, k=self.k)
        shape = {"rows": self.count, "columns": self.rows.widths[0]}
        seconds = time.perf_counter() - self.began
        return lists, shape | {"options": options, "search": how, "seconds": seconds, "warnings": warnings}

    def scores(self, dims: int) -> list[Delayed]:
        """Each partition's leading principal components."""
        axes = dask.delayed(partial(components, self.search))(
            self.projection.apply(self.sample), dims + SPARE_SCORES
        )
        return [axes.apply(self.projection.apply(part)).astype(np.float32) for part in self.rows.partitions]

    def _usual_shard_rows(self) -> int:
        fitting = min(self.count // SHARD_SHARE, int(MOST_SHARD_BYTES / self.rows.row_bytes))
        for_lists = 8 * self.k if isinstance(self.k, int | np.integer) else 0
        return max(fitting, _native.least_shard_rows(self.count), for_lists, LEAST_SHARD_ROWS)

    def _fetch(self, rows: NDArray[Any]) -> Delayed:
        fetched: Delayed = dask.delayed(stack)(*take(self.rows.partitions, self.rows.sizes, rows))
        return fetched

    def _exact(self, numbers: NDArray[np.uint32], queries: Delayed) -> Delayed:
        """The true neighbours of the rows with these `numbers`."""
        search = partial(_search_partition, self.search._search(search="exact"), self.k, numbers)
        parts = zip(self.rows.partitions, self.starts, strict=False)
        tasks = [dask.delayed(partial(search, start))(queries, part) for part, start in parts]
        lists: Delayed = merged(tasks, partial(merge, (len(numbers), self.k)))[1]
        return lists

    def _route(self, truth: Lists, share: float | None) -> tuple[list[Delayed] | None, NDArray[Any], Search]:
        """Each partition's rows in each shard, their numbers, and how to search the shards.

        Without a `share` of the allowed loss, all rows make one shard, which is searched exactly if it has
        parts.
        """
        whole = None, np.array(self.rows.sizes)[:, None]
        if share is None:
            has_parts = self.count > self.shard_rows
            return *whole, self.search._search(search="exact") if has_parts else self.search
        others = np.setdiff1d(truth[0], self.sampled)
        known = [self.sample, self._fetch(others)] if len(others) else [self.sample]
        numbers = np.concatenate([self.sampled, others])
        plan = partial(_plan, self.planning, self.options, (self.count, share), numbers, truth)
        planned = dask.delayed(plan)(self.projection, *known).persist()
        is_routed, recall = dask.delayed(lambda plan: (plan[0] is not None, plan[1]))(planned).compute()
        search = self.search._search(recall=recall)
        if not is_routed:
            return *whole, search
        route = dask.delayed(partial(_route, self.search))
        routed = list(dask.persist(*(route(planned, self.projection, part) for part in self.rows.partitions)))
        counts = dask.compute(*(dask.delayed(lambda shards: list(map(len, shards)))(part) for part in routed))
        return routed, np.array(counts), search

    def _completed(self, lists: list[Delayed]) -> tuple[list[Delayed], Lists]:
        """Fills the lists that shards of a few rows left short. Also gives those of the recall's queries."""
        shares = np.split(self.queries, np.searchsorted(self.queries, self.starts[1:-1]))
        parts = zip(lists, shares, self.starts, strict=False)
        seen = dask.compute(
            *(dask.delayed(partial(_look_at, share, start))(part) for part, share, start in parts)
        )
        short, indices, distances = (np.concatenate(each) for each in zip(*seen, strict=True))
        if not len(short):
            return lists, (indices, distances)
        found = self._exact(short, self._fetch(short)).compute()
        for number, (start, end) in enumerate(zip(self.starts, self.starts[1:], strict=False)):
            if (own := (short >= start) & (short < end)).any():
                patch = partial(_replaced, short[own] - start, (found[0][own], found[1][own]))
                lists[number] = dask.delayed(patch)(lists[number]).persist()
        return self._completed(lists)


def _search_partition(
    search: Search, k: int, numbers: NDArray[np.uint32], start: int, queries: Matrix, partition: Matrix
) -> Found:
    if (rows := partition.shape[0]) > k + 1:
        # One more, since a row finds itself in its own partition.
        indices, distances = knn(search, partition, k + 1, queries)
    else:
        # The engine lists all rows but one, so each gets a copy, which the merging drops.
        indices, distances = knn(search, stack(partition, partition), 2 * rows - 1, queries)
    indices = indices % np.uint32(rows) + np.uint32(start)
    is_own = indices == numbers[:, None]
    indices[is_own], distances[is_own] = MISSING, np.inf
    order = np.argsort(is_own, axis=1, kind="stable")
    lists = np.take_along_axis(indices, order, 1), np.take_along_axis(distances, order, 1)
    return merge((len(numbers), k), (np.arange(len(numbers), dtype=np.uint32), lists))


def _plan(
    search: Search,
    options: dict[str, Any],
    problem: tuple[int, float],
    numbers: NDArray[np.uint32],
    truth: Lists,
    projection: Projection,
    *known: Matrix,
) -> tuple[list[NDArray[Any]] | None, float]:
    order, (rows, share) = np.argsort(numbers), problem
    with worker_lock(search) as own, own._running() as run:
        return _native.plan_shards(
            rows,
            (numbers[order], projection.apply(stack(*known))[order]),
            aligned(truth),
            share,
            options,
            run,
        )


def _route(search: Search, plan: Any, projection: Projection, partition: Matrix) -> list[NDArray[np.uint32]]:
    with search._running() as run:
        return _native.route(aligned(tuple(plan[0])), aligned(projection.apply(partition)), run)


def _look_at(
    queries: NDArray[np.uint32], start: int, lists: Lists
) -> tuple[NDArray[Any], NDArray[Any], Floats]:
    """The rows whose lists are short, and the lists of the `queries`."""
    short = np.flatnonzero(lists[0][:, -1] == MISSING) + start
    return short.astype(np.uint32), lists[0][queries - start], lists[1][queries - start]


def _replaced(rows: NDArray[Any], found: Lists, lists: Lists) -> Lists:
    indices, distances = lists[0].copy(), lists[1].copy()
    indices[rows], distances[rows] = found
    return indices, distances
