"""The stages of a map as functions.

Each takes the estimators' shared keywords: the fields of `Cells`, and `batch`. Here `random_state`
is 0 by default. Results are on the host.
"""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal, NamedTuple, Unpack

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from . import _native
from ._arrays import Floats, Matrix
from ._external_search import ExternalIndex, as_external_rows
from ._ids import with_columns
from ._inputs import Inputs
from ._parameters import Search, require_cpu, unless_default
from ._reduction import CellOptions, Cells
from ._reports import Report, read_report
from ._tsne import PERPLEXITY, neighbors_needed, perplexity_options

GRAPH_NAMES = {"neighbors": "n_neighbors", "mix_ratio": "set_op_mix_ratio", "perplexities": "perplexity"}
CLUSTER_NAMES = {"neighbors": "n_neighbors", "iterations": "n_iterations"}


class Neighbors(NamedTuple):
    """Each row's neighbours, nearest first, and their distances."""

    indices: NDArray[np.intp]
    distances: Floats
    report: Report


class Graph(NamedTuple):
    """Symmetric weights, as a SciPy CSR matrix."""

    weights: Matrix
    report: Report


class Landmarks(NamedTuple):
    """The chosen rows, in ascending order."""

    rows: NDArray[np.intp]
    report: Report


class Clusters(NamedTuple):
    """Each row's cluster, of which 0 is the largest, and their modularity."""

    labels: NDArray[np.intp]
    modularity: float
    report: Report


def settings(options: CellOptions) -> Cells:
    options.setdefault("random_state", 0)
    return Cells(**options)


def as_csr(arrays: list[NDArray[Any]], columns: int | None = None) -> Matrix:
    """From weights, columns and offsets. By default it is square."""
    rows = len(arrays[2]) - 1
    return scipy.sparse.csr_matrix(tuple(arrays), shape=(rows, columns or rows))


def neighbors(
    X: Matrix, k: int = 15, *, query: Matrix | None = None, batch: Any = None, **options: Unpack[CellOptions]
) -> Neighbors:
    """Find each row's `k` nearest other rows or, with `query`, each query's `k` nearest rows of X.

    The other keywords are those of the estimators, such as `metric` and `backend`. `query` goes with neither
    `counts` nor `batch`.
    """
    search = settings(options)
    data, search = search._prepare(search._data(X), X, batch, query=query)
    if query is None:
        return find_neighbors(data, k, None, search)
    query = with_columns(query, data.names)
    columns = data.names, data.rows.shape[1]
    queries = Inputs(query) if data.external else search._new_data(query, data.origin, columns, "query")
    return find_neighbors(data, k, queries, search)


def find_neighbors(data: Inputs, k: int, queries: Inputs | None, search: Search) -> Neighbors:
    if data.external:
        return external_neighbors(data.external, k, queries and queries.rows, search)
    engine = search._options("knn", data, {}, k=k)
    rows = (data.data(), None) if queries is None else (data.on_host().data(), queries.on_host().data())
    with search._running(data) as run:
        indices, distances, report = _native.knn(*rows, engine, run)
    return Neighbors(indices.astype(np.intp), distances, read_report(report))


def external_neighbors(index: ExternalIndex, k: int, query: Matrix | None, search: Search) -> Neighbors:
    require_cpu(search.backend, f"a search under metric={search.metric!r}")
    rows, columns = index.rows.shape
    if not isinstance(k, Integral) or not 0 < k <= rows - (query is None):
        raise ValueError(f"k is {k!r}, but it must be from 1 to {rows - (query is None)}, with {rows} rows")
    queries = None if query is None else as_external_rows(query, index.metric, name="query")
    if queries is not None and queries.shape[1] != columns:
        raise ValueError(f"query has {queries.shape[1]} columns, but X has {columns}")
    indices, distances = index.search(k, queries, search._threads())
    name = getattr(search.metric, "__name__", str(search.metric))
    report = {"backend": "cpu", "options": {"k": k, "metric": name, "search": "exact"}, "warnings": []}
    return Neighbors(indices.astype(np.intp), distances, report)


def affinities(
    X: Matrix | None = None,
    perplexity: float | Sequence[float] = PERPLEXITY,
    *,
    n_neighbors: int | None = None,
    neighbors: Any = None,
    batch: Any = None,
    **options: Unpack[CellOptions],
) -> Graph:
    """Give the joint probabilities that t-SNE lays out, from X or from `neighbors`. They sum to 1.

    The keywords mean what they do for `TSNE`.
    """
    search = settings(options)
    inputs, search = search._prepare(search._inputs(X, neighbors), X, batch, neighbors=neighbors)
    scales = perplexity_options(perplexity, inputs if n_neighbors is None else Inputs())
    engine = {**scales, "neighbors": n_neighbors}
    return _graph("tsne", search._searched(inputs, neighbors_needed(engine)), search, engine)


