"""From raw counts or events to a corrected map and on to new cells, beside scanpy's recipe."""

import json
from pathlib import Path

import anndata
import flowio
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

REAL = Path(__file__).parents[4].parent / "shared" / "data" / "real"
TYPES = np.array(["B", "NK", "T"])
MAP = ["umap1", "umap2"]


def simulated(cells=300, genes=400, batch=0):
    """Three types with their own markers, at depths that differ, under a batch's own bias."""
    shared, own = np.random.default_rng(0), np.random.default_rng(batch + 1)
    types = np.arange(cells) % 3
    levels = shared.lognormal(0, 1, genes) * np.where(shared.random((3, genes)) < 0.1, 8, 1)
    rates = levels[types] * own.lognormal(0, 0.3, genes) * own.lognormal(0, 0.4, (cells, 1))
    obs = pd.DataFrame({"type": TYPES[types]}, [f"cell{row}" for row in range(cells)])
    var = pd.DataFrame(index=[f"G{at}" for at in range(genes)])
    return anndata.AnnData(sparse.csr_matrix(own.poisson(rates), dtype=np.float32), obs, var)


def same_as_nearest(places, labels):
    nearest = NearestNeighbors(n_neighbors=1).fit(places).kneighbors(return_distance=False)[:, 0]
    return np.mean(np.asarray(labels)[nearest] == np.asarray(labels))


def agree_with_scanpy(nearfold, cells, genes, dims):
    cells.write_h5ad("raw.h5ad")
    nearfold.run(f"pca raw.h5ad --genes {genes} --dims {dims} -o ours.npy --loadings loadings.csv")
    loadings = pd.read_csv("loadings.csv", index_col=0)
    sc.pp.filter_genes(cells, min_cells=1)
    sc.pp.normalize_total(cells, target_sum=1e4)
    sc.pp.log1p(cells)
    sc.pp.highly_variable_genes(cells, n_top_genes=genes, subset=True)
    assert set(loadings.index[loadings.any(axis=1)]) == set(cells.var_names)
    cells.X = cells.X.toarray()
    sc.pp.scale(cells, max_value=10)
    sc.pp.pca(cells, dims, svd_solver="covariance_eigh")
    ours, theirs = np.load("ours.npy"), cells.obsm["X_pca"]
    np.testing.assert_allclose(ours * np.sign((ours * theirs).sum(0)), theirs, atol=0.02)


def test_genes_and_components_are_scanpys(nearfold):
    agree_with_scanpy(nearfold, simulated(), genes=150, dims=8)
    if REAL.exists():
        agree_with_scanpy(nearfold, anndata.read_h5ad(REAL / "kang.h5ad"), genes=2000, dims=10)


def test_counts_are_the_default_of_every_command_but_inspect(nearfold):
    cells = simulated(60, 80)
    cells.write_h5ad("raw.h5ad")
    nearfold.run("umap raw.h5ad -o map.csv")
    for line in [
        "tsne -o out.csv",
        "cluster -o out.csv",
        "knn -o out.npz",
        "pca -o out.csv",
        "landmarks -n 9 -o out.csv",
    ]:
        assert "variable genes" in nearfold.run(f"{line} raw.h5ad")
        assert "variable genes" not in nearfold.run(f"{line} raw.h5ad --no-counts")
    assert "variable genes" in nearfold.run("evaluate raw.h5ad map.csv --pca 5")
    assert "variable genes" not in nearfold.run("umap raw.h5ad --metric hellinger -o out.csv")
    np.testing.assert_array_equal(nearfold.matrix("raw.h5ad"), cells.X.toarray())

    cells.to_df().to_csv("table.csv")
    assert "variable genes" not in nearfold.run("umap table.csv -o out.csv")
    nearfold.run("umap table.csv --counts -o out.csv")
    assert pd.read_csv("out.csv")[MAP].equals(pd.read_csv("map.csv")[MAP])

    sc.pp.log1p(cells)
    cells.write_h5ad("logs.h5ad")
    assert "variable genes" not in nearfold.run("umap logs.h5ad -o out.csv")
    assert "row 1" in nearfold.refusal("umap logs.h5ad --counts -o out.csv")
    assert "not taken as counts" in nearfold.refusal("umap logs.h5ad --genes 9 -o out.csv")


