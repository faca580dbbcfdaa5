"""The neighbour search as a transformer, for scanpy and for scikit-learn's pipelines."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite

from . import _gpu, _mapped
from ._arrays import Floats, Matrix
from ._estimator import Estimator
from ._inputs import Inputs
from ._parameters import Search
from ._stages import Neighbors, find_neighbors


def lists_as_csr(indices: NDArray[np.intp], values: Floats, columns: int) -> Matrix:
    """Each row keeps its order and its zeros, as scanpy and scikit-learn need."""
    rows, k = indices.shape
    return scipy.sparse.csr_matrix(
        (values.ravel(), indices.ravel(), np.arange(rows + 1) * k), (rows, columns)
    )


@dataclass(repr=False, eq=False)
class NeighborsTransformer(Estimator, Search):
    """Turns rows into a sparse matrix of their nearest fitted rows, as `KNeighborsTransformer` does.

    It keeps X, not a copy. Each call builds a search index, so pass `transform` many rows at once.

    Parameters
    ----------
    n_neighbors : int, default=15
        The neighbours of each row.
    mode : {"distance", "connectivity"}, default="distance"
        "distance" stores distances, nearest first, and one more of them than `n_neighbors`: a fitted row is
        its own first neighbour. "connectivity" stores ones.
    (shared parameters)

    Attributes
    ----------
    n_samples_fit_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    n_neighbors: int = 15
    _: KW_ONLY
    mode: Literal["distance", "connectivity"] = "distance"

    def fit(self, X: Matrix, y: Any = None) -> Self:
        """Remember the rows to search. `y` is there for pipelines."""
        data, seed = self._data(X), self._seed()
        if not _gpu.is_on_gpu(data.rows) and not data.external:
            for block in [data.rows] if scipy.sparse.issparse(data.rows) else _mapped.blocks(data.rows):
                assert_all_finite(block, input_name="X")
        self._record_columns(X, data)
        self._rows, self._origin, self._cofactors = data.rows, data.origin, data.cofactors
        self._fitted_seed, self._external = seed, data.external
        self.n_samples_fit_ = int(data.rows.shape[0])
        return self

    def fit_transform(self, X: Matrix, y: Any = None) -> Matrix:
        """Give a square CSR matrix, in which each row comes first in its own list."""
        count, own = self.fit(X)._count(), np.arange(self.n_samples_fit_)
        found = self._find(max(1, count - 1), None)
        indices = np.column_stack([own, found.indices])[:, :count]
        return self._matrix(indices, np.pad(found.distances, ((0, 0), (1, 0)))[:, :count])

    def transform(self, X: Matrix) -> Matrix:
        """Give a CSR matrix of shape (n_queries, n_samples_fit_)."""
        queries = self._new_rows(X)
        found = self._find(self._count(), queries)
        return self._matrix(found.indices, found.distances)

    def _count(self) -> int:
        """The entries of each row."""
        if self.mode not in ("distance", "connectivity"):
            raise ValueError(f"mode is {self.mode!r}, but it must be 'distance' or 'connectivity'")
        extra = int(self.mode == "distance")
        if (
            not isinstance(self.n_neighbors, Integral)
            or not 0 < self.n_neighbors <= self.n_samples_fit_ - extra
        ):
            most = f"{self.n_samples_fit_ - extra}, with n_samples={self.n_samples_fit_}"
            raise ValueError(f"n_neighbors is {self.n_neighbors!r}, but it must be from 1 to {most}")
        return self.n_neighbors + extra

    def _find(self, k: int, queries: Inputs | None) -> Neighbors:
        names = list(getattr(self, "feature_names_in_", ())) or None
        data = Inputs(self._rows, origin=self._origin, names=names, cofactors=self._cofactors)
        data = data._replace(external=self._external)
        return find_neighbors(data, k, queries, self._search(random_state=self._fitted_seed))

    def _matrix(self, indices: NDArray[np.intp], distances: Floats) -> Matrix:
        values = distances if self.mode == "distance" else np.ones_like(distances)
        return lists_as_csr(indices, values, self.n_samples_fit_)

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_
