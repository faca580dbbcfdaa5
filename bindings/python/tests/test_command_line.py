"""The package and the command line give the same bytes, and read each other's models."""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import nearfold
from nearfold import PCA, TSNE, UMAP

MAPS = {
    "tsne": TSNE(),
    "tsne --perplexity 10 --learning-rate 800 --iterations 50 --early-exaggeration 6 --init random": TSNE(
        perplexity=10, learning_rate=200, max_iter=300, early_exaggeration=6, init="random"
    ),
    "tsne --dims 3 --dof 1.5 --learning-rate 300 --theta 0.3 --iterations 9": TSNE(
        3, learning_rate=100, angle=0.3, max_iter=259
    ),
    "umap": UMAP(),
    "umap --neighbors 8 --dims 5 --min-dist 0 --metric cosine --epochs 40 --negative-samples 3": UMAP(
        8, 5, min_dist=0, metric="cosine", n_epochs=40, negative_sample_rate=3
    ),
    "umap --landmarks 0.5 --standardize --pca 4": UMAP(landmarks=0.5, standardize=True, pca=4),
    "tsne --arcsinh 5 --iterations 50": TSNE(arcsinh=5, max_iter=300),
    "umap --arcsinh 2=150,8=5 --standardize": UMAP(arcsinh=[0, 150, 0, 0, 0, 0, 0, 5], standardize=True),
}


@pytest.fixture(autouse=True)
def _files(tmp_path: Path, data: np.ndarray) -> None:
    np.save(tmp_path / "data.npy", data)
    np.save(tmp_path / "new.npy", data + 0.5)


@pytest.mark.parametrize("line", MAPS)
def test_maps_and_models_are_the_same(line: str, data: np.ndarray, command: Callable, tmp_path: Path) -> None:
    command(f"{line} data.npy --seed 7 -o map.npy --save-model theirs.nearfold")
    fitted = clone(MAPS[line]).set_params(random_state=7).fit(data)
    assert fitted.embedding_.tobytes() == np.load(tmp_path / "map.npy").tobytes()

    fitted.save(tmp_path / "ours.nearfold")
    command("transform ours.nearfold new.npy -o placed.npy")
    loaded, placed = nearfold.load(tmp_path / "theirs.nearfold"), np.load(tmp_path / "placed.npy")
    assert (
        fitted.transform(data + 0.5).tobytes() == loaded.transform(data + 0.5).tobytes() == placed.tobytes()
    )
    refitted = clone(loaded).set_params(landmarks=fitted.landmarks).fit(data)
    assert np.array_equal(refitted.embedding_, fitted.embedding_)


def test_stages_and_scores_are_the_same(data: np.ndarray, command: Callable, tmp_path: Path) -> None:
    command("knn data.npy -k 5 -o lists.npz")
    found, lists = nearfold.neighbors(data, 5), np.load(tmp_path / "lists.npz")
    assert np.array_equal(found.indices, lists["indices"])
    assert np.array_equal(found.distances, lists["distances"])

    command("pca data.npy --dims 2 -o scores.npy")
    scores = PCA(2, random_state=0).fit_transform(data)
    assert np.array_equal(scores, np.load(tmp_path / "scores.npy"))
    pairs: list[tuple[Any, str]] = [
        (nearfold.evaluate(data, scores), "evaluate data.npy scores.npy --json"),
        (nearfold.compare(data, scores), "compare data.npy scores.npy --json"),
    ]
    for ours, line in pairs:
        assert ours == json.loads(command(line))


def test_a_model_file_keeps_column_names(data: np.ndarray, tmp_path: Path) -> None:
    frame = pd.DataFrame(data, columns=list("abcdefgh"))
    UMAP(n_epochs=5).fit(frame).save(tmp_path / "model")
    with pytest.raises(ValueError, match="same order"):
        nearfold.load(tmp_path / "model").transform(frame.iloc[:, ::-1])


def test_bad_model_files_are_named(data: np.ndarray, tmp_path: Path) -> None:
    with pytest.raises(ValueError, match=r"data\.npy"):
        nearfold.load(tmp_path / "data.npy")
    with pytest.raises(OSError, match="absent"):
        UMAP(n_epochs=5).fit(data).save(tmp_path / "absent" / "model")


def test_the_command_has_its_exit_status_and_loads_no_library(command: Callable) -> None:
    with pytest.raises(subprocess.CalledProcessError) as failure:
        command("tsne absent.npy -o map.npy")
    assert failure.value.returncode == 1
    code = "import sys, nearfold.__main__; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
