"""Carried columns keep their meaning, their types and their privacy from one run to the next."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import Nearfold
from pages import Page

QUICK = "--epochs 5"


@pytest.fixture
def table(nearfold: Nearfold) -> pd.DataFrame:
    """Of all.parquet, whose first 90 rows are old.parquet, and the others new.parquet."""
    groups = np.arange(120) % 3
    table = pd.DataFrame(
        np.random.default_rng(0).normal(5 * groups[:, None], 1, (120, 3)), columns=list("abc")
    )
    table = table.assign(id=np.arange(120) + 1000, type=np.array(list("xyz"))[groups], who=["ann", "bo"] * 60)
    for name, rows in (("all", table), ("old", table[:90]), ("new", table[90:])):
        rows.to_parquet(f"{name}.parquet", index=False)
    return table


def test_a_condition_reads_cells_as_their_file_writes_them(nearfold: Nearfold, table: pd.DataFrame) -> None:
    table.assign(mito=[2.345, 6.125] * 60).to_csv("de.csv", sep=";", decimal=",", index=False)
    assert nearfold.facts("de.csv --exclude mito --where mito<5")["rows"] == 60
    table.assign(ver=["1.1", "1.10", "2"] * 40, tags=[["x"]] * 120).to_parquet("text.parquet")
    assert nearfold.facts("text.parquet --where ver=1.10")["rows"] == 40
    assert "neither numbers nor text" in nearfold.refusal("inspect text.parquet --where tags=x")


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize("output", ["placed.parquet", "placed.h5ad"])
def test_later_pages_lack_what_the_fit_excluded(nearfold: Nearfold, output: str) -> None:
    nearfold.run(f"umap old.parquet --exclude who {QUICK} -o map.parquet --save-model a.model")
    nearfold.run(f"transform a.model new.parquet -o {output}")
    nearfold.run(
        f"update a.model new.parquet --old-map map.parquet -o grown.parquet --new-output new-{output}"
    )
    for drawn in ["map.parquet", output, f"new-{output}", "grown.parquet"]:
        nearfold.run(f"plot {drawn} -o page.html")
        assert "who" not in Page().columns
        assert "type" in Page().columns


def test_a_copy_from_metadata_is_dropped_or_as_private(nearfold: Nearfold, table: pd.DataFrame) -> None:
    table[["id", "who", "type"]].to_parquet("same.parquet")
    assert nearfold.facts("all.parquet --metadata same.parquet")["carried"] == ["id", "type", "who"]
    table[["id", "who"]][1:].to_csv("most.csv", index=False)
    nearfold.run(f"umap all.parquet --metadata most.csv --exclude who {QUICK} -o map.csv --plot page.html")
    assert "who_metadata" in pd.read_csv("map.csv")
    assert not any("who" in name for name in Page().columns)


def test_a_grown_map_keeps_all_columns_and_their_types(nearfold: Nearfold, table: pd.DataFrame) -> None:
    nearfold.run(f"umap old.parquet --cluster {QUICK} -o map.parquet --save-model a.model")
    table[90:].assign(cluster="mine").to_parquet("new.parquet", index=False)
    nearfold.run("update a.model new.parquet --labels type --old-map map.parquet -o grown.parquet")
    grown = pd.read_parquet("grown.parquet")
    assert list(grown["type"]) == list(table["type"])
    assert list(grown["cluster_input"]) == [""] * 90 + ["mine"] * 30
    assert grown["id"].dtype == grown["cluster"].dtype == np.int64
    nearfold.run("transform a.model new.parquet -o placed.parquet")
    assert pd.read_parquet("placed.parquet")["predicted_cluster"].dtype == np.int64


@pytest.mark.usefixtures("table")
def test_neighbours_of_another_subsample_are_refused(nearfold: Nearfold) -> None:
    nearfold.run("knn all.parquet --subsample 60 --seed 1 -k 20 -o lists.npz")
    line = f"umap all.parquet --subsample 60 --knn lists.npz {QUICK} -o map.csv"
    assert "not those that are chosen here" in nearfold.refusal(f"{line} --seed 2")
    nearfold.run(f"{line} --seed 1")


@pytest.mark.parametrize("flags", ["", "--subsample 80"])
def test_scores_join_the_rows_that_they_are_of(nearfold: Nearfold, table: pd.DataFrame, flags: str) -> None:
    np.save("data.npy", table[list("abc")].to_numpy())
    nearfold.run(f"umap data.npy {flags} {QUICK} -o map.csv")
    nearfold.run(f"evaluate data.npy map.csv {flags} -k 5 --sample 30 --per-row rows.csv")
    nearfold.run("inspect data.npy --metadata rows.csv -o joined.csv")
    scores = pd.read_csv("rows.csv")
    rows = scores["row_input"] - 1 if flags else scores["row"]
    assert list(pd.read_csv("joined.csv")["continuity_5"][rows]) == list(scores["continuity_5"])


def test_metadata_with_unknown_ids_joins_by_position_on_request(
    nearfold: Nearfold, table: pd.DataFrame
) -> None:
    np.save("data.npy", table[list("abc")].to_numpy())
    table[["id", "type"]].to_csv("meta.csv", index=False)
    assert "--ignore-ids" in nearfold.refusal("inspect data.npy --metadata meta.csv")
    nearfold.run("inspect data.npy --metadata meta.csv --ignore-ids -o joined.csv")
    assert list(pd.read_csv("joined.csv")["type"]) == list(table["type"])


def test_a_map_with_one_more_column_of_numbers_is_summarized(nearfold: Nearfold, table: pd.DataFrame) -> None:
    text = [
        f"a short note on the matter of {kind}ology, number {row}" for row, kind in enumerate(table["type"])
    ]
    table.rename(columns={"a": "umap1", "b": "umap2"}).assign(text=text).to_parquet("map.parquet")
    nearfold.run("summarize map.parquet --by type -o words.csv --shares shares.csv --sample-column who")
    assert "xology" in Path("words.csv").read_text()
