"""Principal components, in scikit-learn's names and units."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted

from . import _arcsinh, _gpu, _mapped, _native
from ._arcsinh import Arcsinh
from ._arrays import Floats, Matrix, as_floats, as_rows
from ._estimator import Estimator
from ._inputs import as_data
from ._parameters import Run
from ._reports import Report, read_report

NAMES = {"solver": "svd_solver"}
SOLVERS = {
    "auto": "auto",
    "covariance_eigh": "covariance",
    "full": "covariance",
    "randomized": "randomized",
    "arpack": "randomized",
}


@dataclass(repr=False, eq=False)
class PCA(Estimator, Run):
    """Principal component analysis of dense or sparse data, which is never made dense.

    Parameters
    ----------
    n_components : int or float, default=None
        The number of components, or the fraction of the variance to keep. None keeps them all.
    whiten : bool, default=False
        Scale the scores to unit variance.
    arcsinh : float, sequence or dict, default=None
        First replace each value by `asinh(x / cofactor)`, as in `UMAP`. `mean_` is that of the result.
    standardize : bool, default=False
        Scale each column to unit variance.
    svd_solver : {"auto", "covariance_eigh", "full", "randomized", "arpack"}, default="auto"
        "covariance_eigh" and "full" decompose the covariance matrix. The other two use a randomised
        iteration, until it converges.
    (shared parameters)
    copy : bool, default=True
        Accepted, since X is never overwritten.
    tol, iterated_power, n_oversamples, power_iteration_normalizer
        Not supported: any value but the default raises.

    Attributes
    ----------
    components_ : array of shape (n_components, n_features)
        Each has length 1, and its largest entry by absolute value is positive.
    scale_ : array of shape (n_features,)
        What each column is divided by.
    report_ : dict
        The resolved options, the device, each stage's time and the warnings.
    mean_, explained_variance_, explained_variance_ratio_, singular_values_, noise_variance_
        As in scikit-learn.
    n_components_, n_samples_, n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    n_components: int | float | None = None
    _: KW_ONLY
    whiten: bool = False
    standardize: bool = False
    svd_solver: Literal["auto", "covariance_eigh", "full", "randomized", "arpack"] = "auto"
    copy: bool = True
    tol: float = 0.0
    iterated_power: int | str = "auto"
    n_oversamples: int = 10
    power_iteration_normalizer: str = "auto"
    arcsinh: Arcsinh = None

    def fit(self, X: Matrix, y: Any = None) -> Self:
        """Find the components of X. `y` is there for pipelines."""
        self._fit(X)
        return self

    def fit_transform(self, X: Matrix, y: Any = None) -> Matrix:
        """Find the components of X, and return its float32 scores: on the GPU if X is there."""
        scores = self._fit(X)
        return scores / _gpu.to_device_of(scores, as_floats(self._deviations())) if self.whiten else scores

    def _fit(self, matrix: Matrix) -> Matrix:
        self._require_defaults(["tol", "iterated_power", "n_oversamples", "power_iteration_normalizer"])
        if self.svd_solver not in SOLVERS:
            raise ValueError(f"svd_solver is {self.svd_solver!r}, but it must be one of {', '.join(SOLVERS)}")
        data, share = as_data(matrix, True, self.arcsinh, self._storage()), self._share()
        count, most = data.rows.shape[0], min(data.rows.shape)
        options = self._options("pca", data, NAMES) | {
            "dims": most if share or self.n_components is None else self.n_components,
            "solver": SOLVERS[self.svd_solver],
        }
        with self._running(data, NAMES) as run:
            scores, (loadings, mean, scale), text = _native.pca(data.data(), options, run)
        report = read_report(text)
        variances, ratios = (np.array(report["pca"][f"explained_variance{end}"]) for end in ("", "_ratio"))
        kept = min(int(np.searchsorted(ratios.cumsum(), share, "right")) + 1, most) if share else len(ratios)
        total = variances[0] / ratios[0] if ratios[0] else 0.0

        self._record_columns(matrix, data)
        self._origin, self._cofactors = data.origin, data.cofactors
        self.components_: Floats = np.ascontiguousarray(loadings.T[:kept])
        self.mean_: NDArray[np.float64] = np.array(mean)
        self.scale_: NDArray[np.float64] = np.array(scale)
        self.explained_variance_: NDArray[np.float64] = variances[:kept]
        self.explained_variance_ratio_: NDArray[np.float64] = ratios[:kept]
        self.singular_values_: NDArray[np.float64] = np.sqrt(variances[:kept] * (count - 1))
        left = max(0.0, total - variances[:kept].sum())
        self.noise_variance_: float = left / (most - kept) if kept < most else 0.0
        self.n_components_, self.n_samples_ = kept, int(count)
        self.report_: Report = report
        return _gpu.as_result(data.rows, scores, loadings.shape[1])[:, :kept]

    def _share(self) -> float | None:
        wanted: Any = self.n_components
        if wanted == "mle":
            raise ValueError("n_components='mle' is not supported; give a count, or a fraction of variance")
        if isinstance(wanted, Integral) or not isinstance(wanted, Real):
            return None
        if not 0 < float(wanted) < 1:
            raise ValueError(f"n_components is {wanted}, but a fraction of variance must be between 0 and 1")
        return float(wanted)

    def _deviations(self) -> NDArray[np.float64]:
        """What the scores are divided by."""
        variances = self.explained_variance_
        return np.sqrt(np.where((variances > 0) & bool(self.whiten), variances, 1.0))

    def transform(self, X: Matrix) -> Matrix:
        """Give the float32 scores of new rows."""
        rows = self._new_rows(X).rows
        mean = self.mean_ if self._origin is None else self.mean_ - self._origin
        basis = self.components_.T / self.scale_[:, None] / self._deviations()
        if _gpu.is_on_gpu(rows):
            return _on_gpu(_arcsinh.apply(rows, self._cofactors), mean, basis, 0.0)

        def checked(block: Any) -> Any:
            block = _arcsinh.apply(block, self._cofactors)
            assert_all_finite(block, input_name="X")
            return block

        if scipy.sparse.issparse(rows):
            return as_floats(checked(rows) @ basis - mean @ basis)
        return np.concatenate([as_floats((checked(block) - mean) @ basis) for block in _mapped.blocks(rows)])

    def inverse_transform(self, X: Matrix) -> Matrix:
        """Reconstruct rows from their scores.

        They are float32, or float64 if a fitted column, such as timestamps, needs that precision.
        """
        check_is_fitted(self)
        scores = as_rows(X)
        if scores.shape[1] != self.n_components_:
            raise ValueError(
                f"X has {scores.shape[1]} columns, but there are {self.n_components_} components"
            )
        basis = self._deviations()[:, None] * self.components_ * self.scale_
        mean = self.mean_ if self._origin is None else self.mean_ - self._origin
        if _gpu.is_on_gpu(scores):
            rows = _on_gpu(scores, 0.0, basis, mean)
        else:
            assert_all_finite(scores, input_name="X")
            rows = as_floats(scores @ basis + mean)
        rows = _arcsinh.invert(rows, self._cofactors)
        if self._origin is None:
            return rows
        with _gpu.on_its_device(rows):
            return rows + _gpu.to_device_of(rows, self._origin)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)


