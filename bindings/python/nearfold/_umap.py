"""UMAP, in umap-learn's names and units."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Integral
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
import scipy.sparse

from . import _density, _gpu, _native
from ._arrays import Floats, Matrix
from ._combining import combine
from ._external_search import Finite
from ._fitted import Source
from ._ids import in_order_of
from ._inputs import Inputs, as_neighbors, require_one_source
from ._labels import as_batches
from ._parameters import unless_default
from ._reports import read_report, warn
from ._stages import as_csr
from ._supervision import as_labels, as_targets
from ._umap_attributes import COSTLY, UmapAttributes

#: Of the first axis of a PCA initialisation. umap-learn's is 10 wide.
INITIAL_DEVIATION = 2.5
#: Under these, rows at distance 1 have nothing in common, and by default no edge.
BOUNDED_METRICS = ("jaccard", "dice", "hellinger")


@dataclass(kw_only=True, repr=False, eq=False)
class Unsupported:
    """umap-learn's parameters that must keep their defaults."""

    output_metric: str = "euclidean"
    output_metric_kwds: dict[str, Any] | None = None
    transform_queue_size: float = 4.0
    angular_rp_forest: bool = False
    target_metric_kwds: dict[str, Any] | None = None
    transform_seed: int = 42
    compatibility_layout: bool | None = None
    optimizer: str | None = None
    negative_selection_range: int | str = "auto"
    negative_sample_scale: float | None = None
    exclude_graph_neighbors: bool = False
    negative_sample_scale_adaptation_samples: int = 128
    recursive_coarsening_ratio: int = 4
    nearest_neighbor_backend: str = "auto"
    coarse_layout_weights: str = "transition"
    coarsen_on_layout_weights: bool = True
    init_rescale: str = "balance"
    init_scale_factor: float = 1.0
    recursive_init_kwds: dict[str, Any] | None = None
    umato: bool = False


@dataclass(kw_only=True, repr=False, eq=False)
class Ignored:
    """umap-learn's parameters that have no effect here, mostly because their mode is not supported."""

    low_memory: bool = True
    tqdm_kwds: dict[str, Any] | None = None
    umato_n_hubs: int | None = None
    umato_global_epochs: int | None = None


