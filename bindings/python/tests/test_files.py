"""Paths and memory maps give what the same rows in an array give, without being held in memory."""

import pickle
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import nearfold
from nearfold import PCA, TSNE, UMAP, NeighborsTransformer

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame(data: np.ndarray) -> pd.DataFrame:
    """Also in `rows.parquet`, with ids. One column needs an origin."""
    rows = pd.DataFrame(data, columns=list("abcdefgh")).astype(float)
    rows["h"] += 1.7e9 + np.linspace(0, 1, len(rows))
    rows.assign(id=[f"r{row}" for row in range(len(rows))]).to_parquet("rows.parquet")
    return rows


@pytest.mark.parametrize("kind", [TSNE, UMAP, PCA])
def test_a_path_gives_what_its_rows_give(kind: type, frame: pd.DataFrame) -> None:
    expected, found = (kind(n_components=2, random_state=1) for _ in range(2))
    assert np.array_equal(found.fit_transform("rows.parquet"), expected.fit_transform(frame))
    assert (found.n_features_in_, list(found.feature_names_in_)) == (8, list(frame))
    frame.iloc[:9, ::-1].add(0.5).assign(other=1.5).to_csv("new.csv", index=False)
    assert np.array_equal(found.transform(Path("new.csv")), expected.transform(frame[:9] + 0.5))
    assert np.array_equal(pickle.loads(pickle.dumps(found)).transform(frame), expected.transform(frame))


def test_paths_give_the_command_s_map(frame: pd.DataFrame, command: Callable[[str], str]) -> None:
    (frame + 0.5).to_csv("more.csv", index=False)
    command("umap rows.parquet more.csv -o map.npy --seed 4")
    layout = UMAP(random_state=4).fit_transform(["rows.parquet", Path("more.csv")])
    assert np.array_equal(layout, np.load("map.npy"))


def test_the_stages_take_paths(data: np.ndarray) -> None:
    np.save("rows.npy", data)
    scipy.sparse.save_npz("rows.npz", sparse := scipy.sparse.csr_matrix(data))
    for path, rows in [("rows.npy", data), ("rows.npz", sparse)]:
        found, expected = (nearfold.neighbors(each, query=each) for each in (path, rows))
        assert np.array_equal(found.distances, expected.distances)
        for stage in (nearfold.cluster, lambda X: nearfold.landmarks(X, 50)):
            assert np.array_equal(stage(path)[0], stage(rows)[0])
        assert (nearfold.fuzzy_graph(path).weights != nearfold.fuzzy_graph(rows).weights).nnz == 0
        assert (
            NeighborsTransformer().fit_transform(path) != NeighborsTransformer().fit_transform(rows)
        ).nnz == 0
    assert nearfold.evaluate("rows.npy", data[:, :2]) == nearfold.evaluate(data, data[:, :2])


def test_raw_counts_in_a_file_are_pointed_out_and_matched_by_name(data: np.ndarray) -> None:
    cells = pytest.importorskip("anndata").AnnData(data, var=pd.DataFrame(index=list("abcdefgh")))
    cells.write_h5ad("cells.h5ad")
    cells[:, ::-1].copy().write_h5ad("reversed.h5ad")
    with pytest.warns(nearfold.NearfoldWarning, match="counts=True"):
        nearfold.neighbors("cells.h5ad")
    fitted = UMAP(counts=True, pca=3).fit("cells.h5ad")
    assert np.array_equal(fitted.transform("reversed.h5ad"), fitted.transform(cells.to_df()))


def test_a_bad_file_or_folder_is_named(data: np.ndarray) -> None:
    Path("gap.csv").write_text("x,y\n1,2\n3,\n5,6\n")
    np.save("rows.npy", data)
    np.save("narrow.npy", data[:, :3])
    with pytest.raises(FileNotFoundError, match="absent"):
        UMAP().fit("absent.csv")
    with pytest.raises(ValueError, match=r"gap\.csv, line 3.*nearfold inspect"):
        UMAP().fit("gap.csv")
    with pytest.raises(ValueError, match="3 columns of numbers, but 8"):
        PCA().fit("rows.npy").transform("narrow.npy")
    with pytest.raises(ValueError, match="memory_limit is -1"):
        PCA(memory_limit=-1).fit("rows.npy")
    with pytest.raises(OSError, match="temp_dir is 'absent'"):
        UMAP(temp_dir="absent").fit("rows.npy")


def test_a_full_disk_is_an_os_error(data: np.ndarray) -> None:
    resource = pytest.importorskip("resource")
    np.save("rows.npy", data.astype(float))
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    for rows in ("rows.npy", np.load("rows.npy", mmap_mode="r")):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[1]))
        try:
            with pytest.raises(OSError, match=r"File too large.*temp_dir"):
                UMAP(memory_limit=3000, temp_dir=".").fit(rows)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert list(Path().iterdir()) == [Path("rows.npy")]


def resident_bytes() -> int:
    """Of the maps of files in this folder."""
    total, is_ours = 0, False
    for line in Path("/proc/self/smaps").read_text().splitlines():
        if not line.split()[0].endswith(":"):
            is_ours = str(Path.cwd()) in line
        elif is_ours and line.startswith("Rss:"):
            total += 1024 * int(line.split()[1])
    return total