def _on_gpu(rows: Any, before: Any, basis: Any, after: Any) -> Any:
    """`(rows - before) @ basis + after`, by the library that holds the rows."""
    before, basis, after = (
        _gpu.to_device_of(rows, as_floats(np.atleast_1d(x))) for x in (before, basis, after)
    )
    with _gpu.on_its_device(rows):
        result = (rows - before) @ basis + after
        if not bool((abs(result) < np.inf).all()):
            raise ValueError("X holds NaN or infinity")
    return result


def pca_layout(rows: Any, dims: Any, deviation: float, seed: Any, n_jobs: int | None) -> Floats | None:
    """An initial layout whose first axis has this standard deviation. None if the rows cannot give one."""
    if not isinstance(dims, Integral) or not 0 < int(dims) <= min(rows.shape[0] - 1, rows.shape[1]):
        return None
    if scipy.sparse.issparse(rows):
        rows = rows.copy()
        rows.data[~np.isfinite(rows.data)] = 0
    elif not np.isfinite(rows).all():
        known = np.ma.masked_invalid(rows)
        rows = np.where(known.mask, known.mean(axis=0).filled(0), rows)
    scores = PCA(int(dims), random_state=seed, n_jobs=n_jobs, backend="cpu").fit(rows).transform(rows)
    spread = scores.std(axis=0)
    return as_floats(scores * (deviation / spread[0])) if spread.all() else None
