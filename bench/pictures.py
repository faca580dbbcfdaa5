#!/usr/bin/env python3
"""Times `nearfold plot` from file to file: on a million points, and on a million events of 30 markers.

The exit status is 1 if the points' PNG or the events' page misses its target.
"""

import argparse
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROWS, CLASSES, MARKERS, RUNS = 1_000_000, 20, 30, 5
PNG_TARGET_SECONDS = 2.0
PAGE_TARGET_SECONDS, PAGE_TARGET_MEGABYTES = 5.0, 60.0


def write_layout(path: Path) -> None:
    """Overlapping clusters that fill the map, with an id for each row."""
    draw = random.Random(0)
    centres = [(draw.uniform(-50, 50), draw.uniform(-50, 50)) for _ in range(CLASSES)]
    with path.open("w", encoding="utf-8") as file:
        file.write("id,kind,umap1,umap2\n")
        for row in range(ROWS):
            kind = draw.randrange(CLASSES)
            x, y = (draw.gauss(centre, 6) for centre in centres[kind])
            file.write(f"cell{row},kind {kind},{x:.6f},{y:.6f}\n")


def write_events(path: Path) -> None:
    """An FCS file of clusters with their map. Each marker is noisy enough to fill a page's 8 bits."""
    draw = np.random.default_rng(0)
    clusters = draw.integers(CLASSES, size=ROWS)
    levels = draw.uniform(0, 5, (CLASSES, MARKERS))[clusters] + draw.normal(0, 0.6, (ROWS, MARKERS))
    places = draw.uniform(-50, 50, (CLASSES, 2))[clusters] + draw.normal(0, 6, (ROWS, 2))
    events = np.column_stack([150 * np.sinh(levels), places, clusters]).astype("<f4")
    names, start = [*(f"CD{marker + 1}" for marker in range(MARKERS)), "umap1", "umap2", "cluster"], 4096
    keywords = {"MODE": "L", "DATATYPE": "F", "BYTEORD": "1,2,3,4", "TOT": ROWS, "PAR": len(names)}
    keywords |= {"BEGINDATA": start, "ENDDATA": start + events.nbytes - 1, "NEXTDATA": 0}
    for number, name in enumerate(names, 1):
        keywords |= {f"P{number}N": name, f"P{number}B": 32, f"P{number}E": "0,0", f"P{number}R": 262144}
    text = "/" + "".join(f"${name}/{value}/" for name, value in keywords.items())
    header = "FCS3.1    " + "".join(f"{offset:8}" for offset in (58, 57 + len(text), 0, 0, 0, 0))
    path.write_bytes((header + text).ljust(start).encode() + events.tobytes())


def seconds(command: list[str | Path]) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - began


def measure(binary: Path, layout: Path, extension: str, *flags: str) -> tuple[float, float]:
    """Prints and returns the median time, and the picture's megabytes."""
    picture = layout.with_suffix(f".{extension}")
    times = [seconds([binary, "plot", layout, *flags, "-qo", picture]) for _ in range(RUNS)]
    median, megabytes = statistics.median(times), picture.stat().st_size / 1e6
    spread = f"{min(times):.2f} to {max(times):.2f}"
    print(f"{picture.name:12}  median {median:.2f} s ({spread})  {megabytes:.1f} MB", flush=True)
    return median, megabytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="a release build of nearfold")
    binary = parser.parse_args().binary.resolve()
    if not binary.is_file():
        parser.error(f"there is no file {binary}")
    with tempfile.TemporaryDirectory() as folder:
        layout, events = Path(folder, "layout.csv"), Path(folder, "events.fcs")
        write_layout(layout)
        write_events(events)
        points = [measure(binary, layout, kind, "--labels", "kind") for kind in ("png", "svg", "pdf", "html")]
        measure(binary, events, "png", "--color", "CD1,CD2,CD3,cluster")
        page_seconds, page_megabytes = measure(binary, events, "html")
    targets = {
        f"a PNG in under {PNG_TARGET_SECONDS:g} s": points[0][0] < PNG_TARGET_SECONDS,
        f"a page of events in under {PAGE_TARGET_SECONDS:g} s": page_seconds < PAGE_TARGET_SECONDS,
        f"and under {PAGE_TARGET_MEGABYTES:g} MB": page_megabytes < PAGE_TARGET_MEGABYTES,
    }
    for target, holds in targets.items():
        print(f"{target}: {'holds' if holds else 'MISSED'}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
