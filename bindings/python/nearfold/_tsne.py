"""t-SNE, in scikit-learn's names and units."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Literal

import numpy as np

from ._arrays import Matrix
from ._calls import unless
from ._map import MapEstimator
from ._parts import Parts

REPULSIONS = {"auto": "auto", "fft": "fft", "barnes_hut": "barnes-hut", "exact": "exact"}
PERPLEXITY = 30.0


def perplexity_options(perplexity: Any, parts: Parts) -> dict[str, Any]:
    if parts.rows is not None and parts.rows.shape[0] == 1 and unless(perplexity, PERPLEXITY) is not None:
        raise ValueError(f"perplexity is {perplexity}, but 1 sample has no neighbours")
    if np.ndim(perplexity) == 1:
        return {"perplexities": list(perplexity)}
    # Where the default may be too large, the engine lowers it with a warning.
    has_room = parts.rows is not None and parts.rows.shape[0] > PERPLEXITY and not parts.are_distances
    is_searched = parts.neighbors is None and parts.graph is None
    return {"perplexity": perplexity if has_room and is_searched else unless(perplexity, PERPLEXITY)}


def gradient_factor(dims: object) -> float:
    """scikit-learn's gradient has the factor 2 (v + 1) / v, for v = max(1, dims - 1). Ours has none."""
    return 3.0 if dims == 3 else 4.0