@dataclass(repr=False, eq=False)
class UMAP(UmapAttributes, Unsupported, Ignored):
    """Uniform manifold approximation and projection, with umap-learn's parameters.

    Parameters
    ----------
    n_neighbors : int, default=15
        Neighbours for each row, counting itself.
    n_components : int, default=2
        The layout's dimensions, up to 100.
    min_dist : float, default=0.1
        How close together points may be in the map.
    spread : float, default=1.0
        The scale on which similarity falls off beyond `min_dist`.
    a, b : float, default=None
        Both or neither: the similarity `1 / (1 + a r^(2b))`, in place of `min_dist` and `spread`.
    n_epochs : int, default=None
        None is 500 up to 10,000 rows and 200 above, and 200 more with `densmap`.
    learning_rate : float, default=1.0
        A factor on the length of every step.
    init : {"auto", "spectral", "pca", "random"} or matrix, default="auto"
        The initialisation. "auto" is spectral. A matrix is rescaled if it is too large or small for a map.
    negative_sample_rate : int, default=5
        Negative samples for each positive one.
    repulsion_strength : float, default=1.0
        The weight of the negative samples.
    local_connectivity : float, default=1.0
        How many of a row's nearest neighbours get the full weight of 1.
    set_op_mix_ratio : float, default=1.0
        From 0, for the intersection of an edge's two directions, to 1, for their union.
    weights : {"fuzzy", "binary"}, default="fuzzy"
        "binary" gives all edges the same weight.
    target_weight : float, default=0.5
        The weight of `y` against the data, from 0 to 1.
    target_metric : str, default="categorical"
        How `y` is compared: as classes; as ordered classes ("ordinal") or counts ("count"); or as numbers, by
        "l2", "l1", "chebyshev", "cosine" or "correlation".
    target_n_neighbors : int, default=-1
        Neighbours for each row among such numbers. -1 is `n_neighbors`.
    unique : bool, default=False
        Count each set of equal rows as one row. Copies that crowd out other neighbours always count so.
    disconnection_distance : float, default=None
        Cut the edges between rows that are this far apart or more. A row that is left without an edge gets
        NaN. None cuts at 1 under "jaccard", "dice" and "hellinger", and puts such rows beyond the map's rim.
    densmap : bool, default=False
        densMAP: give dense groups less room on the map than diffuse ones.
    dens_lambda : float, default=2.0
        With `densmap`, how much density counts against the neighbours.
    dens_frac : float, default=0.3
        The share of the epochs, at their end, in which it counts.
    dens_var_shift : float, default=0.1
        Added to the variance of the map's log radii.
    output_dens : bool, default=False
        Also find each row's log radius in the data and on the map.
    transform_mode : {"embedding", "graph"}, default="embedding"
        With "graph", `transform` gives a sparse matrix of the weights from new rows to the fitted ones.
    precomputed_knn : tuple, default=(None, None, None)
        Indices and distances, as `fit` takes for `neighbors`.
    force_approximation_algorithm : bool, default=False
        The same as `search="approximate"`, except for sparse data without `pca`.
    metric_kwds : dict, default=None
        umap-learn's name for `metric_params`. Its `vinv` and `sigma` are scikit-learn's `VI` and `V`.
    (shared parameters)
    low_memory, tqdm_kwds, umato_*
        Accepted, since they cannot affect the result. All other parameters of umap-learn are not supported:
        any value but the default raises.

    Attributes
    ----------
    embedding_ : float32 matrix of shape (n_samples, n_components)
        The layout. It is on the GPU if X was.
    graph_ : sparse matrix
        The weights that were laid out. They are computed again at the first access, and only then pickled.
    a_, b_ : float
        The similarity's parameters.
    rad_orig_, rad_emb_ : float32 arrays
        After a fit with `output_dens`, each row's log radius in the data and on the map.
    disconnected_ : array
        The numbers of the rows that have no neighbour within the disconnection distance.
    landmarks_ : array or None
        With `landmarks`, the numbers of the fitted rows.
    scores_ : float32 array or None
        After a fit with `counts` or `batch`, the reduced and corrected rows that were mapped.
    variable_genes_ : boolean array or None
        After a fit with `counts`, True for each column that was used.
    report_ : dict
        The resolved options, the device, each stage's time, the measured recall and the warnings.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    n_neighbors: int = 15
    n_components: int = 2
    _: KW_ONLY
    min_dist: float = 0.1
    spread: float = 1.0
    a: float | None = None
    b: float | None = None
    n_epochs: int | None = None
    learning_rate: float = 1.0
    init: Literal["auto", "spectral", "pca", "random"] | Matrix = "auto"
    negative_sample_rate: int = 5
    repulsion_strength: float = 1.0
    local_connectivity: float = 1.0
    set_op_mix_ratio: float = 1.0
    weights: Literal["fuzzy", "binary"] = "fuzzy"
    target_weight: float = 0.5
    target_metric: str = "categorical"
    target_n_neighbors: int = -1
    unique: bool = False
    disconnection_distance: float | None = None
    densmap: bool = False
    dens_lambda: float = 2.0
    dens_frac: float = 0.3
    dens_var_shift: float = 0.1
    output_dens: bool = False
    transform_mode: Literal["embedding", "graph"] = "embedding"
    precomputed_knn: tuple[Any, ...] | None = (None, None, None)
    force_approximation_algorithm: bool = False
    metric_kwds: dict[str, Any] | None = None

    _method: ClassVar[Literal["tsne", "umap"]] = "umap"
    _names: ClassVar[Mapping[str, str]] = {
        "neighbors": "n_neighbors",
        "epochs": "n_epochs",
        "negative_samples": "negative_sample_rate",
        "mix_ratio": "set_op_mix_ratio",
        "graph": "weights",
        "label_weight": "target_weight",
        "target_neighbors": "target_n_neighbors",
        "density": "densmap",
        **_density.NAMES,
    }

    def _plan(self, inputs: Inputs, X: Matrix, y: Any) -> tuple[Inputs, dict[str, Any]]:
        if self.output_metric != "euclidean":
            raise ValueError(
                f"output_metric={self.output_metric!r} is not supported, since maps are Euclidean; use "
                "umap-learn's UMAP, and give it nearfold's neighbours as precomputed_knn"
            )
        self._require_defaults(field.name for field in fields(Unsupported))
        if self.n_epochs is not None and np.ndim(self.n_epochs):
            raise ValueError("a list for n_epochs is not supported; collect layouts with a callback")
        if self.precomputed_knn is not None and self.precomputed_knn[0] is not None:
            stages = {"precomputed_knn": True, "neighbors": inputs.neighbors, "graph": inputs.graph}
            require_one_source(None if X is None else self.metric, **stages)
            inputs = inputs._replace(neighbors=as_neighbors(self.precomputed_knn))
        inputs, init = self._start(inputs, X, self.init, ("auto", "spectral"))
        has_curve = self.a is not None or self.b is not None
        options = {
            "neighbors": self._neighbor_count(inputs),
            "min_dist": unless_default(self.min_dist, 0.1) if has_curve else self.min_dist,
            "spread": unless_default(self.spread, 1.0) if has_curve else self.spread,
            "init": init,
            "local_connectivity": unless_default(self.local_connectivity, 1.0),
            "mix_ratio": unless_default(self.set_op_mix_ratio, 1.0),
            "graph": unless_default(self.weights, "fuzzy"),
            "label_weight": None if y is None else self.target_weight,
            **_density.density_options(self, self.densmap),
        }
        self._check_outputs(inputs)
        if self.force_approximation_algorithm and self.search == "exact":
            raise ValueError("force_approximation_algorithm is set, but search is 'exact'")
        inputs, supervision = self._supervised(inputs, in_order_of(X, y, ("X", "y")))
        return inputs, options | supervision

    def _check_outputs(self, inputs: Inputs) -> None:
        """Refuses what would fail only after the fit."""
        if self.transform_mode not in ("embedding", "graph"):
            raise ValueError(
                f"transform_mode is {self.transform_mode!r}, but it must be 'embedding' or 'graph'"
            )
        if self.landmarks is not None and (self.output_dens or self.transform_mode == "graph"):
            wanted = "output_dens" if self.output_dens else "transform_mode='graph'"
            raise ValueError(f"{wanted} needs the graph of all rows, so it does not go with landmarks")
        if self.output_dens and (
            inputs.graph is not None or self.metric in ("inner_product", "inner-product")
        ):
            raise ValueError(
                "output_dens needs distances, which neither graph nor metric='inner_product' gives"
            )

    def _supervised(self, inputs: Inputs, y: Any) -> tuple[Inputs, dict[str, Any]]:
        options = {"target_metric": None, "target_neighbors": None}
        if y is None or self.target_metric == "categorical":
            return inputs._replace(labels=None if y is None else as_labels(y)), options
        targets, metric = as_targets(y, self.target_metric)
        neighbors = None if metric == "ordinal" else unless_default(self.target_n_neighbors, -1)
        return inputs._replace(targets=targets), {"target_metric": metric, "target_neighbors": neighbors}

    def _forced(self, inputs: Inputs) -> dict[str, Any]:
        # Sparse rows and external metrics have no approximate search to force.
        can_force = not inputs.external and (self.pca is not None or not scipy.sparse.issparse(inputs.rows))
        return {"search": "approximate"} if self.force_approximation_algorithm and can_force else {}

    def _metric_arguments(self) -> tuple[Any, str]:
        if self.metric_kwds and self.metric_params:
            raise ValueError("metric_kwds and metric_params are two names for one parameter; set only one")
        return (self.metric_kwds, "metric_kwds") if self.metric_kwds else super()._metric_arguments()

    def _external_plan(self, options: Mapping[str, Any]) -> tuple[Any, float | None]:
        return self.n_neighbors, INITIAL_DEVIATION if options["init"] == "pca" else None

    def _neighbor_count(self, inputs: Inputs) -> Any:
        count = unless_default(self.n_neighbors, 15)
        if isinstance(count, Integral) and inputs.rows is not None and int(count) > inputs.rows.shape[0] > 1:
            rows = inputs.rows.shape[0]
            warn(f"the data has {rows} rows, so n_neighbors is lowered from {count} to {rows}")
            return rows
        return count

    def _set_attributes(self, options: Mapping[str, Any]) -> None:
        self.a_: float = options["a"]
        self.b_: float = options["b"]
        self._graph: Any = None
        for name in ("rad_orig_", "rad_emb_"):
            self.__dict__.pop(name, None)
        if self.output_dens and (source := self._fitted.source):
            self.rad_orig_, self.rad_emb_ = self._radii(source)

    def _hide_disconnected(self, layout: Matrix, rows: list[int]) -> None:
        if rows and self.disconnection_distance is not None:
            layout[rows] = np.nan

    def _radii(self, source: Source) -> tuple[Floats, Floats]:
        layout = _gpu.to_host(self.embedding_)
        known, of_map = np.isfinite(layout[:, 0]), np.full(len(layout), np.nan, np.float32)
        with self._running() as run:
            run["backend"] = self.report_["backend"]
            of_data = _native.local_radii("umap", source.inputs().to_native(), source.options, run)
            if (count := int(known.sum())) > 1:
                points, options = (
                    Inputs(layout[known]).to_native(),
                    {"neighbors": min(self._n_neighbors, count)},
                )
                # umap-learn squares the distances in the data, but not those on the map.
                of_map[known] = _native.local_radii("umap", points, options, run) / 2
        return of_data, of_map

    def fit_transform(
        self, X: Matrix | None, y: Any = None, ensure_all_finite: Finite = True, **inputs: Any
    ) -> Matrix:
        """Make the map as `fit` does, and return `embedding_`.

        With `output_dens` it returns `(embedding_, rad_orig_, rad_emb_)`, and in the graph mode `graph_`.
        """
        self.fit(X, y, ensure_all_finite, **inputs)
        if self.transform_mode == "graph":
            return self.graph_
        return (self.embedding_, self.rad_orig_, self.rad_emb_) if self.output_dens else self.embedding_

    def _transform(self, X: Matrix, batch: Any, finite: Finite) -> Matrix:
        if self.transform_mode != "graph":
            return super()._transform(X, batch, finite)
        (new, absent), batches = self._new_cells(X, finite), as_batches(batch, X)
        with self._running(new) as run:
            rows = self._compared(new, finite).on_host().data()
            arrays, report = self._fitted.model(run).transform_graph((rows, batches, absent), run)
        read_report(report)
        return as_csr(arrays, len(self.embedding_))

    def __mul__(self, other: Self) -> Self:
        """A map on which rows are near if they are so on both of these."""
        return cast(Self, combine(self, other, "intersection"))

    def __add__(self, other: Self) -> Self:
        """A map on which rows are near if they are so on either of these."""
        return cast(Self, combine(self, other, "union"))

    def __sub__(self, other: Self) -> Self:
        """A map on which rows are near if they are so on this one, but not on the other."""
        return cast(Self, combine(self, other, "difference"))

    @property
    def graph_(self) -> Matrix:
        """The weights that were laid out, as a SciPy CSR matrix."""
        source = self._fitted.source
        if self._graph is None:
            if self.landmarks_ is not None:
                raise AttributeError(
                    "there is no graph_ after a fit with landmarks; see nearfold.fuzzy_graph"
                )
            with self._running() as run:
                if source is not None:
                    run["backend"] = self.report_["backend"]
                    arrays, _ = _native.graph("umap", source.inputs().to_native(), source.options, run)
                else:
                    try:
                        arrays, _ = self._fitted.model(run).graph(run)
                    except ValueError as error:
                        raise AttributeError(
                            f"there is no graph_: {error}; see nearfold.fuzzy_graph"
                        ) from None
            self._graph = as_csr(arrays)
        return self._graph

    def __dir__(self) -> list[str]:
        # A tool that reads every attribute, such as a debugger, would otherwise start a search.
        return [name for name in super().__dir__() if name not in {*COSTLY, "graph_"}]

    @staticmethod
    def _parameters(options: Mapping[str, Any]) -> dict[str, Any]:
        parameters = _density.density_parameters(options, "densmap")
        if options["metric"] in BOUNDED_METRICS:
            cut = options.get("disconnection_distance", np.inf)
            parameters["disconnection_distance"] = unless_default(cut, 1.0)
        if options.get("target_metric") == "ordinal":
            parameters["target_n_neighbors"] = -1
        # Where min_dist was used, a and b were fitted to it.
        return parameters if options["min_dist"] is None else parameters | {"a": None, "b": None}