def test_samples_are_mixed_and_a_later_one_gets_its_types(nearfold):
    simulated(batch=0).write_h5ad("a.h5ad")
    simulated(batch=1)[:, 5:].copy().write_h5ad("b.h5ad")
    later = simulated(batch=2)[:, ::-1][:, 10:].copy()
    later.write_h5ad("later.h5ad")
    fit = "umap a.h5ad b.h5ad --labels type --cluster --pca 10"
    nearfold.run(f"{fit} -o apart.csv")
    said = nearfold.run(f"{fit} --batch sample -o mixed.csv --save-model atlas.model --report report.json")
    assert '2 batches of "sample"' in said
    assert json.loads(Path("report.json").read_text())["counts"]["variable_genes"] == 395
    apart, mixed = pd.read_csv("apart.csv"), pd.read_csv("mixed.csv")
    assert same_as_nearest(apart[MAP], apart["sample"]) > 0.99
    assert same_as_nearest(mixed[MAP], mixed["sample"]) < 0.75
    assert same_as_nearest(mixed[MAP], mixed["type"]) > 0.99

    assert "10 of the model's 395 genes are missing" in nearfold.run(
        "transform atlas.model later.h5ad -o new.csv"
    )
    new = pd.read_csv("new.csv")
    assert list(new["predicted_type"]) == list(later.obs["type"])
    assert new["predicted_type_confidence"].between(0.9, 1).all()
    assert set(new["predicted_cluster"]) <= set(mixed["cluster"])
    nearfold.run("transform atlas.model later.h5ad -o new.npy")
    assert np.load("new.npy").shape == (300, 2)
    later[:, :100].copy().write_h5ad("panel.h5ad")
    assert "lack" in nearfold.refusal("transform atlas.model panel.h5ad -o new.csv")
    assert '"type"' in nearfold.refusal("umap a.h5ad --batch donor -o out.csv")


def write_events(path, values, channels):
    with Path(path).open("wb") as file:
        flowio.create_fcs(file, values.ravel().tolist(), channels, ["CD3", "CD4", "CD8"])


@pytest.mark.parametrize(
    ("channels", "scale", "cofactor"),
    [
        (["FITC-A", "PE-A", "APC-A"], 1000, 150),
        (["Er170Di", "Nd145Di", "Nd146Di"], 100, 5),
        (["FITC-A", "PE-A", "APC-A"], 4, 0),
    ],
)
def test_events_get_the_arcsinh_of_their_instrument(nearfold, channels, scale, cofactor):
    events = (scale * np.random.default_rng(0).random((80, 3))).astype(np.float32)
    write_events("events.fcs", events, channels)

    def scores(flags):
        nearfold.run(f"pca events.fcs {flags} -o scores.npy")
        return np.load("scores.npy")

    np.testing.assert_array_equal(scores(""), scores(f"--arcsinh {cofactor}"))
    np.testing.assert_array_equal(scores("--arcsinh CD3=9"), scores(f"--arcsinh {cofactor},CD3=9"))
    assert np.array_equal(scores(""), scores("--arcsinh 0")) == (cofactor == 0)
    np.testing.assert_array_equal(nearfold.matrix("events.fcs"), events)

    # A model repeats what it was fitted with, and gains no default.
    for flags in ["", "--arcsinh 0"]:
        nearfold.run(f"umap events.fcs {flags} -o map.npy --save-model map.model")
        nearfold.run("transform map.model events.fcs -o again.npy")
        np.testing.assert_array_equal(np.load("again.npy"), np.load("map.npy"))


def test_new_rows_on_another_scale_than_the_models_are_refused(nearfold):
    events, channels = 1000 * np.random.default_rng(0).random((80, 3)), ["FITC-A", "PE-A", "APC-A"]
    write_events("raw.fcs", events, channels)
    write_events("done.fcs", np.arcsinh(events / 150), channels)
    cells = simulated(60, 80)
    cells.write_h5ad("raw.h5ad")
    sc.pp.log1p(cells)
    cells.write_h5ad("done.h5ad")
    for fitted, new, said, settled in [
        ("raw.fcs", "done.fcs", "look like transformed events", "--arcsinh 150"),
        ("done.fcs", "raw.fcs", "look like untransformed events", "--arcsinh 150"),
        ("raw.h5ad", "done.h5ad", "not a count", None),
        ("done.h5ad", "raw.h5ad", "look like raw counts", None),
    ]:
        nearfold.run(f"umap {fitted} --epochs 5 -o map.csv --save-model map.model")
        nearfold.run(f"transform map.model {fitted} -o new.csv")
        assert said in nearfold.refusal(f"transform map.model {new} -o new.csv")
        nearfold.refusal(f"transform map.model {fitted} {new} -o new.csv")
        assert fitted.split(".")[0] in nearfold.refusal(f"umap {fitted} {new} -o new.csv")
        if settled:
            nearfold.run(f"transform map.model {new} {settled} -o new.csv")
    nearfold.run("umap raw.h5ad --no-counts --epochs 5 -o map.csv --save-model map.model")
    assert "look like normalised" in nearfold.refusal("transform map.model done.h5ad -o new.csv")


def test_lost_rows_of_an_array_and_missing_batches_are_named(nearfold):
    cells = simulated(60, 80)
    cells.X = sparse.csr_matrix(cells.X.multiply(np.arange(60)[:, None] != 7))
    cells.obs["plate"] = ["a", "b", "NA"] * 20
    cells.write_h5ad("raw.h5ad")
    assert "lacks 1 empty row" in nearfold.run("umap raw.h5ad --epochs 5 -q -o map.npy")
    assert not nearfold.run("umap raw.h5ad --epochs 5 -q -o map.csv")
    assert "20 of the 59 rows have no batch" in nearfold.refusal("umap raw.h5ad --batch plate -o map.csv")
