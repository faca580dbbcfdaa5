"""Events keep the scale of their file and of its map, whichever of them are chosen."""

import json
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from conftest import Nearfold
from numpy.testing import assert_allclose
from pages import Page
from test_channels import GROUPS, fcs, stained, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

PANEL = "FSC-A,FL1-A=CD3,FL2-A=CD4,FL3-A=CD19"
MARKERS = ["CD3", "CD4", "CD19"]
QUICK = "--epochs 5"


def spilt(name: str, spill: float = 0.3, seed: int = 0) -> np.ndarray:
    """Writes events in which CD3 spills into CD4, and gives their true markers."""
    true = stained(seed)
    measured = true @ np.array([[1, spill, 0], [0, 1, 0], [0, 0, 1]])
    keywords = {"$SPILLOVER": f"3,FL1-A,FL2-A,FL3-A,1,{spill},0,0,1,0,0,0,1", "$P3G": 1}
    write(name, fcs(PANEL, np.column_stack([1000 * (GROUPS + 1), measured]), keywords))
    return true


def medians(nearfold: Nearfold, line: str) -> pd.DataFrame:
    nearfold.run(f"summarize {line} -o markers.csv")
    table = pd.read_csv("markers.csv")
    return table.pivot(index=table.columns[0], columns="feature", values="median")


def cofactors(nearfold: Nearfold, line: str) -> list[float] | None:
    nearfold.run(f"umap {line} {QUICK} -o again.csv --report report.json")
    return json.loads(Path("report.json").read_text())["input"]["arcsinh"]


@pytest.mark.parametrize("spills", [(0.3, 0.3), (0.3, 0.1)])
@pytest.mark.parametrize("output", ["map.fcs", "map.h5ad"])
def test_later_steps_have_the_scale_of_the_map(
    nearfold: Nearfold, spills: tuple[float, float], output: str
) -> None:
    true = [
        spilt(name, spill, seed)
        for seed, (name, spill) in enumerate(zip(["a.fcs", "b.fcs"], spills, strict=True))
    ]
    nearfold.run(f"umap a.fcs b.fcs --compensate --arcsinh 400,CD19=50 {QUICK} -o {output}")
    expected = [np.median(np.arcsinh(own / [400, 400, 50]), 0) for own in true]
    for flags in ["", "--compensate"]:
        assert_allclose(medians(nearfold, f"{output} --by sample {flags}")[MARKERS], expected, rtol=1e-3)
    assert cofactors(nearfold, f"{output} --where sample=a --save-model a.model") == [400, 400, 50]
    assert b"nearfold.compensated" in Path("a.model").read_bytes()
    assert cofactors(nearfold, f"{output} --arcsinh 7") == [7, 7, 7]


def test_clusters_alone_keep_their_scale_too(nearfold: Nearfold) -> None:
    spilt("a.fcs")
    nearfold.run("cluster a.fcs --compensate --arcsinh 400 -o clusters.fcs")
    expected = medians(nearfold, "clusters.fcs --by cluster --compensate --arcsinh 400")
    assert medians(nearfold, "clusters.fcs --by cluster").equals(expected)


def test_compensated_events_are_not_pooled_with_raw_ones(nearfold: Nearfold) -> None:
    spilt("a.fcs")
    nearfold.run("pca a.fcs --compensate --dims 2 -o map.fcs")
    assert "add --compensate" in nearfold.refusal("umap map.fcs a.fcs -o both.csv")


def test_placed_events_are_drawn_as_their_map_is(nearfold: Nearfold) -> None:
    true = np.vstack([spilt("a.fcs"), spilt("later.fcs", 0.1, 1)])
    flags = f"--compensate --arcsinh 400 --where FSC-A>0 --cluster {QUICK}"
    nearfold.run(f"umap a.fcs {flags} -o map.fcs --save-model a.model")
    assert "only rows where FSC-A>0" in nearfold.run("transform a.model later.fcs -o placed.fcs")
    nearfold.run("plot map.fcs placed.fcs --color CD4 -o page.html")
    Page().assert_holds(pd.DataFrame(np.arcsinh(true / 400), columns=MARKERS))
    nearfold.run("inspect map.fcs placed.fcs -o events.csv")
    assert list(pd.read_csv("events.csv")["sample"].unique()) == ["a", "later"]


