"""pandas, pyarrow, openpyxl, NumPy and SciPy."""

import datetime
import decimal
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
import scipy.sparse
from conftest import Nearfold
from numpy.testing import assert_array_equal


def frame(values: np.ndarray) -> pd.DataFrame:
    table = pd.DataFrame(values, columns=list("abcde"), index=pd.Index(range(700, 760), name="patient"))
    return table.assign(kind=pd.Categorical(["=1+1", "naïve", 'a "b", c'] * 20))


@pytest.mark.parametrize(
    "how",
    [
        {"index_label": ""},
        {"index_label": False, "sep": " "},
        {"index": False, "sep": ";", "decimal": ",", "encoding": "cp1252"},
        {"index": False, "sep": "\t", "encoding": "utf-16", "lineterminator": "\r\n"},
        {"index": False, "header": False, "compression": "gzip", "quoting": 1},
    ],
)
def test_csv_from_pandas_is_read_from_a_file_or_a_pipe(
    nearfold: Nearfold, values: np.ndarray, how: dict
) -> None:
    frame(values).to_csv("t.txt", **how)
    assert_array_equal(nearfold.matrix("t.txt"), values)
    assert_array_equal(nearfold.matrix("-", Path("t.txt").read_bytes()), values)


def test_a_workbook_is_read_as_a_table(nearfold: Nearfold, values: np.ndarray) -> None:
    table = frame(values).assign(kind="x", day=datetime.date(2024, 2, 29)).reset_index(drop=True)
    with pd.ExcelWriter("t.xlsx") as writer:
        table.to_excel(writer, sheet_name="Data", startrow=2, startcol=1)
        writer.sheets["Data"]["B1"] = "Results of 2024"
        writer.book.create_sheet("Empty")
    assert_array_equal(nearfold.matrix("t.xlsx"), values)
    nearfold.run("inspect t.xlsx -o t.csv")
    assert set(pd.read_csv("t.csv")["day"]) == {"2024-02-29"}

    book = openpyxl.load_workbook("t.xlsx")
    book["Data"]["D9"] = "oops"
    book["Empty"].append([1, 2])
    book.save("t.xlsx")
    assert 'choose with --sheet: "Data", "Empty"' in nearfold.refusal("inspect t.xlsx")
    assert_array_equal(nearfold.matrix("t.xlsx --sheet empty"), [[1, 2]])
    assert 'line 9, column "b": "oops" is not a number' in nearfold.refusal("inspect t.xlsx --sheet Data")


@pytest.mark.parametrize("dtype", ["?", "u1", ">i2", "<u8", "f2", ">f4", "f8"])
def test_numpy_arrays(nearfold: Nearfold, values: np.ndarray, dtype: str) -> None:
    array = np.asfortranarray((np.abs(values) * 50).astype(dtype).reshape(10, 3, 2, 5))
    np.save("a.npy", array)
    np.savez("plain.npz", x=array, y=np.arange(10))
    np.savez_compressed("packed.npz", array)
    for name in ["a.npy", "plain.npz", "packed.npz"]:
        assert_array_equal(nearfold.matrix(name), array.reshape(10, 30).astype(np.float32))


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_sparse_matrices_stay_sparse(nearfold: Nearfold, values: np.ndarray, layout: str) -> None:
    matrix = scipy.sparse.coo_array(values).asformat(layout)
    scipy.sparse.save_npz("m.npz", matrix)
    scipy.io.mmwrite("m.mtx", matrix)
    for name in ["m.npz", "m.mtx"]:
        assert nearfold.facts(name)["stored_entries"] == matrix.nnz
        assert_array_equal(nearfold.matrix(f"{name} --transpose"), values.T)
        nearfold.run(f"inspect {name} -o back.npz")
        assert_array_equal(scipy.sparse.load_npz("back.npz").toarray(), values)


@pytest.mark.parametrize("compression", ["snappy", "zstd", "gzip", "lz4", None])
def test_parquet_columns(nearfold: Nearfold, values: np.ndarray, compression: str | None) -> None:
    frame(values).to_parquet("t.parquet", compression=compression, row_group_size=25)
    assert_array_equal(nearfold.matrix("t.parquet"), values)
    assert_array_equal(nearfold.matrix("-", Path("t.parquet").read_bytes()), values)


@pytest.mark.parametrize(
    "kind", [pa.list_(pa.float32()), pa.large_list(pa.float64()), pa.list_(pa.float16(), 5)]
)
def test_shards_with_a_vector_column(nearfold: Nearfold, values: np.ndarray, kind: pa.DataType) -> None:
    rows = values.astype(np.float16).astype(kind.value_type.to_pandas_dtype())
    table = pa.table({"text": ["é"] * 60, "stars": np.ones(60), "vector": pa.array(list(rows), kind)})
    Path("shards").mkdir()
    Path("shards/_SUCCESS").touch()
    for shard in range(13):
        pq.write_table(table[5 * shard : 5 * shard + 5], f"shards/part-{shard}.parquet")
    for name, new, compression in [("file", pa.ipc.new_file, "lz4"), ("stream", pa.ipc.new_stream, "zstd")]:
        with new(
            f"{name}.arrow", table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)
        ) as file:
            file.write_table(table, max_chunksize=7)
    for name in ["shards", "file.arrow", "stream.arrow"]:
        assert_array_equal(nearfold.matrix(name), rows)
        assert nearfold.facts(name)["carried"] == ["text", "stars"]


