"""A column far from 0, such as times, gives the results of the same data without the offset."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask
import dask.array
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist

import nearfold
from nearfold import PCA, TSNE, UMAP, NearfoldWarning, NeighborsTransformer

EPOCH = np.array([1_700_000_000, 0, 0])
# Whole numbers, which every type holds exactly and which any origin among them leaves whole.
PLAIN = np.random.default_rng(0).integers(0, 600, (400, 3)).astype(float)
TIMES = PLAIN + EPOCH
FORMS = {
    "float64": np.asarray,
    "fortran": np.asfortranarray,
    "int64": lambda rows: rows.astype(np.int64),
    "int32": lambda rows: rows.astype(np.int32),
    "pandas": lambda rows: pd.DataFrame(rows).astype({0: "int64", 1: "float32"}),
    "polars": pl.DataFrame,
    "sparse": scipy.sparse.csr_matrix,
    "sparse array": scipy.sparse.coo_array,
}


def preservation(layout: np.ndarray, rows: np.ndarray = PLAIN) -> float:
    return nearfold.evaluate(rows, layout, k=15)["neighborhoods"][0]["preservation"]


def nearest(queries: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.sort(cdist(queries, rows), axis=1)


@pytest.mark.parametrize("form", FORMS)
def test_neighbours_are_the_true_ones(form: str) -> None:
    rows, queries = FORMS[form](TIMES), FORMS[form](TIMES[:50] + 3)
    assert nearfold.neighbors(rows, 5).distances == pytest.approx(nearest(PLAIN, PLAIN)[:, 1:6], rel=1e-3)
    expected = nearest(PLAIN[:50] + 3, PLAIN)[:, :5]
    assert nearfold.neighbors(rows, 5, query=queries).distances == pytest.approx(expected, rel=1e-3)
    transformer = pickle.loads(pickle.dumps(NeighborsTransformer(4).fit(rows)))
    assert transformer.transform(queries).data == pytest.approx(expected.ravel(), rel=1e-3)


@pytest.mark.parametrize("kind", [TSNE, UMAP])
@pytest.mark.parametrize(
    "options", [{}, {"standardize": True, "metric": "cosine"}, {"pca": 3, "landmarks": 200}]
)
def test_the_map_is_as_good_as_without_the_offset(kind: type, options: dict[str, Any]) -> None:
    plain, shifted = (kind(random_state=0, **options).fit_transform(rows) for rows in (PLAIN, TIMES))
    assert preservation(shifted) > preservation(plain) - 0.03


@pytest.mark.filterwarnings("ignore:column 0")
@pytest.mark.parametrize("form", ["float64", "sparse"])
@pytest.mark.parametrize("case", ["one time of 0", "two runs a month apart"])
def test_times_need_not_lie_together(case: str, form: str) -> None:
    rows = TIMES.copy()
    rows[:, 0] += np.random.default_rng(1).random(len(rows))
    near, moved = rows - EPOCH, [7] if case == "one time of 0" else slice(None, None, 2)
    rows[moved, 0] = 0 if case == "one time of 0" else rows[moved, 0] + 30 * 86_400
    near[moved, 0] += 1e4
    found, true = nearfold.neighbors(FORMS[form](rows), 10).indices, np.argsort(cdist(rows, rows))[:, 1:11]
    assert np.mean([np.isin(ours, theirs) for ours, theirs in zip(found, true, strict=True)]) > 0.98
    plain, shifted = (UMAP(random_state=0).fit_transform(each) for each in (near, FORMS[form](rows)))
    assert preservation(shifted, near) > preservation(plain, near) - 0.03


@pytest.mark.parametrize("form", ["float64", "sparse"])
def test_models_keep_the_origin(form: str, tmp_path: Path) -> None:
    fitted = UMAP(random_state=0).fit(FORMS[form](TIMES))
    fitted.save(tmp_path / "model")
    for model in (fitted, pickle.loads(pickle.dumps(fitted)), nearfold.load(tmp_path / "model")):
        assert np.array_equal(model.transform(TIMES[:1]), fitted.embedding_[:1])
        assert preservation(model.transform(FORMS[form](TIMES + 2))) > preservation(fitted.embedding_) - 0.05
    with pytest.raises(ValueError, match="2 features"):
        fitted.transform(TIMES[:, :2])


@pytest.mark.parametrize("form", ["float64", "sparse"])
def test_components_go_there_and_back(form: str) -> None:
    reducer, expected = PCA(), PCA().fit_transform(PLAIN)
    assert reducer.fit_transform(FORMS[form](TIMES)) == pytest.approx(expected, abs=0.05)
    reducer = pickle.loads(pickle.dumps(reducer))
    assert reducer.mean_ == pytest.approx(TIMES.mean(axis=0), abs=1e-3, rel=0)
    assert reducer.transform(FORMS[form](TIMES[:3])) == pytest.approx(expected[:3], abs=0.05)
    assert reducer.inverse_transform(expected) == pytest.approx(TIMES, abs=0.05, rel=0)


@pytest.mark.parametrize(
    "call",
    [
        lambda rows: nearfold.cluster(rows).labels,
        lambda rows: nearfold.landmarks(rows, 100).rows,
        lambda rows: nearfold.fuzzy_graph(rows).weights.toarray(),
        lambda rows: nearfold.affinities(rows).weights.toarray(),
        lambda rows: UMAP(n_epochs=1).fit(rows).graph_.toarray(),
        lambda rows: preservation(PLAIN[:, :2], rows),
        lambda rows: preservation(rows[:, :2]),
    ],
)
def test_each_stage_is_as_without_the_offset(call: Callable) -> None:
    np.testing.assert_allclose(call(TIMES), call(PLAIN), rtol=1e-3, atol=1e-7)


def test_layouts_far_from_0_are_compared() -> None:
    scores = nearfold.compare(TIMES, PLAIN)
    assert (scores["neighbor_overlap"], scores["identical"]) == (1, False)
    assert not nearfold.compare(TIMES, TIMES + EPOCH)["identical"]


def test_dask_keeps_the_differences() -> None:
    estimator = UMAP(landmarks=200, random_state=0)
    with dask.config.set(scheduler="synchronous"):
        plain, shifted = (
            nearfold.dask.fit_transform(estimator, dask.array.from_array(rows, (100, -1))).compute()
            for rows in (PLAIN, TIMES)
        )
    assert preservation(shifted) > preservation(plain) - 0.03


@pytest.mark.filterwarnings("ignore::nearfold.NearfoldWarning")
@pytest.mark.parametrize(("metric", "rows"), [("cosine", TIMES), ("precomputed", cdist(PLAIN, PLAIN) + 1e6)])
def test_nothing_is_shifted_where_that_would_change_the_result(metric: str, rows: np.ndarray) -> None:
    wide, narrow = (nearfold.fuzzy_graph(each, metric=metric).weights for each in (rows, rows.astype("f4")))
    assert (wide != narrow).nnz == 0


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_matrix])
def test_ordinary_doubles_give_the_bits_of_their_floats(convert: Callable) -> None:
    counts = np.random.default_rng(0).poisson(np.geomspace(0.02, 3, 500), (300, 500))
    rows = convert(np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True)))
    wide, narrow = (PCA(5, random_state=0).fit_transform(each) for each in (rows, rows.astype("f4")))
    assert np.array_equal(wide, narrow)


@pytest.mark.parametrize(
    "call",
    [
        UMAP(n_epochs=1).fit,
        TSNE(max_iter=250, landmarks=200).fit,
        NeighborsTransformer().fit_transform,
        nearfold.neighbors,
        nearfold.cluster,
        nearfold.fuzzy_graph,
    ],
)
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_column_that_swamps_the_others_is_named(call: Callable, library: Callable) -> None:
    with pytest.warns(NearfoldWarning, match='column "income"'):
        call(library({"age": PLAIN[:, 0], "income": 1000 * PLAIN[:, 1], "height": PLAIN[:, 2]}))
