"""Files beyond `--memory-limit` are read as those within it, and take little memory."""

import gzip
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import anndata
import flowio
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import Nearfold
from pyarrow import feather

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def numbers(rows: int, columns: int, kind: type = np.float64) -> np.ndarray:
    values = np.random.default_rng(0).random((rows, columns), kind)
    if kind is np.float64:
        values[:, 1] = 1.7e9 + 600 * values[:, 1]
    return values


def annotations(rows: int) -> dict[str, pa.Array]:
    kinds = pa.array(np.array(["a", "b", "c"])[np.arange(rows) % 3]).dictionary_encode()
    return {"id": pa.array([f"r{row}" for row in range(rows)]), "kind": kinds}


def vectors(values: np.ndarray) -> pa.Table:
    lists = pa.ListArray.from_arrays(
        np.arange(len(values) + 1, dtype=np.int32) * values.shape[1], values.ravel()
    )
    return pa.table({**annotations(len(values)), "vector": lists})


def plain(values: np.ndarray) -> pa.Table:
    return pa.table({**annotations(len(values)), **{f"v{at}": each for at, each in enumerate(values.T)}})


def cells(values: np.ndarray) -> anndata.AnnData:
    obs = pa.table(annotations(len(values))).to_pandas().set_index("id")
    return anndata.AnnData(values, obs=obs)


def shards(values: np.ndarray, name: str) -> None:
    Path(name).mkdir()
    for at in range(3):
        pq.write_table(
            vectors(values).slice(at * len(values) // 3, len(values) // 3), f"{name}/part-{at}.parquet"
        )


def stream(values: np.ndarray, name: str) -> None:
    table = vectors(values)
    with pa.ipc.new_stream(name, table.schema) as writer:
        writer.write_table(table, max_chunksize=1000)


def gzipped(values: np.ndarray, name: str) -> None:
    with gzip.open(name, "wb", compresslevel=0) as file:
        pq.write_table(vectors(values), file)


def beside(values: np.ndarray, name: str) -> None:
    data = cells(values[:, :2])
    data.obsm["X_model"] = values
    data.write_h5ad(name)


def layer(values: np.ndarray, name: str) -> None:
    data = cells(np.zeros_like(values))
    data.layers["scaled"] = values
    data.write_h5ad(name, compression="lzf")


def fcs(values: np.ndarray, name: str) -> None:
    with Path(name).open("wb") as file:
        flowio.create_fcs(file, values.ravel(), [f"FL{at}-A" for at in range(values.shape[1])])


WRITERS: dict[str, Callable[[np.ndarray, str], object]] = {
    "vectors.parquet": lambda values, name: pq.write_table(vectors(values), name, row_group_size=len(values)),
    "plain.parquet": lambda values, name: pq.write_table(plain(values), name, row_group_size=len(values)),
    "shards": shards,
    "vectors.parquet.gz": gzipped,
    "one-batch.arrow": lambda values, name: feather.write_feather(
        vectors(values), name, compression="uncompressed", chunksize=len(values)
    ),
    "lz4.arrow": lambda values, name: feather.write_feather(plain(values), name, chunksize=2500),
    "stream.arrow": stream,
    "cells.h5ad": lambda values, name: cells(values).write_h5ad(name),
    "beside.h5ad --obsm X_model": beside,
    "layer.h5ad --layer scaled": layer,
    "cells.zarr": lambda values, name: cells(values).write_zarr(name, chunks=(2000, values.shape[1])),
}


@pytest.mark.parametrize("line", WRITERS)
def test_a_spilled_read_is_the_same(nearfold: Nearfold, line: str) -> None:
    values = numbers(9000, 130)
    WRITERS[line](values, line.split(maxsplit=1)[0])
    Path("spills").mkdir()
    for flags in ["", "--where kind!=b --subsample 4000 --labels kind"]:
        job = f"inspect {line} {flags} --json"
        held = nearfold.call(f"{job} -o held.parquet")
        spilled = nearfold.call(f"{job} -o spilled.parquet --memory-limit 1M --temp-dir spills")
        facts = [json.loads(done.stdout) for done in (held, spilled)]
        assert [each.pop("memory_mapped") for each in facts] == [False, True]
        assert facts[0].pop("held_bytes") - facts[1].pop("held_bytes") == 4 * facts[0]["rows"] * 130
        assert (facts[0], held.stderr) == (facts[1], spilled.stderr)
        found = pd.read_parquet("spilled.parquet")
        assert found.equals(pd.read_parquet("held.parquet"))
        rows = found["id"].str[1:].astype(int)
        assert np.allclose(found.select_dtypes("float"), values[rows], rtol=0, atol=1e-6)
    assert not list(Path("spills").iterdir())


def peak_bytes(nearfold: Nearfold, line: str) -> int:
    """A child's own account starts from its parent's size, so a small process stands between."""
    code = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL); "
    code += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    return 1024 * int(
        subprocess.check_output([sys.executable, "-S", "-c", code, nearfold.binary, *line.split()])
    )


LARGE = {
    "single.npy": lambda values, name: np.save(name, values),
    "single.npy --exclude 3 --missing drop": lambda values, name: np.save(name, values),
    "fortran.npy": lambda values, name: np.save(name, np.asfortranarray(values, np.float64)),
    "events.fcs": fcs,
    **{name: WRITERS[name] for name in WRITERS if name.endswith(("parquet", "arrow", "h5ad"))},
}


