"""Pictures and pages have a map's genes and markers, on the scale that scanpy or NumPy gives them."""

from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from conftest import MARKERS, Nearfold
from pages import Page
from scipy import sparse

GROUPS = np.arange(600) % 3


def normalized(counts: anndata.AnnData, target_sum: float = 1e4) -> pd.DataFrame:
    cells = counts.copy()
    sc.pp.normalize_total(cells, target_sum=target_sum)
    sc.pp.log1p(cells)
    return cells.to_df()


@pytest.fixture
def counts() -> anndata.AnnData:
    """The last three of 90 genes each mark a group. The first is in two cells, far apart."""
    random = np.random.default_rng(0)
    rates = np.tile(random.gamma(0.8, 1, 90), (600, 1))
    rates[:, -3:] = 3 * np.eye(3)[GROUPS]
    values = random.poisson(rates)
    values[:, 0] = np.isin(np.arange(600), [254, 509])
    cells = anndata.AnnData(sparse.csr_matrix(values, dtype=np.float32))
    cells.obs_names, cells.var_names = [f"cell{row}" for row in range(600)], [f"G{at}x" for at in range(90)]
    cells.obs["cluster"], cells.obs["age"] = GROUPS, random.uniform(20, 80, 600)
    cells.obsm["X_umap"] = random.normal(size=(600, 2)) + 9 * np.eye(3)[GROUPS, :2]
    return cells


def test_genes_have_the_scale_and_layer_of_the_map(nearfold: Nearfold, counts: anndata.AnnData) -> None:
    counts.layers["counts"], counts.X = counts.X, counts.X * 0.5 + counts.X.power(2) / 7
    counts.write_h5ad("cells.h5ad")
    flags = "--layer counts --target-sum 50 --exclude G5x --epochs 2"
    nearfold.run(f"umap cells.h5ad {flags} -o mapped.h5ad --plot first.html")
    assert "holds the map; 89 genes; 3 columns" in nearfold.run("plot mapped.h5ad -o page.html")
    raw = anndata.AnnData(counts.layers["counts"], var=counts.var)
    for name in ("first.html", "page.html"):
        Page(name).assert_holds(normalized(raw[:, raw.var_names != "G5x"], 50))
    nearfold.run("plot mapped.h5ad --no-counts -o page.html")
    Page().assert_holds(raw.to_df().drop(columns="G5x"))


def test_a_record_gives_way_to_later_changes(nearfold: Nearfold, counts: anndata.AnnData) -> None:
    counts.write_h5ad("cells.h5ad")
    nearfold.run("umap cells.h5ad --epochs 2 -o mapped.h5ad")
    cells = anndata.read_h5ad("mapped.h5ad")
    sc.pp.log1p(cells)
    cells.raw = cells
    cells[:, 40:].write_h5ad("later.h5ad")
    nearfold.run("plot later.h5ad -o page.html")
    Page().assert_holds(cells[:, 40:].to_df())
    assert "raw/X" in nearfold.run("plot later.h5ad --color G1x -o page.html")
    Page().assert_holds(cells.to_df())


def test_the_map_that_was_written_last_is_drawn(nearfold: Nearfold, counts: anndata.AnnData) -> None:
    counts.write_h5ad("0.h5ad")
    steps = [
        ("tsne --iterations 2", "tsne"),
        ("umap --epochs 2", "umap"),
        ("pca", "umap"),
        ("cluster", "umap"),
    ]
    for number, (command, stem) in enumerate(steps):
        nearfold.run(f"{command} {number}.h5ad -o {number + 1}.h5ad")
        assert "warning" not in nearfold.run(f"plot {number + 1}.h5ad -o map.svg")
        assert f">{stem}2<" in Path("map.svg").read_text()
    nearfold.run("plot 4.h5ad --obsm X_tsne -o map.svg")
    assert ">tsne2<" in Path("map.svg").read_text()


def test_chosen_and_unplaced_rows_keep_their_genes(nearfold: Nearfold, counts: anndata.AnnData) -> None:
    counts.obsm["X_umap"][[3, 300]] = np.nan
    counts.write_h5ad("cells.h5ad")
    assert "left out 2 rows" in nearfold.run("plot cells.h5ad --where cluster=0 --subsample 50 -o page.html")
    page = Page()
    rows = page.rows(page.description["inputRows"])
    assert len(rows) == 50
    assert set(GROUPS[rows]) == {0}
    page.assert_holds(normalized(counts).iloc[rows])


