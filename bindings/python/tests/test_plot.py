"""`plot` draws from arrays and AnnData what the command draws from files."""

import subprocess
import sys
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import nearfold

GROUPS = np.arange(150) % 3


def command(line: str) -> None:
    subprocess.run([sys.executable, "-m", "nearfold", *line.split()], check=True, capture_output=True)


@pytest.fixture
def cells(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> anndata.AnnData:
    """Also as cells.h5ad. The cell in row 4 has no counts."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    counts = random.poisson(random.gamma(1, 2, (3, 40))[GROUPS]) * (np.arange(150) != 4)[:, None]
    cells = anndata.AnnData(sparse.csr_matrix(counts, dtype=np.float32))
    cells.obs_names, cells.var_names = [f"cell{row}" for row in range(150)], [f"G{at}x" for at in range(40)]
    cells.obs["donor"] = pd.Categorical(np.where(np.arange(150) < 70, "D1", "D2"))
    cells.write_h5ad("cells.h5ad")
    return cells


def test_an_anndata_is_drawn_as_its_file_is(cells: anndata.AnnData) -> None:
    command("tsne cells.h5ad --iterations 2 -o first.h5ad")
    command("umap first.h5ad --target-sum 70 --exclude G1x --cluster --epochs 5 -o mapped.h5ad")
    command("plot mapped.h5ad --color G3x,cluster --split donor --palette tab10,magma -o command.svg")
    for backed in (None, "r"):
        mapped = anndata.read_h5ad("mapped.h5ad", backed=backed)
        nearfold.plot(mapped, "python.svg", color=["g3x", "cluster"], split="donor", palette="tab10,magma")
        assert Path("python.svg").read_text() == Path("command.svg").read_text()


def test_the_command_draws_the_map_that_python_made_last(cells: anndata.AnnData) -> None:
    command("tsne cells.h5ad --iterations 2 -o first.h5ad")
    mapped = anndata.read_h5ad("first.h5ad")[5:].copy()
    nearfold.scanpy.neighbors(mapped, use_rep="X", arcsinh=3)
    nearfold.scanpy.umap(mapped, maxiter=5)
    mapped.write_h5ad("mapped.h5ad")
    command("plot mapped.h5ad --color G3x -o command.svg")
    nearfold.plot(mapped, "python.svg", color="G3x")
    picture = Path("python.svg").read_text()
    assert picture == Path("command.svg").read_text()
    assert ">umap1<" in picture
    assert "asinh(x / 3)" in picture


def test_values_that_were_transformed_since_get_no_second_arcsinh(cells: anndata.AnnData) -> None:
    cells.X = cells.X * 50
    nearfold.scanpy.tsne(cells, use_rep="X", arcsinh=3)
    cells.X.data = np.arcsinh(cells.X.data / 3)
    cells.write_h5ad("later.h5ad")
    command("plot later.h5ad --color G3* -o command.svg")
    nearfold.plot(cells, "python.svg", color="G3*")
    assert Path("python.svg").read_text() == Path("command.svg").read_text()
    assert "asinh" not in Path("python.svg").read_text()


def test_features_of_any_type_follow_the_layouts_rows(cells: anndata.AnnData) -> None:
    frame = cells.to_df()
    layout = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 2)), frame.index)
    options = {"color": ["G2x", "G7x"], "counts": True, "dpi": 50}
    expected = nearfold.plot(layout, features=frame, **options)
    assert nearfold.plot(layout, features=frame.sample(frac=1, random_state=0), **options) == expected
    assert nearfold.plot(layout, features=cells.X, feature_names=cells.var_names, **options) == expected
    assert nearfold.plot(layout, features=frame, **options | {"counts": False}) != expected


def test_what_cannot_be_drawn_is_named(cells: anndata.AnnData) -> None:
    layout, frame = np.random.default_rng(0).normal(size=(150, 2)), cells.to_df()
    for options, expected in [
        ({"features": frame, "color": "G2"}, "G2x"),
        ({"features": cells.X}, "feature_names"),
        ({"features": frame[1:], "color": "G2x"}, "150 rows"),
        ({"features": frame / 2, "color": "G2x", "counts": True}, "whole numbers"),
        ({"features": frame, "color": "G2x", "arcsinh": -1}, "from 0 up"),
        ({"arcsinh": 5}, "features"),
        ({"split": "donor"}, "split is 'donor'"),
        ({"palette": "rainbow2"}, "viridis"),
        ({"layer": "counts"}, "AnnData"),
    ]:
        with pytest.raises(ValueError, match=expected):
            nearfold.plot(layout, **options)
    with pytest.raises(ValueError, match="no map"):
        nearfold.plot(cells)


def test_a_widgets_selection_counts_the_rows_that_have_no_place(cells: anndata.AnnData) -> None:
    cells.obsm["X_umap"] = np.random.default_rng(0).normal(size=(150, 2))
    cells.obsm["X_umap"][4] = np.nan
    widget, seen = nearfold.plot(cells, interactive=True), []
    widget.observe(lambda change: seen.append(change.new.tolist()), "selection")
    widget.set_state({"selection": memoryview(bytes([0b0001_1000, *bytes(18)]))})
    assert seen == [[3, 5]]
    widget.selection = cells.obs_names.isin(["cell4", "cell9"])
    assert bytes(widget.get_state("selection")["selection"])[:2] == bytes([0, 1])
    with pytest.raises(ValueError, match="from 0 to 149"):
        widget.selection = [150]


def test_a_summary_is_drawn_as_its_file_is(cells: anndata.AnnData) -> None:
    command("summarize cells.h5ad --by donor -o markers.parquet")
    command("plot markers.parquet --kind heatmap --top 3 -o command.svg")
    nearfold.plot_summary(pd.read_parquet("markers.parquet"), "python.svg", kind="heatmap", top=3)
    assert Path("python.svg").read_text() == Path("command.svg").read_text()
    with pytest.raises(ValueError, match="summarize"):
        nearfold.plot_summary(cells.obs)


@pytest.mark.parametrize("kind", ["Int64", "float64"])
def test_cluster_numbers_with_a_missing_one_are_classes(kind: str) -> None:
    layout, clusters = np.random.default_rng(0).normal(size=(150, 2)), pd.Series(GROUPS, name="cluster")
    numbers, text = (clusters.astype(each).mask(clusters.index == 7) for each in (kind, str))
    for argument in ("color", "split"):
        expected = nearfold.plot(layout, dpi=50, **{argument: text})
        assert nearfold.plot(layout, dpi=50, **{argument: numbers}) == expected


def test_a_column_of_vectors_is_left_out(tmp_path: Path) -> None:
    layout = np.random.default_rng(0).normal(size=(150, 2))
    frame = pd.DataFrame({"group": GROUPS, "tags": [np.array(["a", "b"])] * 150, "embedding": list(layout)})
    nearfold.plot(layout, tmp_path / "all.html", color="group", columns=frame)
    nearfold.plot(layout, tmp_path / "rest.html", color="group", columns=frame[["group", "tags"]])
    assert (tmp_path / "all.html").read_bytes() == (tmp_path / "rest.html").read_bytes()
