"""anndata, h5py and FlowIO."""

from pathlib import Path
from typing import Any

import anndata
import flowio
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from conftest import Nearfold
from numpy.testing import assert_allclose, assert_array_equal


def cells(values: np.ndarray) -> anndata.AnnData:
    obs = pd.DataFrame(
        {
            "type": pd.Categorical(["T", "B", None] * 20),
            "count": pd.array([1, None, 3] * 20, "Int64"),
            "good": [True, False] * 30,
        },
        index=[f"célula{row}" for row in range(60)],
    )
    ring = scipy.sparse.csr_matrix(sum(np.roll(np.eye(60), step, 1) for step in (-2, -1, 1, 2)))
    return anndata.AnnData(
        values,
        obs=obs,
        var=pd.DataFrame(index=list("abcde")),
        layers={"csr": scipy.sparse.csr_matrix(2 * values), "csc": scipy.sparse.csc_matrix(3 * values)},
        obsm={"X_pca": values[:, :3].astype(float), "table": pd.DataFrame(values, obs.index, list("vwxyz"))},
        obsp={"connectivities": ring},
        uns={"note": "kept", "nested": {"list": [1, 2]}},
    )


def contents(path: str) -> dict[str, Any]:
    """Every group and array, with its attributes and their types."""
    found = {}

    def visit(name: str, item: Any) -> None:
        attributes = {
            key: (repr(value), item.attrs.get_id(key).dtype.metadata) for key, value in item.attrs.items()
        }
        is_array = isinstance(item, h5py.Dataset)
        found[name] = (
            attributes,
            is_array and (item.dtype, item.compression, repr(np.array(item[()]).tolist())),
        )

    with h5py.File(path) as file:
        visit("/", file)
        file.visititems(visit)
    return found


@pytest.mark.parametrize("compression", [None, "gzip", "lzf"])
def test_each_matrix_of_an_h5ad_is_read(nearfold: Nearfold, values: np.ndarray, compression: Any) -> None:
    cells(values).write_h5ad("a.h5ad", compression=compression)
    assert_array_equal(nearfold.matrix("a.h5ad"), values)
    assert_array_equal(nearfold.matrix("a.h5ad --layer csr --columns b,d"), 2 * values[:, [1, 3]])
    assert_array_equal(nearfold.matrix("a.h5ad --key layers/csc"), 3 * values)
    assert_array_equal(nearfold.matrix("a.h5ad --obsm X_pca"), values[:, :3])
    assert_array_equal(nearfold.matrix("a.h5ad --key table"), values)
    assert nearfold.facts("a.h5ad --key connectivities")["stored_entries"] == 240
    assert '"obsm/X_pca"' in nearfold.refusal("inspect a.h5ad --key nothing")
    nearfold.run("inspect a.h5ad --labels count -o a.csv")
    lines = [line.split(",")[:4] for line in Path("a.csv").read_text("utf-8").splitlines()[:4]]
    assert lines[0] == ["id", "type", "good", "count"]
    assert lines[2:] == [["célula1", "B", "false", ""], ["célula2", "", "true", "3"]]


@pytest.mark.parametrize("libver", ["earliest", "latest"])
@pytest.mark.parametrize("entries", [0, 30])
def test_a_copy_has_the_layout_and_all_else_intact(
    nearfold: Nearfold, values: np.ndarray, libver: str, entries: int
) -> None:
    data = cells(values)
    data.obsm.update({f"X_{number}": values for number in range(entries)})
    with h5py.File("a.h5ad", "w", libver=libver) as file:
        anndata.io.write_elem(file, "/", data)
    for name in ["map.npy", "b.h5ad"]:
        nearfold.run(f"umap a.h5ad --key connectivities --from-graph --epochs 10 --seed 1 -o {name}")
    assert_array_equal(anndata.read_h5ad("b.h5ad").obsm["X_umap"], np.load("map.npy"))
    assert "replaces" in nearfold.run("umap b.h5ad --layer csr --dims 3 --epochs 10 -o c.h5ad")
    assert anndata.read_h5ad("c.h5ad").obsm["X_umap"].shape == (60, 3)
    copied, original = contents("c.h5ad"), contents("a.h5ad")
    results = ("obsm/X_umap", "uns/umap", "uns/nearfold")
    copied = {path: item for path, item in copied.items() if not path.startswith(results)}
    if libver == "latest":
        # Such a file is repacked, which gives the empty array that stands for None one unused value.
        assert copied.pop("raw")[0] == original.pop("raw")[0]
        assert anndata.read_h5ad("c.h5ad").raw is None
    assert copied == original