def test_markers_and_asked_genes_go_first_in_a_small_page(
    nearfold: Nearfold, counts: anndata.AnnData
) -> None:
    counts.write_h5ad("cells.h5ad")
    assert "of the 90 genes" in nearfold.run("plot cells.h5ad --color g0x --feature-size 4K -o page.html")
    page = Page()
    assert {"G0x", "G87x", "G88x", "G89x"} <= set(page.features)
    assert len(page.features) < 20
    assert page.description["colors"] == [{"column": None, "feature": 0}]
    page.assert_holds(normalized(counts)[list(page.features)])
    nearfold.run("plot cells.h5ad --feature-size 0 -o page.html")
    assert not Page().features


def test_what_is_excluded_is_not_on_the_page(nearfold: Nearfold, counts: anndata.AnnData) -> None:
    counts.write_h5ad("cells.h5ad")
    Path("private.txt").write_text("G2x\nG3x\n")
    nearfold.run("umap cells.h5ad --epochs 2 --cluster -o map.csv")
    kept = normalized(counts).drop(columns=["G2x", "G3x", *(f"G8{last}x" for last in range(10))])
    for inputs, column in (("cells.h5ad", "age"), ("map.csv --data cells.h5ad", "id")):
        nearfold.run(f"plot {inputs} --exclude {column},@private.txt,G8?x -o page.html")
        Page().assert_holds(kept)
        assert column not in Page().columns
    assert '"agee"' in nearfold.refusal("plot map.csv --data cells.h5ad --exclude agee -o page.html")


@pytest.mark.parametrize("output", ["map.fcs", "map.h5ad"])
def test_markers_have_the_cofactors_of_the_map(nearfold: Nearfold, events: pd.DataFrame, output: str) -> None:
    nearfold.run(f"umap a.fcs b.fcs --arcsinh 40,CD4=9 --epochs 2 --cluster -o {output} --plot first.html")
    nearfold.run(f"plot {output} -o page.html")
    for page in (Page("first.html"), Page()):
        page.assert_holds(np.arcsinh(events[MARKERS] / [40, 9, 40]))
        assert page.description["fileRows"]["name"] == "row_in_file"
        assert page.rows(page.description["fileRows"]["rows"]) == [*range(70), *range(60)]
        assert page.columns[page.description["colors"][0]["column"]] == "cluster"
    nearfold.run(f"plot {output} --color CD3,CD4 --arcsinh CD3=7 -o map.svg")
    assert all(unit in Path("map.svg").read_text() for unit in ("asinh(x / 7)", "asinh(x / 9)"))


def test_a_channel_that_was_not_embedded_is_held_only_by_request(
    nearfold: Nearfold, events: pd.DataFrame
) -> None:
    nearfold.run("umap a.fcs b.fcs --exclude CD19 --subsample 60 --epochs 2 -o map.fcs")
    nearfold.run("plot map.fcs -o page.html")
    assert list(Page().features) == ["CD3", "CD4"]
    assert Page().description["fileRows"]["name"] == "row_in_map_file"
    nearfold.run("plot map.fcs --color * -o page.html")
    assert len(Page().description["colors"]) == 2
    nearfold.run("plot map.fcs --color FSC-A --exclude CD4 -o page.html")
    assert list(Page().features) == ["FSC-A", "CD3"]


def test_a_wide_table_has_features_and_a_narrow_one_exact_columns(nearfold: Nearfold) -> None:
    values = np.random.default_rng(0).normal(size=(40, 62)).round(3)
    table = pd.DataFrame(values, columns=[*(f"M{at}x" for at in range(60)), "umap1", "umap2"])
    table.assign(cluster=GROUPS[:40]).to_parquet("wide.parquet")
    nearfold.run("plot wide.parquet --split M3x --where M3x>1.2 -o page.html")
    assert "M3x" in Page().columns
    nearfold.run("plot wide.parquet -o page.html")
    Page().assert_holds(table.iloc[:, :60])
    assert (Page().columns, len(Page().description["axes"])) == (["cluster"], 2)
    for name, part in (
        ("narrow.csv", table.iloc[:, 55:]),
        ("gaps.csv", table.assign(M9x=table["M9x"].shift())),
    ):
        part.to_csv(name, index=False)
        nearfold.run(f"plot {name} -o page.html")
        assert (Page().columns, Page().features) == (list(part)[:-2], {})


