"""t-SNE, in scikit-learn's names and units."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Literal

import numpy as np

from . import _density
from ._arrays import Matrix
from ._inputs import Inputs
from ._map import MapEstimator
from ._parameters import unless_default

REPULSIONS = {"auto": "auto", "fft": "fft", "barnes_hut": "barnes-hut", "exact": "exact"}
PERPLEXITY = 30.0
UNIFORM_NEIGHBORS = 15
#: Of the first axis of a PCA initialisation, as in scikit-learn and openTSNE.
INITIAL_DEVIATION = 1e-4


def perplexity_options(perplexity: Any, inputs: Inputs) -> dict[str, Any]:
    rows, changed = 0 if inputs.rows is None else inputs.rows.shape[0], unless_default(perplexity, PERPLEXITY)
    if rows == 1 and changed is not None:
        raise ValueError(f"perplexity is {perplexity}, but 1 sample has no neighbours")
    if np.ndim(perplexity) == 1:
        return {"perplexity": None, "perplexities": list(perplexity)}
    # Where the default may be too large, the engine lowers it with a warning.
    has_room = rows > PERPLEXITY and not inputs.are_distances
    is_searched = inputs.neighbors is None and inputs.graph is None
    return {"perplexity": perplexity if has_room and is_searched else changed, "perplexities": None}


def neighbors_needed(options: Mapping[str, Any]) -> Any:
    """The length of the lists that the engine will read, for its options."""
    if options["neighbors"] is not None:
        return options["neighbors"]
    if options.get("affinities") == "uniform":
        return UNIFORM_NEIGHBORS
    scales = options["perplexities"] or [options["perplexity"] or PERPLEXITY]
    are_valid = all(isinstance(each, Real) and each < np.inf for each in scales)
    return int(np.ceil(3 * max(scales))) if are_valid else None


def gradient_factor(dims: object) -> float:
    """scikit-learn's gradient has the factor 2 (v + 1) / v, for v = max(1, dims - 1). Ours has none."""
    return 3.0 if dims == 3 else 4.0


