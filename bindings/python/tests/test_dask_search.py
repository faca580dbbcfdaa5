"""The search of all rows with Dask, on its local scheduler."""

from typing import Any

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import nearfold
from nearfold import TSNE, UMAP, NearfoldWarning

ROWS = 4000


@pytest.fixture(scope="module")
def rows() -> np.ndarray:
    """A cloud of five dimensions in twelve columns of unequal scale."""
    random = np.random.default_rng(0)
    return np.exp(random.normal(size=(ROWS, 5)) @ random.normal(size=(5, 12)) / 4) * np.arange(1, 13)


def in_parts(rows: Any) -> da.Array:
    return da.from_array(rows, chunks=((900, 0, 3, rows.shape[0] - 1903, 1000), -1), asarray=False)


def assert_like_exact(found: Any, rows: Any, **options: Any) -> None:
    indices, distances = da.compute(found.indices, found.distances)
    exact = nearfold.neighbors(rows, indices.shape[1], **options | {"search": "exact"})
    radius = exact.distances[:, -1:]
    recall = (distances <= radius + 1e-4 * abs(radius)).mean()
    assert recall >= 0.985
    assert found.report["search"]["recall"] == pytest.approx(recall, abs=0.01)
    same = indices == exact.indices
    np.testing.assert_allclose(distances[same], exact.distances[same], rtol=1e-3, atol=1e-5)
    assert (np.diff(np.sort(indices), axis=1) > 0).all()
    assert (indices != np.arange(len(indices))[:, None]).all()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "cosine"},
        {"metric": "correlation", "standardize": True},
        {"metric": "hellinger"},
        {"metric": "inner_product"},
        {"metric": "manhattan", "arcsinh": 2.0},
        {"standardize": True, "pca": 4},
        {"search": "exact"},
    ],
    ids=str,
)
def test_the_lists_are_those_of_a_search_in_memory(rows: np.ndarray, options: dict[str, Any]) -> None:
    found = nearfold.dask.neighbors(in_parts(rows), 10, **options)
    assert found.indices.chunks == found.distances.chunks == (in_parts(rows).chunks[0], (10,))
    assert found.report["search"]["shards"] > 3
    assert_like_exact(found, rows, **options)


def test_the_partitions_change_nothing(rows: np.ndarray) -> None:
    first, second = (
        nearfold.dask.neighbors(parts) for parts in (in_parts(rows), da.from_array(rows, (333, 5)))
    )
    assert first.indices.compute().tobytes() == second.indices.compute().tobytes()


def test_timestamps_and_huge_values_keep_their_neighbours(rows: np.ndarray) -> None:
    for changed in (rows + 1.7e9, rows * 1e25):
        assert_like_exact(nearfold.dask.neighbors(in_parts(changed)), changed)


@pytest.mark.parametrize("metric", ["cosine", "jaccard"])
def test_sparse_partitions_stay_sparse(rows: np.ndarray, metric: str) -> None:
    sparse = scipy.sparse.csr_matrix(np.where(rows > np.quantile(rows, 0.3, axis=0), rows, 0) + np.eye(1, 12))
    assert_like_exact(nearfold.dask.neighbors(in_parts(sparse), 10, metric=metric), sparse, metric=metric)


def test_a_far_group_smaller_than_a_list_and_many_copies_get_full_lists(rows: np.ndarray) -> None:
    changed = rows.copy()
    changed[::3], changed[1::800] = rows[0], rows[1::800] + 1e4
    assert_like_exact(nearfold.dask.neighbors(in_parts(changed), shard_rows=500), changed)


def test_a_few_rows_make_one_shard(rows: np.ndarray) -> None:
    found = nearfold.dask.neighbors(da.from_array(rows[:50], (20, -1)), 49)
    assert (found.indices.compute() == nearfold.neighbors(rows[:50], 49).indices).all()


