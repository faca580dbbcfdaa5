"""The exact neighbour search under a metric that the engine lacks. Its result goes on as distances."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.neighbors import BallTree
from sklearn.utils import assert_all_finite

from . import _gpu, _native
from ._arrays import Floats, Matrix, as_numbers
from ._metrics import ExternalMetric
from ._pairwise import Pairwise, dense, is_compiled, pairwise

ExternalLists: TypeAlias = tuple[NDArray[np.int64], Floats]
Finite: TypeAlias = bool | Literal["allow-nan"]

#: A tree prunes by the triangle inequality, and only in few dimensions. The limit is scikit-learn's.
TREE_METRICS, TREE_COLUMNS = {"haversine", "mahalanobis", "minkowski", "seuclidean"}, 15
#: The values in one block of distances or of densified rows: 16 MB for each thread.
BLOCK = 1 << 21
#: The queries in one block, so that all threads have work and Ctrl-C is heard soon.
QUERIES = 256


def as_external_rows(matrix: Matrix, metric: ExternalMetric, finite: Finite = True, name: str = "X") -> Any:
    """Rows on the host. A numba function gets float32, as from umap-learn; others keep float64."""
    rows = as_numbers(_gpu.to_host(matrix), name)
    kind = np.float32 if rows.dtype == np.float32 or is_compiled(metric.metric) else np.float64
    if scipy.sparse.issparse(rows):
        rows = scipy.sparse.csr_matrix(rows, dtype=kind, copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
    else:
        rows = np.array(rows, kind, order="C")
    if finite:
        allow_nan = finite == "allow-nan" or metric.metric == "nan_euclidean"
        assert_all_finite(rows, allow_nan=allow_nan, input_name=name)
    return rows


def lists_as_distances(lists: ExternalLists, columns: int) -> Matrix:
    """A CSR matrix with sorted rows, and without the places that are empty or infinitely far."""
    indices, distances = lists
    known = (indices >= 0) & (distances != np.inf)
    if (indices[known] >= columns).any():
        raise ValueError(f"the neighbours' indices reach {indices[known].max()}, but X has {columns} rows")
    offsets = np.concatenate([[0], known.sum(axis=1).cumsum()])
    matrix = scipy.sparse.csr_matrix((distances[known], indices[known], offsets), (len(indices), columns))
    return matrix.sorted_indices()


def row_keys(rows: Any) -> list[bytes]:
    """Equal for equal rows, whether they are dense or sparse. The precision is float32, as in the engine."""
    rows = scipy.sparse.csr_matrix(rows, dtype=np.float32)
    columns, spans = rows.indices.astype(np.int64), itertools.pairwise(rows.indptr)
    return [columns[a:b].tobytes() + rows.data[a:b].tobytes() for a, b in spans]


class ExternalIndex:
    """A copy of the rows, and their metric. Pickles name this class and its module."""

    def __init__(self, rows: Any, metric: ExternalMetric) -> None:
        """`rows` come from `as_external_rows`."""
        self.rows, self.metric = rows, with_statistics(metric, rows)

    def search(self, k: int, queries: Any = None, threads: int | None = None) -> ExternalLists:
        """Each query's `k` nearest rows, or each row's `k` nearest others."""
        if queries is not None:
            return self._nearest(queries, k, threads)
        indices, distances = self._nearest(self.rows, k + 1, threads)
        # Among copies, or where a row is not at 0 from itself, the row need not be first in its list.
        is_own = indices == np.arange(len(indices))[:, None]
        is_own[~is_own.any(axis=1), -1] = True
        return indices[~is_own].reshape(len(indices), k), distances[~is_own].reshape(len(indices), k)

    def equal_rows(self, queries: Any) -> NDArray[np.intp]:
        """The first row that equals each query, or -1."""
        first = {key: row for row, key in reversed(list(enumerate(row_keys(self.rows))))}
        return np.array([first.get(key, -1) for key in row_keys(queries)], np.intp)

    def _nearest(self, queries: Any, k: int, threads: int | None) -> ExternalLists:
        (name, arguments), (count, width) = self.metric, self.rows.shape
        try:
            distances = pairwise(self.metric, self.rows[:1])
            distances(self.rows[:1], self.rows[:1])
        except TypeError as error:
            given = f"the arguments {list(arguments)}" if arguments else "no arguments"
            reason = str(error).partition("\n")[0]
            raise ValueError(f"metric={name!r} fails on two rows with {given}: {reason}") from error
        is_metric = name in TREE_METRICS and arguments.get("p", 2) >= 1 and "w" not in arguments
        has_tree = is_metric and width <= TREE_COLUMNS and is_finite(self.rows) and is_finite(queries)
        tree = BallTree(dense(self.rows), metric=name, **arguments) if has_tree else None
        size = QUERIES if tree else max(1, min(QUERIES, BLOCK // max(count, width)))

        def search_block(first: int) -> tuple[NDArray[Any], NDArray[Any]]:
            block = queries[first : first + size]
            return tree.query(dense(block), k)[::-1] if tree else self._scan(distances, block, k)

        # Threads would only compete for the GIL in a Python function, which need not be safe in them.
        is_parallel = isinstance(name, str) or is_compiled(name)
        with ThreadPoolExecutor(threads or _native.cores()) as pool:
            blocks = list((pool.map if is_parallel else map)(search_block, range(0, queries.shape[0], size)))
        indices, found = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
        return indices.astype(np.int64), found.astype(np.float32)

    def _scan(self, distances: Pairwise, block: Any, k: int) -> tuple[NDArray[Any], NDArray[Any]]:
        count, width = self.rows.shape
        step = max(1, BLOCK // width)
        found = np.hstack([distances(block, self.rows[at : at + step]) for at in range(0, count, step)])
        # Rounding leaves a function such as 1 - cos slightly below 0.
        if (is_bad := ~(found >= -1e-5)).any():
            value = found[is_bad][0]
            message = f"metric={self.metric.metric!r} gave {value}, but a distance must be 0 or more"
            if np.isnan(value) and not (is_finite(block) and is_finite(self.rows)):
                message += "; fill the missing values, drop their rows, or use metric='nan_euclidean'"
            raise ValueError(message)
        indices = np.sort(np.argpartition(found, k - 1)[:, :k])
        found = np.take_along_axis(found, indices, 1).clip(0)
        order = np.argsort(found, kind="stable")
        return np.take_along_axis(indices, order, 1), np.take_along_axis(found, order, 1)


def is_finite(rows: Any) -> bool:
    return bool(np.isfinite(rows.data if scipy.sparse.issparse(rows) else rows).all())


def with_statistics(metric: ExternalMetric, rows: Any) -> ExternalMetric:
    """Takes missing variances from all fitted rows. SciPy would take them from each block anew."""
    name, arguments = metric
    needed = {"seuclidean": "V", "mahalanobis": "VI"}.get(name) if isinstance(name, str) else None
    if needed is None:
        return metric
    if (given := arguments.get(needed)) is None:
        values = dense(rows).astype(np.float64)
        if needed == "VI":
            given = np.linalg.pinv(np.atleast_2d(np.cov(values.T)), hermitian=True)
        else:
            # A constant column has no differences to scale.
            given = np.where(np.ptp(values, axis=0) > 0, values.var(axis=0, ddof=1), 1.0)
    return ExternalMetric(name, arguments | {needed: np.array(given, np.float64, order="C")})