def fuzzy_graph(
    X: Matrix | None = None,
    n_neighbors: int = 15,
    *,
    neighbors: Any = None,
    local_connectivity: float = 1.0,
    set_op_mix_ratio: float = 1.0,
    batch: Any = None,
    **options: Unpack[CellOptions],
) -> Graph:
    """Give the weights that UMAP lays out, from X or from `neighbors`.

    The keywords mean what they do for `UMAP`, so `n_neighbors` counts the row itself.
    """
    search = settings(options)
    engine = {
        "neighbors": unless_default(n_neighbors, 15),
        "local_connectivity": local_connectivity,
        "mix_ratio": set_op_mix_ratio,
    }
    inputs, search = search._prepare(search._inputs(X, neighbors), X, batch, neighbors=neighbors)
    return _graph("umap", search._searched(inputs, n_neighbors), search, engine)


def _graph(method: Literal["tsne", "umap"], inputs: Inputs, search: Search, options: dict[str, Any]) -> Graph:
    # No layout is made, but the default initialisation would warn if there is no data.
    options = search._options(method, inputs, GRAPH_NAMES) | options | {"init": "random"}
    with search._running(inputs, GRAPH_NAMES, options) as run:
        arrays, report = _native.graph(method, inputs.to_native(), options, run)
    return Graph(as_csr(arrays), read_report(report))


def landmarks(
    X: Matrix, size: int | float, *, batch: Any = None, **options: Unpack[CellOptions]
) -> Landmarks:
    """Choose the rows that an estimator's `landmarks=size` would fit: a sample that keeps rare clusters.

    `size` is a number of rows or a fraction of them. The other keywords are those of the estimators.
    """
    search = settings(options)
    search._check_metric("choosing landmarks")
    data, search = search._prepare(search._data(X), X, batch)
    engine = search._options("knn", data, {})
    with search._running(data, {"landmarks": "size"}, engine | {"landmarks": size}) as run:
        chosen, report = _native.landmarks(data.on_host().data(), str(size), engine, run)
    return Landmarks(chosen.astype(np.intp), read_report(report))


def cluster(
    X: Matrix | None = None,
    resolution: float = 1.0,
    *,
    algorithm: Literal["leiden", "louvain", "walktrap"] = "leiden",
    n_iterations: int | None = None,
    steps: int = 4,
    n_neighbors: int = 15,
    weights: Literal["jaccard", "fuzzy", "distance", "binary"] = "jaccard",
    mutual: bool = False,
    prune: float = 0.0,
    neighbors: Any = None,
    graph: Any = None,
    batch: Any = None,
    **options: Unpack[CellOptions],
) -> Clusters:
    """Cluster rows by the communities of their neighbour graph.

    Parameters
    ----------
    X : matrix or None
        Data or a layout. None needs `neighbors` or `graph`, as `TSNE.fit` takes them.
    resolution : float, default=1.0
        A higher one gives more and smaller clusters.
    algorithm : {"leiden", "louvain", "walktrap"}, default="leiden"
    n_iterations : int, default=None
        Runs of Leiden or Louvain. None repeats it until modularity stops improving.
    steps : int, default=4
        The length of Walktrap's random walks.
    n_neighbors : int, default=15
        Neighbours for each row, counting itself.
    weights : {"jaccard", "fuzzy", "distance", "binary"}, default="jaccard"
        How the edge between two neighbours is weighted.
    mutual : bool, default=False
        Join two rows only if each is among the other's neighbours.
    prune : float, default=0.0
        Drop the edges whose weight is below this.
    batch : array, data frame or dict, default=None
        Each row's batch, as `UMAP.fit` takes it.
    **options
        The estimators' shared keywords, such as `counts`, `metric` and `backend`.
    """
    n_neighbors, weights = unless_default(n_neighbors, 15), unless_default(weights, "jaccard")
    steps = unless_default(steps, 4)
    parameters, search = dict(locals()), settings(options)
    inputs = search._inputs(X, neighbors, graph)
    inputs, search = search._prepare(inputs, X, batch, neighbors=neighbors, graph=graph)
    inputs = search._searched(inputs, 15 if n_neighbors is None else n_neighbors)
    engine = search._options("cluster", inputs, CLUSTER_NAMES, **parameters)
    with search._running(inputs, CLUSTER_NAMES, engine) as run:
        labels, text = _native.cluster(inputs.to_native(), engine, run)
    report = read_report(text)
    return Clusters(labels.astype(np.intp), report["cluster"]["modularity"], report)
