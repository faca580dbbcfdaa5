"""Times and scores the further methods: repulsions, 3-D, transform and landmarks.

    python -m bench.methods --timing target/release/examples/timing --data FOLDER [PART...]

The folder holds NAME.npy and NAME_labels.npy for mnist, and for mnist1m if landmarks are measured.
"""

import argparse
import json
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier

FITTED_ROWS = 60_000
SCORED_ROWS = 10_000
VOTERS = 10


@dataclass
class Runner:
    timing: Path
    data: Path
    scratch: Path
    backend: str
    threads: int

    def load(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return np.load(self.data / f"{name}.npy", mmap_mode="r"), np.load(self.data / f"{name}_labels.npy")

    def save(self, name: str, rows: np.ndarray) -> Path:
        np.save(self.scratch / name, rows)
        return self.scratch / name

    def run(self, method: str, file: Path, **settings: object) -> tuple[list[dict[str, Any]], np.ndarray]:
        """Each run's report, and the last layout. A GPU runs twice, so that its last run is warm."""
        out = self.scratch / "layout.npy"
        runs = 1 if self.backend == "cpu" else 2
        usual = {"backend": self.backend, "threads": self.threads, "runs": runs, "out": out}
        words = [f"{name}={value}" for name, value in (usual | settings).items()]
        done = subprocess.run([self.timing, method, file, *words], check=True, stdout=subprocess.PIPE)
        return [json.loads(line) for line in done.stdout.splitlines()], np.load(out)


def accuracy(layout: np.ndarray, labels: np.ndarray) -> float:
    """The share of the last rows whose nearest other rows vote for their label."""
    voter = KNeighborsClassifier(VOTERS).fit(layout[:-SCORED_ROWS], labels[:-SCORED_ROWS])
    return float(voter.score(layout[-SCORED_ROWS:], labels[-SCORED_ROWS:]))


def repulsions(runner: Runner) -> None:
    file = runner.save("few.npy", runner.load("mnist")[0][:5000])
    for method in ("exact", "fft", "barnes-hut"):
        report = runner.run("tsne", file, repulsion=method)[0][-1]
        print(f"5,000 rows, {method}: KL {report['tsne']['kl_divergence']:.4f}, {report['seconds']:.3f} s")


def dimensions(runner: Runner) -> None:
    for dims in (2, 3):
        report = runner.run("tsne", runner.data / "mnist.npy", dims=dims)[0][-1]
        print(f"mnist in {dims}-D: KL {report['tsne']['kl_divergence']:.4f}, {report['seconds']:.3f} s")


def transform(runner: Runner) -> None:
    rows, labels = runner.load("mnist")
    fitted, new = runner.save("fitted.npy", rows[:FITTED_ROWS]), runner.save("new.npy", rows[FITTED_ROWS:])
    for method in ("tsne", "umap"):
        reports, layout = runner.run(method, fitted, transform=new, runs=3)
        times = f"first {reports[0]['seconds']:.3f} s, later {reports[-1]['seconds']:.3f} s"
        print(f"transform, {method}: accuracy {accuracy(layout, labels):.4f}, {times}")


def peer_transform(runner: Runner) -> None:
    import openTSNE
    import umap

    rows, labels = runner.load("mnist")
    fitted, new = np.array(rows[:FITTED_ROWS]), np.array(rows[FITTED_ROWS:])
    for name, peer in (("openTSNE", openTSNE.TSNE), ("umap-learn", umap.UMAP)):
        model, seconds = peer(n_jobs=runner.threads).fit(fitted), []
        for _ in range(2):
            began = time.perf_counter()
            placed = model.transform(new)
            seconds.append(time.perf_counter() - began)
        layout = np.vstack([getattr(model, "embedding_", model), placed])
        times = f"first {seconds[0]:.3f} s, later {seconds[1]:.3f} s"
        print(f"transform, {name}: accuracy {accuracy(layout, labels):.4f}, {times}", flush=True)


def landmarks(runner: Runner) -> None:
    labels = runner.load("mnist1m")[1]
    for method in ("tsne", "umap"):
        for settings in ({}, {"landmarks": 0.2}):
            reports, layout = runner.run(method, runner.data / "mnist1m.npy", **settings)
            outcome = f"accuracy {accuracy(layout, labels):.4f}, {reports[-1]['seconds']:.2f} s"
            print(f"mnist1m, {method}: {outcome}, {reports[-1].get('landmarks', 'all rows')}", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (repulsions, dimensions, transform, peer_transform, landmarks)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; all by default")
    parser.add_argument("--timing", type=Path, required=True)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    with tempfile.TemporaryDirectory() as scratch:
        runner = Runner(arguments.timing, arguments.data, Path(scratch), arguments.backend, arguments.threads)
        for name in arguments.parts or parts:
            parts[name](runner)


if __name__ == "__main__":
    main()
