"""The .h5ad files that nearfold writes, as anndata and scanpy see them."""

import warnings
from pathlib import Path
from typing import Any

import anndata
import flowio
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from conftest import Nearfold
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from test_cells import cells

QUICK = "--epochs 10 --seed 1"
GENES = [f"g{gene}" for gene in range(80)]


def read(path: str) -> anndata.AnnData:
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return anndata.read_h5ad(path)


def dense(matrix: Any) -> np.ndarray:
    return matrix.toarray() if scipy.sparse.issparse(matrix) else np.asarray(matrix)


@pytest.fixture
def counts() -> anndata.AnnData:
    """Three types of cells in two batches."""
    random = np.random.default_rng(0)
    rates = random.gamma(0.7, 3, (3, 80))[np.arange(120) % 3]
    obs = pd.DataFrame({"batch": pd.Categorical(["a", "b"] * 60)}, [f"c{row}" for row in range(120)])
    matrix = scipy.sparse.csr_matrix(random.poisson(rates).astype(np.float32))
    return anndata.AnnData(matrix, obs, pd.DataFrame(index=GENES))


def test_a_table_keeps_its_values_and_the_types_of_its_columns(
    nearfold: Nearfold, values: np.ndarray
) -> None:
    table = pd.DataFrame(values, columns=list("abcde")).assign(
        id=[f"célula{row}" for row in range(60)],
        day=["d10", "D2", None] * 20,
        dose=[0.5, np.nan] * 30,
        plate=pd.array([7, None, 9] * 20, "Int64"),
        well=np.arange(60) % 4,
        good=["true", "false"] * 30,
        cluster=["x", "y"] * 30,
        **{"a/b": "slash", "_index": "reserved"},
    )
    table.to_csv("a.csv", index=False)
    for name in ["a.h5ad", "map.csv"]:
        nearfold.run(f"umap a.csv --columns a,b,c,d,e --cluster {QUICK} -o {name}")
    data, expected = read("a.h5ad"), pd.read_csv("map.csv")
    assert data.X.dtype == np.float32
    assert_array_equal(data.X, values)
    assert (list(data.obs_names), list(data.var_names)) == (list(table["id"]), list("abcde"))
    assert " ".join(data.obs) == "day dose plate well good cluster_input a_b _index_input cluster"
    for name in ["dose", "plate", "well"]:
        pd.testing.assert_series_equal(data.obs[name], table[name], check_index=False)
    assert list(data.obs["good"]) == [True, False] * 30
    assert list(data.obs["day"].cat.categories) == ["D2", "d10"]
    assert list(data.obs["day"].cat.codes[:3]) == [1, 0, -1]
    assert list(data.obs["cluster"]) == list(expected["cluster"].astype(str))
    assert_array_equal(data.obsm["X_umap"], expected[["umap1", "umap2"]].astype(np.float32))
    with h5py.File("a.h5ad", "a") as file:
        anndata.io.write_elem(file, "layers/twice", 2 * values)
    assert_array_equal(read("a.h5ad").layers["twice"], 2 * values)


@pytest.mark.parametrize(
    "command", ["tsne --iterations 10", "pca --dims 2", "cluster", "landmarks --landmarks 9"]
)
def test_each_command_writes_a_piped_array(nearfold: Nearfold, values: np.ndarray, command: str) -> None:
    values[3, 0] = np.nan
    np.save("a.npy", values)
    for name in ["a.h5ad", "result.npy"]:
        nearfold.run(f"{command} - --missing drop --seed 1 -o {name}", Path("a.npy").read_bytes())
    data = read("a.h5ad")
    assert_array_equal(data.X, np.delete(values, 3, 0))
    assert list(data.obs_names[2:4]) == ["3", "5"]
    result = next(iter(data.obsm.values()), data.obs.iloc[:, -1:].astype(float))
    assert_array_equal(result, np.load("result.npy"))


@pytest.mark.parametrize("save", [np.save, scipy.sparse.save_npz])
def test_columns_far_from_zero_keep_their_digits(nearfold: Nearfold, values: np.ndarray, save: Any) -> None:
    far = np.c_[values, 1.7e9 + np.random.default_rng(1).integers(0, 50, 60)]
    with Path("far").open("wb") as file:
        save(file, far if save is np.save else scipy.sparse.csr_matrix(far))
    nearfold.run(f"umap far {QUICK} -o a.h5ad")
    assert_allclose(dense(read("a.h5ad").X), far, rtol=0, atol=1e-5)


