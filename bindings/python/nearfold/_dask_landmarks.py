"""Chooses landmarks among the partitions of a Dask collection, as the engine does among rows in memory.

Rows are split into cells around probes. The first probes are a uniform sample, and each later round adds the
farthest row of the widest cells, which is where a rare cluster shows. Most landmarks are then drawn
uniformly, and the rest equally from each cell. Each round is a pass over the partitions, and keeps few rows.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import dask
import numpy as np
import scipy.sparse
from dask.delayed import Delayed
from numpy.typing import NDArray

from . import _gpu, _native
from ._arrays import Matrix, as_numbers
from ._calls import Search
from ._parts import as_data, as_new_data

# These five are the engine's.
ROUNDS = 3
MOST_PROBES_IN_A_ROUND = 128
LANDMARKS_PER_PROBE = 16
EQUAL_SHARE = 0.25
SAMPLE_ROWS = 8192
# The results of this many tasks are merged by one.
FAN_IN = 8


def choose(partitions: Sequence[Delayed], sizes: Sequence[int], count: int, search: Search) -> list[Delayed]:
    """Copies of `count` rows in all, on the host: a task for each partition that has any."""
    if count == sum(sizes):
        return [
            dask.delayed(_gpu.to_host)(part) for part, size in zip(partitions, sizes, strict=True) if size
        ]
    partitions = [part for part, size in zip(partitions, sizes, strict=True) if size]
    sizes, random = [size for size in sizes if size], np.random.default_rng(search._seed())
    each = min(max(count // LANDMARKS_PER_PROBE // ROUNDS, 2), MOST_PROBES_IN_A_ROUND)
    probes = dask.delayed(stack)(*_sample(partitions, sizes, each, random))
    if search.standardize or search.pca is not None:
        # Without its extremes, a sample may take a rare marker's column for constant.
        extremes = _merged(_each(_extremes, partitions), lambda *parts: _extremes(stack(*parts)))
        sample = _sample(partitions, sizes, max(SAMPLE_ROWS, search.pca or 0), random)
        cells = dask.delayed(partial(Cells.prepared, search))(probes, extremes, *sample).compute()
    else:
        cells = Cells(search, probes.compute())
    for _ in range(ROUNDS - 1):
        found = _merged(_each(cells.farthest, partitions), partial(_farthest_of, each)).compute()
        cells = replace(cells, probes=stack(cells.probes, found.rows))
    members = np.array(dask.compute(*_each(cells.sizes, partitions)))
    quotas = _quotas(members, count, random)
    return [
        dask.delayed(partial(cells.draw, quota, random.integers(2**31)))(partition)
        for partition, quota in zip(partitions, quotas, strict=True)
        if quota.any()
    ]


class Farthest(NamedTuple):
    """The farthest rows of some cells."""

    cells: NDArray[Any]
    distances: NDArray[Any]
    rows: Matrix


@dataclass(frozen=True)
class Cells:
    """The probes, and how rows are prepared to be compared with them: `(rows - centre) / scale @ axes`."""

    search: Search
    probes: Matrix
    centre: Any = None
    scale: Any = None
    axes: Any = None

    @classmethod
    def prepared(cls, search: Search, probes: Matrix, *parts: Matrix) -> "Cells":
        sample = as_data(stack(*parts), may_shift=True)
        options = {"dims": search.pca or 1, "standardize": search.standardize, "seed": search._seed()}
        with search._running(names={"dims": "pca"}) as run:
            (_, axes), (centre, scale), _ = _native.pca(sample.data(), options, run)
        return cls(search, probes, np.array(centre), np.array(scale), axes if search.pca else None)

    def _prepare(self, rows: Matrix) -> Matrix:
        if self.scale is None:
            return rows
        if not scipy.sparse.issparse(rows):
            rows = (rows - self.centre) / self.scale
            return rows if self.axes is None else rows @ self.axes
        rows = rows @ scipy.sparse.diags(1 / self.scale)
        return rows if self.axes is None else rows @ self.axes - (self.centre / self.scale) @ self.axes

    def _nearest(self, rows: Matrix) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each row's cell, and its distance from that cell's probe."""
        metric = self.search._search_options()["metric"].replace("inner-product", "euclidean")
        probes = as_data(self._prepare(self.probes), Search(metric=metric)._ignores_shift())
        queries = as_new_data(self._prepare(rows), probes.origin)
        # The report's warnings are about the probes, and the fit gives its own.
        with self.search._running() as run:
            cells, distances, _ = _native.knn(
                probes.data(), queries.data(), {"k": 1, "metric": metric, "search": "exact"}, run
            )
        return cells[:, 0], distances[:, 0]

    def farthest(self, partition: Matrix) -> Farthest:
        rows = _numbers(partition)
        return _widest(MOST_PROBES_IN_A_ROUND, Farthest(*self._nearest(rows), rows))

    def sizes(self, partition: Matrix) -> NDArray[Any]:
        return np.bincount(self._nearest(_numbers(partition))[0], minlength=self.probes.shape[0])

    def draw(self, quota: NDArray[Any], seed: int, partition: Matrix) -> Matrix:
        """So many random rows of each cell, in the partition's own type and order."""
        partition = _gpu.to_host(partition)
        cells = self._nearest(_numbers(partition))[0]
        order = np.lexsort((np.random.default_rng(seed).random(len(cells)), cells))
        ranks = np.arange(len(cells)) - np.searchsorted(cells[order], cells[order])
        rows = np.sort(order[ranks < quota[cells[order]]])
        if scipy.sparse.issparse(partition):
            return partition.tocsr()[rows]
        return partition.iloc[rows] if hasattr(partition, "iloc") else partition[rows]


