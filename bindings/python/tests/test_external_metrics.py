"""Metrics that the engine lacks, checked against SciPy's distances."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

import nearfold
from nearfold import TSNE, UMAP, NeighborsTransformer, _external_search

RANDOM = np.random.default_rng(0)
CLASSES = np.arange(130) % 3
ALL = (RANDOM.random((130, 6)) + 3 * np.eye(6)[CLASSES]) * (RANDOM.random((130, 6)) < 0.9)
ROWS, NEW, WEIGHTS = ALL[:120], ALL[120:], np.arange(1.0, 7)
SHORT = {TSNE: {"max_iter": 60, "early_exaggeration_iter": 30}, UMAP: {"n_epochs": 30}}


def scaled(x: np.ndarray, y: np.ndarray, scale: Any = 1.0) -> float:
    return abs(x - y) @ (scale * np.ones(len(x)))


def of_entries(columns: Any, values: Any, other_columns: Any, other_values: Any) -> float:
    return abs(np.bincount(columns, values, 6) - np.bincount(other_columns, other_values, 6)).sum()


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize(
    ("metric", "arguments", "expected"),
    [
        ("canberra", None, cdist(ROWS, ROWS, "canberra")),
        ("braycurtis", None, cdist(ROWS, ROWS, "braycurtis")),
        ("minkowski", {"p": 3}, cdist(ROWS, ROWS, "minkowski", p=3)),
        ("minkowski", {"p": 0.5}, cdist(ROWS, ROWS, "minkowski", p=0.5)),
        ("wminkowski", {"w": WEIGHTS}, cdist(ROWS, ROWS, w=WEIGHTS)),
        ("l1", {"w": WEIGHTS}, cdist(ROWS, ROWS, "cityblock", w=WEIGHTS)),
        ("standardised_euclidean", {"sigma": WEIGHTS}, cdist(ROWS, ROWS, w=1 / WEIGHTS)),
        ("seuclidean", None, cdist(ROWS, ROWS, w=1 / ROWS.var(axis=0, ddof=1))),
        ("mahalanobis", {"vinv": np.diag(WEIGHTS)}, cdist(ROWS, ROWS, w=WEIGHTS)),
        ("mahalanobis", None, cdist(ROWS, ROWS, "mahalanobis", VI=np.linalg.inv(np.cov(ROWS.T)))),
        ("matching", None, cdist(ROWS > 0, ROWS > 0, "hamming")),
        ("russellrao", None, cdist(ROWS > 0, ROWS > 0, "russellrao")),
        (scaled, {"scale": WEIGHTS}, cdist(ROWS, ROWS, "cityblock", w=WEIGHTS)),
        (of_entries, None, cdist(ROWS, ROWS, "cityblock")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_neighbors_are_the_nearest_others(
    metric: Any, arguments: Any, expected: np.ndarray, form: Callable, monkeypatch: Any
) -> None:
    monkeypatch.setattr(_external_search, "BLOCK", 600)
    found = nearfold.neighbors(form(ROWS), 5, metric=metric, metric_params=arguments)
    expected = expected + np.diag(np.full(len(ROWS), np.inf))
    np.testing.assert_allclose(found.distances, np.sort(expected)[:, :5], rtol=1e-5)
    np.testing.assert_allclose(found.distances, np.take_along_axis(expected, found.indices, 1), rtol=1e-5)


def test_a_function_for_sparse_rows_gets_them() -> None:
    rows = scipy.sparse.csr_matrix(ROWS[:8])
    found = nearfold.neighbors(rows, 8, query=rows[:2], metric=lambda x, y: x.multiply(y).sum())
    np.testing.assert_allclose(found.distances, np.sort(ROWS[:2] @ ROWS[:8].T), rtol=1e-5)


def test_the_transformer_searches_on_a_sphere() -> None:
    found = NeighborsTransformer(3, metric="haversine").fit(ROWS[:, 4:]).transform(NEW[:, 4:])
    expected = np.sort(haversine_distances(NEW[:, 4:], ROWS[:, 4:]))[:, :4]
    np.testing.assert_allclose(found.data.reshape(-1, 4), expected, rtol=1e-5)


@pytest.mark.parametrize("kind", [TSNE, UMAP])
def test_a_map_is_that_of_the_distances(kind: type, tmp_path: Path) -> None:
    options = SHORT[kind] | {"init": "random", "random_state": 1}
    frame = pd.DataFrame(ALL, columns=list("abcdef"))
    ours = kind(metric="canberra", **options).fit(frame[:120])
    given = kind(metric="precomputed", **options).fit(cdist(ROWS, ROWS, "canberra"))
    np.testing.assert_array_equal(ours.embedding_, given.embedding_)
    np.testing.assert_allclose(ours.novelty(frame[120:]), given.novelty(cdist(NEW, ROWS, "canberra")))
    placed = ours.transform(frame)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(ours)).transform(frame[::-1]), placed[::-1])
    np.testing.assert_equal(
        ours.add_labels(CLASSES[:120]).predict_labels(frame[120:]),
        given.add_labels(CLASSES[:120]).predict_labels(cdist(NEW, ROWS, "canberra")),
    )
    with pytest.raises(ValueError, match="pickle the estimator"):
        ours.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_fitted_row_keeps_its_place_though_it_is_not_at_0_from_itself() -> None:
    model = UMAP(metric=lambda x, y: 1 + abs(x[0] - y[0]), n_epochs=10).fit(ROWS[:40])
    np.testing.assert_array_equal(model.transform(scipy.sparse.csr_matrix(ROWS[5:9])), model.embedding_[5:9])


def test_tsne_starts_from_the_principal_components() -> None:
    start = TSNE(metric="canberra", max_iter=1, early_exaggeration_iter=0, learning_rate=1e-9).fit_transform(
        ROWS
    )
    assert abs(np.corrcoef(start[:, 0], nearfold.PCA(1).fit_transform(ROWS)[:, 0])[0, 1]) > 0.999
    assert (
        TSNE(3, metric="haversine", **SHORT[TSNE]).fit_transform(ALL[:, :2] + 1e-3 * ALL[:, 2:4]).shape[1]
        == 3
    )


def test_the_stages_agree_with_the_built_in_metric() -> None:
    external = {"metric": "manhattan", "metric_params": {"w": np.ones(6)}}
    for stage in (nearfold.affinities, nearfold.fuzzy_graph):
        assert abs(stage(ROWS, **external).weights - stage(ROWS, metric="l1").weights).max() < 1e-4
    assert (nearfold.cluster(ROWS, **external).labels == nearfold.cluster(ROWS, metric="l1").labels).all()


def test_a_minkowski_metric_that_is_built_in_can_be_saved(tmp_path: Path) -> None:
    UMAP(metric="minkowski", metric_kwds={"p": 1}, n_epochs=1).fit(ROWS).save(tmp_path / "model")
    assert nearfold.load(tmp_path / "model").metric == "manhattan"


@pytest.mark.parametrize(
    "given",
    [{"pca": 2}, {"standardize": True}, {"landmarks": 50}, {"counts": True}, {"search": "approximate"}],
)
def test_what_needs_the_engines_metric_is_refused_before_the_search(given: dict[str, Any]) -> None:
    with pytest.raises(ValueError, match=f"{next(iter(given))} does not go with metric"):
        UMAP(metric=lambda x, y: 1 / 0, **given).fit(ROWS)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"metric": "canberra", "metric_kwds": {"q": 1}}, r"arguments \['q'\]"),
        ({"metric": "hellinger", "metric_kwds": {"p": 1}}, "metric_kwds is set"),
        ({"metric": lambda x, y: np.nan}, "gave nan"),
        ({"metric": lambda x, y: -1}, "gave -1"),
        ({"metric": "nearest"}, "a name from scikit-learn"),
    ],
)
def test_a_bad_metric_is_explained(given: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        UMAP(**given).fit(ROWS)


def test_values_that_are_not_finite_need_permission() -> None:
    holes = np.where(ROWS == 0, np.nan, ROWS)[:40]
    model = UMAP(metric=lambda x, y: np.nansum(abs(x - y)), n_epochs=10)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(holes)
    layout = model.fit_transform(holes, ensure_all_finite="allow-nan")
    np.testing.assert_array_equal(model.transform(holes, ensure_all_finite=False), layout)
    assert np.isfinite(TSNE(metric="nan_euclidean", perplexity=5, **SHORT[TSNE]).fit_transform(holes)).all()

    apart = np.where(CLASSES[:, None] == CLASSES, cdist(ALL, ALL), np.inf)
    model = UMAP(44, metric="precomputed", n_epochs=10).fit(apart, ensure_all_finite=False)
    rows, columns = model.graph_.nonzero()
    assert (CLASSES[rows] == CLASSES[columns]).all()
    np.testing.assert_array_equal(model.transform(apart[:5], ensure_all_finite=False), model.embedding_[:5])


@pytest.mark.parametrize(
    ("metric", "arguments"), [("canberra", {}), ("braycurtis", {}), ("minkowski", {"p": 3})]
)
def test_only_two_empty_rows_may_have_no_distance(metric: str, arguments: dict[str, Any]) -> None:
    rows = ROWS.copy()
    rows[:2] = 0
    found = nearfold.neighbors(rows, 1, metric=metric, metric_params=arguments)
    assert (found.indices[0, 0], found.distances[0, 0]) == (1, 0)
    rows[5, 2] = np.nan
    with pytest.raises(ValueError, match=r"gave nan.*nan_euclidean"):
        UMAP(metric=metric, metric_params=arguments).fit(rows, ensure_all_finite=False)


@pytest.mark.parametrize("backend", ["cuda", "nonsense"])
def test_a_search_alone_refuses_another_back_end(backend: str) -> None:
    with pytest.raises(ValueError, match=f"backend is '{backend}'"):
        nearfold.neighbors(ROWS, metric="canberra", backend=backend)
    assert nearfold.neighbors(ROWS, metric="canberra", backend="auto").report["backend"] == "cpu"
