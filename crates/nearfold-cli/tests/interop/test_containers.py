"""Loom, MuData, AnnData with awkward names, and components from different analyses."""

from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from conftest import Nearfold
from numpy.testing import assert_array_equal

IDS = [f"cell{row}" for row in range(60)]
GENES = list("abcde")


def cells(values: np.ndarray) -> anndata.AnnData:
    return anndata.AnnData(values, obs=pd.DataFrame(index=IDS), var=pd.DataFrame(index=GENES))


@pytest.mark.parametrize("threshold", [0, 1.5])
def test_a_loom_file_has_a_row_for_each_cell(
    nearfold: Nearfold, values: np.ndarray, threshold: float
) -> None:
    values[np.abs(values) < threshold] = 0
    with h5py.File("a.loom", "w") as file:
        file.create_dataset("matrix", data=values.T, chunks=(2, 16), compression="gzip")
        file["layers/spliced"] = 2 * values.T
        file["row_attrs/Gene"] = np.array(GENES, "S")
        file["row_attrs/Accession"] = [f"ENSG{gene}" for gene in GENES]
        file["col_attrs/CellID"] = IDS
        file["col_attrs/Area"] = np.array(["c&#233;lula &#x", "B"] * 30, "S")
        file["col_attrs/ClusterID"] = np.arange(60) % 3
        file["col_attrs/X_pca"] = values[:, :3]
    assert_array_equal(nearfold.matrix("a.loom"), values)
    assert (nearfold.facts("a.loom")["stored_entries"] is None) == (threshold == 0)
    assert_array_equal(nearfold.matrix("a.loom --layer spliced --columns b,ENSGd"), 2 * values[:, [1, 3]])
    assert_array_equal(nearfold.matrix("a.loom --obsm X_pca"), values[:, :3])
    nearfold.run("inspect a.loom --labels ClusterID -o a.csv")
    table = pd.read_csv("a.csv")
    assert list(table) == ["CellID", "Area", "ClusterID", *GENES]
    assert (list(table["CellID"]), table["Area"][0]) == (IDS, "célula &#x")


def test_an_h5ad_may_use_any_name(nearfold: Nearfold, values: np.ndarray) -> None:
    data = cells(values)
    data.layers["X"] = 2 * values
    data.obs["id"] = "donor"
    data.obs["barcodes"] = IDS
    data.write_h5ad("column.h5ad")
    data.obs = pd.DataFrame(index=pd.Index(IDS, name="barcodes"))
    data.write_h5ad("index.h5ad")
    for name, carried in [("column", ["obs_names", "id", "barcodes"]), ("index", ["barcodes"])]:
        assert_array_equal(nearfold.matrix(f"{name}.h5ad"), values)
        assert_array_equal(nearfold.matrix(f"{name}.h5ad --layer X"), 2 * values)
        assert nearfold.facts(f"{name}.h5ad")["carried"] == carried
        nearfold.run(f"pca {name}.h5ad --dims 2 -o copy.h5ad")
        assert anndata.read_h5ad("copy.h5ad").obsm["X_pca"].shape == (60, 2)
    with h5py.File("plain.h5", "w") as file:
        file["obs"], file["run/barcodes"] = values, IDS
    assert_array_equal(nearfold.matrix("plain.h5"), values)


def test_an_h5ad_may_start_with_a_user_block(nearfold: Nearfold, values: np.ndarray) -> None:
    with h5py.File("cells", "w", userblock_size=512) as file:
        anndata.io.write_elem(file, "/", cells(values))
    assert_array_equal(nearfold.matrix("cells"), values)
    nearfold.run("pca cells --dims 2 -o copy.h5ad")
    assert_array_equal(anndata.read_h5ad("copy.h5ad").X, values)


