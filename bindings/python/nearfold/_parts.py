"""What a call is made from: data or distances, and the stages that the caller supplies."""

from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from . import _gpu, _native, _origin
from ._arrays import Floats, Matrix, as_floats, as_host_rows, as_numbers, lend, narrowed
from ._calls import Search, warn
from ._ids import as_square
from ._origin import Origin


class LentParts(NamedTuple):
    """`Parts`, as the extension takes them."""

    data: object
    distances: object
    neighbors: object
    graph: object
    start: object
    labels: object


class Parts(NamedTuple):
    rows: Any = None
    are_distances: bool = False
    neighbors: tuple[NDArray[np.int64], Floats] | None = None
    graph: Any = None
    start: Floats | None = None
    labels: NDArray[np.int64] | None = None
    origin: Origin = None
    #: The data's column names, if all are text.
    names: list[str] | None = None

    def lend(self) -> LentParts:
        data, distances = (None, lend(self.rows)) if self.are_distances else (self.data(), None)
        return LentParts(data, distances, self.neighbors, lend(self.graph), self.start, self.labels)

    def data(self) -> object:
        """The rows, as the extension takes them."""
        return lend(self.rows) if self.origin is None else (lend(self.rows), self.origin)

    def on_host(self) -> "Parts":
        return self._replace(rows=_gpu.to_host(self.rows))

    def doubts(self) -> list[str]:
        """Warnings about columns. A pipeline relies on an estimator to use all that it is given."""
        found = self.names and list(compress(self.names, _native.annotations(self.data(), self.names)))
        message = (
            f"the columns {found} of X look like ids, labels, dates or an earlier map, yet are used as data; "
            "drop them, or pass X.to_numpy() if they are meant"
        )
        return [message] if found else []

    def supplied(self) -> dict[str, bool]:
        """The inputs that rule some options out."""
        present = {
            "lists": self.neighbors is not None,
            "edges": self.graph is not None,
            "distances": self.are_distances,
            "start": self.start is not None,
            "no_data": self.rows is None,
            "sparse": scipy.sparse.issparse(self.rows),
        }
        return {name: True for name, is_there in present.items() if is_there}


def require_one_source(metric: object, **stages: Any) -> None:
    """Distances, neighbours and a graph each stand for the search."""
    given = [name for name, stage in stages.items() if stage is not None]
    given += ["metric='precomputed'"] if metric == "precomputed" else []
    if len(given) > 1:
        raise ValueError(f"{' and '.join(given)} are given, but only one of them can replace the search")


def as_data(matrix: Matrix, may_shift: bool) -> Parts:
    """Rows of data. They get an origin if they need one, and if the call's result allows a shift."""
    numbers, names = as_numbers(matrix), list(getattr(matrix, "columns", ()))
    origin = _origin.choose(numbers) if may_shift else None
    is_named = names and all(isinstance(name, str) for name in names)
    data = Parts(narrowed(numbers, origin, "X"), origin=origin, names=names if is_named else None)
    for message in data.doubts():
        warn(message)
    return data


def as_new_data(matrix: Matrix, origin: Origin, name: str = "X") -> Parts:
    """Rows to compare with data that has this origin."""
    numbers = as_numbers(matrix, name)
    # The wrong width is refused later, with both numbers.
    origin = origin if origin is not None and len(origin) == numbers.shape[1] else None
    return Parts(narrowed(numbers, origin, name), origin=origin)


def gather(matrix: Matrix | None, search: Search, neighbors: Any = None, graph: Any = None) -> Parts:
    require_one_source(None if matrix is None else search.metric, neighbors=neighbors, graph=graph)
    if search.metric == "precomputed":
        parts = Parts(None if matrix is None else as_host_rows(as_square(matrix)), are_distances=True)
    else:
        parts = Parts() if matrix is None else as_data(matrix, search._ignores_shift())
    return parts._replace(neighbors=as_lists(neighbors), graph=_as_graph(graph))


def as_lists(neighbors: Any) -> tuple[NDArray[np.int64], Floats] | None:
    if neighbors is None:
        return None
    if not isinstance(neighbors, tuple | list) or len(neighbors) not in (2, 3):
        raise TypeError("neighbors must be a pair of arrays: indices and distances")
    indices, distances = (np.asarray(_gpu.to_host(each)) for each in neighbors[:2])
    if indices.dtype.kind not in "iu":
        raise TypeError(f"the neighbours' indices must be integers, not {indices.dtype}")
    if indices.ndim != 2 or indices.shape != distances.shape:
        shapes = f"{indices.shape} and {distances.shape}"
        raise ValueError(f"the neighbours' indices and distances must be matrices of one shape, not {shapes}")
    return np.require(indices, np.int64, ["C", "A"]), as_floats(distances)


def _as_graph(graph: Any) -> Any:
    if graph is None:
        return None
    weights = as_host_rows(as_square(getattr(graph, "weights", graph)), "graph")
    return weights if scipy.sparse.issparse(weights) else scipy.sparse.csr_matrix(weights)
