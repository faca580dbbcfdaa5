"""What sets a selection apart, checked against `nearfold summarize` and SciPy."""

import io
from collections.abc import Callable
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from map_page import GREEN, HIGHEST, LOWEST, ZERO, Box, MapPage, pixels_of, read_csv
from PIL import Image
from pytest import approx
from scipy import sparse, stats
from selenium.webdriver import Keys

KANG = Path(__file__).resolve().parents[5] / "shared/data/real/kang.h5ad"
MARKUP = "</script><b id=made>&amp;"

# The page rounds an AUC to 0.01, and finds it from 255 steps.
AUC_ERROR = 0.01


def write_cells(path: Path) -> None:
    """Four types of 60 cells, each with five genes of its own. A third or two are treated."""
    random, types = np.random.default_rng(0), np.arange(240) // 60
    rates = np.tile(np.r_[np.full(20, 0.05), random.uniform(0.2, 3, 60)], (240, 1))
    for gene in range(20):
        rates[types == gene // 5, gene] = 2 + 3 * (gene % 5)
    is_treated = (np.arange(240) % 3 == 0) ^ (types % 2 == 0)
    obs = pd.DataFrame({"condition": np.where(is_treated, "stim", "ctrl")}, [f"c{row}" for row in range(240)])
    var = pd.DataFrame(index=[f"G{gene}{MARKUP if gene % 5 == 4 else ''}" for gene in range(80)])
    anndata.AnnData(sparse.csr_matrix(random.poisson(rates).astype("f4")), obs, var).write_h5ad(path)


def lasso_cluster_2(view: MapPage) -> None:
    """Around all but its strays."""
    view.press("only", beside="2")
    down, across = np.nonzero(pixels_of(view.picture(), GREEN))
    view.press("Show all")
    (left, right), (top, bottom) = np.percentile([across, down], [2, 98], axis=1).T
    view.drag(Box(left, top, right, bottom).loop(6), key=Keys.SHIFT)


def follow_a_cluster(nearfold: Callable[..., MapPage], folder: Path, path: Path) -> None:
    view = nearfold("umap", path, "--cluster", "-o", "map.h5ad", "--plot", "map.html")
    cells = anndata.read_h5ad(folder / "map.h5ad")
    assert view.driver.title == f"UMAP of {cells.n_obs:,} cells"
    lasso_cluster_2(view)
    exported = view.exported()
    is_chosen = cells.obs_names.isin([row["id"] for row in exported])
    assert (cells.obs["cluster"][is_chosen].astype(str) == "2").mean() > 0.8
    places = np.array([[row["umap1"], row["umap2"]] for row in exported], dtype="f4")
    assert (places == cells.obsm["X_umap"][is_chosen]).all()
    assert not set(exported[0]) & set(cells.var_names)

    counts = anndata.read_h5ad(path).to_df()
    shares = counts.div(counts.sum(axis=1), axis=0)
    ranks = stats.rankdata(shares, axis=0)[is_chosen].mean(axis=0)
    aucs = pd.Series((ranks - (is_chosen.sum() + 1) / 2) / (~is_chosen).sum(), cells.var_names)
    higher, lower = view.table("#higher"), view.table("#lower")
    for lines, best in [(higher, aucs.nlargest(8)), (lower, aucs.nsmallest(4))]:
        assert [aucs[gene] for gene, *_ in lines] == approx(list(best), abs=AUC_ERROR)
        assert [float(auc) for *_, auc in lines] == approx([aucs[gene] for gene, *_ in lines], abs=AUC_ERROR)
    gene, here, rest, _ = higher[0]
    has_gene = [100 * (counts[gene][side] > 0).mean() for side in (is_chosen, ~is_chosen)]
    assert [float(text.strip("<>%")) for text in (here, rest)] == approx(has_gene, abs=1)
    make_up = {name: int(count) for name, count, *_ in view.table("#shares") if count != "0"}
    assert make_up == cells.obs["condition"][is_chosen].astype(str).value_counts().to_dict()

    view.click(view.element("#higher tbody button"))
    assert (view.value("#color"), view.texts("#unit")) == (gene, ["log-normalised"])
    # The rest of the map keeps its colours: here, that of cells without the gene.
    assert pixels_of(view.picture(), ZERO, papers=(0.2, 0.3, 0.4)).getbbox()
    view.name("Monocytes")
    assert "Monocytes" in view.boxes("#names span")

    picture = Image.open(io.BytesIO(view.download("Save PNG", "map.png"))).convert("RGB")
    assert max(picture.size) > 2000
    # The colour bar lies to the right of the points.
    is_colored = np.ptp(pixels := np.asarray(picture), axis=2) > 40
    edge = np.flatnonzero(is_colored.any(axis=0))[-1] - 20
    bar = pixels[is_colored[:, edge], edge].tolist()
    assert len(bar) > 400
    assert [*bar[2], *bar[-3]] == approx([*HIGHEST, *LOWEST], abs=10)
    assert pixels_of(picture.crop((0, 0, edge - 60, picture.height)), HIGHEST).getbbox()

    (folder / "names.csv").write_bytes(view.download("Export names", "names.csv"))
    flags = ["--metadata", "names.csv", "--where", "name=Monocytes"]
    nearfold("pca", path, *flags, "--dims", 2, "-o", "named.csv")
    assert [row["id"] for row in read_csv((folder / "named.csv").read_bytes())] == list(
        cells.obs_names[is_chosen]
    )

    view.search(gene.lower())
    assert view.texts("#offers button")[0] == gene
    assert next(iter(view.colorings(gene.lower()))) == gene
    view.color_by("cluster")
    view.click(view.element("#offers button"))
    assert (view.value("#color"), view.texts("#subject")) == (gene, ["name: Monocytes"])
    view.expect("#made")


def test_a_lassoed_cluster_is_explained_named_and_saved(
    nearfold: Callable[..., MapPage], folder: Path
) -> None:
    write_cells(folder / "cells.h5ad")
    follow_a_cluster(nearfold, folder, folder / "cells.h5ad")


if KANG.exists():

    def test_a_cluster_of_real_blood_cells_is_too(nearfold: Callable[..., MapPage], folder: Path) -> None:
        follow_a_cluster(nearfold, folder, KANG)


def test_a_page_with_only_some_genes_says_so_and_offers_those_asked_for_first(
    nearfold: Callable[..., MapPage], folder: Path
) -> None:
    write_cells(folder / "cells.h5ad")
    nearfold("pca", "cells.h5ad", "--dims", 2, "-o", "map.h5ad")
    view = nearfold("plot", "map.h5ad", "--color", "G71,G7", "--feature-size", 0, "-o", "map.html")
    assert list(view.colorings()) == ["G71", "G7", "None", "condition"]
    view.type("g7")
    assert view.texts("#color-options .name") == ["G7", "G71"]
    assert "holds 2 of the 80 genes" in view.texts("#color-footnote")[0]
    view.type(Keys.DOWN, Keys.UP, Keys.ENTER)
    assert view.value("#color") == "G7"
    view.type(Keys.TAB, Keys.RIGHT)
    cells = anndata.read_h5ad(folder / "cells.h5ad").to_df()
    view.expect("#shown", f"{(cells['G7'] > 0).sum()} of 240 cells")
    assert view.texts("#filters span")[0].startswith("G7: ≈")


def test_the_words_of_a_class_are_those_that_summarize_finds(
    plot: Callable[..., MapPage], nearfold: Callable[..., MapPage], folder: Path
) -> None:
    random = np.random.default_rng(0)
    common = ["the", "of", "a", "2020", "and", "tool", MARKUP]
    own = [
        ["naïve", "Straße", "L'été", "COVID-19", "Cafe\u0301", "ΟΔΟΣ", "机器学习", "猫", "हिन्दी", "CD4+"],
        ["perl", "module"],
        ["font"],
    ]
    rows = [
        (
            row // 40,
            " ".join(random.choice(common + own[row // 40], 8)),
            row // 40 + row / 400,
            row // 40 * 9 + row % 5,
            row % 8,
        )
        for row in range(120)
    ]
    view = plot(["cluster", "title", "age", "umap1", "umap2"], rows)
    (caption,) = [name for name in view.boxes("#names span") if name.startswith("1 · ")]
    assert "perl" in caption
    assert caption in view.legend()

    nearfold(
        "summarize",
        "layout.csv",
        "--by",
        "cluster",
        "--text",
        "title",
        "--columns",
        "age",
        "--words",
        "words.csv",
    )
    words = [row for row in read_csv((folder / "words.csv").read_bytes()) if row["cluster"] == "0"]
    view.press("select", beside="0")
    view.settle()
    view.press("more")
    lines = view.table("[id^=words]")
    assert [word for word, *_ in lines] == [row["word"] for row in words]
    assert [float(line[1].strip("%")) for line in lines] == approx(
        [100 * float(row["share"]) for row in words], abs=0.51
    )
    assert view.table("#numbers") == [["age", "0.05", "1.70", "0.00"]]

    view.press("机器")
    view.expect("#legend .count", *map(str, [count := sum("机器" in row[1] for row in rows), 120 - count]))
    view.drag([view.boxes("#names span")[caption].middle])
    view.name("Perl")
    assert {"Perl", caption} & set(view.boxes("#names span")) == {"Perl"}
    view.expect("#made")


def test_a_rare_high_value_shows_among_zeros(plot: Callable[..., MapPage]) -> None:
    rows = [(row / 1000 if row < 20 else 9.5 * (row == 500), 0, row % 2) for row in range(1000)]
    view = plot(["level", "umap1", "umap2"], rows, "--color", "level")
    red, green, blue = view.picture().getpixel((400, 744))
    assert (red, green, blue) == approx(HIGHEST, abs=60)
