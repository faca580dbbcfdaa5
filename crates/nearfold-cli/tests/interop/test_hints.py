"""A run on cells takes the matrix that scanpy would, and names the flag that it most likely lacks."""

from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from conftest import Nearfold

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUICK = "--epochs 5 -o map.csv"


@pytest.fixture
def cells(nearfold: Nearfold) -> anndata.AnnData:
    counts = np.random.default_rng(0).poisson(0.4, (60, 1000)).astype(np.float32)
    obs = pd.DataFrame({"donor": ["a", "b"] * 30}, index=[f"c{row}" for row in range(60)])
    return anndata.AnnData(counts, obs=obs, var=pd.DataFrame(index=[f"g{gene}x" for gene in range(1000)]))


def test_markers_are_of_raw_if_there_is_one(nearfold: Nearfold, cells: anndata.AnnData) -> None:
    cells.X = np.log1p(cells.X)
    cells.write_h5ad("plain.h5ad")
    cells.raw = cells.copy()
    cells.X = cells.X - cells.X.mean(0)
    cells.write_h5ad("scaled.h5ad")
    assert "raw/X" not in nearfold.run("summarize plain.h5ad --by donor -o plain.csv")
    assert "taken from raw/X" in nearfold.run("summarize scaled.h5ad --by donor -o raw.csv")
    assert Path("raw.csv").read_bytes() == Path("plain.csv").read_bytes()
    assert "negative values" in nearfold.run("summarize scaled.h5ad --by donor --key X -o scaled.csv")
    assert "only some" in nearfold.refusal("summarize scaled.h5ad plain.h5ad --by donor -o both.csv")


def test_a_lost_correction_is_named(nearfold: Nearfold, cells: anndata.AnnData) -> None:
    cells.write_h5ad("cells.h5ad")
    nearfold.run("umap cells.h5ad --batch donor --pca 5 --epochs 5 -o map.h5ad")
    job = "cluster map.h5ad --pca 5 -o clusters.csv"
    assert "add --batch donor" in nearfold.run(job)
    for flags in ["--batch donor", "--where donor=a", "--obsm X_pca_harmony"]:
        assert "add --batch" not in nearfold.run(f"{job} {flags}")
    nearfold.run("cluster cells.h5ad --batch donor --pca 5 -o map.h5ad")
    assert "add --batch" in nearfold.run(job)


def test_many_genes_as_they_are_get_a_hint(nearfold: Nearfold, cells: anndata.AnnData) -> None:
    cells.to_df().T.to_csv("genes.csv")
    assert "look like raw counts" in nearfold.run(f"umap genes.csv --transpose {QUICK}")
    assert "look like" not in nearfold.run(f"umap genes.csv --transpose --no-counts {QUICK}")
    cells.X = np.log1p(cells.X)
    cells.write_h5ad("logs.h5ad")
    assert "--pca 30" in nearfold.run(f"umap logs.h5ad {QUICK}")
    assert "--pca 30" not in nearfold.run(f"umap logs.h5ad --pca 5 {QUICK}")
    assert "--columns @FILE" in nearfold.refusal(f"umap logs.h5ad --genes 100 {QUICK}")