def test_pooled_10x_runs_keep_their_counts(nearfold: Nearfold, counts: anndata.AnnData) -> None:
    names = ["g0", "g0", "g0-1", *GENES[3:]]
    for run, half in [("one", counts[:60]), ("two", counts[60:])]:
        Path(run).mkdir()
        scipy.io.mmwrite(f"{run}/matrix.mtx", half.X.T.astype(int))
        Path(f"{run}/barcodes.tsv").write_text("".join(f"AC{row}\n" for row in range(60)))
        Path(f"{run}/genes.tsv").write_text("".join(f"E{at}\t{name}\n" for at, name in enumerate(names)))
    nearfold.run(f"umap one two --batch sample {QUICK} -o a.h5ad")
    data = read("a.h5ad")
    assert (data.X.format, data.X.indices.dtype) == ("csr", data.X.indptr.dtype)
    assert_array_equal(dense(data.X), dense(counts.X))
    assert list(data.var_names) == list(anndata.utils.make_index_unique(pd.Index(names)))
    assert list(data.var["gene_ids"][:2]) == ["E0", "E1"]
    assert list(data.obs_names[59:61]) == ["AC59-one", "AC0-two"]
    assert set(data.obsm) == {"X_umap", "X_pca", "X_pca_harmony"}
    assert "harmony" not in nearfold.run(f"umap a.h5ad --batch sample {QUICK} -o b.h5ad")
    assert_array_equal(read("b.h5ad").obsm["X_umap"], data.obsm["X_umap"])


@pytest.mark.parametrize("name", ["a.fcs", "a.csv"])
def test_a_fresh_file_gives_the_same_map_again(nearfold: Nearfold, values: np.ndarray, name: str) -> None:
    whole = np.abs(1000 * values).round()
    pd.DataFrame(whole, columns=list("ABCDE")).to_csv("a.csv", index=False)
    with Path("a.fcs").open("wb") as file:
        flowio.create_fcs(file, whole.ravel().tolist(), list("ABCDE"))
    nearfold.run(f"umap {name} {QUICK} -o a.h5ad")
    nearfold.run(f"umap a.h5ad {QUICK} -o b.h5ad")
    assert_array_equal(read("a.h5ad").X, whole)
    assert_array_equal(read("b.h5ad").obsm["X_umap"], read("a.h5ad").obsm["X_umap"])


def test_pca_stores_the_loadings_of_its_scores(nearfold: Nearfold, values: np.ndarray) -> None:
    original = cells(values)
    original.varm["PCs"], original.obs["site"] = values[:5, :3], ["x", "y"] * 30
    original.write_h5ad("a.h5ad")
    for flags in ["", "--batch site"]:
        for name in ["scores.npy", "b.h5ad"]:
            nearfold.run(f"pca a.h5ad --dims 2 {flags} --seed 1 -o {name}")
        data = read("b.h5ad")
        assert_array_equal(data.obsm["X_pca_harmony" if flags else "X_pca"], np.load("scores.npy"))
        assert_allclose((values - values.mean(axis=0)) @ data.varm["PCs"], data.obsm["X_pca"], atol=1e-4)


def test_transform_writes_its_chunks_and_labels(nearfold: Nearfold, values: np.ndarray) -> None:
    table = pd.DataFrame(values, columns=list("abcde"))
    table.assign(**{"type/1": np.where(values[:, 0] > 0, "T", "B")}).to_csv("a.csv", index=False)
    table[:20].assign(note="x").to_csv("first.csv", index=False)
    table[20:].to_csv("second.csv", index=False)
    nearfold.run(f"umap a.csv --labels type/1 {QUICK} --save-model a.model -o map.npy")
    nearfold.run("transform a.model a.csv -o placed.csv")
    nearfold.run("transform a.model first.csv second.csv -o placed.h5ad")
    data, expected = read("placed.h5ad"), pd.read_csv("placed.csv")
    assert_array_equal(data.X, values)
    assert list(data.obs["note"].isna()) == [False] * 20 + [True] * 40
    assert list(data.obs["predicted_type_1"]) == list(expected["predicted_type/1"])
    assert_allclose(data.obs["predicted_type_1_confidence"], expected["predicted_type/1_confidence"], 1e-6)
    assert_array_equal(data.obsm["X_umap"], np.load("map.npy"))