def test_a_copy_keeps_dropped_rows_and_takes_clusters(nearfold: Nearfold, values: np.ndarray) -> None:
    values[7, 1] = np.nan
    cells(values).write_h5ad("a.h5ad")
    with h5py.File("a.h5ad", "a") as file:
        # Older versions of h5py wrote each attribute under another name first, which leaves a flag on it.
        for group in [file, file["obs"], file["obsm"]]:
            group.attrs["draft"] = group.attrs.pop("encoding-type")
            h5py.h5a.rename(group.id, b"draft", b"encoding-type")
    assert 'row 8, column "b"' in nearfold.refusal("pca a.h5ad --dims 2 -o b.h5ad")
    for name in ["b.h5ad", "b.csv"]:
        nearfold.run(f"umap a.h5ad --missing drop --epochs 10 --cluster --seed 1 -o {name}")
    copy = anndata.read_h5ad("b.h5ad")
    assert list(np.flatnonzero(np.isnan(copy.obsm["X_umap"][:, 0]))) == [7]
    assert list(copy.obs) == ["type", "count", "good", "cluster"]
    assert list(copy.obs["cluster"].dropna().astype(int)) == list(pd.read_csv("b.csv")["cluster"])
    nearfold.run("plot b.h5ad --missing drop --color count -o b.svg")
    assert all(f">{name}<" in Path("b.svg").read_text() for name in ["umap2", "count"])


def test_the_oldest_h5ad_keeps_its_annotations_in_records(nearfold: Nearfold, values: np.ndarray) -> None:
    with h5py.File("old.h5ad", "w") as file:
        file["X"] = values
        file["obs"] = np.array([(f"c{row}", row % 2) for row in range(60)], [("index", "S3"), ("type", "i1")])
        file["var"] = np.array([(name,) for name in "abcde"], [("index", "S1")])
        file["obsm"] = np.array([(row[:3],) for row in values], [("X_pca", "f8", (3,))])
        file["uns/type_categories"] = np.array([b"T", b"B"])
    assert_array_equal(nearfold.matrix("old.h5ad --obsm X_pca"), values[:, :3])
    nearfold.run("tsne old.h5ad --labels type --iterations 10 -o map.csv")
    assert list(pd.read_csv("map.csv")["type"][:2]) == ["T", "B"]
    nearfold.run("tsne old.h5ad --iterations 10 -o new.h5ad")
    copy = anndata.read_h5ad("new.h5ad")
    assert_array_equal(copy.obsm["X_pca"], values[:, :3])
    assert copy.obsm["X_tsne"].shape == (60, 2)
    refusal = nearfold.refusal("tsne old.h5ad --cluster --iterations 900000000 -o new.h5ad")
    assert 'too old for a copy to take the column "cluster"' in refusal


@pytest.mark.parametrize("version", [2, 3])
def test_10x_hdf5(nearfold: Nearfold, values: np.ndarray, version: int) -> None:
    counts = scipy.sparse.csc_matrix(np.abs(10 * values.T).astype(np.int32))
    names = np.array(list("abcde"), "S")
    features = {"genes": names, "gene_names": names}
    if version == 3:
        kinds = np.array(["Gene Expression"] * 5, "S")
        features = {"features/id": names, "features/name": names, "features/feature_type": kinds}
    matrix = {"data": counts.data, "indices": counts.indices, "indptr": counts.indptr, "shape": counts.shape}
    with h5py.File("a.h5", "w") as file:
        for name, array in (matrix | features | {"barcodes": np.arange(60).astype("S")}).items():
            file.create_dataset(
                f"{'matrix' if version == 3 else 'hg19'}/{name}", data=array, compression="gzip"
            )
    assert_array_equal(nearfold.matrix("a.h5"), counts.toarray().T)
    assert nearfold.facts("a.h5")["embedded"] == list("abcde")


def test_an_absurd_hdf5_shape_is_refused(nearfold: Nearfold) -> None:
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("data", (10**9, 10**4), "f4", chunks=(10, 10))
    assert "too short to hold" in nearfold.refusal("inspect a.h5 --key data")