@on_linux
@pytest.mark.parametrize(("kind", "order"), [("f4", "C"), ("f4", "F"), (">f8", "C"), ("i2", "F")])
@pytest.mark.parametrize("is_path", [False, True])
def test_large_rows_are_neither_copied_nor_kept_resident(kind: str, order: str, is_path: bool) -> None:
    values = np.random.default_rng(0).integers(0, 99, (30_000, 200)).astype(kind, order)
    if kind == ">f8":
        values[:, 0] += 1.7e9 + np.linspace(0, 1, len(values))
    np.save("rows.npy", values)
    rows = "rows.npy" if is_path else np.load("rows.npy", mmap_mode="r")
    fitted, expected = (
        NeighborsTransformer(memory_limit=20 << 20, temp_dir=".").fit(rows),
        NeighborsTransformer(),
    )
    assert resident_bytes() < 4 << 20
    assert np.allclose(fitted._rows + (0 if fitted._origin is None else fitted._origin), values, 0, 1e-4)
    assert (fitted._origin is None) == (expected.fit(values)._origin is None)
    assert resident_bytes() >= values.size * 4
    assert list(Path().iterdir()) == [Path("rows.npy")]


@pytest.mark.parametrize("mode", ["r+", "c"])
@pytest.mark.parametrize("limit", [None, 3000])
def test_changes_to_a_memory_map_are_used_and_kept(data: np.ndarray, mode: str, limit: int | None) -> None:
    np.save("rows.npy", np.zeros_like(data))
    rows = np.load("rows.npy", mmap_mode=mode)
    rows[:] = data
    fitted = NeighborsTransformer(memory_limit=limit).fit(rows[10:]).set_params(memory_limit=None)
    assert (fitted.transform(data) != NeighborsTransformer().fit(data[10:]).transform(data)).nnz == 0
    assert np.array_equal(rows, data)


def test_a_model_notices_that_its_memory_map_has_changed(data: np.ndarray) -> None:
    np.save("rows.npy", data)
    fitted = UMAP().fit(rows := np.load("rows.npy", mmap_mode="r+"))
    rows[-1] += 1
    with pytest.raises(ValueError, match="changed in place"):
        fitted.transform(data)


@on_linux
def test_a_model_is_as_private_as_its_file(data: np.ndarray) -> None:
    np.save("rows.npy", data)
    Path("rows.npy").chmod(0o600)
    UMAP().fit("rows.npy").save("map.model")
    assert Path("map.model").stat().st_mode & 0o077 == 0


@on_linux
@pytest.mark.parametrize("options", [{"landmarks": 300}, {"pca": 3, "metric": "cosine"}])
def test_a_model_of_mapped_rows_is_that_of_an_array(options: dict[str, object]) -> None:
    values = np.random.default_rng(0).random((3000, 1000), np.float32)
    np.save("rows.npy", values)
    rows = np.load("rows.npy", mmap_mode="r")
    for name, given in [("held", values), ("mapped", rows)]:
        UMAP(n_epochs=10, random_state=1, **options).fit(given).save(name)
    assert resident_bytes() < 4 << 20
    assert Path("held").read_bytes() == Path("mapped").read_bytes()
    values[2999, 7] = np.nan
    np.save("gap.npy", values)
    with pytest.raises(ValueError, match=r"row 2999.*column 7"):
        UMAP(**options).fit(np.load("gap.npy", mmap_mode="r"))


@on_linux
def test_a_large_map_is_searched_in_shards_which_a_parameter_repeats() -> None:
    random = np.random.default_rng(0)
    values = random.standard_normal((20_000, 3), np.float32) @ random.standard_normal((3, 800), np.float32)
    np.save("rows.npy", values)
    rows = np.load("rows.npy", mmap_mode="r")
    found = nearfold.neighbors(rows, memory_limit=60 << 20, temp_dir=".", n_jobs=2)
    assert found.report["search"]["shards"] > 1
    assert resident_bytes() < 4 << 20
    again = nearfold.neighbors(values, shard_rows=found.report["search"]["shard_rows"])
    assert np.array_equal(found.indices, again.indices)


@pytest.mark.filterwarnings("ignore:.*disconnection distance", "ignore:.*variance", "ignore:.*set of copies")
def test_a_loaded_map_keeps_its_disconnected_rows(data: np.ndarray, tmp_path: Path) -> None:
    rows, path = np.vstack([data, np.full(8, 500), np.full(8, -500)]), tmp_path / "model"
    fitted = nearfold.UMAP(disconnection_distance=100, unique=True, n_epochs=10).fit(rows)
    fitted.save(path)
    loaded = nearfold.load(path)
    assert list(loaded.disconnected_) == list(fitted.disconnected_) == [240, 241]
    assert np.array_equal(loaded.embedding_, fitted.embedding_, equal_nan=True)
    assert np.array_equal(loaded.transform(data + 1), fitted.transform(data + 1))

    fitted.fit(np.vstack([rows, rows[-1]])).save(path)
    assert list(nearfold.load(path).disconnected_) == list(fitted.disconnected_) == [240, 241, 242]
    fitted.fit(rows, np.arange(len(rows)) % 3).save(path)
    assert list(nearfold.load(path).disconnected_) == [240, 241]

    sets = np.vstack([np.pad(data % 3, ((0, 0), (0, 1))), np.eye(9)[8]])
    nearfold.UMAP(metric="jaccard", n_epochs=10).fit(sets).save(path)
    loaded = nearfold.load(path)
    assert list(loaded.disconnected_) == [240]
    assert np.isfinite(loaded.embedding_).all()
