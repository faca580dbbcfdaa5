"""The parameters that calls share, and how parameters become the engine's options."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from numbers import Integral
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

from . import _gpu, _native, _paths
from ._anndata import is_anndata
from ._arcsinh import Arcsinh
from ._arrays import Matrix, are_counts
from ._errors import translate_errors
from ._external_search import ExternalIndex, Finite, as_external_rows, lists_as_distances
from ._inputs import (
    RAW_COUNTS,
    Inputs,
    as_data,
    as_distances,
    as_graph,
    as_neighbors,
    as_new_data,
    file_as_data,
    read_new_data,
    require_one_source,
    text_names,
)
from ._mapped import Storage
from ._metrics import ExternalMetric, Metric, resolve_metric
from ._origin import Origin
from ._progress import Progress
from ._reports import warn

Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
SearchMethod: TypeAlias = Literal["auto", "exact", "approximate"]

#: The parameter for each option of the engine that has another name here. Each call adds its own.
SHARED_NAMES = {"seed": "random_state", "threads": "n_jobs", "dims": "n_components"}


def parameter_names(call: str, names: Mapping[str, str]) -> dict[str, str]:
    """The parameter for each option that the engine declares for a call, such as "tsne"."""
    return {
        option: names.get(option) or SHARED_NAMES.get(option, option) for option, _ in _native.declared(call)
    }


def unless_default(value: Any, default: Any) -> Any:
    """None in place of a default. The engine lowers or ignores a default where it would refuse a value."""
    return None if np.isscalar(value) and value == default else value


def clamp_neighbors(k: Any, rows: int) -> int:
    """A count that a search can take. The engine refuses a bad `k` later, in its own words."""
    return min(max(int(k), 1) if isinstance(k, Integral) else 1, rows - 1)


def require_cpu(backend: object, work: str) -> None:
    """For a call that does not reach the engine, and so would ignore any other back end."""
    if backend not in (None, "auto", "cpu"):
        raise ValueError(f"backend is {backend!r}, but {work} runs only on the CPU; use backend='cpu'")


class RunOptions(TypedDict, total=False):
    """The fields of `Run`, as a function's keywords."""

    backend: str | None
    gpu: int | None
    n_jobs: int | None
    memory_limit: int | None
    device_memory_limit: int | None
    shard_rows: int | None
    temp_dir: str | os.PathLike[str] | None
    random_state: Seed
    verbose: bool | int


class SearchOptions(RunOptions, total=False):
    """The fields of `Search`, as a function's keywords."""

    metric: Metric
    metric_params: dict[str, Any] | None
    standardize: bool
    pca: int | None
    search: SearchMethod
    recall: float
    arcsinh: Arcsinh