def test_the_slots_follow_the_files_own_genes_and_cells(nearfold: Nearfold, counts: anndata.AnnData) -> None:
    counts.X = scipy.sparse.csr_matrix(dense(counts.X) * (np.arange(120) != 7)[:, None])
    counts.write_h5ad("a.h5ad")
    nearfold.run(f"umap a.h5ad --exclude g1 --pca 10 {QUICK} -o b.h5ad")
    data = read("b.h5ad")
    for matrix in [data.obsp["distances"], data.obsp["connectivities"]]:
        assert matrix[7].nnz == matrix[:, 7].nnz == 0
    data = data[np.arange(120) != 7].copy()
    assert not data.var["highly_variable"]["g1"]
    assert_array_equal(data.varm["PCs"].any(axis=1), data.var["highly_variable"])
    logs = np.delete(dense(data.X), 1, 1)
    logs = np.log1p(1e4 * logs / logs.sum(axis=1, keepdims=True))
    scaled = np.clip((logs - logs.mean(axis=0)) / logs.std(axis=0, ddof=1).clip(1e-9), -10, 10)
    scores = data.obsm["X_pca"]
    assert_allclose((scaled - scaled.mean(axis=0)) @ np.delete(data.varm["PCs"], 1, 0), scores, atol=1e-3)
    assert_allclose(data.uns["pca"]["variance"], scores.var(axis=0, ddof=1), rtol=1e-2)
    edges = data.obsp["distances"].tocoo()
    assert edges.nnz == 119 * (data.uns["neighbors"]["params"]["n_neighbors"] - 1)
    assert_allclose(edges.data, np.linalg.norm(scores[edges.row] - scores[edges.col], axis=1), rtol=1e-3)
    assert set(data.uns["umap"]["params"]) == {"a", "b"}


def test_a_copy_keeps_its_own_components_and_graph(nearfold: Nearfold, values: np.ndarray) -> None:
    original = cells(values)
    original.write_h5ad("a.h5ad")
    pd.DataFrame({"id": original.obs_names, "site": ["x", "y"] * 30})[::-1].to_csv("sites.csv", index=False)
    nearfold.run(f"umap a.h5ad --pca 2 {QUICK} -o b.h5ad")
    flags = "--obsm X_pca --metadata sites.csv --batch site"
    assert "keeps the input's graph" in nearfold.run(f"umap a.h5ad {flags} {QUICK} -o c.h5ad")
    for name, added in [("b.h5ad", set()), ("c.h5ad", {"X_pca_harmony"})]:
        data = read(name)
        assert set(data.obsm) == {"X_pca", "table", "X_umap"} | added
        assert (list(data.varm), list(data.obsp)) == ([], ["connectivities"])
        assert_array_equal(data.obsm["X_pca"], values[:, :3])
    assert list(data.obs["site"]) == ["x", "y"] * 30


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_chosen_rows_keep_all_that_holds_for_them(
    nearfold: Nearfold, values: np.ndarray, compression: Any
) -> None:
    original = cells(values)
    original.layers["flags"] = scipy.sparse.csr_matrix(values > 0)
    original.varm["PCs"] = values[:5]
    original.obs["note"] = [f"n{row}" for row in range(60)]
    original.raw = original
    original.uns["type_colors"] = ["blue", "red"]
    original.uns["records"] = np.array([("a", 1.0)], [("name", "O"), ("score", "f4")])
    original.write_h5ad("a.h5ad", compression=compression)
    messages = nearfold.run(f"umap a.h5ad --obsm X_pca --where type=T {QUICK} -o b.h5ad")
    assert '"obsp/connectivities"' not in messages
    assert '"uns/records"' in messages
    data, expected = read("b.h5ad"), read("a.h5ad")[::3].copy()
    assert_frame_equal(data.obs, expected.obs)
    assert_frame_equal(data.obsm["table"], expected.obsm["table"])
    assert_frame_equal(data.raw.var, expected.raw.var)
    pairs = [(data.X, expected.X), (data.raw.X, expected.raw.X), (data.varm["PCs"], values[:5])]
    pairs += [(data.layers[name], layer) for name, layer in expected.layers.items()]
    for ours, theirs in [*pairs, (data.obsm["X_pca"], expected.obsm["X_pca"])]:
        assert_array_equal(dense(ours), dense(theirs), strict=True)
    assert (data.uns["note"], list(data.uns["nested"]["list"])) == ("kept", [1, 2])
    assert list(data.uns["type_colors"]) == ["red"]
    assert data.uns["neighbors"]["params"]["use_rep"] == "X_pca"
    assert np.isfinite(data.obsm["X_umap"]).all()
