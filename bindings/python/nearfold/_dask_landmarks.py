"""Chooses landmarks among the partitions of a Dask collection, as the engine does among rows in memory.

Each row belongs to the region of its nearest centre. The first centres are a uniform sample. Each later round
adds the farthest row of the widest regions, which finds rare clusters. Most landmarks are then drawn
uniformly, and the rest evenly from all regions. Each round is one pass over the partitions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import dask
import numpy as np
import scipy.sparse
from dask.delayed import Delayed
from numpy.typing import NDArray

from . import _gpu, _native
from ._arrays import Matrix
from ._dask_partitions import each_of, merged, numbers, sample, stack, take
from ._dask_steps import Steps, fit_steps
from ._inputs import as_new_data
from ._parameters import Search

# These four have the same values in the engine.
ROUNDS = 3
MAX_CENTRES_PER_ROUND = 128
LANDMARKS_PER_CENTRE = 16
EQUAL_SHARE = 0.25


def choose(partitions: Sequence[Delayed], sizes: Sequence[int], count: int, search: Search) -> list[Delayed]:
    """Copies of `count` rows in all, on the host: a task for each partition that has any."""
    if count == sum(sizes):
        return [
            dask.delayed(_gpu.to_host)(part) for part, size in zip(partitions, sizes, strict=True) if size
        ]
    partitions = [part for part, size in zip(partitions, sizes, strict=True) if size]
    sizes, random = [size for size in sizes if size], np.random.default_rng(search._seed())
    each = min(max(count // LANDMARKS_PER_CENTRE // ROUNDS, 2), MAX_CENTRES_PER_ROUND)
    centres = dask.delayed(stack)(*sample(partitions, sizes, each, random))
    steps: Any = Steps(search.arcsinh)
    if search.standardize or search.pca is not None:
        pivot = take(partitions, sizes, np.array([0]))[0].compute()
        steps = fit_steps(partitions, sizes, search, pivot)
    regions = Regions(search, *dask.compute(centres, steps, traverse=False))
    for _ in range(ROUNDS - 1):
        found = merged(each_of(regions.farthest, partitions), partial(_farthest_of, each)).compute()
        regions = replace(regions, centres=stack(regions.centres, found.rows))
    members = np.array(dask.compute(*each_of(regions.sizes, partitions)))
    quotas = _quotas(members, count, random)
    return [
        dask.delayed(partial(regions.draw, quota, int(random.integers(2**31))))(partition)
        for partition, quota in zip(partitions, quotas, strict=True)
        if quota.any()
    ]


class Farthest(NamedTuple):
    """The farthest rows of some regions."""

    regions: NDArray[Any]
    distances: NDArray[Any]
    rows: Matrix


@dataclass(frozen=True)
class Regions:
    search: Search
    centres: Matrix
    steps: Steps

    def _nearest(self, rows: Matrix) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each row's region, and its distance from that region's centre."""
        metric = self.search._engine_metric()
        metric = metric.replace("inner-product", "euclidean")
        centres = Search(metric=metric)._data(self.steps.apply(self.centres))
        queries = as_new_data(self.steps.apply(rows), centres.origin)
        # The report's warnings are about the centres, and the fit gives its own.
        with self.search._running() as run:
            regions, distances, _ = _native.knn(
                centres.data(), queries.data(), {"k": 1, "metric": metric, "search": "exact"}, run
            )
        return regions[:, 0], distances[:, 0]

    def farthest(self, partition: Matrix) -> Farthest:
        rows = numbers(partition)
        return _widest(MAX_CENTRES_PER_ROUND, Farthest(*self._nearest(rows), rows))

    def sizes(self, partition: Matrix) -> NDArray[Any]:
        return np.bincount(self._nearest(numbers(partition))[0], minlength=self.centres.shape[0])

    def draw(self, quota: NDArray[Any], seed: int, partition: Matrix) -> Matrix:
        """`quota` random rows of each region, in the partition's own type and order."""
        partition = _gpu.to_host(partition)
        regions = self._nearest(numbers(partition))[0]
        order = np.lexsort((np.random.default_rng(seed).random(len(regions)), regions))
        ranks = np.arange(len(regions)) - np.searchsorted(regions[order], regions[order])
        rows = np.sort(order[ranks < quota[regions[order]]])
        if scipy.sparse.issparse(partition):
            return partition.tocsr()[rows]
        return partition.iloc[rows] if hasattr(partition, "iloc") else partition[rows]


def _widest(count: int, found: Farthest) -> Farthest:
    """The farthest row of each of the `count` widest regions."""
    order = np.argsort(-found.distances, kind="stable")
    kept = order[np.sort(np.unique(found.regions[order], return_index=True)[1])[:count]]
    return Farthest(*(each[kept] for each in found))


def _farthest_of(count: int, *parts: Farthest) -> Farthest:
    return _widest(count, Farthest(*(stack(*each) for each in zip(*parts, strict=True))))


def _quotas(members: NDArray[Any], count: int, random: np.random.Generator) -> NDArray[Any]:
    """The landmarks to draw from each partition and region, given the rows that each has."""
    sizes = members.sum(axis=0)
    weights = np.where(
        sizes > 0, (1 - EQUAL_SHARE) * sizes / sizes.sum() + EQUAL_SHARE / np.count_nonzero(sizes), 0
    )
    shares, full = np.zeros(len(sizes)), sizes == 0
    # A region that has fewer rows than its share leaves the rest to the others.
    while not full.all():
        shares = np.where(full, sizes, weights * (count - sizes[full].sum()) / weights[~full].sum())
        if (shares <= sizes).all():
            break
        full |= shares > sizes
    totals = np.floor(shares).astype(np.int64)
    totals[np.argsort(totals - shares, kind="stable")[: count - totals.sum()]] += 1
    drawn = [random.multivariate_hypergeometric(*region) for region in zip(members.T, totals, strict=True)]
    return np.transpose(drawn)