@pytest.mark.parametrize("estimator", [TSNE(random_state=1), UMAP(metric="cosine", random_state=1)], ids=str)
def test_a_full_fit_scores_as_one_in_memory(rows: np.ndarray, estimator: TSNE | UMAP) -> None:
    frame = pd.DataFrame(rows, np.arange(ROWS) * 3, list("abcdefghijkl"))
    made = nearfold.dask.embed(estimator, dd.from_pandas(frame, npartitions=5))
    layout, local = made.layout.compute(), estimator.set_output(transform="pandas").fit_transform(frame)
    assert layout.index.equals(frame.index)
    assert list(layout.columns) == list(local.columns)
    assert made.report["search"]["shards"] > 1
    assert made.report["warnings"] == []
    ours, theirs = (nearfold.evaluate(frame, each, metric=estimator.metric) for each in (layout, local))
    assert ours["neighborhoods"][0]["preservation"] > theirs["neighborhoods"][0]["preservation"] - 0.01
    assert ours["distance_rank_correlation"] > theirs["distance_rank_correlation"] - 0.05


def test_copies_count_as_one_row(rows: np.ndarray) -> None:
    estimator = UMAP(n_epochs=30, random_state=1)
    with pytest.warns(NearfoldWarning, match="3500 rows are copies"):
        made = nearfold.dask.embed(estimator, in_parts(np.tile(rows[:500], (8, 1))))
    distinct = nearfold.dask.embed(estimator, da.from_array(rows[:500])).layout.compute()
    assert made.layout.compute().tobytes() == np.tile(distinct, (8, 1)).tobytes()
    assert (made.report["rows"], made.report["distinct_rows"]) == (ROWS, 500)


def test_rows_without_a_direction_are_counted(rows: np.ndarray) -> None:
    with pytest.warns(NearfoldWarning, match="400 rows are all zero"):
        nearfold.dask.neighbors(in_parts(rows * (np.arange(ROWS) % 10 > 0)[:, None]), metric="cosine")


def test_an_id_column_is_named(rows: np.ndarray) -> None:
    frame = pd.DataFrame({"id": np.arange(300), "a": rows[:300, 0], "b": rows[:300, 1]})
    with pytest.warns(NearfoldWarning, match="look like ids"):
        nearfold.dask.neighbors(dd.from_pandas(frame, npartitions=2))


def test_mistakes_are_named(rows: np.ndarray) -> None:
    spoilt, parts = rows.copy(), in_parts(rows)
    spoilt[2500, 7] = np.nan
    negative = in_parts(np.nan_to_num(spoilt, nan=-1))
    for call, message in [
        (lambda: nearfold.dask.neighbors(in_parts(spoilt)), "not finite, at row 2500, column 7"),
        (lambda: nearfold.dask.neighbors(negative, metric="hellinger"), "negative.* at row 2500, column 7"),
        (lambda: nearfold.dask.neighbors(parts, ROWS), "k is 4000"),
        (lambda: nearfold.dask.neighbors(parts, shard_rows=5), "shard_rows is 5"),
        (lambda: nearfold.dask.neighbors(parts, pca=13), "pca is 13"),
        (lambda: nearfold.dask.neighbors(parts, metric="precomputed"), "not supported here"),
        (lambda: nearfold.dask.embed(UMAP(landmarks=100), parts), "call fit_transform"),
        # Before the search, which would meet the NaN.
        (lambda: nearfold.dask.embed(UMAP(min_dist=-1), in_parts(spoilt)), "min_dist is -1"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("standardize", [False, True])
def test_sparse_components_are_those_of_all_rows(standardize: bool) -> None:
    random, options = np.random.default_rng(0), {"pca": 10, "standardize": standardize}
    rates = np.where(np.arange(600) % 50 == random.integers(5, size=(800, 1)), 0.25, 0.02)
    counts = scipy.sparse.csr_matrix(random.poisson(rates))
    found = nearfold.dask.neighbors(da.from_array(counts, (300, -1), asarray=False), **options)
    expected = nearfold.neighbors(counts, **options).distances
    np.testing.assert_allclose(found.distances.compute(), expected, rtol=0.01)


@pytest.mark.parametrize("standardize", [False, True])
def test_markers_that_the_sample_lacks_get_a_component(standardize: bool, monkeypatch: Any) -> None:
    monkeypatch.setattr("nearfold._dask_steps.SAMPLE_ROWS", 20)
    rows = np.pad(np.random.default_rng(0).poisson(1.0, (ROWS, 8)), ((0, 0), (0, 4)))
    rows[:4, 8:] = 100
    sparse = scipy.sparse.csr_matrix(rows)
    found = nearfold.dask.neighbors(in_parts(sparse), 3, pca=3, standardize=standardize)
    assert (found.indices[:4].compute() < 4).all()
