"""Maps tens of millions of blobs on one GPU, and checks the result with PyTorch.

The blobs have the distribution of `bench/datasets.py`, but are drawn on the GPU.
docs/benchmarks.md has the commands.
"""

import argparse
import json
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image

CENTRES, COLUMNS = 20, 50
PROBES, VOTERS = 1000, 10
BLOCK_ROWS = 1_000_000
PICTURE_SIDE = 1000


def blobs(rows: int) -> tuple[torch.Tensor, torch.Tensor]:
    torch.manual_seed(0)
    centres = 20 * torch.rand(CENTRES, COLUMNS, device="cuda") - 10
    labels = torch.randint(CENTRES, (rows,), device="cuda")
    data = torch.randn(rows, COLUMNS, device="cuda")
    for block, own in zip(data.split(BLOCK_ROWS), labels.split(BLOCK_ROWS), strict=True):
        block += centres[own]
    return data, labels


def save(data: torch.Tensor, path: Path) -> None:
    """With several threads, since touching fresh pages takes longer than the copy."""
    stored = torch.from_numpy(np.lib.format.open_memmap(path, "w+", np.float32, tuple(data.shape)))
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda to, block: to.zero_().copy_(block), stored.split(BLOCK_ROWS), data.split(BLOCK_ROWS)
            )
        )


def nearest(points: torch.Tensor, probes: torch.Tensor, k: int) -> torch.Tensor:
    """Each probe's `k` nearest other rows, by brute force in double precision."""
    distances, rows = [], []
    for first in range(0, len(points), BLOCK_ROWS):
        block = torch.cdist(points[probes].double(), points[first : first + BLOCK_ROWS].double())
        inside = ((first <= probes) & (probes < first + BLOCK_ROWS)).nonzero()[:, 0]
        block[inside, probes[inside] - first] = torch.inf
        best = block.topk(min(k, block.shape[1]), largest=False)
        distances.append(best.values)
        rows.append(best.indices + first)
    return torch.cat(rows, 1).gather(1, torch.cat(distances, 1).topk(k, largest=False).indices)


def draw(layout: torch.Tensor, labels: torch.Tensor, path: Path) -> None:
    """A pixel has the mean colour of its rows' labels, and is darker the more rows it has."""
    low = layout.amin(0)
    x, y = ((layout - low) / (layout.amax(0) - low).max() * (PICTURE_SIDE - 1)).long().T
    counts = torch.bincount((y * PICTURE_SIDE + x) * CENTRES + labels, minlength=PICTURE_SIDE**2 * CENTRES)
    counts = counts.view(PICTURE_SIDE, PICTURE_SIDE, CENTRES).float()
    totals = counts.sum(2, keepdim=True)
    colours = counts @ (0.8 * torch.rand(CENTRES, 3, device="cuda")) / totals.clamp(min=1)
    cover = (0.3 + 0.7 * totals.log1p() / totals.log1p().max()) * (totals > 0)
    Image.fromarray((255 * (1 - cover + cover * colours)).byte().cpu().numpy()).save(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timing", help="the `timing` example")
    parser.add_argument("method", choices=["tsne", "umap"])
    parser.add_argument("rows", type=int)
    parser.add_argument(
        "--recall", action="store_true", help="check the neighbours too; keeping them takes time"
    )
    parser.add_argument("--picture", type=Path, help="draw the map in this PNG file")
    arguments = parser.parse_args()
    step = max(arguments.rows // PROBES, 1)

    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder) / "blobs.npy", Path(folder) / "map.npy"
        save(blobs(arguments.rows)[0], source)
        torch.cuda.empty_cache()
        command = [arguments.timing, arguments.method, source, "backend=cuda", "runs=1", f"out={result}"]
        report = json.loads(subprocess.check_output(command + [f"list_every={step}"] * arguments.recall))
        layout = torch.from_numpy(np.load(result)).cuda()

    print(f"{arguments.method} of {arguments.rows} rows on {report['device']}: {report['seconds']:.1f} s")
    for stage in report["stages"]:
        gap, fraction = report["gaps"][stage["stage"]]
        print(
            f"  {stage['stage']:10}{stage['seconds']:7.2f} s; longest gap {gap:.2f} s, before {fraction:.0%}"
        )
    for part in ("search", "memory", "tsne", "warnings"):
        print(f"  {part}: {report.get(part)}")

    data, labels = blobs(arguments.rows)
    probes = torch.arange(0, arguments.rows, step, device="cuda")
    votes = labels[nearest(layout, probes, VOTERS)].mode().values
    print(f"  label accuracy: {(votes == labels[probes]).float().mean():.4f}")
    if arguments.recall:
        found = torch.tensor(report["lists"], device="cuda")
        exact = nearest(data, probes, found.shape[1])
        print(f"  recall: {(exact[:, :, None] == found[:, None]).any(2).float().mean():.4f}")
    if arguments.picture:
        draw(layout, labels, arguments.picture)


if __name__ == "__main__":
    main()
