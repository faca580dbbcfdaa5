"""Prints the time of each CUDA kernel in each stage of one warm call.

    python bench/gpu/kernels.py TRACER.so TIMING tsne|umap|knn|pca DATA.npy [NAME=VALUE]...

TRACER.so is built from trace.cpp, and TIMING is the `timing` example; docs/benchmarks.md has the commands.
"""

import bisect
import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

# Smaller shares of a stage are left out.
MIN_SHARE = 0.015


class Span(NamedTuple):
    start: float
    end: float
    name: str


def trace(tracer: str, command: list[str]) -> tuple[dict[str, float], list[Span]]:
    """The last run's seconds in each stage, and all that the GPU did."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trace"
        injection = {"CUDA_INJECTION64_PATH": str(Path(tracer).resolve()), "TRACE_FILE": str(path)}
        command = [*command, "backend=cuda", "runs=2"]
        output = subprocess.run(
            command, env=os.environ | injection, stdout=subprocess.PIPE, check=True
        ).stdout
        lines = [line.split() for line in path.read_text().splitlines()]
    stages = {entry["stage"]: entry["seconds"] for entry in json.loads(output.splitlines()[-1])["stages"]}
    last = max(int(end) for _, end, _ in lines)
    return stages, sorted(Span((int(a) - last) / 1e9, (int(b) - last) / 1e9, name) for a, b, name in lines)


def busy_seconds(spans: list[Span]) -> float:
    """The time in which at least one of these sorted spans ran."""
    total, reached = 0.0, float("-inf")
    for span in spans:
        total += max(0.0, span.end - max(span.start, reached))
        reached = max(reached, span.end)
    return total


def describe(stage: str, seconds: float, spans: list[Span]) -> None:
    print(f"{stage}: {seconds * 1e3:.2f} ms, GPU busy for {busy_seconds(spans) * 1e3:.2f} ms")
    times = defaultdict(list)
    for span in spans:
        times[span.name].append(span.end - span.start)
    for name, each in sorted(times.items(), key=lambda item: -sum(item[1])):
        if sum(each) >= MIN_SHARE * seconds:
            total = sum(each)
            print(f"  {name:24}{total * 1e3:9.2f} ms = {len(each):5} x {total / len(each) * 1e6:.1f} us")


def main() -> None:
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    stages, spans = trace(sys.argv[1], sys.argv[2:])
    # The call ends with its download, so stages are counted back from the end of the trace.
    edges = itertools.accumulate(stages.values(), initial=-sum(stages.values()))
    firsts = [bisect.bisect_left(spans, edge, key=lambda span: span.end) for edge in edges]
    for (stage, seconds), first, end in zip(
        stages.items(), firsts, [*firsts[1:-1], len(spans)], strict=False
    ):
        describe(stage, seconds, spans[first:end])


if __name__ == "__main__":
    main()
