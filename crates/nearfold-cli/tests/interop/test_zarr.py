"""AnnData in Zarr stores, of both versions, is read as the same data in an .h5ad file."""

import json
import shutil
from pathlib import Path
from typing import Any

import anndata
import numcodecs
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import zarr
from conftest import Nearfold
from numpy.testing import assert_array_equal
from zarr.codecs import BloscCodec, BytesCodec, Crc32cCodec, GzipCodec, ShardingCodec, TransposeCodec

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS = 300


def cells() -> anndata.AnnData:
    random = np.random.default_rng(0)
    counts = random.poisson(0.7, (ROWS, 12)).astype(np.float32)
    obs = pd.DataFrame(
        {
            "type": pd.Categorical(["T", "B", None] * 100),
            "same": pd.Categorical(["one"] * ROWS),
            "count": pd.array([1, None, 3] * 100, "Int64"),
            "good": pd.array([True, False, None] * 100, "boolean"),
            "note": [f"né {row}" for row in range(ROWS)],
        },
        index=[f"célula{row}" for row in range(ROWS)],
    )
    data = anndata.AnnData(
        scipy.sparse.csr_matrix(counts),
        obs=obs,
        var=pd.DataFrame({"gene_ids": [f"E{gene}" for gene in range(12)]}, index=list("abcdefghijkl")),
        layers={"dense": counts / 3, "csc": scipy.sparse.csc_matrix(counts.astype(np.int16))},
        obsm={"X_pca": random.random((ROWS, 3)), "table": pd.DataFrame(counts[:, :2], obs.index, ["u", "v"])},
        varm={"PCs": random.random((12, 3))},
    )
    data.raw = data[:, :5].copy()
    return data


def write(data: anndata.AnnData, path: str, version: int, shards: bool = False) -> None:
    with anndata.settings.override(zarr_write_format=version):
        anndata.settings.auto_shard_zarr_v3 = shards
        try:
            data.write_zarr(path, chunks=(70, 5))
        finally:
            anndata.settings.auto_shard_zarr_v3 = False


@pytest.mark.parametrize(("version", "shards"), [(2, False), (3, False), (3, True)])
def test_a_store_gives_what_the_h5ad_gives(nearfold: Nearfold, version: int, shards: bool) -> None:
    cells().write_h5ad("a.h5ad")
    write(cells(), "a.zarr", version, shards)
    choices = ["", "--layer dense", "--layer csc", "--obsm X_pca", "--obsm table", "--key raw/X"]
    for choice in [*choices, "--labels count", "--columns E3,b"]:
        nearfold.run(f"inspect a.h5ad {choice} -o h5ad.csv")
        nearfold.run(f"inspect a.zarr {choice} -o zarr.csv")
        assert Path("zarr.csv").read_bytes() == Path("h5ad.csv").read_bytes(), choice
    assert_array_equal(nearfold.matrix("a.zarr"), cells().X.toarray())
    assert '"layers/csc"' in nearfold.refusal("inspect a.zarr --layer absent")


def test_components_with_other_loadings_are_not_pooled(nearfold: Nearfold) -> None:
    data = cells()
    data.write_h5ad("a.h5ad")
    write(data, "same.zarr", 2)
    data.varm["PCs"] = data.varm["PCs"][::-1].copy()
    write(data, "other.zarr", 3)
    assert nearfold.matrix("a.h5ad same.zarr --obsm X_pca").shape == (2 * ROWS, 3)
    assert "their loadings" in nearfold.refusal("inspect a.h5ad other.zarr --obsm X_pca")


def blosc(name: str, shuffle: int, block: int = 0) -> dict[str, Any]:
    return {"zarr_format": 2, "compressors": numcodecs.Blosc(name, shuffle=shuffle, blocksize=block)}


ENCODINGS = [
    blosc("lz4", 1),
    blosc("lz4hc", 0),
    blosc("lz4", 2),
    blosc("zstd", 2, 1024),
    blosc("zstd", 1, 1000),
    blosc("zlib", 1),
    {"zarr_format": 2, "compressors": numcodecs.Zlib(), "order": "F"},
    {"zarr_format": 2, "compressors": numcodecs.GZip(), "dtype": ">f8"},
    {"zarr_format": 2, "compressors": None, "chunk_key_encoding": {"name": "v2", "separator": "/"}},
    {"compressors": [GzipCodec(), Crc32cCodec()], "dtype": "int16"},
    {"compressors": BloscCodec(), "filters": TransposeCodec(order=(1, 0))},
    {"serializer": BytesCodec(endian="big"), "chunk_key_encoding": {"name": "default", "separator": "."}},
    {"shards": (2400, 60), "dtype": "float16"},
    {"serializer": ShardingCodec(chunk_shape=(400, 10), index_location="start"), "compressors": None},
]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_the_array(nearfold: Nearfold, encoding: dict[str, Any]) -> None:
    values = np.random.default_rng(0).poisson(2, (2500, 70)) - 1
    # These chunks are not written.
    values[1200:2400, :60] = 7
    settings = {"dtype": "float32", "chunks": (1200, 30), "fill_value": 7, **encoding}
    zarr.create_array("a.zarr", shape=values.shape, **settings)[:] = values
    assert_array_equal(nearfold.matrix("a.zarr"), values)


