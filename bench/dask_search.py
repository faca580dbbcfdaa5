"""Times Dask's search of all rows on clusters of several sizes, each worker on cores of its own."""

import argparse
import importlib
import os
import sys
import time
from pathlib import Path
from typing import Any

import dask.array
import nearfold
import numpy as np
from distributed import Client, LocalCluster, wait

PARTITIONS = 16


def pin(cores: list[int]) -> None:
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), cores)


def warm_up(options: dict[str, Any]) -> None:
    """Imports all that the tasks need, and opens any GPU."""
    importlib.import_module("nearfold.dask")
    nearfold.neighbors(np.eye(50), **options)


def search(arguments: argparse.Namespace, workers: int) -> tuple[float, Any, dict[str, Any]]:
    """The seconds from rows on the workers to lists on the workers, the lists' indices, and the report."""
    cores, (rows, columns) = sorted(os.sched_getaffinity(0)), np.load(arguments.data, mmap_mode="r").shape
    cluster = LocalCluster(
        n_workers=workers, threads_per_worker=arguments.cores, memory_limit=0, dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        for number, address in enumerate(client.nthreads()):
            client.run(pin, cores[number * arguments.cores :][: arguments.cores], workers=[address])

        def read(block_info: Any) -> Any:
            return np.load(arguments.data, mmap_mode="r")[
                slice(*block_info[None]["array-location"][0])
            ].copy()

        chunks = dask.array.empty((rows, columns), chunks=(-(-rows // PARTITIONS), -1)).chunks
        data = dask.array.map_blocks(read, chunks=chunks, meta=np.empty((0, 0), np.float32)).persist()
        options: Any = {"metric": arguments.metric, "backend": arguments.backend}
        client.run(warm_up, options)
        wait(data)
        began = time.perf_counter()
        found = nearfold.dask.neighbors(data, **options)
        return time.perf_counter() - began, found.indices.compute(), found.report["search"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="an NPY file of float32")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--cores", type=int, default=4, help="for each worker")
    parser.add_argument("--metric", default="euclidean")
    parser.add_argument("--backend", default="cpu")
    arguments = parser.parse_args()
    first = None
    for workers in arguments.workers:
        seconds, indices, report = search(arguments, workers)
        first = first or (seconds, indices)
        print(
            f"{workers} workers: {seconds:.2f} s, {first[0] / seconds:.2f} times the first's speed; {report}"
        )
        if not np.array_equal(indices, first[1]):
            print("the lists differ from the first cluster's")
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
