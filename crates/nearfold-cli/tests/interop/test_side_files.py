"""Metadata, lists and labels as other programs save them, and conditions on what they hold."""

from pathlib import Path

import pandas as pd
import pytest
from conftest import Nearfold


def read(nearfold: Nearfold, flags: str) -> pd.DataFrame:
    Path("rows.csv").write_text("id,a,b\nc0,1.5,2\nc1,0.5,7\nc2,2.5,3\n")
    assert "guess" not in nearfold.run(f"inspect rows.csv {flags} -o read.csv")
    return pd.read_csv("read.csv", encoding="utf-8")


@pytest.mark.parametrize("head", ["type", '"type"', "Types\nid\ttype", "Cell types\nid\ttype"])
def test_a_lone_name_above_row_names_is_no_title(nearfold: Nearfold, head: str) -> None:
    Path("types.tsv").write_text(f"{head}\nc0\tT\nc1\tB\nc2\tNK\n")
    assert list(read(nearfold, "--metadata types.tsv")["type"]) == ["T", "B", "NK"]


@pytest.mark.parametrize("encoding", ["cp1253", "utf-8"])
@pytest.mark.parametrize("flag", ["--metadata", "--labels"])
def test_the_encoding_holds_for_files_that_are_not_unicode(
    nearfold: Nearfold, flag: str, encoding: str
) -> None:
    Path("types.csv").write_text("id,type\nc0,\u03be\nc1,B\nc2,B\n", encoding=encoding)
    assert read(nearfold, f"{flag} types.csv --encoding windows-1253")["type"][0] == "\u03be"


def test_a_list_has_the_encoding_too(nearfold: Nearfold) -> None:
    Path("rows.csv").write_text("\u03be,b\n1.5,2\n0.5,7\n", encoding="cp1253")
    Path("list.txt").write_text("\u03be\n", encoding="cp1253")
    assert nearfold.matrix("rows.csv --columns @list.txt --encoding windows-1253").tolist() == [[1.5], [0.5]]


def test_dates_are_compared_as_finely_as_the_bound_is_written(nearfold: Nearfold) -> None:
    Path("days.csv").write_text("id,created\nc0,2024-06-01T09:30:00Z\nc1,2024-06-02\nc2,\n")
    kept = {">2024-06-01": ["c1"], "<=2024-06-01": ["c0"], ">=2024-06-01T09:30": ["c0", "c1"]}
    for bound, ids in kept.items():
        assert list(read(nearfold, f"--metadata days.csv --where created{bound}")["id"]) == ids
    assert "compares dates" in nearfold.refusal("inspect rows.csv --where id>2024-06-01")
    assert '"created"' in nearfold.refusal("inspect rows.csv --metadata days.csv --labels cell_type")