def stack(*parts: Matrix) -> Matrix:
    if hasattr(parts[0], "iloc"):
        return sys.modules["pandas"].concat(parts)
    return scipy.sparse.vstack(parts, "csr") if scipy.sparse.issparse(parts[0]) else np.concatenate(parts)


def _numbers(partition: Matrix) -> Matrix:
    return as_numbers(_gpu.to_host(partition))


def _each(function: Callable[[Matrix], Any], partitions: Sequence[Delayed]) -> list[Delayed]:
    # Each task carries its own arguments. Were they a shared task, Dask could load every partition before it.
    return [dask.delayed(function)(partition) for partition in partitions]


def _merged(tasks: list[Delayed], merge: Callable[..., Any]) -> Delayed:
    """Merges in a tree, so that no worker holds a result for every partition."""
    while True:
        tasks = [dask.delayed(merge)(*tasks[at : at + FAN_IN]) for at in range(0, len(tasks), FAN_IN)]
        if len(tasks) == 1:
            return tasks[0]


def _sample(
    partitions: Sequence[Delayed], sizes: Sequence[int], count: int, random: np.random.Generator
) -> list[Delayed]:
    starts = np.cumsum([0, *sizes])
    rows = np.sort(random.choice(starts[-1], min(count, starts[-1]), replace=False))
    shares = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    return [
        dask.delayed(partial(_take, share - start))(partition)
        for partition, share, start in zip(partitions, shares, starts, strict=False)
        if len(share)
    ]


def _take(rows: NDArray[Any], partition: Matrix) -> Matrix:
    return _numbers(partition)[rows]


def _extremes(partition: Matrix) -> Matrix:
    """The rows with each column's lowest and highest value."""
    rows = _numbers(partition)
    if not scipy.sparse.issparse(rows):
        return rows[np.union1d(rows.argmin(axis=0), rows.argmax(axis=0))]
    entries = rows.tocoo()
    order = np.lexsort((entries.data, entries.col))
    edges = np.diff(entries.col[order], prepend=-1, append=-1) != 0
    return rows[np.union1d(entries.row[order[edges[:-1] | edges[1:]]], [0])]


def _widest(count: int, found: Farthest) -> Farthest:
    """The farthest row of each of the `count` widest cells."""
    order = np.argsort(-found.distances, kind="stable")
    kept = order[np.sort(np.unique(found.cells[order], return_index=True)[1])[:count]]
    return Farthest(*(each[kept] for each in found))


def _farthest_of(count: int, *parts: Farthest) -> Farthest:
    return _widest(count, Farthest(*(stack(*each) for each in zip(*parts, strict=True))))


def _quotas(members: NDArray[Any], count: int, random: np.random.Generator) -> NDArray[Any]:
    """The landmarks to draw from each partition and cell, given the rows that each has."""
    sizes = members.sum(axis=0)
    weights = np.where(
        sizes > 0, (1 - EQUAL_SHARE) * sizes / sizes.sum() + EQUAL_SHARE / np.count_nonzero(sizes), 0
    )
    shares, full = np.zeros(len(sizes)), sizes == 0
    # A cell that has fewer rows than its share leaves the rest to the others.
    while not full.all():
        shares = np.where(full, sizes, weights * (count - sizes[full].sum()) / weights[~full].sum())
        if (shares <= sizes).all():
            break
        full |= shares > sizes
    totals = np.floor(shares).astype(np.int64)
    totals[np.argsort(totals - shares, kind="stable")[: count - totals.sum()]] += 1
    drawn = [random.multivariate_hypergeometric(*cell) for cell in zip(members.T, totals, strict=True)]
    return np.transpose(drawn)
