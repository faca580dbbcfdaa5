"""Small files under the names that the manual's examples use. Each has three groups of rows."""

import shutil
from pathlib import Path

import anndata
import flowio
import numpy as np
import pandas as pd
from blocks import ROOT
from scipy.io import mmwrite
from scipy.sparse import coo_matrix
from sklearn.decomposition import PCA
from sklearn.neighbors import kneighbors_graph

TYPES = np.array(["B", "NK", "T"])
TOPICS = np.array(["cooking", "sport", "travel"])
MARKERS = {"FITC-A": "CD3", "PE-A": "CD4", "APC-A": "CD8", "PerCP-A": "CD19", "BV510-A": "Viability"}


def grouped(rows: int, columns: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Each group is high in every third column."""
    groups = np.arange(rows) % 3
    centres = 4 * (np.arange(columns) % 3 == groups[:, None])
    return groups, np.random.default_rng(seed).normal(centres, 0.5).astype(np.float32)


def write_all(folder: Path) -> None:
    shutil.copytree(ROOT / "examples", folder / "examples")
    write_cells(folder)
    for seed, name in enumerate(["sample1", "sample2", "later"]):
        write_counts(folder / name, seed)
    (folder / "samples.csv").write_text("sample,donor\nsample1,D1\nsample2,D2\n")
    (folder / "names.csv").write_text("cluster,cell_type\n0,B\n1,NK\n2,T\n")
    write_birds(folder / "birds.csv.gz")
    np.savetxt(folder / "bare.csv", grouped(100, 4, 0)[1], delimiter=",")
    np.save(folder / "large.npy", grouped(51_000, 3, 0)[1])
    (folder / "samples").mkdir()
    for seed, name in enumerate(["samples/day0.fcs", "samples/day7.fcs", "later.fcs"]):
        write_events(folder / name, seed)
    write_articles(folder / "articles.parquet", range(300))
    write_articles(folder / "more-articles.parquet", range(300, 330))


def write_cells(folder: Path) -> None:
    groups, values = grouped(300, 60, 0)
    table = pd.DataFrame(values, [f"cell{row}" for row in range(300)], [f"gene{at}" for at in range(60)])
    table.assign(type=TYPES[groups]).to_csv(folder / "cells.csv")
    (folder / "types.txt").write_text("\n".join(TYPES[groups]))
    np.save(folder / "part1.npy", values[:200])
    np.save(folder / "part2.npy", values[200:])

    cells = anndata.AnnData(table)
    cells.obs["cell_type"] = pd.Categorical(TYPES[groups])
    cells.obs["plate"] = pd.Categorical(np.arange(300) % 2).rename_categories(["p1", "p2"])
    cells.layers["counts"] = np.round(np.exp(values))
    cells.obsm["X_pca"] = PCA(10, random_state=0).fit_transform(values)
    cells.obsp["distances"] = kneighbors_graph(values, 90, mode="distance")
    cells.obsp["connectivities"] = kneighbors_graph(values, 15)
    cells.write_h5ad(folder / "cells.h5ad")


def write_counts(folder: Path, seed: int) -> None:
    """A 10x folder with a bias of its own. The groups differ in size, which fixes their clusters' numbers."""
    random, groups = np.random.default_rng(seed), np.repeat(range(3), [45, 35, 25])
    rates = (1 + 6 * (np.arange(60) % 3 == groups[:, None])) * random.lognormal(0, 0.1, 60)
    folder.mkdir()
    mmwrite(folder / "matrix.mtx", coo_matrix(random.poisson(rates).T))
    (folder / "barcodes.tsv").write_text("".join(f"cell{row}-1\n" for row in range(len(groups))))
    (folder / "features.tsv").write_text("".join(f"ID{at}\tgene{at}\tGene Expression\n" for at in range(60)))


def write_birds(path: Path) -> None:
    row = np.arange(30)
    sizes = {"bill": 35.5 + row, "depth": 13.1 + row / 4, "flipper": 180 + 2 * row, "mass": 3000 + 100 * row}
    birds = pd.DataFrame({"id": row, "species": "gull", "island": "north", **sizes})
    birds.to_csv(path, sep=";", decimal=",", index=False)


def write_events(path: Path, seed: int) -> None:
    _, scaled = grouped(150, len(MARKERS), seed)
    spillover = np.eye(len(MARKERS)) + 0.125 * np.eye(len(MARKERS), k=1)
    events = np.c_[np.arange(150), np.full(150, 5e4), 150 * np.sinh(scaled) @ spillover]
    keywords = {"spillover": ",".join(map(str, [len(MARKERS), *MARKERS, *spillover.flat]))}
    channels, markers = ["Time", "FSC-A", *MARKERS], ["", "", *MARKERS.values()]
    with path.open("wb") as file:
        flowio.create_fcs(file, events.ravel().tolist(), channels, markers, keywords)


def write_articles(path: Path, ids: range) -> None:
    groups, vectors = grouped(len(ids), 48, ids.start)
    titles = [f"On {topic}, part {number}" for topic, number in zip(TOPICS[groups], ids, strict=True)]
    table = pd.DataFrame({"id": ids, "title": titles, "topic": TOPICS[groups], "embedding": list(vectors)})
    table.to_parquet(path)
