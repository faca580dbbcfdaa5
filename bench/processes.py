"""Starts a measured process with a fixed number of threads."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from .common import ROOT, BenchError

THREAD_VARIABLES = [
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "RAYON_NUM_THREADS",
]


@dataclass(frozen=True)
class Finished:
    stdout: str
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def execute(
    command: Sequence[object], threads: int, timeout: int = 0, variables: Mapping[str, str] | None = None
) -> Finished:
    """Raises BenchError, with the end of the command's messages, unless it succeeds in `timeout` seconds."""
    environment = {**os.environ, **dict.fromkeys(THREAD_VARIABLES, str(threads)), **(variables or {})}
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.json")
        stopwatch = [sys.executable, "-I", "-S", ROOT / "bench" / "stopwatch.py", result, timeout]
        with subprocess.Popen(
            [str(word) for word in (*stopwatch, *command)],
            cwd=ROOT,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
        ) as process:
            try:
                stdout, stderr = process.communicate()
            finally:
                process.terminate()
        measured = json.loads(result.read_text()) if result.exists() else {"status": process.returncode}
    if measured.get("timed_out"):
        raise BenchError(f"did not finish in {timeout} s")
    if measured["status"] != 0:
        raise BenchError(f"exit status {measured['status']}: {' '.join(stderr.strip().splitlines()[-2:])}")
    return Finished(stdout, measured["seconds"], measured["cpu_seconds"], measured["peak_bytes"])


def output_of(*command: str | Path) -> str | None:
    """What a command prints, or None if it is missing or fails."""
    try:
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None
