"""Times UMAP in one piece and in shards, and checks its neighbours and its map with scikit-learn."""

import argparse
import statistics
import time
from typing import Any

import nearfold
import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

PROBES, KEPT = 5000, 15
#: UMAP's default of 15 counts the row itself.
LISTED = 14


def nearest(rows: NDArray[Any], probes: NDArray[Any]) -> NDArray[Any]:
    """Each probe's `KEPT` nearest other rows."""
    found = NearestNeighbors(n_neighbors=KEPT + 1, algorithm="brute").fit(rows).kneighbors(rows[probes])[1]
    return np.array([own[own != probe][:KEPT] for probe, own in zip(probes, found, strict=True)])


def share(found: NDArray[Any], true: NDArray[Any]) -> float:
    return float((found[:, :, None] == true[:, None]).any(2).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="an NPY file of float32")
    parser.add_argument("--metric", choices=["euclidean", "cosine"], default="euclidean")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--seeds", type=int, default=5)
    limit = parser.add_mutually_exclusive_group(required=True)
    limit.add_argument("--shard-rows", type=int)
    limit.add_argument(
        "--gpu-share", type=float, help="the GPU's memory is limited to this share of the data"
    )
    arguments = parser.parse_args()
    data = np.load(arguments.data)
    limits: dict[str, Any] = {"shard_rows": arguments.shard_rows}
    if arguments.gpu_share:
        limits = {"device_memory_limit": int(arguments.gpu_share * data.nbytes)}

    runs: dict[str, list[tuple[float, Any, NDArray[Any]]]] = {"Whole": [], "In shards": []}
    probes = np.random.default_rng(0).permutation(len(data))[:PROBES]
    for made, limited in zip(runs.values(), ({}, limits), strict=True):
        options = {"metric": arguments.metric, "backend": arguments.backend} | limited
        # The first call of a process opens the GPU and loads its kernels.
        nearfold.UMAP(**options).fit(data)
        for seed in range(arguments.seeds):
            began = time.perf_counter()
            fitted = nearfold.UMAP(random_state=seed, **options).fit(data)
            seconds = time.perf_counter() - began
            same = options | {"shard_rows": fitted.report_["search"].get("shard_rows")}
            lists = nearfold.neighbors(data, LISTED, random_state=seed, **same).indices[probes]
            made.append((seconds, (fitted.embedding_, fitted.report_), lists))

    scale = np.linalg.norm(data, axis=1, keepdims=True) if arguments.metric == "cosine" else 1
    true = nearest(data / scale, probes)
    print("| Job | UMAP, s | Its search, s | Overlap | Least recall | keep15 |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, made in runs.items():
        times, fits, found = zip(*made, strict=True)
        stages = [stage for _, report in fits for stage in report["stages"]]
        search = statistics.median(stage["seconds"] for stage in stages if stage["stage"] == "neighbors")
        overlap = statistics.median(report["search"].get("overlap") or 1 for _, report in fits)
        recall = min(share(lists, true[:, :LISTED]) for lists in found)
        keep = statistics.mean(share(nearest(layout, probes), true) for layout, _ in fits)
        seconds = statistics.median(times)
        print(f"| {name} | {seconds:.2f} | {search:.2f} | {overlap:.1f} | {recall:.3f} | {keep:.3f} |")


if __name__ == "__main__":
    main()
