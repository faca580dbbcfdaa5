"""What TSNE and UMAP share: fitting, placing new rows, and saving."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from numbers import Integral, Real
from os import PathLike
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from . import _gpu, _native
from ._arrays import Floats, Matrix, as_layout, fingerprint
from ._calls import Report, Search, read_report
from ._estimator import Estimator
from ._fitted import Fitted, Source
from ._ids import as_square, in_order_of
from ._modes import OPEN, allowed_by, writing
from ._parts import Parts, gather


def landmark_option(size: object) -> str | None:
    if size is None:
        return None
    if isinstance(size, bool) or not isinstance(size, Real):
        raise ValueError(f"landmarks is {size!r}, but it must be a number of rows, or a share such as 0.2")
    return str(size) if isinstance(size, Integral) else repr(float(size))


@dataclass
class Viewer:
    """Notes where a callback stops the run."""

    callback: Callable[[int, Floats], object]
    stopped: int | None = None

    def __call__(self, iteration: int, layout: Floats) -> bool:
        if self.callback(iteration, layout):
            self.stopped = iteration
        return self.stopped is not None


@dataclass(kw_only=True, repr=False, eq=False)
class MapEstimator(Estimator, Search):
    """Parameters of both kinds of map.

    landmarks : int or float, default=None
        Fit only this many rows, or this share of them, and place the rest on their map.
    callback : callable, default=None
        Called as `callback(iteration, layout)` on the fitting thread, with a copy of the layout. If it
        returns a true value, the fit ends with that layout.
    callback_every : int, default=50
        The iterations or epochs between those calls.
    """

    landmarks: int | float | None = None
    callback: Callable[[int, Floats], object] | None = None
    callback_every: int = 50

    _method: ClassVar[Literal["tsne", "umap"]]
    #: The parameter for each of the engine's options that is named otherwise.
    _names: ClassVar[Mapping[str, str]]
    #: The permissions of the file that the rows came from, if any.
    _allowed_mode = OPEN

    def _plan(self, parts: Parts, X: Matrix, y: Any) -> tuple[Parts, dict[str, Any]]:
        """Adds the start and the labels, and gives the method's options in the engine's names and units."""
        raise NotImplementedError

    def _describe(self, options: Mapping[str, Any], stopped: int | None) -> None:
        """Sets the method's own fitted attributes, from the resolved options and where a callback stopped."""
        raise NotImplementedError

    @staticmethod
    def _parameters(options: Mapping[str, Any]) -> dict[str, Any]:
        """The method's parameters that give these resolved options."""
        raise NotImplementedError

    def fit(self, X: Matrix | None, y: Any = None, *, neighbors: Any = None, graph: Any = None) -> Self:
        """Make the map.

        Parameters
        ----------
        X : matrix of shape (n_samples, n_features), or None
            NumPy, SciPy sparse, pandas, Polars, CuPy or PyTorch. C-ordered float32 is not copied, so leave
            it unchanged until the first `transform`, `save` or pickling. None needs `neighbors` or `graph`.
        y : array of shape (n_samples,), default=None
            Classes that supervise UMAP; -1, None and NaN are unknown. TSNE takes no notice of it.
        neighbors : pair of arrays, default=None
            Each row's neighbours and their distances, in place of the search.
        graph : sparse matrix or Graph, default=None
            Weights to lay out, in place of those that neighbours would give.
        """
        if self.callback is not None and not (callable(self.callback) and self.callback_every is not None):
            raise TypeError("callback must be callable, and callback_every a number")
        shared = {**self._search_options(), "landmarks": landmark_option(self.landmarks)}
        parts, options = self._plan(gather(X, self, neighbors, graph), X, y)
        given, parts = parts, parts if self.landmarks is None else parts.on_host()
        options, viewer = shared | options, Viewer(self.callback) if self.callback else None
        lists = "precomputed_knn" if neighbors is None else "neighbors"
        made, mark = self._embed(parts, options, given, viewer, lists)
        report = read_report(made.report())

        self._learn_columns(as_square(X) if parts.are_distances else X)
        self._allowed_mode = allowed_by(X.filename if isinstance(X, np.memmap) else None)
        self._origin = parts.origin
        names = getattr(self, "feature_names_in_", None)
        self._fitted = Fitted(made, Source(parts, mark, options), None if names is None else list(names))
        self.embedding_: Matrix = _gpu.beside(given.rows, made.layout())
        chosen = made.landmarks()
        self.landmarks_ = None if chosen is None else chosen.astype(np.intp)
        self.report_: Report = report
        self._describe(report["options"], viewer.stopped if viewer else None)
        return self

    def _embed(
        self, parts: Parts, options: dict[str, Any], given: Parts, viewer: Viewer | None, lists: str
    ) -> tuple[_native.Map, object]:
        """The map, and the fingerprint of its rows. `lists` is the parameter that gave any neighbours."""
        names = {**self._names, "snapshots": "callback_every", "lists": lists}
        with self._running(given, names, options) as run, ThreadPoolExecutor(1) as helper:
            run |= {"callback": viewer, "snapshots": self.callback_every}
            if parts.rows is None or _gpu.holds(parts.rows):
                # A GPU library's current stream belongs to this thread.
                mark = None if parts.rows is None else fingerprint(parts.rows)
                return _native.embed(self._method, parts.lend(), options, run), mark
            hashing = helper.submit(fingerprint, parts.rows)
            return _native.embed(self._method, parts.lend(), options, run), hashing.result()

    def fit_transform(
        self, X: Matrix | None, y: Any = None, *, neighbors: Any = None, graph: Any = None
    ) -> Matrix:
        """Make the map as `fit` does, and return `embedding_`."""
        return self.fit(X, y, neighbors=neighbors, graph=graph).embedding_

    def transform(self, X: Matrix) -> Matrix:
        """Place rows on the fitted map, which does not move.

        A row's place does not depend on the rows that come with it, and a fitted row keeps its own. With
        `metric="precomputed"`, X holds the distances from the new rows to the fitted ones.
        """
        return self._place(X)[0]

    def novelty(self, X: Matrix) -> Matrix:
        """Score how far each row is from the fitted ones: about 1 for their like, more for a stranger."""
        return self._place(X)[1]

    def _place(self, matrix: Matrix) -> tuple[Matrix, Matrix]:
        new = self._new_rows(matrix)
        with self._running(new) as run:
            layout, novelty, report = self._fitted.model(run).transform(new.on_host().data(), run)
        read_report(report)
        return _gpu.beside(new.rows, layout), _gpu.beside(new.rows, novelty)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file that `nearfold.load` and the command line read.

        It holds the fitted rows, so it is no more open than a file that it replaces, or than the model file
        or memory map that they came from.
        """
        check_is_fitted(self)
        with self._running() as run, writing(path, self._allowed_mode) as target:
            self._fitted.model(run).save(target)

    @property
    def _n_features_out(self) -> int:
        return int(self.embedding_.shape[1])

    @staticmethod
    def _start(parts: Parts, X: Matrix, init: Any, usual: tuple[str, ...]) -> tuple[Parts, str | None]:
        """Splits `init` into a supplied start, and the name of a computed one other than the usual."""
        if init is None or isinstance(init, str):
            return parts, None if init in usual else init
        return parts._replace(start=as_layout(in_order_of(X, init, ("X", "init")), "init")[0]), None