@pytest.mark.parametrize(("version", "shards"), [(2, False), (3, False), (3, True)])
def test_a_damaged_store_is_refused_with_the_part(nearfold: Nearfold, version: int, shards: bool) -> None:
    write(cells(), "sound.zarr", version, shards)
    chunk, array = ("0", ".zarray") if version == 2 else ("c/0", "zarr.json")

    def cut(path: Path) -> None:
        path.write_bytes(path.read_bytes()[:-9])

    def enlarge(path: Path) -> None:
        path.write_text(json.dumps({**json.loads(path.read_text()), "shape": [2**62]}))

    for part, damage, expected in [
        (f"X/data/{chunk}", cut, f'"X/data" cannot be read: its chunk "{chunk}" is damaged or cut short'),
        (f"X/indices/{chunk}", Path.unlink, f'"X/indices" cannot be read: its chunk "{chunk}" is missing'),
        (f"obs/_index/{chunk}", Path.unlink, "is missing"),
        (f"obs/note/{chunk}", cut, '"obs/note" cannot be read'),
        (f"obs/good/mask/{array}", cut, f'"obs/good/mask/{array}" is damaged'),
        (f"obs/type/categories/{array}", Path.unlink, "obs/type/categories"),
        (f"X/indptr/{array}", enlarge, "it claims a shape"),
        ("obs/.zattrs" if version == 2 else "obs/zarr.json", Path.unlink, '"obs/'),
        (".zgroup" if version == 2 else "zarr.json", Path.unlink, "not a whole Zarr store"),
    ]:
        shutil.rmtree("a.zarr", ignore_errors=True)
        shutil.copytree("sound.zarr", "a.zarr")
        damage(Path("a.zarr", part))
        assert expected in nearfold.refusal("inspect a.zarr"), part


def test_what_is_not_read_is_refused_with_the_way_out(nearfold: Nearfold) -> None:
    values = np.arange(4000.0).reshape(-1, 4) % 9
    for name, codec in [("a", numcodecs.BZ2()), ("b", numcodecs.Blosc("blosclz"))]:
        zarr.create_array(f"{name}.zarr", data=values, zarr_format=2, compressors=codec)
    shutil.make_archive("a.zarr", "zip", "a.zarr")
    assert 'the codec "bz2", which is not read' in nearfold.refusal("inspect a.zarr")
    assert "save the data with lz4 or zstd" in nearfold.refusal("inspect b.zarr")
    assert "unzip it" in nearfold.refusal("inspect a.zarr.zip")


@pytest.mark.parametrize("version", [2, 3])
def test_events_keep_their_assay_as_zarr(nearfold: Nearfold, version: int) -> None:
    data = cells()
    data.X, data.uns["nearfold"] = 100 * data.X.toarray(), {"assay": "fluorescence"}
    write(data, "a.zarr", version)
    messages = nearfold.run("pca a.zarr -o scores.csv")
    assert "raw counts" not in messages
    assert "150" in messages
    Path("a.zarr/uns/nearfold/assay", "0" if version == 2 else "c").write_bytes(b"?")
    assert '"uns/nearfold/assay" cannot be read' in nearfold.refusal("inspect a.zarr")


def test_lost_names_are_not_read_as_blanks(nearfold: Nearfold) -> None:
    data = cells()[:9].copy()
    data.obs_names.name, data.var_names.name = "barcode", "symbol"
    for part in ["obs/barcode", "var/symbol", "obs/type/categories"]:
        write(data, "a.zarr", 2)
        Path("a.zarr", part, "0").unlink()
        assert f'"{part}" cannot be read: its chunk "0" is missing' in nearfold.refusal("inspect a.zarr")


@pytest.mark.parametrize(
    ("part", "shape", "expected"),
    [
        ("layers/dense", [10**5, 12], '"obs" has 300 entries where the matrix has 100000'),
        ("layers/dense", [ROWS, 10**4], '"var" has 12 entries where the matrix has 10000'),
        ("layers/dense", [10**8, 12], "the store is too small"),
        ("X/indptr", [10**6], "1000000 offsets"),
        ("X/data", [10**6], "1000000 values do not make"),
        ("obs/same/codes", [10**6], "where the index has 300"),
    ],
)
def test_a_false_shape_is_refused(nearfold: Nearfold, part: str, shape: list[int], expected: str) -> None:
    write(cells(), "a.zarr", 2)
    path = Path("a.zarr", part, ".zarray")
    path.write_text(json.dumps({**json.loads(path.read_text()), "shape": shape}))
    assert expected in nearfold.refusal("inspect a.zarr" + (" --layer dense" if "dense" in part else ""))
