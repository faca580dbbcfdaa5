"""Rows and columns of pandas objects are matched by name, not by position."""

import pickle
from typing import Any

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import nearfold
from nearfold import TSNE, UMAP


@pytest.fixture(params=["names", "numbers"])
def frame(request: Any, data: np.ndarray) -> pd.DataFrame:
    numbers = range(1, len(data) + 1)
    ids = [f"cell{row}" for row in numbers] if request.param == "names" else numbers
    return pd.DataFrame(data, ids, list("abcdefgh"))


@pytest.fixture
def layout(frame: pd.DataFrame) -> pd.DataFrame:
    return UMAP(n_epochs=50, random_state=0).set_output(transform="pandas").fit_transform(frame)


def shuffled(table: Any, seed: int = 0) -> Any:
    return table.sample(frac=1, random_state=seed)


def test_scores_match_rows_by_id(frame: pd.DataFrame, layout: pd.DataFrame, labels: np.ndarray) -> None:
    expected, classes = nearfold.evaluate(frame, layout, labels), pd.Series(labels, frame.index)
    assert expected["knn_accuracy"] == 1
    assert nearfold.evaluate(frame, shuffled(layout), shuffled(classes, 1)) == expected
    assert nearfold.evaluate(frame.to_numpy(), layout, shuffled(classes)) == expected
    assert nearfold.compare(layout, shuffled(layout))["identical"]
    assert nearfold.compare(shuffled(layout), layout)["identical"]


def test_a_start_and_classes_are_matched(
    frame: pd.DataFrame, layout: pd.DataFrame, labels: np.ndarray
) -> None:
    def umap(start: Any, y: Any) -> np.ndarray:
        return UMAP(init=start, n_epochs=10, random_state=0).fit_transform(frame, y)

    def tsne(start: Any) -> np.ndarray:
        return TSNE(init=start, max_iter=250, random_state=0).fit_transform(frame)

    assert np.array_equal(
        umap(shuffled(layout), shuffled(pd.Series(labels, frame.index))), umap(layout, labels)
    )
    assert np.array_equal(tsne(shuffled(layout)), tsne(layout))


def test_colours_are_matched(layout: pd.DataFrame, labels: np.ndarray) -> None:
    kind = pd.Series(np.array(["T", "B", "NK"])[labels], layout.index, name="kind")
    expected, moved = nearfold.plot(layout, color=kind, dpi=50), shuffled(kind)
    assert nearfold.plot(layout, color=moved, dpi=50) == expected
    for columns in (moved.to_frame(), {"kind": moved}):
        assert nearfold.plot(layout, color="kind", columns=columns, dpi=50) == expected


def test_a_fresh_index_beside_a_shuffled_one_is_positions(frame: pd.DataFrame, layout: pd.DataFrame) -> None:
    rows, places = shuffled(frame), shuffled(layout)
    expected = nearfold.evaluate(rows, places)
    assert nearfold.evaluate(rows, places.reset_index(drop=True)) == expected
    assert nearfold.evaluate(rows.reset_index(drop=True), places) == expected


def test_a_default_index_beside_its_shuffle_is_refused(data: np.ndarray) -> None:
    frame, layout = pd.DataFrame(data), pd.DataFrame(data[:, :2])
    rows, places = shuffled(frame), shuffled(layout)
    for pair in ((frame, places), (rows, layout), (rows, places.reset_index(drop=True))):
        with pytest.raises(ValueError, match=r"may not be ids; .* or layout\.loc\[X\.index\]"):
            nearfold.evaluate(*pair)
    expected = nearfold.evaluate(rows, places)
    assert nearfold.evaluate(rows, layout.loc[rows.index]) == expected
    assert nearfold.evaluate(rows, places.to_numpy()) == expected


def test_what_cannot_be_matched_is_refused(data: np.ndarray) -> None:
    frame, noise = pd.DataFrame(data), pd.DataFrame(np.random.default_rng(0).normal(size=(len(data), 2)))
    with pytest.raises(ValueError, match=r"may not be ids; pass layout\.to_numpy"):
        nearfold.evaluate(shuffled(frame), noise)
    with pytest.raises(ValueError, match="missing or repeated"):
        nearfold.compare(noise.set_axis(noise.index + 1), noise.set_axis(noise.index + 2))


def test_columns_of_queries_and_distances_are_matched(data: np.ndarray) -> None:
    frame, ids = pd.DataFrame(data, columns=list("abcdefgh")), [f"cell{row}" for row in range(len(data))]
    assert not nearfold.neighbors(frame, 1, query=frame.iloc[:, ::-1]).distances.any()
    distances, estimator = (
        pd.DataFrame(cdist(data, data), ids, ids),
        UMAP(metric="precomputed", random_state=0),
    )
    expected = estimator.fit_transform(distances)
    assert np.array_equal(estimator.fit_transform(distances[sorted(ids)]), expected)
    assert list(estimator.feature_names_in_) == ids


@pytest.mark.parametrize("kind", [TSNE, UMAP])
@pytest.mark.parametrize(
    "index",
    [
        pd.Index([f"cell{row}" for row in range(240)]),
        pd.date_range("2020-01-01", periods=240),
        pd.MultiIndex.from_product([["ann", "bo"], range(120)]),
    ],
)
def test_labels_are_matched_after_a_pickle_and_an_update(
    kind: type, index: pd.Index, data: np.ndarray, labels: np.ndarray
) -> None:
    frame, classes = pd.DataFrame(data, index), pd.Series(labels, index)
    fitted = pickle.loads(pickle.dumps(kind(random_state=0).fit(frame.iloc[:200])))
    fitted.add_labels(shuffled(classes.iloc[:200]))
    assert (fitted.predict_labels(data)["predicted_label"] == labels).all()
    fitted.update(frame.iloc[200:], effort=0.1).add_labels(shuffled(classes))
    assert (fitted.predict_labels(data)["predicted_label"] == labels).all()


def test_labels_that_a_grown_map_cannot_match_are_refused(frame: pd.DataFrame, labels: np.ndarray) -> None:
    named, numbered = frame.set_axis(range(8), axis=1), pd.DataFrame(frame.to_numpy())
    for rows, new in ((named, named[200:].to_numpy()), (numbered, numbered[200:])):
        grown = UMAP(n_epochs=5).fit(rows[:200]).update(new)
        classes = pd.Series(labels, rows.index)
        grown.add_labels(classes)
        with pytest.raises(ValueError, match="by position"):
            grown.add_labels(shuffled(classes))


def test_a_mask_of_pins_is_matched(frame: pd.DataFrame, labels: np.ndarray) -> None:
    fitted, mask = UMAP(n_epochs=20, random_state=0).fit(frame[:200]), labels[:200] == 0
    before = fitted.embedding_.copy()
    fitted.update(frame[200:], pinned=shuffled(pd.Series(mask, frame.index[:200])))
    assert np.array_equal(fitted.embedding_[:200][mask], before[mask])
