"""Times Dask's search of all rows on clusters of several sizes, each worker on cores of its own.

A machine's cores may share units or memory channels. So all workers also search some rows of their own at
once, without Dask, which shows the most that this machine could gain.
"""

import argparse
import importlib
import os
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import dask.array
import nearfold
import numpy as np
from distributed import Client, LocalCluster, wait

PARTITIONS = 16
OWN_SHARE, OWN_RUNS = 8, 3


class Run(NamedTuple):
    #: From rows on the workers to lists on the workers.
    seconds: float
    #: The searches of their own that the workers make in a second, together.
    own_rate: float
    indices: Any
    report: dict[str, Any]


def pin(cores: list[int]) -> None:
    for thread in Path("/proc/self/task").iterdir():
        os.sched_setaffinity(int(thread.name), cores)


def own_rate(path: str, options: dict[str, Any]) -> float:
    """This also imports all that the tasks need, and opens any GPU."""
    importlib.import_module("nearfold.dask")
    rows = np.load(path, mmap_mode="r")[::OWN_SHARE].copy()
    nearfold.neighbors(np.eye(50), **options)
    began = time.perf_counter()
    for _ in range(OWN_RUNS):
        nearfold.neighbors(rows, n_jobs=len(os.sched_getaffinity(0)), **options)
    return OWN_RUNS / (time.perf_counter() - began)


def search(arguments: argparse.Namespace, workers: int) -> Run:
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
        wait(data)
        rate = sum(client.run(own_rate, arguments.data, options).values())
        began = time.perf_counter()
        found = nearfold.dask.neighbors(data, **options)
        return Run(time.perf_counter() - began, rate, found.indices.compute(), found.report["search"])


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
        run = search(arguments, workers)
        first = first or run
        gain, most = first.seconds / run.seconds, run.own_rate / first.own_rate
        print(
            f"{workers} workers: {run.seconds:.2f} s, {gain:.2f} times the first's speed, "
            f"where the machine allows {most:.2f}; {run.report}"
        )
        if not np.array_equal(run.indices, first.indices):
            print("the lists differ from the first cluster's")
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