@dataclass(repr=False, eq=False)
class TSNE(MapEstimator):
    """t-distributed stochastic neighbour embedding, with scikit-learn's parameters and openTSNE's schedule.

    Parameters
    ----------
    n_components : {1, 2, 3}, default=2
        The layout's dimensions.
    perplexity : float or sequence of floats, default=30.0
        The effective number of neighbours. The affinities of several are averaged.
    early_exaggeration : float, default=12.0
        The factor on attraction in the early phase.
    learning_rate : float or "auto", default="auto"
        In scikit-learn's unit, a quarter of openTSNE's. "auto" is the rows over 4 times each phase's
        exaggeration.
    max_iter : int, default=750
        All iterations, with the early and the late ones.
    init : {"pca", "spectral", "random"} or matrix, default="pca"
        The starting layout. A matrix that is not on a map's scale is brought to it.
    method : {"auto", "fft", "barnes_hut", "exact"}, default="auto"
        How repulsion is summed. "exact" also makes every other row a neighbour, unless `n_neighbors` is set.
    angle : float, default=0.5
        Barnes-Hut's accuracy, from 0 to 1. Any other than the default makes "auto" choose Barnes-Hut.
    n_neighbors : int, default=None
        Neighbours for each row, not counting itself. None is three times the perplexity.
    affinities : {"gaussian", "uniform"}, default="gaussian"
        "uniform" weighs the neighbours alike, by default 15 of them.
    early_exaggeration_iter : int, default=250
        The iterations of the early phase.
    exaggeration : float, default=1.0
        The factor on attraction in the main phase.
    late_exaggeration : float, default=4.0
        The factor on attraction in the late phase.
    late_exaggeration_iter : int, default=0
        The iterations of a late phase, which draws clusters tighter.
    initial_momentum, final_momentum : float, default=0.8
        Momentum in the early phase, and after it.
    dof : float, default=None
        The kernel's degrees of freedom, as openTSNE counts them. Below 1, finer clusters part. None is
        scikit-learn's kernel: 1, or 1.5 in three dimensions.
    max_step_norm : float, default=5.0
        The longest move of a point in one iteration. None is no limit.
    grid_spacing : float, default=None
        The distance between the nodes of the FFT's mesh.
    (shared parameters)
    n_iter_without_progress, min_grad_norm, metric_params
        Not supported: any value but the default raises. A fit never stops early by itself.

    Attributes
    ----------
    embedding_ : float32 matrix of shape (n_samples, n_components)
        The layout. It is on the GPU if X was.
    kl_divergence_ : float
        The final Kullback-Leibler divergence.
    learning_rate_ : float
        The early phase's learning rate, in scikit-learn's unit.
    n_iter_ : int
        The iterations that ran.
    landmarks_ : array or None
        The rows that were fitted, if the others were only placed.
    report_ : dict
        The resolved options, the device, each stage's time, the measured recall and the warnings.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    n_components: int = 2
    _: KW_ONLY
    perplexity: float | Sequence[float] = PERPLEXITY
    early_exaggeration: float = 12.0
    learning_rate: float | Literal["auto"] = "auto"
    max_iter: int = 750
    init: Literal["pca", "spectral", "random"] | Matrix = "pca"
    method: Literal["auto", "fft", "barnes_hut", "exact"] = "auto"
    angle: float = 0.5
    n_neighbors: int | None = None
    affinities: Literal["gaussian", "uniform"] = "gaussian"
    early_exaggeration_iter: int = 250
    exaggeration: float = 1.0
    late_exaggeration: float = 4.0
    late_exaggeration_iter: int = 0
    initial_momentum: float = 0.8
    final_momentum: float = 0.8
    dof: float | None = None
    max_step_norm: float | None = 5.0
    grid_spacing: float | None = None
    n_iter_without_progress: int = 300
    min_grad_norm: float = 1e-7
    metric_params: dict[str, Any] | None = None

    _method: ClassVar[Literal["tsne", "umap"]] = "tsne"
    _names: ClassVar[Mapping[str, str]] = {
        "perplexities": "perplexity",
        "neighbors": "n_neighbors",
        "iterations": "max_iter",
        "early_iterations": "early_exaggeration_iter",
        "late_iterations": "late_exaggeration_iter",
        "early_momentum": "initial_momentum",
        "momentum": "final_momentum",
        "max_step": "max_step_norm",
        "repulsion": "method",
        "theta": "angle",
    }

    def _plan(self, parts: Parts, X: Matrix, y: Any) -> tuple[Parts, dict[str, Any]]:
        self._refuse(["n_iter_without_progress", "min_grad_norm", "metric_params"])
        if self.method not in REPULSIONS:
            raise ValueError(f"method is {self.method!r}, but it must be one of {', '.join(REPULSIONS)}")
        parts, init = self._start(parts, X, self.init, ("pca",))
        rate = unless(self.learning_rate, "auto")
        is_uniform = self.affinities == "uniform"
        return parts, {
            **perplexity_options(self.perplexity, Parts() if is_uniform or self._is_narrowed() else parts),
            **self._phases(),
            "dims": self.n_components,
            "affinities": unless(self.affinities, "gaussian"),
            "neighbors": self._neighbor_count(parts),
            "init": init,
            "learning_rate": float(rate) * gradient_factor(self.n_components)
            if isinstance(rate, Real)
            else rate,
            "dof": 1.5 if self.dof is None and self.n_components == 3 else self.dof,
            "max_step": np.inf if self.max_step_norm is None else self.max_step_norm,
            "repulsion": REPULSIONS[self.method],
            "theta": None if self.method == "exact" else unless(self.angle, 0.5),
            "grid_spacing": self.grid_spacing,
        }

    def _is_narrowed(self) -> bool:
        return self.n_neighbors is not None or self.landmarks is not None

    def _neighbor_count(self, parts: Parts) -> int | None:
        is_supplied = parts.neighbors is not None or parts.graph is not None or parts.rows is None
        if self.method != "exact" or self.affinities != "gaussian" or is_supplied or self._is_narrowed():
            return self.n_neighbors
        return parts.rows.shape[0] - 1 or None

    def _phases(self) -> dict[str, Any]:
        for name in ("max_iter", "early_exaggeration_iter", "late_exaggeration_iter"):
            if not isinstance(count := getattr(self, name), Integral) or int(count) < 0:
                raise ValueError(f"{name} is {count!r}, but it must be a whole number from 0 up")
        exaggerated = self.early_exaggeration_iter + self.late_exaggeration_iter
        if self.max_iter < exaggerated:
            raise ValueError(
                f"max_iter is {self.max_iter}, but it counts early_exaggeration_iter and "
                f"late_exaggeration_iter too, which are {exaggerated}"
            )
        if self.late_exaggeration_iter == 0 and self.late_exaggeration != 4.0:
            raise ValueError("late_exaggeration is set, but late_exaggeration_iter is 0")
        return {
            "early_iterations": self.early_exaggeration_iter,
            "early_exaggeration": self.early_exaggeration,
            "early_momentum": self.initial_momentum,
            "iterations": self.max_iter - exaggerated,
            "exaggeration": self.exaggeration,
            "momentum": self.final_momentum,
            "late_iterations": self.late_exaggeration_iter,
            "late_exaggeration": self.late_exaggeration if self.late_exaggeration_iter else None,
        }

    def _describe(self, options: Mapping[str, Any], stopped: int | None) -> None:
        self.learning_rate_: float = options["early"]["learning_rate"] / gradient_factor(options["dims"])
        self.n_iter_: int = stopped or sum(
            options[phase]["iterations"] for phase in ("early", "main", "late")
        )
        if "tsne" in self.report_:
            self.kl_divergence_: float = self.report_["tsne"]["kl_divergence"]

    @staticmethod
    def _parameters(options: Mapping[str, Any]) -> dict[str, Any]:
        early, main, late = options["early"], options["main"], options["late"]
        scales, is_uniform = options["perplexities"], options["affinities"] == "uniform"
        is_fixed = early["learning_rate"] == main["learning_rate"] == late["learning_rate"]
        has_mesh = options["dims"] == 2 and options["repulsion"] in ("auto", "fft")
        return {
            "perplexity": PERPLEXITY
            if is_uniform or not scales
            else scales
            if len(scales) > 1
            else scales[0],
            "affinities": options["affinities"],
            "n_neighbors": options["neighbors"],
            "init": options["init"] or "pca",
            "learning_rate": main["learning_rate"] / gradient_factor(options["dims"]) if is_fixed else "auto",
            "max_iter": early["iterations"] + main["iterations"] + late["iterations"],
            "early_exaggeration": early["exaggeration"],
            "early_exaggeration_iter": early["iterations"],
            "initial_momentum": early["momentum"],
            "exaggeration": main["exaggeration"],
            "final_momentum": main["momentum"],
            "late_exaggeration": late["exaggeration"] if late["iterations"] else 4.0,
            "late_exaggeration_iter": late["iterations"],
            "dof": options["dof"],
            "max_step_norm": options["max_step"],
            "method": options["repulsion"].replace("-", "_"),
            "angle": options["theta"],
            "grid_spacing": options["grid_spacing"] if has_mesh else None,
        }
