"""`arcsinh` gives the results of transformed data, and new rows are given raw."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask
import dask.dataframe
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from anndata import AnnData
from sklearn.base import clone

import nearfold
from nearfold import PCA, TSNE, UMAP, NeighborsTransformer

NAMES = list("abcdefgh")
COFACTORS = [5, 0, 20, 0, 5, 5, 5, 5]
BY_NAME = {"c": 20} | dict.fromkeys("hgfea", 5)
PICKLES = Path(__file__).parents[3] / "crates/nearfold/tests/frozen/pickles/0.1.0"
BOTH_FORMS = pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_matrix])


def transformed(rows: np.ndarray) -> np.ndarray:
    columns = zip(rows.T.astype(float), COFACTORS, strict=True)
    return np.column_stack([np.arcsinh(column / by) if by else column for column, by in columns])


@BOTH_FORMS
def test_neighbours_are_those_of_transformed_rows(convert: Callable, data: np.ndarray) -> None:
    expected = nearfold.neighbors(transformed(data), 4, query=transformed(data + 1)).distances
    found = nearfold.neighbors(convert(data), 4, query=convert(data + 1), arcsinh=COFACTORS)
    assert found.distances == pytest.approx(expected, abs=1e-4)
    fitted = pickle.loads(pickle.dumps(NeighborsTransformer(3, arcsinh=COFACTORS).fit(convert(data))))
    assert fitted.transform(convert(data + 1)).data == pytest.approx(expected.ravel(), abs=1e-4)


def test_scores_and_graphs_are_those_of_transformed_rows() -> None:
    raw = np.random.default_rng(0).lognormal(1, 1, (120, 8))
    ready = transformed(raw)
    scores = nearfold.evaluate(raw, ready[:, :2], arcsinh=COFACTORS)["distance_rank_correlation"]
    assert scores == pytest.approx(
        nearfold.evaluate(ready, ready[:, :2])["distance_rank_correlation"], abs=1e-4
    )
    for stage in (nearfold.fuzzy_graph, nearfold.affinities):
        expected = stage(ready).weights
        assert abs(stage(raw, arcsinh=COFACTORS).weights - expected).max() < 1e-3 * expected.max()
    assert np.array_equal(nearfold.cluster(raw, arcsinh=COFACTORS).labels, nearfold.cluster(ready).labels)


@BOTH_FORMS
def test_pca_applies_and_inverts_it(convert: Callable, data: np.ndarray) -> None:
    reducer, expected = PCA(arcsinh=COFACTORS), PCA().fit_transform(transformed(data))
    assert reducer.fit_transform(convert(data))[:, :3] == pytest.approx(expected[:, :3], abs=1e-2)
    scores = pickle.loads(pickle.dumps(reducer)).transform(convert(data))
    assert scores[:, :3] == pytest.approx(expected[:, :3], abs=1e-2)
    assert reducer.inverse_transform(scores) == pytest.approx(data, abs=0.05)


@BOTH_FORMS
@pytest.mark.parametrize("estimator", [TSNE(max_iter=250), UMAP(n_epochs=10)], ids=repr)
def test_a_pickle_repeats_it_on_raw_rows(estimator: Any, convert: Callable, data: np.ndarray) -> None:
    fitted = clone(estimator).set_params(arcsinh=5, random_state=0).fit(convert(data))
    # A fitted row keeps its position only if it is preprocessed as it was in the fit.
    assert np.array_equal(pickle.loads(pickle.dumps(fitted)).transform(convert(data)), fitted.embedding_)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_dict_goes_by_column_name(library: Callable, data: np.ndarray) -> None:
    def embed(rows: Any, arcsinh: Any) -> np.ndarray:
        return UMAP(n_epochs=10, arcsinh=arcsinh, random_state=0).fit_transform(rows)

    frame, expected = library(dict(zip(NAMES, data.T, strict=True))), embed(data, COFACTORS)
    assert not np.array_equal(embed(data, None), expected)
    assert np.array_equal(embed(frame, BY_NAME), expected)
    assert np.array_equal(embed(frame, pd.Series(BY_NAME)), expected)
    with pytest.raises(ValueError, match=r"arcsinh names \['CD4'\], but X has only the columns \['a', "):
        embed(frame, {"a": 5, "CD4": 5})


@pytest.mark.parametrize(
    ("arcsinh", "message"),
    [
        (BY_NAME, "X has no column names"),
        ([5, 5], "2 cofactors, but X has 8 columns"),
        (-5, "arcsinh is -5, but"),
        (np.nan, "arcsinh is nan, but"),
        (True, "must be a number"),
        ("5", "must be a number"),
    ],
)
def test_bad_cofactors_are_refused(arcsinh: Any, message: str, data: np.ndarray) -> None:
    for kind in (UMAP, PCA):
        with pytest.raises(ValueError, match=message):
            kind(arcsinh=arcsinh).fit(data)


def test_only_columns_without_a_cofactor_get_an_origin(data: np.ndarray) -> None:
    far = data + np.array([1.7e9, 1.7e9, 0, 0, 0, 0, 0, 0])
    found = nearfold.neighbors(far, 4, arcsinh=[5, 0, 0, 0, 0, 0, 0, 0])
    assert found.distances == pytest.approx(nearfold.neighbors(data[:, 1:], 4).distances, abs=1e-3)


def test_scanpy_finds_names_in_var_and_never_transforms_components(data: np.ndarray) -> None:
    cells = AnnData(data, var=pd.DataFrame(index=NAMES))
    nearfold.scanpy.neighbors(cells, 5, arcsinh=BY_NAME)
    expected = nearfold.neighbors(data, 4, arcsinh=COFACTORS).distances
    assert np.array_equal(cells.obsp["distances"].data, expected.ravel())
    with pytest.raises(ValueError, match="use_rep='X'"):
        nearfold.scanpy.tsne(AnnData(np.tile(data, 8)), arcsinh=5)


@pytest.mark.parametrize("standardize", [False, True])
def test_dask_chooses_landmarks_among_transformed_rows(standardize: bool) -> None:
    def landmarks(rows: np.ndarray, **options: Any) -> np.ndarray:
        frame = dask.dataframe.from_pandas(pd.DataFrame(rows, columns=NAMES), npartitions=3)
        estimator = UMAP(n_epochs=1, landmarks=100, standardize=standardize, random_state=0, **options)
        with dask.config.set(scheduler="synchronous"):
            return nearfold.dask.fit(estimator, frame).compute()._fitted.source.inputs().rows

    raw = np.random.default_rng(0).lognormal(1, 1, (300, 8))
    assert transformed(landmarks(raw, arcsinh=BY_NAME)) == pytest.approx(
        landmarks(transformed(raw)), abs=1e-4
    )


@pytest.mark.parametrize("name", ["tsne_sparse", "umap_loaded", "pca_sparse", "transformer_unfitted"])
def test_a_pickle_from_before_the_parameter_has_its_default(name: str) -> None:
    old = pickle.loads((PICKLES / f"{name}.pickle").read_bytes())
    assert "arcsinh" not in vars(old)
    assert old.get_params()["arcsinh"] is clone(old).arcsinh is None
    assert "arcsinh" not in repr(old)
    assert "arcsinh=5" in repr(old.set_params(arcsinh=5))
