"""Fits the preprocessing of a Dask collection, so that every worker prepares its rows alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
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
from ._parameters import Search

# As in the engine's choice of landmarks.
SAMPLE_ROWS = 8192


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


def steps_of_sample(
    partitions: Sequence[Delayed], sizes: Sequence[int], search: Search, random: np.random.Generator
) -> Delayed:
    # Add each column's extremes, or a rare marker may look constant in the sample.
    extremes = merged(each_of(_extremes, partitions), lambda *parts: _extremes(stack(*parts)))
    rows = sample(partitions, sizes, max(SAMPLE_ROWS, search.pca or 0), random)
    steps: Delayed = dask.delayed(partial(fit_steps, search))(extremes, *rows)
    return steps


def fit_steps(search: Search, *parts: Matrix) -> Steps:
    """By the engine, on these rows."""
    rows = as_data(stack(*parts), search._may_shift(), search.arcsinh)
    options = search._options("pca", rows, {}, n_components=search.pca or 1)
    with search._running(names={"dims": "pca"}) as run:
        _, (axes, mean, scale), _ = _native.pca(rows.data(), options, run)
    return Steps(search.arcsinh, np.array(mean), np.array(scale), axes if search.pca else None)


def steps_of_all(partitions: Sequence[Delayed], rows: int, search: Search, pivot: NDArray[Any]) -> Delayed:
    """From the moments of all dense rows. They are summed around a `pivot` row, which keeps their digits."""
    sums = merged(each_of(partial(_moments, search, pivot), partitions), lambda *parts: sum(parts))
    steps: Delayed = dask.delayed(partial(_from_moments, search, pivot, rows))(sums)
    return steps


def _moments(search: Search, pivot: NDArray[Any], partition: Matrix) -> NDArray[np.float64]:
    """The columns' sums, above their sums of squares or, for PCA, of all products."""
    first = Steps(search.arcsinh)
    rows = np.subtract(first.apply(numbers(partition)), first.apply(pivot), dtype=np.float64)
    return np.vstack([rows.sum(axis=0), rows.T @ rows if search.pca else np.square(rows).sum(axis=0)])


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
