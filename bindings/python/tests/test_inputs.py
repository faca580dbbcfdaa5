"""Every kind of matrix gives the map of its values, and is left as it was."""

import pickle
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone

import nearfold
from nearfold import TSNE, UMAP, NearfoldWarning


def embed(matrix: Any, y: Any = None, **options: Any) -> np.ndarray:
    return UMAP(n_epochs=10, random_state=0, **options).fit_transform(matrix, y)


def unaligned(data: np.ndarray) -> np.ndarray:
    return np.frombuffer(b"\0" + data.tobytes(), np.float32, offset=1).reshape(data.shape)


DENSE = {
    **{kind: lambda data, kind=kind: data.astype(kind) for kind in ("f2", "f8", ">f4", "g", "u1", "i8", "O")},
    "fortran": np.asfortranarray,
    "explicit order": lambda data: np.asfortranarray(data).view(data.dtype.newbyteorder("<")),
    "strided": lambda data: np.repeat(data, 2, axis=1)[:, ::2],
    "unaligned": unaligned,
    "unmasked": np.ma.masked_invalid,
    "matrix": lambda data: scipy.sparse.csr_matrix(data).todense(),
    "lists": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "nullable": lambda data: pd.DataFrame(data).astype("Int32"),
    "polars": pl.DataFrame,
}


@pytest.mark.parametrize("kind", DENSE)
def test_dense_kinds_give_one_map(kind: str, data: np.ndarray) -> None:
    assert np.array_equal(embed(DENSE[kind](data)), embed(data))


def test_sparse_kinds_give_one_map_and_stay_untouched(data: np.ndarray) -> None:
    plain = scipy.sparse.csr_matrix(data)
    halves = np.repeat(plain.data / 2, 2), np.repeat(plain.indices, 2), plain.indptr * 2
    repeated, wide = scipy.sparse.csr_matrix(halves, plain.shape), plain.astype(float)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    for matrix in (repeated, wide, plain.tocsc(), scipy.sparse.coo_array(plain)):
        assert np.array_equal(embed(matrix), embed(plain))
    assert repeated.nnz == 2 * plain.nnz


def test_a_read_only_memory_map_is_not_copied(tmp_path: Path) -> None:
    np.save(tmp_path / "wide.npy", np.random.default_rng(0).random((200, 5000), np.float32))
    mapped = np.load(tmp_path / "wide.npy", mmap_mode="r")
    expected = embed(np.array(mapped))
    tracemalloc.start()
    layout = embed(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes / 10
    assert np.array_equal(layout, expected)


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_matrix])
def test_changing_the_data_is_never_silent(convert: Callable, data: np.ndarray) -> None:
    new, matrix = data + 1, convert(data)
    early, late = (UMAP(n_epochs=10, random_state=0).fit(matrix) for _ in range(2))
    placed = early.transform(new)
    matrix *= 2
    assert np.array_equal(early.transform(new), placed)
    with pytest.raises(ValueError, match="changed in place"):
        late.transform(new)
    with pytest.warns(NearfoldWarning, match="changed in place"):
        assert np.array_equal(pickle.loads(pickle.dumps(late)).embedding_, late.embedding_)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: np.where(data == data[2, 1], np.nan, data), "NaN"),
        (lambda data: data.astype(float) * 1e300, "too large for float32"),
        (lambda data: np.ma.masked_equal(data, 3), "masked"),
        (lambda data: pd.DataFrame(data).assign(name="cell"), "'cell'"),
        (lambda data: data.astype(int).astype("datetime64[s]"), "must hold numbers"),
        (lambda data: data[:0], "0 sample"),
        (lambda data: None, "X is None"),
    ],
)
def test_bad_data_is_refused(spoil: Callable, message: str, data: np.ndarray) -> None:
    with pytest.raises((ValueError, TypeError), match=message):
        embed(spoil(data))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_annotations_are_used_as_given_but_named(
    library: Callable, data: np.ndarray, labels: np.ndarray
) -> None:
    columns = dict(zip("abcdefgh", data.T, strict=True)) | {"userid": np.arange(len(data)), "label": labels}
    with pytest.warns(NearfoldWarning, match=r"\['userid', 'label'\] of X look like ids"):
        layout = embed(library(columns))
    assert np.array_equal(layout, embed(library(columns).to_numpy()))


def test_supplied_stages_give_the_same_map(data: np.ndarray) -> None:
    found, whole = nearfold.neighbors(data, 14), UMAP(n_epochs=10, random_state=0).fit(data)
    graph = nearfold.fuzzy_graph(neighbors=found)
    assert (graph.weights != whole.graph_).nnz == 0
    assert np.array_equal(embed(data, precomputed_knn=found), whole.embedding_)
    assert np.array_equal(clone(whole).fit_transform(data, graph=graph), whole.embedding_)
    from_graph = clone(whole).fit(None, graph=graph)
    with pytest.raises(ValueError, match="cannot place new rows"):
        pickle.loads(pickle.dumps(from_graph)).transform(data)


def test_tsne_lays_out_supplied_affinities(data: np.ndarray, labels: np.ndarray) -> None:
    graph = nearfold.affinities(data, 10)
    assert graph.weights.sum() == pytest.approx(1, abs=1e-5)
    layout = TSNE().fit_transform(data, graph=graph)
    assert nearfold.evaluate(data, layout, labels)["knn_accuracy"] == 1


def test_precomputed_distances_fit_and_place(data: np.ndarray, labels: np.ndarray) -> None:
    fitted = UMAP(metric="precomputed", n_epochs=50, random_state=0).fit(cdist(data, data))
    placed = fitted.transform(cdist(data + 0.5, data))
    assert np.array_equal(labels[cdist(placed, fitted.embedding_).argmin(axis=1)], labels)


def test_labels_of_any_type_supervise_alike(data: np.ndarray) -> None:
    codes = np.arange(len(data)) % 4 - 1
    words = [None if code < 0 else "abc"[code] for code in codes]
    expected = embed(data, codes)
    assert not np.array_equal(expected, embed(data))
    for y in (words, pd.Series(words, dtype="category"), pd.Series(words, dtype="string"), pl.Series(words)):
        assert np.array_equal(embed(data, y), expected)
    with pytest.raises(ValueError, match="continuous"):
        embed(data, codes + 0.5)


@pytest.mark.parametrize(
    "form",
    [
        lambda rows: pd.Series(list(rows)),
        lambda rows: pd.DataFrame({"embedding": rows.tolist()}),
        lambda rows: pd.Series(list(rows)).to_numpy(),
        lambda rows: pl.Series(rows.tolist()),
        lambda rows: pl.DataFrame({"embedding": rows}),
    ],
)
def test_a_column_of_vectors_is_a_matrix(form: Callable[[Any], Any], data: np.ndarray) -> None:
    fitted, expected = (UMAP(n_epochs=10, random_state=0).fit(rows) for rows in (form(data), data))
    assert np.array_equal(fitted.embedding_, expected.embedding_)
    assert (fitted.n_features_in_, hasattr(fitted, "feature_names_in_")) == (8, False)
    assert np.array_equal(fitted.transform(form(data[:9] + 1)), expected.transform(data[:9] + 1))
    with pytest.raises(ValueError, match="7 features"):
        fitted.transform(form(data[:, :7]))


@pytest.mark.parametrize("odd", [None, [1.0]])
def test_a_missing_or_short_vector_is_named(odd: Any, data: np.ndarray) -> None:
    with pytest.raises(ValueError, match=r"vectors of 8 numbers, but [01] in row 0"):
        embed(pd.Series([odd, *data]))
