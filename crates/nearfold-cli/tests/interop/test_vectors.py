"""Vectors are embedded whole, from the column that is meant, or else refused."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import Nearfold

QUICK = "--epochs 5 -o map.csv"
SPELLINGS = {"list": lambda row: str(row.tolist()), "array": str, "scalars": lambda row: str(list(row))}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("name", ["rows.csv", "rows.tsv", "rows.parquet"])
def test_vectors_as_text_are_refused(
    nearfold: Nearfold, values: np.ndarray, spelling: str, name: str
) -> None:
    def write(table: pd.DataFrame) -> None:
        if name.endswith("parquet"):
            table.to_parquet(name)
        else:
            table.to_csv(name, sep="," if name.endswith("csv") else "\t", index=False)

    texts = [SPELLINGS[spelling](row) for row in np.tile(values, 4)]
    table = pd.DataFrame({"id": [f"r{row}" for row in range(60)], "size": values[:, 0], "embedding": texts})
    write(table)
    assert all(
        words in nearfold.refusal(f"inspect {name}") for words in ['"embedding" holds vectors', "Parquet"]
    )
    for flags in ["--exclude embedding", "--columns size"]:
        assert nearfold.matrix(f"{name} {flags}").shape == (60, 1)
    write(table.drop(columns="size"))
    assert "holds vectors as text" in nearfold.refusal(f"inspect {name}")
    write(table.assign(embedding=[str(list(range(row % 5))) for row in range(60)]))
    assert nearfold.matrix(name).shape == (60, 1)


@pytest.mark.parametrize("lines", [True, False])
def test_json_is_refused(nearfold: Nearfold, values: np.ndarray, lines: bool) -> None:
    pd.DataFrame({"embedding": list(values)}).to_json("rows.json", orient="records", lines=lines)
    assert all(words in nearfold.refusal("inspect rows.json") for words in ["is JSON", "Parquet"])


def test_a_model_remembers_its_column_of_vectors(nearfold: Nearfold, values: np.ndarray) -> None:
    table = pd.DataFrame({"other": list(values[::-1]), "embedding": list(values)})
    table.to_parquet("two.parquet")
    table[["other"]].to_parquet("wrong.parquet")
    nearfold.run(f"umap two.parquet --columns embedding {QUICK} --save-model two.model")
    nearfold.run("transform two.model two.parquet -o found.csv")
    nearfold.run("transform two.model two.parquet --columns embedding -o named.csv")
    assert Path("found.csv").read_bytes() == Path("named.csv").read_bytes()
    assert 'fitted on "embedding"' in nearfold.refusal("transform two.model wrong.parquet -o new.csv")
    nearfold.run("transform two.model wrong.parquet --columns other -o new.csv")


def test_a_model_without_names_says_that_it_goes_by_position(nearfold: Nearfold, values: np.ndarray) -> None:
    np.save("rows.npy", values)
    pd.DataFrame(values, columns=list("abcde")).to_csv("rows.csv", index=False)
    nearfold.run(f"umap rows.npy {QUICK} --save-model rows.model")
    assert "by position" in nearfold.run("transform rows.model rows.csv -o new.csv")
    assert "by position" not in nearfold.run("transform rows.model rows.npy -o new.csv")


def test_a_stream_needs_whole_messages_but_no_end_mark(nearfold: Nearfold, values: np.ndarray) -> None:
    table, sink = pa.table({"embedding": list(values[:3])}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    whole = sink.getvalue().to_pybytes()
    assert np.array_equal(nearfold.matrix("-", whole[:-8]), values[:3])
    assert nearfold.call("inspect -", whole[:-12]).returncode == 1


def test_a_library_that_panics_gives_only_an_error(nearfold: Nearfold) -> None:
    pq.write_table(
        pa.table({"a": [1.5, None, 2.5] * 4}),
        "a.parquet",
        compression="none",
        write_statistics=False,
        data_page_version="2.0",
    )
    # The data page's header then gives it no bytes.
    damaged = Path("a.parquet").read_bytes().replace(b"\x15\x0c\x15\x0c", b"\x15\x0c\x15\x00", 1)
    assert nearfold.call("inspect -", damaged).stderr == b"error: standard input: the file is damaged\n"


def test_a_page_that_fails_its_checksum_is_refused(nearfold: Nearfold, values: np.ndarray) -> None:
    options = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    pq.write_table(pa.table({"a": values[:, 0]}), "a.parquet", write_page_checksum=True, **options)
    whole = Path("a.parquet").read_bytes()
    Path("b.parquet").write_bytes(whole.replace(values[:, 0].tobytes(), values[:, 1].tobytes()))
    nearfold.run("inspect a.parquet")
    assert "checksum" in nearfold.refusal("inspect b.parquet")
