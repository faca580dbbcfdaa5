"""Times `nearfold umap` on 1.8 GB of Parquet vectors, with and without a memory limit.

    python -m bench.large_file [--vectors real.npy] [--file kept.parquet] [--binary target/release/nearfold]

It needs numpy and pyarrow. The rows are real vectors, repeated with noise, or else synthetic clusters.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from .common import ROOT
from .processes import execute

GROUP_ROWS = 50_000
#: Of the noise, as a share of each column's deviation.
NOISE = 0.3
CLUSTERS, LATENT, COLUMNS = 200, 24, 768
MAX_RESIDENT_BYTES, MAX_SLOWDOWN = 800e6, 3.0


def groups(real: NDArray[np.float32] | None, rows: int) -> Iterator[NDArray[np.float32]]:
    random = np.random.default_rng(0)
    centres = 2 * random.standard_normal((CLUSTERS, LATENT), np.float32)
    basis = random.standard_normal((LATENT, COLUMNS), np.float32)
    for first in range(0, rows, GROUP_ROWS):
        count = min(GROUP_ROWS, rows - first)
        if real is None:
            own = random.standard_normal((count, LATENT), np.float32)
            clean = (centres[random.integers(0, CLUSTERS, count)] + own) @ basis
        else:
            clean = real[np.arange(first, first + count) % len(real)].astype(np.float32)
        yield clean + NOISE * clean.std(axis=0) * random.standard_normal(clean.shape, np.float32)


def write(path: Path, vectors: Path | None, size: float) -> None:
    real = None if vectors is None else np.load(vectors, mmap_mode="r")
    columns = COLUMNS if real is None else real.shape[1]
    schema = pa.schema({"id": pa.string(), "vector": pa.list_(pa.float32(), columns)})
    with pq.ParquetWriter(path, schema) as writer:
        for number, group in enumerate(groups(real, int(size / 4 / columns))):
            ids = [f"row-{number * GROUP_ROWS + row}" for row in range(len(group))]
            writer.write_table(
                pa.table([ids, pa.FixedSizeListArray.from_arrays(group.ravel(), columns)], schema=schema)
            )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/nearfold")
    parser.add_argument("--vectors", type=Path, help="an NPY file of real vectors")
    parser.add_argument(
        "--file", type=Path, help="the Parquet file, which is written if it is not there, and kept"
    )
    parser.add_argument("--bytes", type=float, default=1.8432e9, help="of the vectors, as float32")
    parser.add_argument("--limit", default="600M")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--metric", default="euclidean")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path, report = (
            (arguments.file or Path(folder, "vectors.parquet")).resolve(),
            Path(folder, "report.json"),
        )
        if not path.exists():
            write(path, arguments.vectors, arguments.bytes)
        print("| Limit | Reading alone, s | UMAP in all, s | Resident, MB | Shards | Recall |")
        print("| --- | --- | --- | --- | --- | --- |")
        runs = []
        for limit in (None, arguments.limit):
            shared = [path, "--threads", arguments.threads, *(["--memory-limit", limit] if limit else [])]
            read = execute([arguments.binary.resolve(), "inspect", *shared, "--json"], arguments.threads)
            job = [
                "umap",
                *shared,
                "--metric",
                arguments.metric,
                "-o",
                Path(folder, "map.parquet"),
                "--report",
                report,
            ]
            runs.append(run := execute([arguments.binary.resolve(), *job], arguments.threads))
            search = json.loads(report.read_text())["search"]
            print(
                f"| {limit or 'none'} | {read.seconds:.1f} | {run.seconds:.1f} | {run.peak_bytes / 1e6:.0f} "
                f"| {search.get('shards') or 1} | {search.get('recall') or 1:.3f} |",
                flush=True,
            )
    slowdown = runs[1].seconds / runs[0].seconds
    holds = runs[1].peak_bytes <= MAX_RESIDENT_BYTES and slowdown <= MAX_SLOWDOWN
    print(
        f"{slowdown:.2f} times the time. Within {MAX_SLOWDOWN:g} times and 800 MB: {'yes' if holds else 'NO'}"
    )
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
