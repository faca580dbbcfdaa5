"""Times the reading of CSV against pyarrow on the same threads, and measures nearfold's peak memory.

    python -m bench.csv_reading [--binary target/release/nearfold]

It needs numpy and pyarrow. nearfold's time is that of the whole `inspect` process; pyarrow's is that of
`read_csv` alone, with the narrowest type for the numbers, and without the step from columns to a matrix.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv

from .common import ROOT
from .processes import execute

MAX_MEMORY = 1.5


class Table(NamedTuple):
    name: str
    rows: int
    columns: int
    whole_numbers: bool


TABLES = [Table("floats, with ids", 300_000, 100, False), Table("pixels", 50_000, 784, True)]


def write(table: Table, path: Path) -> None:
    random, shape = np.random.default_rng(0), (table.columns, table.rows)
    if table.whole_numbers:
        pixels = random.integers(0, 256, shape, np.uint8) * (random.random(shape, np.float32) < 0.2)
        columns = {f"v{at}": column for at, column in enumerate(pixels)}
    else:
        columns = {f"v{at}": column for at, column in enumerate(random.standard_normal(shape, np.float32))}
        columns["id"] = np.array([f"cell-{row}" for row in range(table.rows)])
    csv.write_csv(pa.table(columns), path)


def time_pyarrow(table: Table, path: Path, threads: int) -> tuple[float, float]:
    pa.set_cpu_count(threads)
    types = {f"v{at}": pa.uint8() if table.whole_numbers else pa.float32() for at in range(table.columns)}
    began, began_cpu = time.perf_counter(), time.process_time()
    read = csv.read_csv(
        path, csv.ReadOptions(use_threads=threads > 1), convert_options=csv.ConvertOptions(column_types=types)
    )
    times = time.perf_counter() - began, time.process_time() - began_cpu
    assert read.num_rows == table.rows
    return times


def time_nearfold(binary: Path, table: Table, path: Path, threads: int) -> tuple[float, float, int]:
    """The seconds, the CPU seconds and the peak resident bytes."""
    finished = execute([binary.resolve(), "inspect", path, "--json", "--threads", threads], threads)
    found = json.loads(finished.stdout)
    assert (found["rows"], found["columns"]) == (table.rows, table.columns)
    return finished.seconds, finished.cpu_seconds, finished.peak_bytes


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--binary", type=Path, default=ROOT / "target/release/nearfold")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest counts")
    arguments = parser.parse_args()
    holds, repeats = True, range(arguments.repeats)
    print("| Table | MB | Threads | nearfold, s (CPU) | pyarrow, s (CPU) | Peak memory / matrix |")
    print("| --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for table in TABLES:
            write(table, path)
            megabytes = path.stat().st_size / 1e6
            for threads in sorted({1, os.cpu_count() or 1}):
                ours = [time_nearfold(arguments.binary, table, path, threads) for _ in repeats]
                seconds, cpu, _ = min(ours)
                theirs, their_cpu = min(time_pyarrow(table, path, threads) for _ in repeats)
                memory = max(peak for _, _, peak in ours) / (4 * table.rows * table.columns)
                holds &= seconds <= theirs and memory <= MAX_MEMORY
                print(
                    f"| {table.name} | {megabytes:.0f} | {threads} | {seconds:.2f} ({cpu:.2f}) "
                    f"| {theirs:.2f} ({their_cpu:.2f}) | {memory:.2f} |",
                    flush=True,
                )
    print(f"As fast as pyarrow, in at most {MAX_MEMORY} times the matrix: {'yes' if holds else 'NO'}")
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
