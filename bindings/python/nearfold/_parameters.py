"""The parameters that calls share, and how parameters become the engine's options."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np

from . import _gpu, _native
from ._arcsinh import Arcsinh
from ._arrays import Matrix
from ._errors import translate_errors
from ._inputs import Inputs, as_data, as_distances, as_graph, as_neighbors, require_one_source
from ._progress import Progress

Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
SearchMethod: TypeAlias = Literal["auto", "exact", "approximate"]

METRIC_ALIASES = {
    "l2": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "taxicab": "manhattan",
    "linf": "chebyshev",
    "linfty": "chebyshev",
    "linfinity": "chebyshev",
    "inner_product": "inner-product",
    "precomputed": "euclidean",
}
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


class RunOptions(TypedDict, total=False):
    """The fields of `Run`, as a function's keywords."""

    backend: str | None
    n_jobs: int | None
    memory_limit: int | None
    device_memory_limit: int | None
    random_state: Seed
    verbose: bool | int


class SearchOptions(RunOptions, total=False):
    """The fields of `Search`, as a function's keywords."""

    metric: str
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
    n_jobs : int, default=None
        The number of threads; results do not depend on it. -1 is all available cores, and -2 all but one.
        None is all of them, or OMP_NUM_THREADS if that is fewer.
    memory_limit : int, default=None
        Raise MemoryError if the job needs more bytes than this, not counting X. None is the free memory.
    device_memory_limit : int, default=None
        Use at most this many bytes of GPU memory; larger data goes in blocks. None is the free memory.
    random_state : int, RandomState or Generator, default=None
        The seed, or where to draw it from. None draws from NumPy's global state.
    verbose : bool or int, default=False
        Show progress on standard error.
    """

    backend: str | None = None
    n_jobs: int | None = None
    memory_limit: int | None = None
    device_memory_limit: int | None = None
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
            values["metric"] = METRIC_ALIASES.get(values["metric"], values["metric"])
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
            "threads": self._threads(),
            "memory_limit": self.memory_limit,
            "device_memory_limit": self.device_memory_limit,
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

    metric : str, default="euclidean"
        "euclidean", "cosine", "correlation", "manhattan", "chebyshev", "inner_product", "jaccard" (or
        "tanimoto"), "dice", "hamming" or "hellinger". The last four go with neither `standardize` nor `pca`.
        With "precomputed", X holds distances: all pairs, or each row's nearest in a sparse matrix.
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

    metric: str = "euclidean"
    standardize: bool = False
    pca: int | None = None
    search: SearchMethod = "auto"
    recall: float = 0.99
    arcsinh: Arcsinh = None

    def _check_metric(self, takes_distances: bool = False) -> None:
        if not isinstance(self.metric, str):
            raise ValueError(f"metric={self.metric!r} is not supported; name one, or use 'precomputed'")
        if self.metric == "precomputed" and not takes_distances:
            raise ValueError("metric='precomputed' is not supported here")

    def _data(self, matrix: Matrix) -> Inputs:
        """The input of a call that takes only rows of data."""
        self._check_metric()
        return as_data(matrix, self._may_shift(), self.arcsinh)

    def _may_shift(self) -> bool:
        """Whether adding a constant to a column changes nothing. Refuses steps that spoil the metric."""
        with translate_errors(SHARED_NAMES, vars(self), {}):
            return _native.ignores_shift(self._options("search", Inputs(), {}))

    def _inputs(self, matrix: Matrix | None, neighbors: Any = None, graph: Any = None) -> Inputs:
        """The inputs of a call that also takes distances, neighbours or a graph."""
        self._check_metric(takes_distances=True)
        require_one_source(None if matrix is None else self.metric, neighbors=neighbors, graph=graph)
        if self.metric == "precomputed":
            if self.standardize or self.pca is not None or self.arcsinh is not None:
                raise ValueError("arcsinh, standardize and pca do not apply to metric='precomputed'")
            inputs = as_distances(matrix)
        elif matrix is None and self.arcsinh is not None:
            raise ValueError("arcsinh is set, but X is None")
        else:
            inputs = Inputs() if matrix is None else self._data(matrix)
        return inputs._replace(neighbors=as_neighbors(neighbors), graph=as_graph(graph))

    def _search(self, **changes: Any) -> "Search":
        """A copy of the shared parameters alone, with some changed."""
        return Search(**{field.name: getattr(self, field.name) for field in fields(Search)} | changes)
