"""Maps that grow, are edited, and give rows back."""

import pickle
from typing import Any

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import nearfold
from nearfold import TSNE, UMAP

each_method = pytest.mark.parametrize("kind", [TSNE, UMAP])


def nearest_labels(points: np.ndarray, layout: np.ndarray, labels: np.ndarray) -> np.ndarray:
    distances = cdist(points, layout)
    return labels[np.where(distances > 0, distances, np.inf).argmin(axis=1)]


@each_method
def test_a_new_kind_of_row_forms_its_own_cluster(kind: type, data: Any, labels: Any, tmp_path: Any) -> None:
    old, new = labels < 2, labels == 2
    kind().fit(data[old]).add_labels(labels[old]).save(tmp_path / "model")
    fitted = nearfold.load(tmp_path / "model")
    before = fitted.embedding_.copy()
    grown = pickle.loads(pickle.dumps(fitted.update(data[new], labels=1.0 * labels[new], pinned=[0, -1])))
    layout, ordered = grown.embedding_, np.r_[labels[old], labels[new]]
    assert (nearest_labels(layout, layout, ordered) == ordered).all()
    moves = np.linalg.norm(layout[:160] - before, axis=1)
    assert list(np.flatnonzero(moves == 0)) == [0, 159]
    assert np.median(moves) < 0.02 * np.ptp(before, axis=0).max()
    assert grown.report_["update"]["novel_groups"] == [80]
    assert (grown.transform(data[new]) == layout[160:]).all()
    assert {float(each) for each in grown.predict_labels(data[new] + 0.5)["predicted_label"]} == {2}


def test_the_graph_after_an_update_is_that_of_all_rows() -> None:
    rows = np.random.default_rng(0).normal(size=(150, 4))
    grown = UMAP(n_epochs=5).fit(rows[:100]).update(rows[100:])
    assert abs(grown.graph_ - UMAP(n_epochs=5).fit(rows).graph_).max() < 1e-4


def test_a_failed_update_changes_nothing(data: Any) -> None:
    table = pd.DataFrame(data, columns=list("abcdefgh"))
    fitted = UMAP(n_epochs=5).fit(table)
    before = fitted.embedding_.copy()
    for new, given, cause in [
        (table.rename(columns={"a": "z"}), {}, "z"),
        (table * np.nan, {}, "NaN"),
        (table, {"pinned": [240]}, "240 rows"),
        (table, {"labels": [1, 2]}, "labels"),
    ]:
        with pytest.raises(ValueError, match=cause):
            fitted.update(new, **given)
        assert np.array_equal(fitted.embedding_, before)
    with pytest.raises(ValueError, match="landmarks"):
        UMAP(n_epochs=1, landmarks=50).fit(data).update(data)


@each_method
def test_an_edited_layout_is_used_and_saved(kind: type, data: Any, labels: Any, tmp_path: Any) -> None:
    fitted = kind().fit(data)
    fitted.embedding_ /= 100
    fitted.embedding_[labels == 0] += 50
    fitted.save(tmp_path / "model")
    for each in (fitted, nearfold.load(tmp_path / "model")):
        gaps = cdist(each.transform(data[:30] + 0.5), fitted.embedding_)
        assert (labels[gaps.argmin(axis=1)] == labels[:30]).all()
        assert gaps.min(axis=1).max() < 0.2 * np.ptp(fitted.embedding_[labels == 1], axis=0).max()


@each_method
def test_points_go_back_to_rows_of_their_cluster(kind: type, data: Any, labels: Any) -> None:
    times = data.astype(np.float64) + 1.7e9
    fitted = kind(standardize=True, pca=3).fit(times)
    centres = [fitted.embedding_[labels == label].mean(axis=0) for label in range(3)]
    expected = [times[labels == label].mean(axis=0) for label in range(3)]
    assert np.abs(fitted.inverse_transform(centres) - expected).max() < 10


def test_tsne_stops_early_only_on_request(data: Any) -> None:
    # The first check comes once the exaggeration has faded, after 350 iterations.
    assert TSNE(min_grad_norm=1.0).fit(data).n_iter_ == 400 < TSNE().fit(data).n_iter_


def test_maps_are_combined_by_their_index() -> None:
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), [f"r{row}" for row in range(60)])
    left, right, shuffled, other = (
        UMAP(n_epochs=1).fit(part)
        for part in (table[[0, 1]], table[[2, 3]], table[[2, 3]][::-1], table.rename(str.upper))
    )
    for each in (shuffled, pickle.loads(pickle.dumps(shuffled))):
        assert abs((left * right).graph_ - (left * each).graph_).max() < 1e-4
    with pytest.raises(ValueError, match="different indexes"):
        left * other
