"""What TSNE and UMAP share: fitting and saving."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import PathLike
from typing import Any, ClassVar, Literal, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from . import _gpu, _native
from ._arrays import Floats, Matrix, as_layout, fingerprint
from ._external_search import Finite
from ._fitted import Fitted, Source
from ._growing import GrowingMap
from ._ids import as_square, in_order_of, row_ids
from ._inputs import Inputs
from ._pca import pca_layout
from ._permissions import allowed_for, writing
from ._reduction import variable_genes
from ._reports import read_report


@dataclass(kw_only=True, repr=False, eq=False)
class MapEstimator(GrowingMap):
    """Parameters of both kinds of map.

    landmarks : int or float, default=None
        Fit only this many rows, or this fraction of them, and then place the rest on the map.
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
    #: The parameter for each of the engine's options that has another name here.
    _names: ClassVar[Mapping[str, str]]

    def _plan(self, inputs: Inputs, X: Matrix, y: Any) -> tuple[Inputs, dict[str, Any]]:
        """Adds the initial layout and labels, and gives the options that are not passed on unchanged."""
        raise NotImplementedError

    def _forced(self, inputs: Inputs) -> dict[str, Any]:
        """The options that depend on the rows as they are after any reduction."""
        return {}

    def _external_plan(self, options: Mapping[str, Any]) -> tuple[Any, float | None]:
        """The neighbours to find for each row, and the deviation of a PCA initialisation if one is wanted."""
        raise NotImplementedError

    @staticmethod
    def _parameters(options: Mapping[str, Any]) -> dict[str, Any]:
        """The inverse of `_plan`: the parameters that are not simply a copy of one resolved option."""
        raise NotImplementedError

    def fit(
        self,
        X: Matrix | None,
        y: Any = None,
        ensure_all_finite: Finite = True,
        *,
        neighbors: Any = None,
        graph: Any = None,
        batch: Any = None,
    ) -> Self:
        """Make the map.

        Parameters
        ----------
        X : matrix of shape (n_samples, n_features), path, list of paths, or None
            NumPy, SciPy sparse, pandas, Polars, CuPy or PyTorch. C-ordered float32 is not copied, so leave
            it unchanged until the first `transform`, `save` or pickling. None needs `neighbors` or `graph`.
            Files and memory maps may be larger than memory. An AnnData gives its X, with its names.
        y : array of shape (n_samples,), default=None
            Class labels for supervised UMAP, where -1, None and NaN mean unlabelled; or with `target_metric`,
            one or more numbers for each row. TSNE ignores it.
        ensure_all_finite : bool or "allow-nan", default=True
            False passes NaN and infinity to a metric that is a function, and takes an infinite precomputed
            distance for no neighbour. The built-in metrics always refuse them.
        neighbors : pair of arrays, default=None
            Indices and distances of each row's neighbours, to skip the search.
        graph : sparse matrix or Graph, default=None
            Edge weights to lay out, to skip the search and the weighting.
        batch : array of shape (n_samples,), or a data frame, dict or matrix of several, default=None
            Each row's batch, such as its sample or donor, for Harmony to correct. Sparse X, or over 128
            columns, is first reduced to `pca` components, by default 30.
        """
        if self.callback is not None and not (callable(self.callback) and self.callback_every is not None):
            raise TypeError("callback must be callable, and callback_every a number")
        given, converted = self._plan(self._inputs(X, neighbors, graph, ensure_all_finite), X, y)
        prepared, later = self._prepare(given, X, batch)
        options = later._options(self._method, prepared, self._names) | converted | later._forced(prepared)
        if prepared.external:
            prepared, options = self._with_distances(prepared, options)
        inputs = prepared if self.landmarks is None else prepared.on_host()
        lists = "precomputed_knn" if neighbors is None else "neighbors"
        made, checksum = later._embed(inputs, options, prepared, lists)
        report = read_report(made.report())

        self._record_columns(as_square(X) if given.are_distances else X, given)
        self._allowed_mode = allowed_for(X)
        self._origin, self._classes = given.origin, {}
        self._external = given.external
        names = None if given.external else getattr(self, "feature_names_in_", None)
        self._fitted = Fitted(made, Source(inputs, checksum, options), None if names is None else list(names))
        self.embedding_ = _gpu.as_result(
            X if given.external else given.rows, made.layout(), report["options"]["dims"]
        )
        self._hide_disconnected(self.embedding_, made.disconnected())
        self._row_ids = row_ids(X)
        chosen, self.disconnected_ = made.landmarks(), np.array(made.disconnected(), np.intp)
        self.landmarks_ = None if chosen is None else chosen.astype(np.intp)
        self.report_, found = report, inputs.reduction
        self.scores_ = found.scores() if found else None
        self.variable_genes_ = variable_genes(found, given.rows.shape[1]) if found else None
        self._set_attributes(report["options"])
        return self

    def _with_distances(self, inputs: Inputs, options: dict[str, Any]) -> tuple[Inputs, dict[str, Any]]:
        """Does what needs the rows under an external metric, since the engine will see only distances."""
        self._refuse_with_external(landmarks=self.landmarks is not None)
        k, deviation = self._external_plan(options)
        searched = self._searched(inputs, k)
        if deviation is None:
            return searched, options
        start = pca_layout(inputs.rows, options["dims"], deviation, options["seed"], self.n_jobs)
        return searched._replace(start=start), options | {"init": "spectral" if start is None else None}

    def _embed(
        self, inputs: Inputs, options: dict[str, Any], given: Inputs, lists: str
    ) -> tuple[_native.Map, object]:
        """The map, and the fingerprint of its rows. `lists` is the parameter that gave any neighbours."""
        names = {**self._names, "snapshots": "callback_every", "lists": lists}
        with self._running(given, names, options) as run, ThreadPoolExecutor(1) as helper:
            run |= {"callback": self.callback, "snapshots": self.callback_every}
            if inputs.rows is None or _gpu.is_on_gpu(inputs.rows):
                # A GPU library's current stream belongs to this thread.
                checksum = None if inputs.rows is None else fingerprint(inputs.rows)
                return _native.embed(self._method, inputs.to_native(), options, run), checksum
            hashing = helper.submit(fingerprint, inputs.rows)
            return _native.embed(self._method, inputs.to_native(), options, run), hashing.result()

    def fit_transform(
        self,
        X: Matrix | None,
        y: Any = None,
        ensure_all_finite: Finite = True,
        *,
        neighbors: Any = None,
        graph: Any = None,
        batch: Any = None,
    ) -> Matrix:
        """Make the map as `fit` does, and return `embedding_`."""
        return self.fit(X, y, ensure_all_finite, neighbors=neighbors, graph=graph, batch=batch).embedding_

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model file that `nearfold.load` and the command line read.

        The file contains the fitted rows. So it keeps the permissions of a file that it replaces, and
        those of the files or memory map that the rows came from, if they are stricter.
        """
        check_is_fitted(self)
        if self._external:
            raise ValueError(f"a model file cannot hold metric={self.metric!r}; pickle the estimator instead")
        with self._running() as run, writing(path, self._allowed_mode) as target:
            self._model(run).save(target)

    @property
    def _n_features_out(self) -> int:
        return int(self.embedding_.shape[1])

    @staticmethod
    def _start(inputs: Inputs, X: Matrix, init: Any, defaults: tuple[str, ...]) -> tuple[Inputs, str | None]:
        """A matrix as `init` joins the inputs. A name is returned, or None if it is the default."""
        if init is None or isinstance(init, str):
            return inputs, None if init in defaults else init
        return inputs._replace(start=as_layout(in_order_of(X, init, ("X", "init")), "init")[0]), None
