"""A saved map, its data and a page's exports find each other's rows, or are refused."""

from pathlib import Path

import numpy as np
import pandas as pd
from conftest import MARKERS, Nearfold
from pages import Page


def test_places_in_a_subsample_do_not_join_the_raw_events(nearfold: Nearfold, events: pd.DataFrame) -> None:
    nearfold.run("umap a.fcs --subsample 40 --epochs 2 -o map.fcs")
    nearfold.run("plot map.fcs -o page.html")
    Path("names.csv").write_text(f"{Page().description['fileRows']['name']},name\n3,T\n")
    nearfold.run("pca map.fcs --metadata names.csv -o named.csv")
    assert np.flatnonzero(pd.read_csv("named.csv")["name"].notna()).tolist() == [2]
    assert "give the map's file" in nearfold.refusal("pca a.fcs --metadata names.csv -o named.csv")


def test_a_map_of_other_events_is_not_scored(nearfold: Nearfold, events: pd.DataFrame) -> None:
    nearfold.run("umap a.fcs b.fcs --subsample 40 --seed 7 --epochs 2 -o map.fcs")
    nearfold.run("evaluate a.fcs b.fcs map.fcs --subsample 40 --seed 7")
    nearfold.run("evaluate map.fcs map.fcs")
    assert "--seed" in nearfold.refusal("evaluate a.fcs b.fcs map.fcs --subsample 40")


def test_data_is_matched_with_a_table_of_some_of_its_rows(nearfold: Nearfold, events: pd.DataFrame) -> None:
    nearfold.run("umap a.fcs b.fcs --subsample 40 --epochs 2 -o map.csv")
    table = pd.read_csv("map.csv").sample(frac=1, random_state=0)
    table.to_csv("map.csv", index=False)
    assert "--data" in nearfold.refusal("plot map.csv --color CD3 -o map.png")
    nearfold.run("plot map.csv --data a.fcs b.fcs -o page.html")
    Page().assert_holds(np.arcsinh(events[MARKERS].iloc[table["row"] - 1] / 150))
    assert "same order" in nearfold.refusal("plot map.csv --data b.fcs a.fcs -o page.html")


def test_an_export_joins_by_its_place_in_the_file(nearfold: Nearfold, values: np.ndarray) -> None:
    np.save("rows.npy", values)
    Path("selection.csv").write_text("row,kind,row_in_file\n4,picked,5\n7,picked,8\n")
    nearfold.run("pca rows.npy --metadata selection.csv -o joined.csv")
    assert np.flatnonzero(pd.read_csv("joined.csv")["kind"].notna()).tolist() == [4, 7]


def test_data_is_matched_by_no_other_column_called_row(nearfold: Nearfold, values: np.ndarray) -> None:
    data = pd.DataFrame(values, columns=list("abcde"))
    data.to_csv("data.csv", index=False)
    places = data[["a", "b"]].set_axis(["umap1", "umap2"], axis=1)
    places.assign(row=np.arange(60) % 8 + 1).to_csv("plate.csv", index=False)
    places.assign(row=range(60), row_in_file=range(1, 61))[7:30].to_csv("export.csv", index=False)
    for name, rows in (("plate.csv", range(60)), ("export.csv", range(7, 30))):
        nearfold.run(f"plot {name} --data data.csv -o page.html")
        Page().assert_holds(data.iloc[rows])
        assert Page().rows(Page().description["fileRows"]["rows"]) == list(rows)
    nearfold.run("umap data.csv --subsample 30 --epochs 2 -o some.csv")
    Path("other.csv").write_text(Path("some.csv").read_text())
    assert "one map at a time" in nearfold.refusal(
        "plot some.csv other.csv --data data.csv data.csv -o a.html"
    )


def test_an_export_of_a_subsample_joins_by_the_maps_own_numbers(
    nearfold: Nearfold, values: np.ndarray
) -> None:
    np.save("rows.npy", values)
    Path("selection.csv").write_text("row,row_number,kind,row_in_map_file\n21,4,picked,5\n")
    nearfold.run("pca rows.npy --metadata selection.csv -o joined.csv")
    assert np.flatnonzero(pd.read_csv("joined.csv")["kind"].notna()).tolist() == [20]


def test_an_export_joins_pooled_events_by_sample_and_place(nearfold: Nearfold, events: pd.DataFrame) -> None:
    Path("selection.csv").write_text("row,sample,kind,row_in_file\n2,a,'-ve,3\n72,b,'-ve,3\n")
    for inputs, rows in (("a.fcs b.fcs", [2, 72]), ("b.fcs a.fcs", [2, 62])):
        nearfold.run(f"pca {inputs} --metadata selection.csv -o joined.parquet")
        assert np.flatnonzero(pd.read_parquet("joined.parquet")["kind"] == "-ve").tolist() == rows


def test_numbers_of_rows_are_not_taken_for_the_datas_own_ids(nearfold: Nearfold, values: np.ndarray) -> None:
    data = pd.DataFrame(values, columns=list("abcde"))
    data.assign(row=np.arange(60) % 8 + 1).to_csv("plate.csv", index=False)
    data.to_csv("indexed.csv")
    for name, table in [
        ("plate.csv", "row_id,kind\n3,picked\n4,picked\n"),
        ("plate.csv", "row_number,row,kind,row_in_file\n0,3,picked,3\n1,4,picked,4\n"),
        ("indexed.csv", "row,id,kind,row_in_file\n0,2,picked,3\n1,3,picked,4\n"),
    ]:
        Path("names.csv").write_text(table)
        nearfold.run(f"pca {name} --columns a,b,c --metadata names.csv -o joined.csv")
        assert np.flatnonzero(pd.read_csv("joined.csv")["kind"].notna()).tolist() == [2, 3], table