def test_dim_events_and_markers_of_a_raw_file_are_raw(nearfold: Nearfold) -> None:
    events = stained()
    events[:, 1:] = np.random.default_rng(0).uniform(0, 15, (300, 2))
    write("a.fcs", fcs("Nd142Di=CD3,Nd143Di=p38,Nd144Di=STAT1", events))
    assert cofactors(nearfold, "a.fcs --columns p38,STAT1") == [5, 5]
    events[1::3, 0] = 3
    write("b.fcs", fcs("Nd142Di=CD3,Nd143Di=p38,Nd144Di=STAT1", events))
    assert cofactors(nearfold, "b.fcs --where CD3<10") == [5, 5, 5]
    nearfold.run(f"umap b.fcs --where CD3<10 {QUICK} -o dim.fcs")
    assert cofactors(nearfold, "dim.fcs") == [5, 5, 5]


def test_raw_events_beside_a_table_need_a_cofactor(nearfold: Nearfold) -> None:
    pd.DataFrame(spilt("a.fcs"), columns=MARKERS).to_csv("b.csv", index=False)
    for inputs in ["a.fcs b.csv", "b.csv a.fcs"]:
        assert "--arcsinh" in nearfold.refusal(f"umap {inputs} -o map.csv")
    assert cofactors(nearfold, "a.fcs b.csv --arcsinh 150") == [150] * 3


def test_a_wide_negative_peak_gets_a_better_cofactor(nearfold: Nearfold) -> None:
    events = stained()
    events[:, 1] = np.random.default_rng(0).normal(0, 380, 300)
    write("a.fcs", fcs("FL1-A=CD3,FL2-A=CD4,FL3-A=CD19", events))
    assert "try --arcsinh 'CD4=" in nearfold.run(f"umap a.fcs {QUICK} -o map.csv")
    assert "try --arcsinh" not in nearfold.run(f"umap a.fcs --arcsinh CD4=2000 {QUICK} -o map.csv")


@pytest.mark.usefixtures("events")
def test_shuffled_events_are_subsampled_by_sample(nearfold: Nearfold) -> None:
    nearfold.run(f"umap a.fcs b.fcs {QUICK} -o map.h5ad")
    anndata.read_h5ad("map.h5ad")[np.random.default_rng(0).permutation(130)].copy().write_h5ad("mixed.h5ad")
    assert nearfold.facts("mixed.h5ad --subsample 20")["rows"] == 40


@pytest.mark.usefixtures("events")
def test_a_sample_sheet_joins_a_pooled_file_beside_other_metadata(nearfold: Nearfold) -> None:
    nearfold.run(f"umap a.fcs b.fcs --cluster {QUICK} -o map.fcs")
    Path("sheet.csv").write_text("file,donor\nraw/a.fcs,D1\nb.fcs,D2\n")
    Path("names.csv").write_text("cluster,name\n" + "".join(f"{at},c{at}\n" for at in range(30)))
    nearfold.run("inspect map.fcs --metadata sheet.csv --metadata names.csv -o events.csv")
    table = pd.read_csv("events.csv")
    assert list(table["donor"]) == ["D1"] * 70 + ["D2"] * 60
    assert table["name"].notna().all()


def test_a_gate_names_the_samples_that_it_empties(nearfold: Nearfold) -> None:
    write("a.fcs", fcs(PANEL, stained(0, 4)))
    write("b.fcs", fcs(PANEL, stained(1, 4) / 2))
    assert 'no row of 1 sample: "b"' in nearfold.run("inspect a.fcs b.fcs --where CD3>700")
    assert "no row of" not in nearfold.run("inspect a.fcs b.fcs --where sample=a")


def test_a_misspelt_marker_is_found_behind_its_metal(nearfold: Nearfold) -> None:
    write("a.fcs", fcs("Nd142Di=142Nd_IgM,Er168Di=168Er_CD8a,Nd144Di=144Nd_p38", stained()))
    assert 'did you mean "168Er_CD8a"' in nearfold.refusal("inspect a.fcs --columns CD8")