@on_linux
@pytest.mark.parametrize("line", LARGE)
def test_a_large_file_is_never_in_memory(nearfold: Nearfold, line: str) -> None:
    values = numbers(80_000, 400, np.float32)
    LARGE[line](values, line.split(maxsplit=1)[0])
    np.save("small.npy", values[:9])
    runtime = peak_bytes(nearfold, "inspect small.npy")
    assert peak_bytes(nearfold, f"inspect {line} --memory-limit 48M --temp-dir .") - runtime < 48 << 20


def test_chunks_that_are_larger_than_the_limit_are_refused(nearfold: Nearfold) -> None:
    with h5py.File("columns.h5", "w") as file:
        file.create_dataset("x", data=np.ones((100_000, 100), np.float32), chunks=(100_000, 1))
    assert "chunks of 100000 rows" in nearfold.refusal("inspect columns.h5 --memory-limit 10M")


@pytest.mark.skipif(os.name != "posix", reason="it needs ulimit")
@pytest.mark.parametrize("name", ["vectors.parquet", "plain.parquet", "cells.h5ad", "vectors.parquet.gz"])
def test_a_full_disk_is_named(nearfold: Nearfold, name: str) -> None:
    WRITERS[name](numbers(9000, 130), name)
    Path("spills").mkdir()
    line = (
        f"ulimit -f 1000; exec {nearfold.binary} umap {name} -o map.csv --memory-limit 1M --temp-dir spills"
    )
    done = subprocess.run(["sh", "-c", line], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert all(words in done.stderr for words in ("error: spills: ", "File too large", "--temp-dir")), (
        done.stderr
    )
    assert sorted(path.name for path in Path().rglob("*")) == sorted([name, "spills"])
    assert "no such folder" in nearfold.refusal(f"umap {name} -o map.csv --temp-dir absent")


@on_linux
@pytest.mark.parametrize(("sent", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_spill_is_private_and_ends_with_the_run(nearfold: Nearfold, sent: str, status: int) -> None:
    line = "umap - -o map.csv --memory-limit 100K --temp-dir ."
    with subprocess.Popen([nearfold.binary, *line.split()], stdin=subprocess.PIPE) as run:
        assert run.stdin
        run.stdin.write(b"1.5,2.5,3.5\n" * 1_000_000)
        opened = [
            path for path in Path(f"/proc/{run.pid}/fd").iterdir() if Path.cwd() in path.readlink().parents
        ]
        assert [path.stat().st_mode & 0o077 for path in opened if not path.stat().st_nlink] == [0]
        began = time.monotonic()
        run.send_signal(signal.Signals[sent])
        assert run.wait() == status
        # The promise is one second; the rest is room for a busy machine.
        assert time.monotonic() - began < 3
    assert not list(Path().iterdir())


def test_a_model_that_cannot_fit_is_refused_before_the_fit(nearfold: Nearfold) -> None:
    np.save("rows.npy", numbers(20_000, 400, np.float32))
    refusal = nearfold.refusal("umap rows.npy -o map.csv --save-model map.model --memory-limit 48M")
    assert "--save-model needs 61.04 MiB" in refusal
    assert "--landmarks" in refusal


@on_linux
def test_a_map_of_a_large_file_keeps_the_limit_and_its_flag_repeats_it(nearfold: Nearfold) -> None:
    random = np.random.default_rng(0)
    latent = random.standard_normal((40_000, 4), np.float32) + 9 * random.integers(0, 3, (40_000, 4))
    values = latent.astype(np.float32) @ random.standard_normal((4, 800), np.float32)
    pq.write_table(vectors(values), "rows.parquet")
    np.save("small.npy", values[:200])
    job = "umap rows.parquet --epochs 10 --threads 2"
    runtime = peak_bytes(nearfold, "umap small.npy -o map.csv --plot map.html")
    peak = peak_bytes(
        nearfold, f"{job} -o map.csv --cluster --plot map.html --memory-limit 100M --report run.json"
    )
    assert peak - runtime < 100 << 20 < values.nbytes
    rows = json.loads(Path("run.json").read_text())["search"]["shard_rows"]
    assert f"--shard-rows {rows} repeats" in nearfold.run(f"{job} -o again.csv --cluster --shard-rows {rows}")
    assert Path("again.csv").read_bytes() == Path("map.csv").read_bytes()


@on_linux
@pytest.mark.parametrize(
    "job",
    [
        "pca -o out.npy --dims 3",
        "landmarks -o out.csv -n 500",
        "umap -o out.npy --epochs 10 --pca 3 --save-model map.model",
        "umap -o out.npy --epochs 10 --pca 3 --landmarks 500 --save-model map.model",
    ],
)
def test_other_jobs_keep_the_limit(nearfold: Nearfold, job: str) -> None:
    values = numbers(120_000, 400, np.float32) * np.geomspace(1, 0.001, 400, dtype=np.float32)
    np.save("rows.npy", values)
    np.save("small.npy", values[:600])
    runtime = peak_bytes(nearfold, f"{job} small.npy --threads 2")
    assert (
        peak_bytes(nearfold, f"{job} rows.npy --threads 2 --memory-limit 150M") - runtime
        < 150 << 20
        < values.nbytes
    )
