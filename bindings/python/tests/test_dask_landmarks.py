"""Landmarks of a Dask collection keep rare groups, as those of rows in memory do."""

from collections.abc import Iterator
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import nearfold
from nearfold import UMAP

ROWS, RARE_GROUPS, RARE_ROWS, CHUNK = 30_000, 20, 25, 1000


@pytest.fixture(autouse=True)
def without_a_cluster() -> Iterator[None]:
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("shuffled", {}),
        ("sorted", {"metric": "cosine"}),
        ("frame", {"standardize": True}),
        ("sparse", {"pca": 12}),
    ],
)
def test_rare_groups_get_landmarks(form: str, options: dict[str, Any], monkeypatch: Any) -> None:
    random, common = np.random.default_rng(0), ROWS - RARE_GROUPS * RARE_ROWS
    groups = np.concatenate([np.arange(common) % 5, 5 + np.arange(RARE_GROUPS).repeat(RARE_ROWS)])
    groups = groups if form == "sorted" else random.permutation(groups)
    rows = (random.normal(0, 4, (5 + RARE_GROUPS, 16))[groups] + random.normal(size=(ROWS, 16))).astype("f4")
    if form == "frame":
        rows *= np.geomspace(1e-3, 1e3, 16, dtype="f4")
    source = da.from_array(rows, chunks=(CHUNK, -1))
    if form == "frame":
        source = dd.from_pandas(pd.DataFrame(rows), chunksize=CHUNK)
    elif form == "sparse":
        source = source.map_blocks(scipy.sparse.csr_matrix)

    fitted, fit = [], UMAP.fit
    monkeypatch.setattr(UMAP, "fit", lambda self, rows: fitted.append(rows) or fit(self, rows))
    nearfold.dask.fit(UMAP(landmarks=0.05, n_epochs=1, init="random", random_state=0, **options), source)
    chosen = nearfold.neighbors(rows, 1, query=fitted[0].toarray() if form == "sparse" else fitted[0]).indices
    ours = np.bincount(groups[chosen[:, 0]], minlength=5 + RARE_GROUPS)
    local = np.bincount(groups[nearfold.landmarks(rows, 0.05, **options).rows], minlength=5 + RARE_GROUPS)
    assert len(np.unique(chosen)) == ours.sum() == local.sum()
    assert ours[5:].min() > 0
    assert ours[5:].sum() > 0.75 * local[5:].sum()
    # The common groups keep their density.
    assert ours[:5].min() > 0.75 * local[:5].min()


@pytest.mark.parametrize("count", [2, 239, 240])
def test_any_number_of_landmarks_is_met(count: int, data: np.ndarray) -> None:
    estimator = UMAP(2, landmarks=count, n_epochs=1, init="random", random_state=0)
    first, again = (nearfold.dask.fit(estimator, da.from_array(data, (7, -1))).compute() for _ in range(2))
    assert len(first.embedding_) == count
    assert np.array_equal(first.embedding_, again.embedding_)
