"""Both commands from end to end, on the debug binaries that the Rust tests have built."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"), "debug").absolute()


def run(command, words, folder):
    shared = ["--python", sys.executable, "--threads", "2", "--work", folder, "--out", folder / "out"]
    done = subprocess.run([ROOT / "bench" / command, *words, *shared], capture_output=True, text=True)
    assert (folder / "out" / "results.json").exists(), done.stderr
    return done.returncode, json.loads((folder / "out" / "results.json").read_text())


def test_a_benchmark_gives_ratios_scores_and_a_manifest(tmp_path):
    words = "--datasets digits:300 --tasks pca knn-15 --peers sklearn-full --repeats 1 --scaling 1"
    status, results = run("run", [*words.split(), "--nearfold", BUILD], tmp_path)
    pca, knn = results["summaries"]
    assert (status, results["finished"], knn["threads_agree"]) == (0, True, True)
    assert knn["rows"][0]["scores"] == {"recall": 1.0}
    ours, peer = pca["rows"][0], pca["rows"][-1]
    assert (peer["tool"], peer["misses"]) == ("sklearn-full", [])
    assert peer["warm_ratio"] == peer["warm"]["median"] / ours["warm"]["median"]
    assert set(results["manifest"]["nearfold"]["binaries"]) == {"timing", "nearfold"}


def test_sparse_data_is_searched_and_mapped_but_has_no_pca(tmp_path):
    words = "--datasets digits:300 --metric jaccard --tasks knn-15 umap pca --peers none --repeats 1"
    status, results = run("run", [*words.split(), "--nearfold", BUILD], tmp_path)
    knn, umap = (summary["rows"][0]["scores"] for summary in results["summaries"])
    assert (status, knn) == (0, {"recall": 1.0})
    assert umap["keep15"] > 0.4
    assert "(plots/digits-300-speed.png)" in (tmp_path / "out" / "results.md").read_text()
    assert (tmp_path / "out" / "plots" / "digits-300-speed.png").read_bytes().startswith(b"\x89PNG")
    assert results["manifest"]["skipped"] == ["digits:300, pca: PCA is scored on dense data only"]


def test_the_exact_reference_counts_the_neighbors_of_every_row(tmp_path):
    words = "--datasets blobs300 --tasks umap --peers none --repeats 1 --exact-reference"
    _, results = run("run", [*words.split(), "--nearfold", BUILD], tmp_path)
    (summary,) = results["summaries"]
    ours, exact = (row["scores"] for row in summary["rows"])
    # With so few rows, the sample is all of them.
    assert ours["keep15_all"] == ours["keep15"] > 0.5
    assert summary["gate"]["limits"] == {"keep15_all": 0.97 * exact["keep15_all"]}
    assert ["search" in run["report"] for run in results["runs"]] == [True, False]


def test_copies_give_the_machines_own_speed_up(tmp_path):
    words = "--datasets blobs300 --tasks pca --peers none --repeats 1 --copies"
    status, results = run("run", [*words.split(), "--nearfold", BUILD], tmp_path)
    ours, copies, one = results["runs"]
    assert (status, copies["tool"], copies["threads"]) == (0, "nearfold-copies", 2)
    assert copies["digest"] == ours["digest"]
    gain = one["warm"][0] / copies["warm"][0]
    assert f"separate calls at once: 2: {gain:.2f}x." in (tmp_path / "out" / "results.md").read_text()


def test_a_build_is_no_optimisation_of_itself(tmp_path):
    words = "--task umap --order unchanged --datasets digits:200 blobs200 --repeats 3 --least-gain 900"
    status, results = run("accept", [BUILD, BUILD, *words.split()], tmp_path)
    assert status in (1, 3)
    passed = [check["name"] for check in results["checks"] if check["outcome"] == "pass"]
    assert passed == ["workload", "bits"] * 2
    assert len(list((tmp_path / "out" / "plots").glob("*.png"))) == 2