@dataclass(repr=False, eq=False)
class TSNE(MapEstimator):
    """t-distributed stochastic neighbour embedding, with scikit-learn's parameters and openTSNE's phases.

    Parameters
    ----------
    n_components : {1, 2, 3}, default=2
        The layout's dimensions.
    perplexity : float or sequence of floats, default=30.0
        The effective number of neighbours. The affinities of several are averaged.
    early_exaggeration : float, default=12.0
        The factor on attraction in the early phase. It fades out around the end of that phase.
    learning_rate : float or "auto", default="auto"
        As in scikit-learn: openTSNE's 800 is 200 here. "auto" is `n_samples / exaggeration / 4` in each
        phase.
    max_iter : int, default=750
        The total number of iterations, including the early and late phases.
    init : {"pca", "spectral", "random"} or matrix, default="pca"
        The initialisation. A matrix is rescaled if it is too large or too small for a map.
    method : {"auto", "fft", "barnes_hut", "exact"}, default="auto"
        How repulsion is summed. "exact" also makes every other row a neighbour, unless `n_neighbors` is set.
    angle : float, default=0.5
        Barnes-Hut's accuracy, from 0 to 1. Changing it makes method="auto" choose Barnes-Hut.
    n_neighbors : int, default=None
        Neighbours for each row, not counting itself. None is three times the perplexity.
    affinities : {"gaussian", "uniform"}, default="gaussian"
        "uniform" gives equal weight to the neighbours, of which there are 15 by default.
    early_exaggeration_iter : int, default=250
        The iterations of the early phase.
    exaggeration : float, default=1.0
        The factor on attraction in the main phase.
    late_exaggeration : float, default=4.0
        The factor on attraction in the late phase.
    late_exaggeration_iter : int, default=0
        The iterations of a late phase, which makes clusters tighter.
    initial_momentum : float, default=0.8
        Momentum in the early phase.
    final_momentum : float, default=None
        Momentum after it. None is 0.85 up to 100,000 rows, rising to 0.93 at 300,000.
    dof : float, default=None
        The kernel's degrees of freedom, as in openTSNE. Below 1 shows finer clusters. None is
        scikit-learn's kernel: 1, or 1.5 in three dimensions.
    max_step_norm : float, default=5.0
        The longest move of a point in one iteration. None is no limit.
    grid_spacing : float, default=None
        The spacing of the FFT's grid. Smaller is slower and more exact.
    n_iter_without_progress : int, default=300
        End the fit once the divergence has not fallen for more than this many iterations.
    min_grad_norm : float, default=1e-07
        End the fit once the gradient's norm is this small. Both rules are checked every 50 iterations of the
        last phase, once the early exaggeration has faded. They apply only if either differs from its default,
        since the checks take time.
    density : bool, default=False
        den-SNE: give dense groups less room on the map than diffuse ones.
    dens_lambda : float, default=0.1
        With `density`, how much it counts against the neighbours.
    dens_frac : float, default=0.3
        The share of the iterations, at their end, in which it counts.
    dens_var_shift : float, default=0.1
        Added to the variance of the map's log radii.
    (shared parameters)

    Attributes
    ----------
    embedding_ : float32 matrix of shape (n_samples, n_components)
        The layout. It is on the GPU if X was.
    kl_divergence_ : float
        The final Kullback-Leibler divergence.
    learning_rate_ : float
        The early phase's learning rate, in scikit-learn's unit.
    n_iter_ : int
        The iterations that ran, in the fit or in the last update.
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
    final_momentum: float | None = None
    dof: float | None = None
    max_step_norm: float | None = 5.0
    grid_spacing: float | None = None
    n_iter_without_progress: int = 300
    min_grad_norm: float = 1e-7
    density: bool = False
    dens_lambda: float = 0.1
    dens_frac: float = 0.3
    dens_var_shift: float = 0.1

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
        "iterations_without_progress": "n_iter_without_progress",
        **_density.NAMES,
    }

    def _plan(self, inputs: Inputs, X: Matrix, y: Any) -> tuple[Inputs, dict[str, Any]]:
        if self.method not in REPULSIONS:
            raise ValueError(f"method is {self.method!r}, but it must be one of {', '.join(REPULSIONS)}")
        inputs, init = self._start(inputs, X, self.init, ("pca",))
        rate = unless_default(self.learning_rate, "auto")
        may_lower = self.affinities == "uniform" or self._limits_neighbors()
        return inputs, {
            **perplexity_options(self.perplexity, Inputs() if may_lower else inputs),
            **self._phases(),
            **self._stopping(),
            **_density.density_options(self, self.density),
            "affinities": unless_default(self.affinities, "gaussian"),
            "neighbors": self._neighbor_count(inputs),
            "init": init,
            "learning_rate": float(rate) * gradient_factor(self.n_components)
            if isinstance(rate, Real)
            else rate,
            "dof": 1.5 if self.dof is None and self.n_components == 3 else self.dof,
            "max_step": np.inf if self.max_step_norm is None else self.max_step_norm,
            "repulsion": REPULSIONS[self.method],
            "theta": None if self.method == "exact" else unless_default(self.angle, 0.5),
        }

    def _external_plan(self, options: Mapping[str, Any]) -> tuple[Any, float | None]:
        is_pca = self.init is None or (isinstance(self.init, str) and self.init == "pca")
        return neighbors_needed(options), INITIAL_DEVIATION if is_pca else None

    def _limits_neighbors(self) -> bool:
        return self.n_neighbors is not None or self.landmarks is not None

    def _neighbor_count(self, inputs: Inputs) -> int | None:
        is_supplied = inputs.neighbors is not None or inputs.graph is not None or inputs.rows is None
        if self.method != "exact" or self.affinities != "gaussian" or is_supplied or self._limits_neighbors():
            return self.n_neighbors
        return inputs.rows.shape[0] - 1 or None

    def _stopping(self) -> dict[str, Any]:
        patience, norm = self.n_iter_without_progress, self.min_grad_norm
        if unless_default(patience, 300) is None and unless_default(norm, 1e-7) is None:
            return {"iterations_without_progress": None, "min_grad_norm": None}
        # scikit-learn's -1 stops at the first check without progress, as 0 does.
        return {"iterations_without_progress": 0 if patience == -1 else patience, "min_grad_norm": norm}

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
            "iterations": self.max_iter - exaggerated,
            "late_exaggeration": self.late_exaggeration if self.late_exaggeration_iter else None,
        }

    def _set_attributes(self, options: Mapping[str, Any]) -> None:
        self.learning_rate_: float = options["early"]["learning_rate"] / gradient_factor(options["dims"])
        self.n_iter_: int = sum(options[phase]["iterations"] for phase in ("early", "main", "late"))
        if "tsne" in self.report_:
            self.kl_divergence_: float = self.report_["tsne"]["kl_divergence"]
            self.n_iter_ = self.report_["tsne"]["iterations"]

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
            "learning_rate": main["learning_rate"] / gradient_factor(options["dims"]) if is_fixed else "auto",
            "max_iter": early["iterations"] + main["iterations"] + late["iterations"],
            "early_exaggeration": early["exaggeration"],
            "early_exaggeration_iter": early["iterations"],
            "initial_momentum": early["momentum"],
            "exaggeration": main["exaggeration"],
            "final_momentum": main["momentum"],
            "late_exaggeration": late["exaggeration"] if late["iterations"] else 4.0,
            "late_exaggeration_iter": late["iterations"],
            "max_step_norm": options["max_step"],
            "method": options["repulsion"].replace("-", "_"),
            "grid_spacing": options["grid_spacing"] if has_mesh else None,
            **_density.density_parameters(options, "density"),
        }