def test_the_key_picks_a_modality_of_an_h5mu(nearfold: Nearfold, values: np.ndarray) -> None:
    rna, protein = cells(values), cells(2 * values)[:29:-1].copy()
    rna.obsm["X_pca"] = values[:, :3]
    shared = {
        "obs": pd.DataFrame({"type": ["T"] * 40 + ["B"] * 20, "rna:batch": "one"}, IDS),
        "obsm": {"X_mofa": values[:, :2], "rna": np.ones(60, bool)},
        "obsmap": {"rna": np.arange(1, 61), "prot": np.r_[np.zeros(30, int), 30:0:-1]},
    }
    with h5py.File("a.h5mu", "w", userblock_size=512) as file:
        for name, element in (shared | {"mod": {"rna": rna, "prot": protein}}).items():
            anndata.io.write_elem(file, name, element)
    assert '--key: "prot", "rna"' in nearfold.refusal("inspect a.h5mu")
    assert_array_equal(nearfold.matrix("- --key rna", Path("a.h5mu").read_bytes()), values)
    for flags in ["--key rna/obsm/X_pca", "--key rna:X_pca", "--key mod/rna/obsm/X_pca", "--obsm X_pca"]:
        assert_array_equal(nearfold.matrix(f"a.h5mu {flags}"), values[:, :3])
    assert_array_equal(nearfold.matrix("a.h5mu --obsm X_mofa"), values[:, :2])
    nearfold.run("inspect a.h5mu --key prot --labels type -o a.csv")
    table = pd.read_csv("a.csv")
    assert list(table) == ["id", "type", *GENES]
    assert (list(table["id"]), list(table["type"])) == (IDS[:29:-1], ["B"] * 20 + ["T"] * 10)
    assert ".h5ad" in nearfold.refusal("tsne a.h5mu --key rna --iterations 900000000 -o b.h5mu")
    nearfold.run("tsne a.h5mu --key prot --iterations 10 -o b.h5ad")
    written = anndata.read_h5ad("b.h5ad")
    assert_array_equal(written.X, protein.X)
    assert list(written.obs_names) == IDS[:29:-1]


def test_components_on_other_axes_are_refused(nearfold: Nearfold, values: np.ndarray) -> None:
    axes = np.linalg.svd(values)[2].T[:, :3]

    def write(name: str, loadings: np.ndarray | None, order: slice = slice(None)) -> None:
        data = cells(values)
        data.obsm["X_pca"] = values @ axes
        if loadings is not None:
            data.varm["PCs"] = loadings
        data[:, order].copy().write_h5ad(f"{name}.h5ad")

    write("fitted", axes)
    write("none", None)
    write("rounded", axes.astype(np.float32) + 1e-6)
    write("reordered", axes, slice(None, None, -1))
    write("flipped", axes * [1, 1, -1])
    write("own", np.linalg.svd(values[:30])[2].T[:, :3])
    fit = "umap {} --obsm X_pca --epochs 10 --save-model a.model -o map.npy"
    place = "transform a.model {} --obsm X_pca -o placed.npy"
    nearfold.run(fit.format("fitted.h5ad"))
    for name in ["none", "rounded", "reordered"]:
        nearfold.run(place.format(f"{name}.h5ad"))
        assert_array_equal(np.load("placed.npy"), np.load("map.npy"))
    for files in ["flipped.h5ad", "own.h5ad", "none.h5ad own.h5ad"]:
        assert "not those of the model" in nearfold.refusal(place.format(files))
    assert "not those of fitted.h5ad" in nearfold.refusal(fit.format("none.h5ad fitted.h5ad flipped.h5ad"))
    nearfold.run(fit.format("none.h5ad fitted.h5ad"))
    assert 'varm["PCs"]' in nearfold.refusal(place.format("own.h5ad"))
    nearfold.run(fit.format("fitted.h5ad --columns 1-2"))
    nearfold.run(place.format("flipped.h5ad --columns 1-2"))
    assert_array_equal(np.load("placed.npy"), np.load("map.npy"))
