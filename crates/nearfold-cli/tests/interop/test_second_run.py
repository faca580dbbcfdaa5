"""An output that is read again: earlier results make way, and are not taken for data."""

from pathlib import Path

import anndata
import flowio
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from conftest import Nearfold
from numpy.testing import assert_array_equal
from test_channels import GROUPS, fcs, stained
from test_h5ad_output import QUICK, dense, read

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FIRST = f"--genes 40 --pca 8 {QUICK}"


@pytest.fixture
def mapped(nearfold: Nearfold) -> anndata.AnnData:
    """Writes the counts as raw.h5ad, and their corrected map as mapped.h5ad."""
    random = np.random.default_rng(0)
    rates = random.gamma(0.7, 3, (3, 80))[np.arange(120) % 3]
    obs = pd.DataFrame({"site": ["a", "b"] * 60, "type": list("xyz") * 40}, [f"c{row}" for row in range(120)])
    matrix = scipy.sparse.csr_matrix(random.poisson(rates).astype(np.float32))
    anndata.AnnData(matrix, obs).write_h5ad("raw.h5ad")
    nearfold.run(f"umap raw.h5ad --batch site {FIRST} -o mapped.h5ad")
    return read("mapped.h5ad")


def assert_same_slots(ours: anndata.AnnData, expected: anndata.AnnData) -> None:
    assert ours.var.equals(expected.var)
    for name in ["obsm", "varm", "obsp"]:
        assert set(getattr(ours, name)) == set(getattr(expected, name))
        for key, matrix in getattr(expected, name).items():
            assert_array_equal(dense(getattr(ours, name)[key]), dense(matrix), key)


@pytest.mark.parametrize(
    "flags",
    [
        "--genes 20 --pca 5",
        "--genes 40 --pca 8 --batch type",
        "--genes 40 --pca 8 --where type=x,y --batch site",
        "--no-counts",
    ],
)
def test_a_second_run_gives_what_a_first_would(
    nearfold: Nearfold, mapped: anndata.AnnData, flags: str
) -> None:
    mapped.write_h5ad("saved.h5ad")
    nearfold.run(f"umap raw.h5ad {flags} {QUICK} -o expected.h5ad")
    for name in ["mapped.h5ad", "saved.h5ad"]:
        messages = nearfold.run(f"umap {name} {flags} {QUICK} -o again.h5ad")
        assert_same_slots(read("again.h5ad"), read("expected.h5ad"))
        assert "without the input's" not in messages
        assert ('"obsm/X_pca_harmony"' in messages) == ("--batch" not in flags)
    nearfold.run(f"umap again.h5ad --batch site {FIRST} -o third.h5ad")
    if "--where" not in flags:
        assert_same_slots(read("third.h5ad"), mapped)


def test_slots_that_the_user_has_changed_stay(nearfold: Nearfold, mapped: anndata.AnnData) -> None:
    mapped.obsm["X_pca"][-1, -1] += 1
    mapped.obsm["X_pca_harmony"] *= 2
    mapped.obsp["connectivities"] *= 0.5
    mapped.var["highly_variable"] = ~mapped.var["highly_variable"]
    mapped.write_h5ad("own.h5ad")
    messages = nearfold.run(f"umap own.h5ad --batch site --pca 5 {QUICK} -o again.h5ad")
    assert "the file's highly_variable" in messages
    assert "obsm/X_pca_harmony replaces" in messages
    again = read("again.h5ad")
    assert again.obsm["X_pca_harmony"].shape == (120, 5)
    for key in ["X_umap", "X_pca_harmony"]:
        mapped.obsm[key] = again.obsm[key]
    assert_same_slots(again, mapped)


@pytest.mark.parametrize("key", ["X_pca", "X_pca_harmony"])
def test_what_is_embedded_stays(nearfold: Nearfold, mapped: anndata.AnnData, key: str) -> None:
    nearfold.run(f"umap mapped.h5ad --obsm {key} --neighbors 6 {QUICK} -o again.h5ad")
    again = read("again.h5ad")
    assert set(again.obsm) == {"X_umap", "X_pca", key}
    assert_array_equal(again.obsm[key], mapped.obsm[key])
    assert_array_equal(again.varm["PCs"], mapped.varm["PCs"])
    assert again.obsp["distances"].nnz == 120 * 5


def test_our_variable_genes_are_chosen_again_from_zarr(nearfold: Nearfold, mapped: anndata.AnnData) -> None:
    mapped.write_zarr("mapped.zarr")
    assert "the file's highly_variable" not in nearfold.run(f"umap mapped.zarr {QUICK} -o map.csv")


