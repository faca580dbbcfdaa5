"""Times the whole job from raw counts to a corrected, clustered UMAP, against scanpy's usual steps.

    python -m bench.cells COUNTS.h5ad... [--scanpy] [--backend cuda]

Each file needs the column `batch` in `obs`. nearfold's time is that of the whole process, with writing the
.h5ad. scanpy's leaves out starting, compiling and writing; it needs the dependency group `bench-cells`.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from pathlib import Path

from .common import ROOT
from .processes import execute

#: Enough for scanpy to take the approximate search, and so to compile it.
WARM_UP_CELLS = 10_000


def time_scanpy(path: Path, most_cells: int | None = None) -> float:
    import harmonypy
    import scanpy as sc

    began = time.perf_counter()
    data = sc.read_h5ad(path)
    if most_cells is not None:
        sc.pp.sample(data, n=min(most_cells, data.n_obs), rng=0)
    sc.pp.normalize_total(data, target_sum=10_000)
    sc.pp.log1p(data)
    sc.pp.highly_variable_genes(data, n_top_genes=2000, subset=True)
    sc.pp.scale(data, max_value=10)
    components = sc.pp.pca(data.X, 30, svd_solver="covariance_eigh")
    data.obsm["harmony"] = harmonypy.run_harmony(components, data.obs, "batch", verbose=False).Z_corr
    sc.pp.neighbors(data, use_rep="harmony")
    sc.tl.umap(data)
    sc.tl.leiden(data, flavor="igraph", n_iterations=2)
    return time.perf_counter() - began


def time_nearfold(path: Path, arguments: argparse.Namespace) -> tuple[float, int, str]:
    """The median seconds, the highest peak of resident bytes, and the last run's stages."""
    with tempfile.TemporaryDirectory() as folder:
        result, report = Path(folder, "mapped.h5ad"), Path(folder, "report.json")
        command = [arguments.binary.resolve(), "umap", path.resolve(), "--batch", "batch", "--cluster"]
        command += ["--backend", arguments.backend, "--threads", arguments.threads]
        runs = []
        for seed in range(arguments.repeats):
            result.unlink(missing_ok=True)
            runs.append(
                execute([*command, "--seed", seed, "-o", result, "--report", report], arguments.threads)
            )
        stages = json.loads(report.read_text())["stages"]
    times = ", ".join(f"{stage['stage']} {stage['seconds']:.2f}" for stage in stages)
    return statistics.median(run.seconds for run in runs), max(run.peak_bytes for run in runs), times


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/nearfold")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument(
        "--threads", type=int, default=os.cpu_count(), help="nearfold's; scanpy takes every core"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scanpy", action="store_true", help="time scanpy too, once")
    arguments = parser.parse_args()
    if arguments.scanpy:
        time_scanpy(arguments.files[0], WARM_UP_CELLS)
    print("| File | nearfold, s | Peak memory, MB | Stages, s | scanpy, s |\n| --- | --- | --- | --- | --- |")
    for path in arguments.files:
        seconds, peak, stages = time_nearfold(path, arguments)
        peer = f"{time_scanpy(path):.1f}" if arguments.scanpy else ""
        print(f"| {path.name} | {seconds:.2f} | {peak / 1e6:.0f} | {stages} | {peer} |", flush=True)


if __name__ == "__main__":
    main()
