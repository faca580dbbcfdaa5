"""What every call shares: its back end, threads and seed, and the way its errors and warnings come back."""

import json
import os
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Integral
from types import FrameType
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

import numpy as np

from . import _gpu, _native
from ._progress import Progress
from ._refusals import restating

if TYPE_CHECKING:
    from ._parts import Parts

Report: TypeAlias = dict[str, Any]
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
SearchMethod: TypeAlias = Literal["auto", "exact", "approximate"]

METRIC_ALIASES = {
    "l2": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "taxicab": "manhattan",
    "inner_product": "inner-product",
    "precomputed": "euclidean",
}
SHARED_NAMES = {"seed": "random_state", "threads": "n_jobs", "dims": "n_components"}


class NearfoldWarning(UserWarning):
    """Something was changed, assumed or left unfinished."""


def devices() -> list[dict[str, Any]]:
    """List the hardware of each back end, as dictionaries of `backend`, `usable` and `description`."""
    found: list[dict[str, Any]] = json.loads(_native.devices())
    return found


def warn(message: str) -> None:
    """Warns at the user's own line."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("nearfold", "sklearn"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, NearfoldWarning, stacklevel=level)


def read_report(text: str) -> Report:
    """Parses a report, and issues its warnings."""
    report: Report = json.loads(text)
    for message in report["warnings"]:
        warn(message)
    return report


def unless(value: Any, default: Any) -> Any:
    """None for a default, which leaves the engine free to lower it or to do without."""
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


@dataclass(kw_only=True, repr=False, eq=False)
class Run:
    """Parameters of every call.

    backend : str, default=None
        "cpu", "cuda", "metal", "vulkan" or "auto"; see `nearfold.devices()`. None means "cuda" for data on a
        GPU, and otherwise NEARFOLD_BACKEND or "cpu".
    n_jobs : int, default=None
        Threads, which never change a result. -1 is all the cores that this process may use, -2 all but
        one, and None is all, or OMP_NUM_THREADS if that is fewer.
    memory_limit : int, default=None
        Refuse a job that would need more bytes than this beyond its input. None is what is free.
    device_memory_limit : int, default=None
        Plan for no more bytes of a GPU's memory than this; larger input passes through in blocks. None is
        what is free.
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
            # it for the whole machine, of which this job has only a part.
            limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
            return (min(int(limit), _native.cores()) or None) if limit.isdecimal() else None
        if isinstance(self.n_jobs, Integral) and self.n_jobs < 0:
            return max(1, _native.cores() + 1 + int(self.n_jobs))
        return self.n_jobs

    @contextmanager
    def _running(
        self,
        parts: "Parts | None" = None,
        names: Mapping[str, str] | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Iterator[dict[str, Any]]:
        """Yields the extension's `run` argument. `names` has the parameters of renamed `options`."""
        rows, passed = parts and parts.rows, {**(options or {}), **(parts.supplied() if parts else {})}
        usual = "cuda" if _gpu.holds(rows) else os.environ.get("NEARFOLD_BACKEND") or None
        progress, succeeded = Progress() if self.verbose else None, False
        run = {
            "backend": usual if self.backend is None else self.backend,
            "threads": self._threads(),
            "memory_limit": self.memory_limit,
            "device_memory_limit": self.device_memory_limit,
            "progress": progress,
            "columns": parts and parts.names,
        }
        try:
            with restating({**SHARED_NAMES, **(names or {})}, vars(self), passed):
                yield run
            succeeded = True
        finally:
            if progress:
                progress.end(succeeded)


@dataclass(kw_only=True, repr=False, eq=False)
class Search(Run):
    """Parameters of every call that compares rows.

    metric : str, default="euclidean"
        "euclidean", "cosine", "correlation", "manhattan" or "inner_product". With "precomputed", where it
        applies, X holds distances: all of them, or each row's nearest in a sparse matrix.
    standardize : bool, default=False
        First centre each column and scale it to unit variance.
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

    def _ignores_shift(self) -> bool:
        """Whether adding a constant to a column changes nothing."""
        is_by_angle = self.metric in ("cosine", "correlation", "inner_product", "inner-product")
        return bool(self.standardize) or self.pca is not None or not is_by_angle

    def _search_options(self, takes_distances: bool = True) -> dict[str, Any]:
        if not isinstance(self.metric, str):
            raise ValueError(f"metric={self.metric!r} is not supported; name one, or use 'precomputed'")
        if self.metric == "precomputed" and not takes_distances:
            raise ValueError("metric='precomputed' is not supported here")
        if self.metric == "precomputed" and (self.standardize or self.pca is not None):
            raise ValueError("standardize and pca do not apply to metric='precomputed'")
        return {
            "metric": METRIC_ALIASES.get(self.metric, self.metric),
            "standardize": self.standardize,
            "pca": self.pca,
            "search": self.search,
            "recall": self.recall,
            "seed": self._seed(),
        }
