"""The estimators inside scikit-learn's own machinery."""

import inspect
import multiprocessing
import pickle
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.decomposition
import sklearn.manifold
from scipy.spatial.distance import pdist, squareform
from sklearn.base import clone
from sklearn.manifold._t_sne import _joint_probabilities, _kl_divergence
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from nearfold import PCA, TSNE, UMAP, NeighborsTransformer

ESTIMATORS = [TSNE(max_iter=250), UMAP(n_epochs=20), PCA(), NeighborsTransformer(3)]
FRAME_CHECKS = [
    "check_dataframe_column_names_consistency",
    "check_transformer_get_feature_names_out_pandas",
    "check_set_output_transform",
    "check_set_output_transform_pandas",
    "check_set_output_transform_polars",
]


@pytest.mark.filterwarnings("ignore")
@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_estimator_checks(estimator: Any, check: Callable[[Any], None], monkeypatch: Any) -> None:
    # Without this, the array API check skips itself.
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", FRAME_CHECKS)
@pytest.mark.parametrize("estimator", ESTIMATORS[:3], ids=repr)
def test_data_frame_checks(estimator: Any, name: str) -> None:
    getattr(estimator_checks, name)(type(estimator).__name__, estimator)


@pytest.mark.parametrize(
    ("ours", "theirs"), [(TSNE, sklearn.manifold.TSNE), (PCA, sklearn.decomposition.PCA)]
)
def test_takes_every_parameter_of_scikit_learn(ours: type, theirs: type) -> None:
    assert set(theirs().get_params()) <= set(ours().get_params())


@pytest.mark.parametrize("kind", [TSNE, PCA, NeighborsTransformer])
def test_docstring_names_every_parameter(kind: type) -> None:
    assert [name for name in kind().get_params() if name not in inspect.getdoc(kind)] == []


# The blobs lie on a line, so the first component does decide the map.
@pytest.mark.filterwarnings("ignore:column 0:nearfold.NearfoldWarning")
def test_grid_search_over_a_pipeline_in_processes(data: np.ndarray, labels: np.ndarray) -> None:
    pipeline = make_pipeline(PCA(5), UMAP(n_epochs=50, random_state=0), KNeighborsClassifier())
    search = GridSearchCV(pipeline, {"umap__n_neighbors": [5, 10]}, cv=2, n_jobs=2, error_score="raise")
    assert search.fit(data, labels).best_score_ == 1


def test_a_clone_fits_the_same_map(data: np.ndarray) -> None:
    fitted = UMAP(8, n_epochs=20, random_state=3).fit(data)
    assert np.array_equal(clone(fitted).fit_transform(data), fitted.embedding_)


def test_without_a_seed_numpy_gives_one(data: np.ndarray) -> None:
    np.random.seed(1)
    first, second = (UMAP(n_epochs=5).fit(data) for _ in range(2))
    assert not np.array_equal(first.embedding_, second.embedding_)
    again = UMAP(n_epochs=5, random_state=first.report_["options"]["seed"])
    assert np.array_equal(again.fit_transform(data), first.embedding_)


def test_a_forked_child_fits_and_transforms(data: np.ndarray) -> None:
    fitted = UMAP(n_epochs=20, random_state=0, n_jobs=2).fit(data)
    expected = fitted.embedding_, fitted.transform(data + 1)

    def child() -> None:
        assert np.array_equal((clone(fitted).fit_transform(data), fitted.transform(data + 1)), expected)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0


@pytest.mark.parametrize("kind", [TSNE, UMAP])
def test_a_pickle_places_rows_alike_and_keeps_its_output(kind: type, data: np.ndarray) -> None:
    frame = pd.DataFrame(data, [f"cell{row}" for row in range(len(data))], list("abcdefgh"))
    fitted = kind(random_state=0).set_output(transform="pandas").fit(frame)
    placed = pickle.loads(pickle.dumps(fitted)).transform(frame + 1)
    pd.testing.assert_frame_equal(placed, fitted.transform(frame + 1), check_exact=True)
    assert placed.index.equals(frame.index)


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize("options", [{}, {"n_components": 3, "whiten": True}, {"n_components": 0.99}])
def test_pca_agrees_with_scikit_learn(options: dict, convert: Callable, data: np.ndarray) -> None:
    ours, theirs = PCA(**options), sklearn.decomposition.PCA(**options).fit(data.astype(float))
    scores = theirs.transform(data)
    assert ours.fit_transform(convert(data)) == pytest.approx(scores, abs=0.05)
    assert ours.transform(convert(data)) == pytest.approx(scores, abs=0.05)
    assert ours.inverse_transform(scores) == pytest.approx(theirs.inverse_transform(scores), abs=0.05)
    for name in ("mean_", "explained_variance_", "singular_values_", "noise_variance_", "n_components_"):
        assert getattr(ours, name) == pytest.approx(getattr(theirs, name), rel=1e-3), name


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
def test_neighbors_transformer_agrees_with_scikit_learn(mode: str) -> None:
    fitted, new = np.random.default_rng(0).normal(size=(2, 100, 5))
    ours, theirs = NeighborsTransformer(4, mode=mode), KNeighborsTransformer(n_neighbors=4, mode=mode)
    for method, rows in (("fit_transform", fitted), ("transform", new)):
        found, expected = getattr(ours, method)(rows), getattr(theirs, method)(rows)
        assert np.array_equal(found.indices, expected.indices)
        assert found.data == pytest.approx(expected.data, abs=1e-5)


@pytest.mark.parametrize(("dims", "scale"), [(2, 1.0), (3, (4 / 3) ** 0.5)])
def test_rate_and_kernel_are_scikit_learns(dims: int, scale: float, data: np.ndarray) -> None:
    """`scale` takes our layout to scikit-learn's, whose kernel in three dimensions is that much wider."""
    # In three dimensions, scikit-learn's gradient is that of its divergence only while the layout is small.
    start = np.random.default_rng(0).normal(0, 0.01, (len(data), dims)).astype(np.float32)
    start -= start.mean(axis=0)
    one_step = {"max_iter": 1, "early_exaggeration_iter": 0, "method": "exact", "init": start}
    fitted = TSNE(dims, learning_rate=100.0, **one_step).fit(data)
    joint = _joint_probabilities(squareform(pdist(data, "sqeuclidean")), 30, 0)
    gradient = _kl_divergence(scale * start.ravel().astype(float), joint, dims - 1, len(data), dims)[1]
    steps = scale * (fitted.embedding_ - start).ravel() / (-100 * gradient)
    # The first step has a gain of 1.2.
    assert np.median(steps) == pytest.approx(1.2, rel=0.01)
    assert (fitted.learning_rate_, fitted.n_iter_) == (100, 1)

    fitted = TSNE(dims, method="exact").fit(data)
    divergence = _kl_divergence(
        scale * fitted.embedding_.ravel().astype(float), joint, dims - 1, len(data), dims
    )[0]
    assert fitted.kl_divergence_ == pytest.approx(divergence, rel=1e-3)
