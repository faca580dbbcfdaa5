"""Real scanpy, on the cells that it ships."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pytest
import scanpy as sc
import scipy.sparse
from anndata import AnnData

import nearfold

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.fixture
def cells() -> AnnData:
    shipped = sc.datasets.pbmc68k_reduced()
    return AnnData(shipped.X, shipped.obs[["bulk_labels"]], obsm={"X_pca": shipped.obsm["X_pca"]})


def test_our_slots_and_our_transformer_give_scanpys_graph(cells: AnnData) -> None:
    theirs = sc.pp.neighbors(cells, n_pcs=30, copy=True)
    ours = nearfold.scanpy.neighbors(cells, n_pcs=30, copy=True)
    assert "neighbors" not in cells.uns
    assert ours.uns["neighbors"] == theirs.uns["neighbors"]
    assert abs(ours.obsp["distances"] - theirs.obsp["distances"]).max() < 1e-4
    sc.pp.neighbors(cells, n_pcs=30, transformer=nearfold.NeighborsTransformer())
    for filled in (ours, cells):
        assert abs(filled.obsp["connectivities"] - theirs.obsp["connectivities"]).max() < 1e-3


def test_a_whole_analysis_plots_and_saves(cells: AnnData, tmp_path: Path) -> None:
    nearfold.scanpy.neighbors(cells)
    sc.tl.leiden(cells, flavor="igraph", n_iterations=2)
    nearfold.scanpy.umap(cells)
    nearfold.scanpy.tsne(cells)
    for basis, draw in (("X_umap", sc.pl.umap), ("X_tsne", sc.pl.tsne)):
        assert (
            nearfold.evaluate(cells.obsm["X_pca"], cells.obsm[basis], cells.obs["leiden"])["knn_accuracy"]
            > 0.85
        )
        assert len(draw(cells, color="leiden", show=False).collections[0].get_offsets()) == cells.n_obs
    sc.tl.paga(cells, groups="leiden")
    sc.pl.paga(cells, show=False)
    nearfold.scanpy.umap(cells, init_pos="paga", key_added="from_paga")
    cells.write_h5ad(tmp_path / "cells.h5ad")
    saved = sc.read_h5ad(tmp_path / "cells.h5ad")
    assert saved.uns["umap"]["params"] == pytest.approx({"a": 0.583, "b": 1.334}, abs=1e-3)
    assert saved.obsm["from_paga"].shape == (cells.n_obs, 2)


def test_keys_and_missing_components(cells: AnnData) -> None:
    del cells.obsm["X_pca"]
    with pytest.raises(ValueError, match="neighbors first"):
        nearfold.scanpy.umap(cells)
    with pytest.warns(nearfold.NearfoldWarning, match="X_pca"):
        nearfold.scanpy.neighbors(cells, 10, metric="cosine", key_added="near")
    nearfold.scanpy.umap(cells, n_components=3, neighbors_key="near", maxiter=10)
    assert (cells.obsm["X_pca"].shape[1], cells.obsm["X_umap"].shape[1]) == (50, 3)
    assert set(np.diff(cells.obsp["near_distances"].indptr)) == {9}


@pytest.mark.parametrize("convert", [np.asarray, scipy.sparse.csr_matrix])
def test_missing_components_come_from_the_variable_genes(convert: Callable, data: np.ndarray) -> None:
    random = np.random.default_rng(0)
    kinds = np.arange(len(data)) % 3
    marked = np.hstack([150 * np.eye(3)[kinds], random.normal(0, np.geomspace(0.1, 9, 57), (len(data), 57))])
    ours = AnnData(convert(np.hstack([random.normal(0, 300, (len(data), 200)), marked], dtype=np.float32)))
    ours.var["highly_variable"] = np.arange(260) >= 200
    theirs, other = ours.copy(), ours.copy()
    with pytest.warns(UserWarning, match="Falling back"):
        sc.pp.neighbors(theirs, n_pcs=5)
    with pytest.warns(nearfold.NearfoldWarning, match="60 highly variable genes"):
        nearfold.scanpy.neighbors(ours, n_pcs=5)
    assert abs(ours.obsm["X_pca"]) == pytest.approx(abs(theirs.obsm["X_pca"]), abs=0.05)
    assert ours.obsp["distances"].multiply(theirs.obsp["distances"]).nnz > 0.99 * ours.obsp["distances"].nnz
    assert abs(ours.varm["PCs"]) == pytest.approx(abs(theirs.varm["PCs"]), abs=1e-3)
    assert ours.uns["pca"]["params"] == theirs.uns["pca"]["params"]
    assert ours.uns["pca"]["variance"] == pytest.approx(theirs.uns["pca"]["variance"], rel=1e-3)
    with pytest.warns(nearfold.NearfoldWarning, match="50 components"):
        nearfold.scanpy.tsne(other)
    assert nearfold.evaluate(marked, other.obsm["X_tsne"], kinds)["knn_accuracy"] == 1


def test_scanpys_setting_for_the_components_holds(cells: AnnData, request: Any) -> None:
    del cells.obsm["X_pca"]
    request.addfinalizer(partial(setattr, sc.settings, "N_PCS", sc.settings.N_PCS))
    sc.settings.N_PCS = 7
    with pytest.warns(nearfold.NearfoldWarning, match="7 components"):
        nearfold.scanpy.neighbors(cells)
    assert cells.obsm["X_pca"].shape[1] == 7
