"""umap-learn's private attributes that other code reads, such as `umap.plot`. Each is made on first use."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from ._arrays import Floats, Matrix
from ._fitted import Source
from ._inputs import Inputs, as_new_data
from ._map import MapEstimator
from ._origin import subtract
from ._parameters import Search
from ._stages import find_neighbors

#: Reading one of these may copy or search the data.
COSTLY = {"_raw_data", "_sparse_data", "_knn_indices", "_knn_dists", "_knn_search_index"}


@dataclass
class SearchIndex:
    """Answers queries as pynndescent's index does."""

    data: Inputs
    search: Search

    def query(self, query_data: Matrix, k: int = 10, epsilon: float = 0.1) -> tuple[NDArray[np.intp], Floats]:
        """`epsilon` has no effect, since the search measures its own recall."""
        if self.data.are_distances:
            return nearest_columns(query_data, k)
        external = self.data.external
        queries = Inputs(query_data) if external else as_new_data(query_data, self.data.origin)
        return find_neighbors(self.data, k, queries, self.search)[:2]


def nearest_columns(distances: Matrix, k: int) -> tuple[NDArray[np.intp], Floats]:
    """Each row's least distances. Where a sparse row has too few, the rest are -1 and infinite."""
    indices = np.full((distances.shape[0], k), -1, np.intp)
    found = np.full(indices.shape, np.inf, np.float32)
    for at, row in enumerate(distances):
        columns, values = (
            (row.indices, row.data) if scipy.sparse.issparse(row) else (np.arange(len(row)), row)
        )
        order = np.argsort(values, kind="stable")[:k]
        indices[at, : len(order)], found[at, : len(order)] = columns[order], values[order]
    return indices, found


def with_self_first(indices: NDArray[Any], distances: Floats, k: int) -> tuple[NDArray[np.int32], Floats]:
    """umap-learn's lists of `k`, from lists that may hold the row itself anywhere or nowhere."""
    own = np.arange(len(indices))[:, None]
    others = np.argsort(indices == own, kind="stable")[:, : k - 1]
    return (
        np.hstack([own, np.take_along_axis(indices, others, 1)]).astype(np.int32),
        np.pad(np.take_along_axis(distances, others, 1), ((0, 0), (1, 0))),
    )


class UmapAttributes(MapEstimator):
    a_: float
    b_: float

    #: So that callers ask the index, and do not compute all distances with umap-learn's functions.
    _small_data = False

    @property
    def _a(self) -> float:
        return self.a_

    @property
    def _b(self) -> float:
        return self.b_

    @property
    def _n_neighbors(self) -> int:
        return int(self.report_["options"]["neighbors"])

    @property
    def _metric_kwds(self) -> dict[str, Any]:
        return dict(self._metric_arguments()[0] or {})

    @property
    def _unique_inverse_(self) -> NDArray[np.intp]:
        """Each row's place in `graph_`, which here has the copies too."""
        return np.arange(len(self.embedding_))

    def _source(self) -> Source:
        if self._fitted.source is None:
            raise AttributeError(
                "a loaded, unpickled or updated map has neither its raw data nor its neighbours"
            )
        return self._fitted.source

    def _data_inputs(self) -> Inputs:
        if self._external:
            return Inputs(self._external.rows, external=self._external)
        inputs = self._source().inputs().on_host()
        if inputs.rows is None:
            raise AttributeError("a map that was fitted with X=None has no raw data")
        return inputs

    @property
    def _raw_data(self) -> Matrix:
        """X, or `scores_` after a reduction."""
        inputs = self._data_inputs()
        if inputs.origin is None:
            return inputs.rows
        if scipy.sparse.issparse(inputs.rows):
            return subtract(inputs.rows, -inputs.origin)
        return inputs.rows + inputs.origin

    @property
    def _sparse_data(self) -> bool:
        return bool(scipy.sparse.issparse(self._data_inputs().rows))

    @property
    def _knn_search_index(self) -> SearchIndex:
        data = self._data_inputs()
        if data.external:
            return SearchIndex(data, self._search(backend="cpu"))
        options = self._source().options
        fitted = {name: options[name] for name in ("metric", "standardize", "pca", "search", "recall")}
        search = self._search(**fitted, metric_params=None, random_state=options["seed"], verbose=False)
        return SearchIndex(data._replace(reduction=None), search)

    def _knn(self) -> tuple[NDArray[np.int32], Floats]:
        source, k = self._source(), self._n_neighbors
        if source.lists is None:
            inputs = source.inputs()
            if inputs.neighbors is not None:
                lists: Any = inputs.neighbors
            elif inputs.are_distances:
                lists = nearest_columns(inputs.rows, k)
            else:
                index = self._knn_search_index
                lists = find_neighbors(index.data, k - 1, None, index.search)
            source.lists = with_self_first(lists[0], lists[1], k)
        return source.lists

    @property
    def _knn_indices(self) -> NDArray[np.int32]:
        return self._knn()[0]

    @property
    def _knn_dists(self) -> Floats:
        return self._knn()[1]