def test_nulls_and_ragged_vectors_are_named(nearfold: Nearfold) -> None:
    columns = {"ragged": [[1.0, 2.0], [3.0, 4.0], [5.0]], "gaps": [[1.0, 2.0], None, [5.0, None]]}
    pq.write_table(pa.table(columns), "t.parquet")
    assert "several columns hold vectors" in nearfold.refusal("inspect t.parquet")
    assert 'row 3, column "ragged": the vector has 1' in nearfold.refusal(
        "inspect t.parquet --columns ragged"
    )
    assert 'row 2, column "gaps"' in nearfold.refusal("inspect t.parquet --columns gaps")
    assert_array_equal(nearfold.matrix("t.parquet --columns gaps --missing mean"), [[1, 2], [3, 2], [5, 2]])


def test_carried_columns_keep_their_values_through_parquet(nearfold: Nearfold) -> None:
    kept = {"id": pa.array([2**64 - 1, None], pa.uint64()), "code": ["007", "12"], "weight": [0.1, None]}
    others = {"seen": [datetime.datetime(2024, 2, 29, 12, 30), None], "x": [decimal.Decimal("1.25")] * 2}
    pq.write_table(pa.table(kept | others | {"tags": [["a"], []]}), "t.parquet")
    assert nearfold.facts("t.parquet --exclude weight")["left_out"] == ["tags"]
    nearfold.run("inspect t.parquet --exclude weight -o out.parquet")
    written = pq.read_table("out.parquet").to_pydict()
    assert written == pa.table(kept).to_pydict() | {"seen": ["2024-02-29 12:30:00", ""], "x": [1.25, 1.25]}


def test_a_layout_opens_in_pandas_with_its_ids_and_labels(nearfold: Nearfold, values: np.ndarray) -> None:
    table = frame(values).reset_index(names="cell_id")
    table.to_csv("t.csv", index=False)
    for name in ["map.npy", "map.csv", "map.tsv", "map.parquet"]:
        nearfold.run(f"umap t.csv --labels kind --epochs 10 --seed 1 -o {name}")
    for written in [pd.read_csv("map.csv"), pd.read_table("map.tsv"), pd.read_parquet("map.parquet")]:
        assert list(written) == ["cell_id", "kind", "umap1", "umap2"]
        assert written["cell_id"].equals(table["cell_id"])
        assert_array_equal(written[["umap1", "umap2"]].to_numpy(np.float32), np.load("map.npy"))
    assert list(pd.read_parquet("map.parquet")["kind"]) == list(table["kind"])
    assert list(pd.read_csv("map.csv")["kind"][:3]) == ["'=1+1", "naïve", 'a "b", c']


def test_clusters_are_integers_in_parquet(nearfold: Nearfold, values: np.ndarray) -> None:
    np.save("a.npy", values)
    for name in ["clusters.parquet", "clusters.npy"]:
        nearfold.run(f"cluster a.npy -o {name}")
    clusters = pd.read_parquet("clusters.parquet")["cluster"]
    assert clusters.dtype == np.int64
    assert_array_equal(clusters, np.load("clusters.npy")[:, 0])


@pytest.mark.parametrize(
    "kind", [pa.decimal32(7, 2), pa.decimal64(15, 4), pa.decimal128(38, 18), pa.decimal256(70, 50)]
)
def test_decimals_of_every_width(nearfold: Nearfold, kind: pa.DataType) -> None:
    column = pa.array([decimal.Decimal(text) for text in ["1.25", "-300.10", "0"]], kind)
    table = pa.table({"a": column, "b": column})
    pq.write_table(table, "t.parquet")
    with pa.ipc.new_file("t.arrow", table.schema) as file:
        file.write_table(table)
    for name in ["t.parquet", "t.arrow"]:
        assert_array_equal(nearfold.matrix(name).T, np.float32([[1.25, -300.1, 0]] * 2))
        nearfold.run(f"inspect {name} --exclude b -o t.csv")
        assert list(pd.read_csv("t.csv")["b"]) == [1.25, -300.1, 0]


@pytest.mark.parametrize("view", [pa.ListViewArray, pa.LargeListViewArray])
def test_list_views_may_overlap_and_come_in_any_order(nearfold: Nearfold, view: type[pa.Array]) -> None:
    table = pa.table({"vector": view.from_arrays([3, 0, 1], [2, 2, 2], [1.0, 2.0, 3.0, 4.0, 5.0])})
    with pa.ipc.new_file("t.arrow", table.schema) as file:
        file.write_table(table, max_chunksize=2)
    assert_array_equal(nearfold.matrix("t.arrow"), [[4, 5], [1, 2], [2, 3]])