def test_fcs_files_are_pooled_compensated_and_written_back(nearfold: Nearfold, values: np.ndarray) -> None:
    spillover = np.array([[1, 0.25, 0], [0.125, 1, 0.5], [0, 0.25, 1]])
    keywords = {"spillover": "3,A,B,C," + ",".join(map(str, spillover.flat)), "timestep": "0.5", "p3g": "2"}
    for name, half in [("one.fcs", values[:30]), ("two.fcs", values[30:])]:
        with Path(name).open("wb") as file:
            flowio.create_fcs(file, half.ravel().tolist(), ["Time", "FSC-A", "A", "B", "C"], None, keywords)
    events = np.vstack([flowio.FlowData(name).as_array() for name in ["one.fcs", "two.fcs"]])
    assert_array_equal(nearfold.matrix("one.fcs two.fcs --columns all"), events)
    expected = np.arcsinh(events[:, 2:] @ np.linalg.inv(spillover) / [5, 150, 5])
    assert_allclose(
        nearfold.matrix("one.fcs two.fcs --compensate --arcsinh 5,B=150"), expected, rtol=1e-6, atol=1e-12
    )

    for name in ["map.fcs", "map.npy"]:
        nearfold.run(f"umap one.fcs two.fcs --compensate --arcsinh 5 --epochs 10 --seed 1 -o {name}")
    written = flowio.FlowData("map.fcs")
    assert written.pnn_labels == ["Time", "FSC-A", "A", "B", "C", "sample", "umap1", "umap2"]
    assert_array_equal(written.as_array(), np.c_[events, np.repeat([1, 2], 30), np.load("map.npy")])
    assert (written.text["spillover"], written.text["sample2"]) == (keywords["spillover"], "two")
    assert written.channels[7]["pnr"] > np.abs(np.load("map.npy")[:, 0]).max()
    nearfold.run("inspect map.fcs --columns umap1 -o again.csv")
    assert list(pd.read_csv("again.csv")["sample"]) == ["one"] * 30 + ["two"] * 30


def test_a_model_of_compensated_events_compensates_new_ones(nearfold: Nearfold, values: np.ndarray) -> None:
    with Path("a.fcs").open("wb") as file:
        keywords = {"spillover": "2,A,B,1,0.5,0.25,1"}
        flowio.create_fcs(file, (100 * values).ravel().tolist(), list("ABCDE"), None, keywords)
    nearfold.run("umap a.fcs --compensate --arcsinh 5 --epochs 10 --save-model with.model -o map.npy")
    nearfold.run("inspect a.fcs --compensate -o compensated.csv")
    for rows, is_doubted in [("a.fcs", False), ("a.fcs --compensate", False), ("compensated.csv", True)]:
        messages = nearfold.run(f"transform with.model {rows} -o placed.npy")
        assert messages.count("must be compensated already") == messages.count("warning") == is_doubted
        assert_array_equal(np.load("placed.npy"), np.load("map.npy"))

    nearfold.run("umap a.fcs --epochs 10 --save-model without.model -o map.npy")
    assert "not fitted with --comp" in nearfold.run(
        "transform without.model a.fcs --compensate -o placed.npy"
    )


@pytest.mark.parametrize(("classes", "numbers"), [(["B", "T"], [1, 2]), (["0", "7"], [0, 7])])
def test_fcs_gets_the_chosen_events_and_numbers_for_their_classes(
    nearfold: Nearfold, values: np.ndarray, classes: list[str], numbers: list[int]
) -> None:
    with Path("a.fcs").open("wb") as file:
        flowio.create_fcs(file, values.ravel().tolist(), list("ABCDE"))
    pd.DataFrame({"type": np.where(values[:, 0] > 0, *classes)}).to_csv("types.csv", index=False)
    nearfold.run("umap a.fcs --labels types.csv --epochs 10 --save-model a.model -o map.npy")
    for name in ["b.fcs", "b.csv"]:
        nearfold.run(f"transform a.model a.fcs --where B>0 -o {name}")
    written, predicted = flowio.FlowData("b.fcs"), pd.read_csv("b.csv", dtype=str)["predicted_type"]
    assert_array_equal(written.as_array()[:, :5], values[values[:, 1] > 0])
    stored = written.as_array()[:, written.pnn_labels.index("predicted_type")].astype(int)
    assert list(stored) == [numbers[classes.index(name)] for name in predicted]
    assert [written.text[f"predicted_type_{number}"] for number in numbers] == classes
