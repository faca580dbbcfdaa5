"""Fits the preprocessing of a Dask collection, so that every worker prepares its rows alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any

import dask
import numpy as np
import scipy.linalg
import scipy.sparse
from dask.delayed import Delayed
from numpy.typing import NDArray

from . import _arcsinh, _native
from ._arrays import Matrix
from ._dask_partitions import each_of, merged, numbers, sample, stack
from ._inputs import as_data
from ._pairwise import dense
from ._parameters import Search

# As in the engine's choice of landmarks.
SAMPLE_ROWS = 8192
# With more columns, each partition's covariance would outweigh its rows.
MOST_COVARIANCE_COLUMNS = 2048


@dataclass(frozen=True)
class Steps:
    """Arcsinh, and then `(rows - mean) / scale @ axes`."""

    arcsinh: _arcsinh.Arcsinh | _arcsinh.Cofactors
    mean: Any = None
    scale: Any = None
    axes: Any = None

    def apply(self, rows: Matrix) -> Matrix:
        rows = _arcsinh.apply(rows, _arcsinh.as_cofactors(self.arcsinh, rows.shape[1], ()))
        if self.scale is None:
            return rows
        if not scipy.sparse.issparse(rows):
            rows = (rows - self.mean) / self.scale
            return rows if self.axes is None else rows @ self.axes
        rows = rows @ scipy.sparse.diags(1 / self.scale)
        return rows if self.axes is None else rows @ self.axes - (self.mean / self.scale) @ self.axes


def fit_steps(partitions: Sequence[Delayed], sizes: Sequence[int], search: Search, pivot: Matrix) -> Delayed:
    """The steps for all rows. `pivot` is one of them."""
    rows, width = sum(sizes), pivot.shape[1]
    if search.pca is not None and not (
        isinstance(search.pca, Integral) and 0 < search.pca <= min(rows, width)
    ):
        raise ValueError(f"pca is {search.pca!r}, but it must be from 1 to {min(rows, width)}")
    if search.pca is None or (width <= MOST_COVARIANCE_COLUMNS and not scipy.sparse.issparse(pivot)):
        return _steps_of_all(partitions, rows, search, dense(pivot))

    # A uniform sample proposes axes. So do the columns' extremes, since the sample may lack a rare marker.
    # Those rows are not typical, so the covariance of all rows chooses among the axes.
    scaling = _steps_of_all(partitions, rows, search._search(pca=None), dense(pivot))
    extremes = merged(each_of(_extremes, partitions), lambda *parts: _extremes(stack(*parts)))
    uniform = sample(partitions, sizes, max(SAMPLE_ROWS, search.pca), np.random.default_rng(search._seed()))
    plain = search._search(arcsinh=None, standardize=False)
    proposed: Steps = dask.delayed(partial(_propose, plain))(scaling, extremes, *uniform).compute()
    scores = each_of(partial(_apply, proposed), partitions)
    chosen = _steps_of_all(scores, rows, plain, proposed.apply(pivot))
    steps: Delayed = dask.delayed(partial(_rotated, proposed))(chosen)
    return steps


def components(search: Search, rows: Matrix, count: int) -> Steps:
    """Projects onto the leading principal components of rows that need no other step."""
    plain = search._search(metric="euclidean", metric_params=None, pca=min(count, *rows.shape))
    data = as_data(rows, may_shift=True)
    options = plain._options("pca", data, {}, n_components=plain.pca)
    with plain._running(names={"dims": "pca"}) as run:
        _, (axes, mean, scale), _ = _native.pca(data.data(), options, run)
    return Steps(None, np.array(mean), np.array(scale), axes)


def _propose(search: Search, scaling: Steps, extremes: Matrix, *parts: Matrix) -> Steps:
    """Adds orthonormal axes that span the components of a sample, and those of the `extremes`."""
    assert search.pca
    uniform = stack(*parts)
    # One more row, since a single extreme has no components.
    both = uniform, stack(extremes, uniform[:1])
    axes = [components(search, scaling.apply(rows), search.pca).axes for rows in both]
    return replace(scaling, axes=np.linalg.qr(np.hstack(axes, dtype=np.float64))[0])


def _apply(steps: Steps, partition: Matrix) -> Matrix:
    return steps.apply(numbers(partition))


def _rotated(steps: Steps, within: Steps) -> Steps:
    return replace(steps, axes=steps.axes @ within.axes)


def _steps_of_all(partitions: Sequence[Delayed], rows: int, search: Search, pivot: NDArray[Any]) -> Delayed:
    """From the moments of all rows. They are summed around a `pivot` row, which keeps their digits."""
    sums = merged(each_of(partial(_moments, search, pivot), partitions), lambda *parts: sum(parts))
    steps: Delayed = dask.delayed(partial(_from_moments, search, pivot, rows))(sums)
    return steps


def _moments(search: Search, pivot: NDArray[Any], partition: Matrix) -> NDArray[np.float64]:
    """The columns' sums, above their sums of squares or, for PCA, of all products."""
    first = Steps(search.arcsinh)
    rows, pivot = _apply(first, partition), first.apply(pivot)
    if scipy.sparse.issparse(rows):
        return _sparse_moments(rows, pivot[0].astype(np.float64))
    rows = np.subtract(rows, pivot, dtype=np.float64)
    return np.vstack([rows.sum(axis=0), rows.T @ rows if search.pca else np.square(rows).sum(axis=0)])


def _sparse_moments(rows: Matrix, pivot: NDArray[np.float64]) -> NDArray[np.float64]:
    rows = rows.astype(np.float64)
    rows.sum_duplicates()
    by_column = partial(np.bincount, rows.indices, minlength=len(pivot))
    stored, zeros = rows.data - pivot[rows.indices], rows.shape[0] - by_column()
    return np.vstack([by_column(stored) - zeros * pivot, by_column(stored**2) + zeros * pivot**2])


def _from_moments(search: Search, pivot: NDArray[Any], rows: int, sums: NDArray[np.float64]) -> Steps:
    offset, axes = sums[0] / rows, None
    variance = (np.diag(sums[1:]) if search.pca else sums[1]) / rows - offset**2
    scale = np.sqrt(np.where(search.standardize & (variance > 0), variance, 1))
    if search.pca:
        covariance = (sums[1:] / rows - np.outer(offset, offset)) / np.outer(scale, scale)
        leading = (len(offset) - search.pca, len(offset) - 1)
        axes = scipy.linalg.eigh(covariance, subset_by_index=leading)[1][:, ::-1]
    return Steps(search.arcsinh, Steps(search.arcsinh).apply(pivot)[0] + offset, scale, axes)


def _extremes(partition: Matrix) -> Matrix:
    """The rows with each column's lowest and highest value."""
    rows = numbers(partition)
    if not scipy.sparse.issparse(rows):
        return rows[np.union1d(rows.argmin(axis=0), rows.argmax(axis=0))]
    entries = rows.tocoo()
    order = np.lexsort((entries.data, entries.col))
    edges = np.diff(entries.col[order], prepend=-1, append=-1) != 0
    return rows[np.union1d(entries.row[order[edges[:-1] | edges[1:]]], [0])]