def test_timestamps_keep_their_digits_in_every_format(nearfold: Nearfold, values: np.ndarray) -> None:
    times = np.round(1.7e9 + np.random.default_rng(0).uniform(0, 600, 60), 3)
    matrix = np.column_stack([values[:, 0], times])
    table = pd.DataFrame(matrix, columns=["a", "time"])
    table.to_csv("t.csv", index=False)
    table.to_excel("t.xlsx", index=False)
    table.to_feather("t.arrow")
    table.assign(time=[decimal.Decimal(str(time)) for time in times]).to_parquet("decimal.parquet")
    pq.write_table(pa.table({"vector": list(matrix)}), "vector.parquet")
    np.savez("t.npz", matrix)
    scipy.sparse.save_npz("sparse.npz", scipy.sparse.csc_array(matrix))
    with h5py.File("t.h5", "w") as file:
        file.create_dataset("matrix", data=matrix, compression="gzip")
    for name in [path.name for path in Path().iterdir()]:
        assert_array_equal(nearfold.matrix(name), matrix, name)
    assert_array_equal(nearfold.matrix("-", Path("t.csv").read_bytes()), matrix)
    nearfold.run("inspect sparse.npz -o back.npz")
    assert_array_equal(scipy.sparse.load_npz("back.npz").toarray(), matrix)


def test_annotations_are_carried_from_every_kind_of_table(nearfold: Nearfold, values: np.ndarray) -> None:
    order = np.random.default_rng(0).permutation(60)
    extra = {"userid": 977 * order, "n": order, "batch": np.where(order % 9, order % 3, np.nan)}
    extra |= {"umap1": values[:, 0], "umap2": values[:, 1], "well": [f"4E{row % 12}" for row in order]}
    table = pd.DataFrame(values, columns=list("abcde")).assign(**extra)
    table.to_excel("t.xlsx", index=False)
    table.to_parquet("t.parquet", row_group_size=25)
    table.to_feather("t.arrow", chunksize=25)
    for name in ["t.xlsx", "t.parquet", "t.arrow"]:
        assert_array_equal(nearfold.matrix(name), values)
        assert nearfold.facts(name)["carried"] == list(extra)
    nearfold.run("tsne t.parquet --iterations 10 -o map.parquet")
    assert list(pd.read_parquet("map.parquet")["n"]) == list(order)
    assert '2 columns ("tsne1", "tsne2")' in nearfold.run("plot map.parquet -o map.svg")
    assert '2 columns ("tsne1", "tsne2")' in nearfold.run("cluster map.parquet -o clusters.csv")


def test_a_wide_parquet_file_takes_memory_for_its_values(nearfold: Nearfold) -> None:
    # A child's peak starts at its parent's size, so a small process is the parent.
    script = "import os, sys; print(os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], {}), 0)[2].ru_maxrss)"

    def peak(name: str) -> int:
        line = [sys.executable, "-c", script, nearfold.binary, "inspect", name, "-o", f"{name}.npy"]
        return int(subprocess.run(line, capture_output=True, check=True).stdout.split()[-1])

    matrix = np.random.default_rng(0).integers(0, 1000, (100, 8000)) / 1024
    matrix[:, 5000] += 1.7e9
    table = pd.DataFrame(matrix).add_prefix("g")
    table.insert(300, "name", "a")
    table.to_parquet("t.parquet")
    table.to_csv("t.csv", index=False)
    assert peak("t.parquet") < 1.2 * peak("t.csv")
    assert_array_equal(np.load("t.parquet.npy"), matrix)
    table.iloc[:, :1500].to_parquet("groups.parquet", row_group_size=40)
    assert_array_equal(nearfold.matrix("groups.parquet"), matrix[:, :1499])


def test_the_shards_of_a_table_are_one_sample(nearfold: Nearfold, values: np.ndarray) -> None:
    table = pd.DataFrame(values, columns=list("abcde"))
    table.to_parquet("whole.parquet")
    Path("shards").mkdir()
    for part in range(3):
        table[20 * part : 20 * part + 20].to_parquet(f"shards/part-{part}.parquet", index=False)
    assert_array_equal(
        nearfold.matrix("shards --subsample 9"), nearfold.matrix("whole.parquet --subsample 9")
    )
    nearfold.run("pca shards -o one.csv")
    assert "sample" not in pd.read_csv("one.csv")
    nearfold.run("pca shards whole.parquet -o two.csv")
    assert list(pd.read_csv("two.csv")["sample"]) == ["shards"] * 60 + ["whole"] * 60


def test_metadata_from_a_workbook_keeps_its_types(nearfold: Nearfold, values: np.ndarray) -> None:
    frame(values).reset_index().to_parquet("a.parquet")
    sheet = pd.DataFrame({"patient": range(759, 699, -1), "age": range(60), "site": ["x", "y"] * 30})
    sheet.to_excel("sheet.xlsx", index=False)
    nearfold.run("pca a.parquet --metadata sheet.xlsx --where age<50 --labels site -o out.parquet")
    found = pd.read_parquet("out.parquet")[list(sheet)]
    pd.testing.assert_frame_equal(found, sheet[:50][::-1].reset_index(drop=True))