@dataclass(kw_only=True, repr=False, eq=False)
class Run:
    """Parameters of every call.

    backend : str, default=None
        "cpu", "cuda", "metal", "vulkan" or "auto"; see `nearfold.devices()`. None means "cuda" for data on a
        GPU, and otherwise NEARFOLD_BACKEND or "cpu".
    gpu : int, default=None
        Which of the back end's GPUs to use, counted from 0. None is the first, or the one that holds X.
    n_jobs : int, default=None
        The number of threads; results do not depend on it, except through the default `shard_rows`. -1 is
        all available cores, and -2 all but one. None is all of them, or OMP_NUM_THREADS if that is fewer.
    memory_limit : int, default=None
        Use at most this many bytes, or raise MemoryError. X counts if it is a path or a memory map, and is
        then read in blocks if it does not fit. None is the free memory.
    device_memory_limit : int, default=None
        Use at most this many bytes of GPU memory; larger data goes in shards. None is the free memory.
    shard_rows : int, default=None
        Search in shards of at most this many rows, to repeat a report's result. None is as many as fit.
    temp_dir : path, default=None
        The folder for the temporary files of a large X. None is the system's.
    random_state : int, RandomState or Generator, default=None
        The seed, or where to draw it from. None draws from NumPy's global state.
    verbose : bool or int, default=False
        Show progress on standard error.
    """

    backend: str | None = None
    gpu: int | None = None
    n_jobs: int | None = None
    memory_limit: int | None = None
    device_memory_limit: int | None = None
    shard_rows: int | None = None
    temp_dir: str | os.PathLike[str] | None = None
    random_state: Seed = None
    verbose: bool | int = False

    def _seed(self) -> Any:
        source = self.random_state
        if isinstance(source, np.random.Generator):
            return int(source.integers(2**31))
        if source is None or isinstance(source, np.random.RandomState):
            return int((source or np.random).randint(2**31 - 1))
        return source

    def _threads(self) -> Any:
        if self.n_jobs is None:
            # joblib and Dask set this in their workers, which share the cores. A login script may have set
            # it to more cores than this job is allowed.
            limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
            return (min(int(limit), _native.cores()) or None) if limit.isdecimal() else None
        if isinstance(self.n_jobs, Integral) and self.n_jobs < 0:
            return max(1, _native.cores() + 1 + int(self.n_jobs))
        return self.n_jobs

    def _engine_metric(self) -> str:
        return "euclidean"

    def _storage(self) -> Storage:
        if self.temp_dir is not None and not Path(self.temp_dir).is_dir():
            raise NotADirectoryError(f"temp_dir is {self.temp_dir!r}, but there is no such folder")
        return Storage(self.memory_limit, self.temp_dir, self._threads(), self.verbose)

    def _takes_booleans(self) -> bool:
        """Whether a table's columns of true and false are data."""
        return self._engine_metric() in ("jaccard", "tanimoto", "dice", "hamming")

    def _new_data(
        self, matrix: Matrix, origin: Origin, columns: tuple[list[str] | None, int], name: str = "X"
    ) -> Inputs:
        """Rows to compare with data that has this origin, and these names and number of `columns`."""
        if not _paths.as_paths(matrix):
            return as_new_data(matrix, origin, name, self._storage())
        rows, absent = read_new_data(matrix, origin, columns, self._storage(), self._takes_booleans())
        if absent:
            raise ValueError(f"{matrix} lacks {len(absent)} of the {columns[1]} genes that are expected")
        return rows

    def _options(
        self, call: str, inputs: Inputs, names: Mapping[str, str], /, **given: Any
    ) -> dict[str, Any]:
        """The engine's options for a call, each from the attribute or `given` parameter of its name.

        So a new option needs only a parameter. Callers replace the few whose units or values differ.
        """
        wanted, values = parameter_names(call, names), vars(self) | given
        if "seed" in wanted:
            values["random_state"] = self._seed()
        values["arcsinh"] = None if inputs.cofactors is None else inputs.cofactors.tolist()
        if "metric" in values:
            values["metric"] = self._engine_metric()
        return {option: values[name] for option, name in wanted.items() if name in values}

    @contextmanager
    def _running(
        self,
        inputs: Inputs | None = None,
        names: Mapping[str, str] | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Iterator[dict[str, Any]]:
        """Yields the extension's `run` argument, and makes errors name parameters instead of options."""
        rows, passed = inputs and inputs.rows, {**(options or {}), **(inputs.supplied() if inputs else {})}
        default = "cuda" if _gpu.is_on_gpu(rows) else os.environ.get("NEARFOLD_BACKEND") or None
        progress, succeeded = Progress() if self.verbose else None, False
        run = {
            "backend": default if self.backend is None else self.backend,
            "gpu": self.gpu,
            "threads": self._threads(),
            "memory_limit": self.memory_limit,
            "device_memory_limit": self.device_memory_limit,
            "shard_rows": self.shard_rows,
            "temp_dir": self._storage().temp_dir,
            "input_bytes": inputs and inputs.read_bytes,
            "progress": progress,
            "columns": inputs and inputs.names,
            "reduction": inputs and inputs.reduction,
        }
        try:
            with translate_errors({**SHARED_NAMES, **(names or {})}, vars(self), passed):
                yield run
            succeeded = True
        finally:
            if progress:
                progress.end(succeeded)


@dataclass(kw_only=True, repr=False, eq=False)
class Search(Run):
    """Parameters of every call that compares rows.

    metric : str or callable, default="euclidean"
        "euclidean", "cosine", "correlation", "manhattan", "chebyshev", "inner_product", "jaccard" (or
        "tanimoto"), "dice", "hamming" or "hellinger". The last four go with neither `standardize` nor `pca`.
        With "precomputed", X holds distances: all pairs, or each row's nearest in a sparse matrix.
        A function of two rows, or any other name from scikit-learn or umap-learn, is searched exactly on the
        CPU. That goes with no preprocessing, `landmarks` or `save`.
    metric_params : dict, default=None
        The metric's arguments, such as `p` and `w` for "minkowski", or `VI` for "mahalanobis".
    arcsinh : float, sequence or dict, default=None
        First replace each value by `asinh(x / cofactor)`, as is usual in cytometry. Give one cofactor, one
        for each column, or a dict by column name. Columns with 0, or not in the dict, stay as they are.
    standardize : bool, default=False
        Then centre each column and scale it to unit variance.
    pca : int, default=None
        Then reduce the rows to this many principal components.
    search : {"auto", "exact", "approximate"}, default="auto"
        How neighbours are found.
    recall : float, default=0.99
        The share of true neighbours that an approximate search must find.
    """

    metric: Metric = "euclidean"
    metric_params: dict[str, Any] | None = None
    standardize: bool = False
    pca: int | None = None
    search: SearchMethod = "auto"
    recall: float = 0.99
    arcsinh: Arcsinh = None

    def _metric_arguments(self) -> tuple[Any, str]:
        """The metric's arguments, and the parameter that holds them."""
        return self.metric_params, "metric_params"

    def _metric(self) -> str | ExternalMetric:
        return resolve_metric(self.metric, *self._metric_arguments())

    def _engine_metric(self) -> str:
        """The engine takes supplied distances as it would Euclidean ones."""
        metric = self._metric()
        return metric if isinstance(metric, str) and metric != "precomputed" else "euclidean"

    def _check_metric(self, call: str) -> None:
        """For a call that needs the engine to compare the rows itself."""
        if self.metric == "precomputed" or not isinstance(self._metric(), str):
            raise ValueError(f"metric={self.metric!r} is not supported here: {call} needs a built-in metric")

    def _refuse_with_external(self, **is_set: object) -> None:
        """Fails if any of these parameters is set, since each needs a metric of the engine."""
        for name in (name for name, value in is_set.items() if value):
            is_step = name in ("arcsinh", "standardize", "pca", "counts", "batch")
            advice = "prepare the rows first, as in a Pipeline" if is_step else "use a built-in metric"
            raise ValueError(
                f"{name} does not go with metric={self.metric!r}, which is searched exactly and outside the "
                f"engine; {advice}"
            )

    def _data(self, matrix: Matrix, finite: Finite = True) -> Inputs:
        """The input of a call that takes only rows of data."""
        metric = self._metric()
        if metric == "precomputed":
            raise ValueError("metric='precomputed' is not supported here")
        if isinstance(metric, str):
            may_shift = self._may_shift()
            may_need_counts = not (getattr(self, "counts", True) or self._takes_booleans())
            if not _paths.as_paths(matrix):
                data = as_data(matrix, may_shift, self.arcsinh, self._storage())
                is_plain = self.arcsinh is None and not _gpu.is_on_gpu(data.rows)
                if may_need_counts and is_anndata(matrix) and is_plain and are_counts(data.rows):
                    warn(RAW_COUNTS)
                return data
            file = _paths.read(matrix, self._storage(), booleans=self._takes_booleans())
            if may_need_counts and file.looks_like_counts():
                warn(RAW_COUNTS)
            return file_as_data(file, may_shift, self.arcsinh)
        self._refuse_with_external(
            arcsinh=self.arcsinh is not None,
            standardize=self.standardize,
            pca=self.pca is not None,
            search=self.search not in ("auto", "exact"),
        )
        index = ExternalIndex(as_external_rows(matrix, metric, finite), metric)
        return Inputs(index.rows, names=text_names(matrix), external=index)

    def _searched(self, inputs: Inputs, k: Any) -> Inputs:
        """Under an external metric, replaces the rows by the distances to their `k` nearest others."""
        if inputs.external is None:
            return inputs
        self._refuse_with_external(graph=inputs.graph is not None)
        rows = inputs.rows.shape[0]
        if inputs.neighbors is not None and len(inputs.neighbors[0]) != rows:
            raise ValueError(f"the neighbours have {len(inputs.neighbors[0])} rows, but X has {rows}")
        lists = inputs.neighbors or inputs.external.search(clamp_neighbors(k, rows), threads=self._threads())
        distances = lists_as_distances(lists, rows)
        return inputs._replace(rows=distances, are_distances=True, neighbors=None, names=None)

    def _may_shift(self) -> bool:
        """Whether adding a constant to a column changes nothing. Refuses steps that spoil the metric."""
        with translate_errors(SHARED_NAMES, vars(self), {}):
            return _native.ignores_shift(self._options("search", Inputs(), {}))

    def _inputs(
        self, matrix: Matrix | None, neighbors: Any = None, graph: Any = None, finite: Finite = True
    ) -> Inputs:
        """The inputs of a call that also takes distances, neighbours or a graph."""
        require_one_source(None if matrix is None else self.metric, neighbors=neighbors, graph=graph)
        if self._metric() == "precomputed":
            if self.standardize or self.pca is not None or self.arcsinh is not None:
                raise ValueError("arcsinh, standardize and pca do not apply to metric='precomputed'")
            inputs = as_distances(matrix, finite, self._storage())
        elif matrix is None and self.arcsinh is not None:
            raise ValueError("arcsinh is set, but X is None")
        else:
            inputs = Inputs() if matrix is None else self._data(matrix, finite)
        return inputs._replace(neighbors=as_neighbors(neighbors), graph=as_graph(graph))

    def _search(self, **changes: Any) -> "Search":
        """A copy of the shared parameters alone, with some changed."""
        shared = {field.name: getattr(self, field.name) for field in fields(Search)}
        return Search(**shared | {"metric_params": self._metric_arguments()[0]} | changes)
