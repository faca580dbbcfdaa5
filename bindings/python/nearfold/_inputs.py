"""A call's inputs: data or distances, and any neighbours, graph, initial layout, labels or targets."""

from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from . import _gpu, _native, _origin, _paths
from ._anndata import is_anndata
from ._arcsinh import Arcsinh, Cofactors, as_cofactors
from ._arrays import Floats, Matrix, as_float32_rows, as_floats, as_host_rows, as_numbers, to_native
from ._external_search import ExternalIndex, Finite
from ._ids import as_square
from ._mapped import DEFAULT_STORAGE, Storage
from ._origin import Origin
from ._reports import warn
from ._vectors import column_names

RAW_COUNTS = "X looks like raw counts, which are used as they are; counts=True normalises them"


class NativeInputs(NamedTuple):
    """`Inputs`, as the extension takes them."""

    data: object
    distances: object
    neighbors: object
    graph: object
    start: object
    labels: object
    targets: object
    scores: object


class Inputs(NamedTuple):
    rows: Any = None
    are_distances: bool = False
    neighbors: tuple[NDArray[np.int64], Floats] | None = None
    graph: Any = None
    start: Floats | None = None
    labels: NDArray[np.int64] | None = None
    targets: Floats | None = None
    origin: Origin = None
    #: The data's column names, if all are text.
    names: list[str] | None = None
    cofactors: Cofactors = None
    #: If the rows are its scores.
    reduction: _native.Reduction | None = None
    #: Under a metric that the engine lacks.
    external: ExternalIndex | None = None
    #: The leading principal components of rows that are elsewhere, for the initialisation.
    scores: Floats | None = None
    #: The memory that the rows take, if nearfold has read them. It counts towards the limit.
    read_bytes: int = 0

    def to_native(self) -> NativeInputs:
        data, distances = (None, to_native(self.rows)) if self.are_distances else (self.data(), None)
        rest = self.start, self.labels, self.targets, self.scores
        return NativeInputs(data, distances, self.neighbors, to_native(self.graph), *rest)

    def data(self) -> object:
        """The rows, as the extension takes them."""
        return to_native(self.rows) if self.origin is None else (to_native(self.rows), self.origin)

    def on_host(self) -> "Inputs":
        return self._replace(rows=_gpu.to_host(self.rows))

    def column_warnings(self) -> list[str]:
        """Names the columns that look like ids. They are not dropped: a pipeline expects all to be used."""
        found = self.names and list(compress(self.names, _native.annotations(self.data(), self.names)))
        message = (
            f"the columns {found} of X look like ids, labels, dates or an earlier map, but are used as data; "
            "drop them, or pass X.to_numpy() to keep them"
        )
        return [message] if found else []

    def supplied(self) -> dict[str, bool]:
        """The inputs that rule some options out."""
        present = {
            "lists": self.neighbors is not None,
            "edges": self.graph is not None,
            "distances": self.are_distances and not self.external,
            "start": self.start is not None,
            "no_data": self.rows is None,
            "sparse": scipy.sparse.issparse(self.rows) and not self.external,
        }
        return {name: True for name, is_there in present.items() if is_there}


def require_one_source(metric: object, **stages: Any) -> None:
    """Distances, neighbours and a graph each replace the search, so only one may be given."""
    given = [name for name, stage in stages.items() if stage is not None]
    given += ["metric='precomputed'"] if metric == "precomputed" else []
    if len(given) > 1:
        raise ValueError(f"{' and '.join(given)} are given, but only one of them can replace the search")


def text_names(matrix: Matrix) -> list[str] | None:
    names = column_names(matrix)
    return names if names and all(isinstance(name, str) for name in names) else None


def as_data(
    matrix: Matrix, may_shift: bool, arcsinh: Arcsinh = None, storage: Storage = DEFAULT_STORAGE
) -> Inputs:
    """Rows of data. With `may_shift`, columns far from 0 get an origin."""
    if _paths.as_paths(matrix):
        return file_as_data(_paths.read(matrix, storage), may_shift, arcsinh)
    numbers, names = as_numbers(matrix), column_names(matrix)
    cofactors = as_cofactors(arcsinh, numbers.shape[1], names)
    origin = _origin.choose(numbers, cofactors) if may_shift else None
    rows = as_float32_rows(numbers, origin, "X", storage)
    data = Inputs(rows, origin=origin, names=text_names(matrix), cofactors=cofactors)
    # An AnnData keeps its annotations in obs, and a gene may be called ID1.
    for message in [] if is_anndata(matrix) else data.column_warnings():
        warn(message)
    return data


def file_as_data(file: _native.FileRows, may_shift: bool, arcsinh: Arcsinh) -> Inputs:
    names = file.names()
    cofactors = as_cofactors(arcsinh, file.columns(), names or [])
    if cofactors is None and file.is_cytometry():
        warn("X holds cytometry events, which are used as they are; set arcsinh, to 0 if that is meant")
    origin = file.centre(None if cofactors is None else cofactors.tolist()) if may_shift else None
    rows, held = _paths.take_rows(file)
    return Inputs(
        rows,
        origin=None if origin is None else np.array(origin),
        names=names,
        cofactors=cofactors,
        read_bytes=held,
    )


def read_new_data(
    matrix: Matrix, origin: Origin, columns: tuple[list[str] | None, int], storage: Storage, booleans: bool
) -> tuple[Inputs, list[int]]:
    """Rows from files, with these names or this number of `columns`, and the genes that they lack."""
    wanted, width = columns
    file = _paths.read(
        matrix, storage, names=wanted, width=width, exact=origin is not None, booleans=booleans
    )
    if file.columns() != width:
        raise ValueError(f"{matrix} has {file.columns()} columns of numbers, but {width} are expected")
    if origin is not None:
        file.subtract_origin(origin.tolist())
    names, absent = file.names(), file.absent()
    rows, held = _paths.take_rows(file)
    return Inputs(rows, origin=origin, names=names, read_bytes=held), absent


def as_new_data(
    matrix: Matrix, origin: Origin, name: str = "X", storage: Storage = DEFAULT_STORAGE
) -> Inputs:
    """Rows to compare with data that has this origin."""
    numbers = as_numbers(matrix, name)
    # The wrong width is refused later, with both numbers.
    origin = origin if origin is not None and len(origin) == numbers.shape[1] else None
    return Inputs(as_float32_rows(numbers, origin, name, storage), origin=origin, names=text_names(matrix))


def as_distances(matrix: Matrix | None, finite: Finite = True, storage: Storage = DEFAULT_STORAGE) -> Inputs:
    rows = None if matrix is None else as_host_rows(as_square(matrix), storage=storage)
    return Inputs(rows if finite or rows is None else without_infinite(rows), are_distances=True)


def without_infinite(distances: Any) -> Any:
    """Leaves out the pairs at an infinite distance, which are no neighbours."""
    if scipy.sparse.issparse(distances):
        entries = distances.tocoo()
        values, rows, columns = entries.data, entries.row, entries.col
        kept = values != np.inf
        return scipy.sparse.csr_matrix((values[kept], (rows[kept], columns[kept])), distances.shape)
    kept = distances != np.inf
    return distances if kept.all() else scipy.sparse.csr_matrix((distances[kept], kept.nonzero()), kept.shape)


def as_neighbors(neighbors: Any) -> tuple[NDArray[np.int64], Floats] | None:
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


def as_graph(graph: Any) -> Any:
    if graph is None:
        return None
    weights = as_host_rows(as_square(getattr(graph, "weights", graph)), "graph")
    return weights if scipy.sparse.issparse(weights) else scipy.sparse.csr_matrix(weights)