@pytest.mark.parametrize("inputs", ["a.zarr", "a.h5ad b.h5ad"])
def test_a_new_file_says_once_what_it_lacks(nearfold: Nearfold, mapped: anndata.AnnData, inputs: str) -> None:
    mapped.var["feature_name"], mapped.var["length"] = [f"S{gene}" for gene in range(80)], 7
    mapped.write_h5ad("a.h5ad")
    mapped.layers["spliced"] = mapped.X
    mapped.write_h5ad("b.h5ad")
    mapped.write_zarr("a.zarr")
    messages = nearfold.run(f"umap {inputs} {FIRST} -o new.h5ad")
    [warning] = [line for line in messages.splitlines() if "without the input's" in line]
    assert warning.endswith('"layers/spliced", "obsm/X_pca_harmony", "var/length"')
    assert list(read("new.h5ad").var) == ["feature_name", "highly_variable"]


def channels(path: str) -> pd.DataFrame:
    file = flowio.FlowData(path)
    return pd.DataFrame(np.reshape(file.events, (file.event_count, -1)), columns=file.pnn_labels)


def test_new_fcs_results_take_the_plain_names(nearfold: Nearfold) -> None:
    Path("a.fcs").write_bytes(fcs("A,B,C", stained()))
    nearfold.run(f"umap a.fcs --dims 3 --cluster {QUICK} -o b.fcs")
    assert '"cluster_input"' in nearfold.run(f"umap b.fcs --cluster {QUICK} -o c.fcs")
    nearfold.run(f"umap a.fcs --cluster {QUICK} -o expected.fcs")
    earlier, expected = channels("b.fcs").iloc[:, 3:].add_suffix("_input"), channels("expected.fcs")
    assert channels("c.fcs").equals(pd.concat([expected.iloc[:, :3], earlier, expected.iloc[:, 3:]], axis=1))


def test_what_fcs_and_h5ad_cannot_hold_is_reported(nearfold: Nearfold) -> None:
    for name in "ab":
        Path(f"{name}.fcs").write_bytes(fcs("FSC-A,A,B,C", stained(columns=4)))
    Path("donors.csv").write_text("sample,donor\na,x\nb,y\n")
    line = f"umap a.fcs b.fcs --metadata donors.csv {QUICK} -o"
    assert 'no place for "donor";' in nearfold.run(f"{line} c.fcs")
    assert 'without the input\'s "FSC-A"' in nearfold.run(f"{line} c.h5ad")


def test_predictions_are_read_back_as_classes_and_not_as_data(nearfold: Nearfold) -> None:
    Path("a.fcs").write_bytes(fcs("A,B,C", stained()))
    types = np.array(["T", "B", "NK"])[GROUPS]
    pd.DataFrame({"type": types}).to_csv("types.csv", index=False)
    nearfold.run(f"umap a.fcs --labels types.csv {QUICK} --save-model a.model -o map.npy")
    for name in ["b.fcs", "b.csv", "b.parquet"]:
        nearfold.run(f"transform a.model a.fcs -o {name}")
        assert nearfold.matrix(name).shape == (300, 3 if name == "b.fcs" else 2)
    nearfold.run("transform a.model b.fcs -o c.fcs")
    assert nearfold.matrix("c.fcs").shape == (300, 3)
    for column in ["predicted_type", "predicted_type_input"]:
        nearfold.run(f"inspect c.fcs --labels {column} -o labelled.csv")
        assert_array_equal(pd.read_csv("labelled.csv")[column], types)
    assert_array_equal(nearfold.matrix("b.fcs --where predicted_type=NK"), stained()[GROUPS == 2])
    nearfold.run("summarize b.fcs --by predicted_type -o summary.csv")
    assert set(pd.read_csv("summary.csv")["predicted_type"]) == {"T", "B", "NK"}


def test_an_event_without_a_class_has_an_empty_label(nearfold: Nearfold) -> None:
    names: dict[str, object] = {"PREDICTED_TYPE_1": "T", "PREDICTED_TYPE_2": "B"}
    Path("a.fcs").write_bytes(fcs("A,B,C,predicted_type", np.c_[stained(), GROUPS], names))
    nearfold.run("inspect a.fcs --labels predicted_type -o labelled.csv")
    assert list(pd.read_csv("labelled.csv", na_filter=False)["predicted_type"][:3]) == ["", "T", "B"]