def test_each_map_keeps_its_own_scale_until_the_values_are_transformed(
    nearfold: Nearfold, events: pd.DataFrame
) -> None:
    nearfold.run("umap a.fcs b.fcs --arcsinh 40 --epochs 2 -o 1.h5ad")
    nearfold.run("tsne 1.h5ad --arcsinh 9 --iterations 2 -o 2.h5ad")
    nearfold.run("pca 2.h5ad --arcsinh 3 --dims 2 -o 3.h5ad")
    nearfold.run("tsne 3.h5ad --obsm X_pca --iterations 2 -o 4.h5ad")
    for line, cofactor in (("3.h5ad", 9), ("3.h5ad --obsm X_umap", 40), ("4.h5ad", 3)):
        nearfold.run(f"plot {line} -o page.html")
        Page().assert_holds(np.arcsinh(events[MARKERS] / cofactor))
    cells = anndata.read_h5ad("1.h5ad")
    cells.X = np.arcsinh(cells.X / 40)
    cells[::-1].write_h5ad("later.h5ad")
    nearfold.run("plot later.h5ad -o page.html")
    Page().assert_holds(np.arcsinh(events[MARKERS] / 40)[::-1])
    assert Page().description["fileRows"]["name"] == "row_in_map_file"


def test_what_a_map_left_out_stays_off_its_page(nearfold: Nearfold, counts: anndata.AnnData) -> None:
    counts.layers["half"], counts.obs["name"] = counts.X / 2, "Adams"
    counts.write_h5ad("cells.h5ad")
    nearfold.run("umap cells.h5ad --exclude G5x,name --epochs 2 -o mapped.h5ad")
    nearfold.run("plot mapped.h5ad --layer half -o page.html")
    Page().assert_holds(counts.to_df("half").drop(columns="G5x"))
    assert "name" not in Page().columns
    nearfold.run("umap mapped.h5ad --obsm X_pca --epochs 2 -o again.csv --plot page.html")
    Page().assert_holds(normalized(counts[:, counts.var_names != "G5x"]))
    assert "name" not in Page().columns
    anndata.read_h5ad("mapped.h5ad")[:, 80:].write_h5ad("few.h5ad")
    assert "only 10 of the 89 genes" in nearfold.run("plot few.h5ad --color G81x -o map.png")
    cells = anndata.read_h5ad("mapped.h5ad")
    cells.var_names = counts.var_names = cells.var_names + "_human"
    cells.write_h5ad("renamed.h5ad")
    assert "renamed" in nearfold.run("plot renamed.h5ad -o page.html")
    Page().assert_holds(normalized(counts))


def test_stacked_maps_share_their_scale_and_what_either_left_out(
    nearfold: Nearfold, events: pd.DataFrame
) -> None:
    nearfold.run("umap a.fcs --arcsinh 7 --exclude CD19 --cluster --epochs 2 -o first.fcs")
    nearfold.run("umap b.fcs --arcsinh 7 --where CD3>-99 --subsample 50 --cluster --epochs 2 -o second.fcs")
    nearfold.run("plot second.fcs first.fcs -o page.html")
    assert list(Page().features) == ["CD3", "CD4"]
    nearfold.run("plot first.fcs --color CD19,FSC-A,cluster -o page.html")
    Page().assert_holds(np.arcsinh(events[:70] / 7).assign(**{"FSC-A": events["FSC-A"]}))
    nearfold.run("plot first.fcs --color cluster --arcsinh 5 -o page.html")
    assert "cluster" in Page().columns


def test_a_shared_map_finds_its_cells_in_a_modality(nearfold: Nearfold, counts: anndata.AnnData) -> None:
    with h5py.File("cells.h5mu", "w") as file:
        anndata.io.write_elem(file, "obs", counts.obs)
        anndata.io.write_elem(file, "obsm", dict(counts.obsm))
        for name, cells in (("rna", counts[:99:-1]), ("protein", counts[:, -3:])):
            anndata.io.write_elem(
                file, f"mod/{name}", anndata.AnnData(cells.X.copy(), cells.obs[[]], cells.var)
            )
    nearfold.run("plot cells.h5mu -o page.html")
    Page().assert_holds(normalized(counts[100:]).reindex(counts.obs_names))
    nearfold.run("plot cells.h5mu --key protein --no-counts -o page.html")
    Page().assert_holds(counts.to_df().iloc[:, -3:])
