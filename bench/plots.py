"""Maps side by side, coloured by label."""

from textwrap import fill

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from .common import replacing
from .measure import Workload
from .runs import Run

PANEL_INCHES, DOTS_PER_INCH = 5, 120
# More would only cover each other.
MAX_POINTS = 200_000


def draw(workload: Workload, grid: list[list[Run]]) -> str | None:
    """Draws a panel for each run, and returns the picture's path relative to the results folder."""
    grid = [shown for runs in grid if (shown := [run for run in runs if run.error is None])]
    if not grid or workload.task.method == "knn":
        return None
    # Shuffled, so that no class is drawn over the others.
    order = np.random.default_rng(0).permutation(workload.dataset.rows)[:MAX_POINTS]
    labels = workload.dataset.labels()
    classes = np.zeros(len(order), int) if labels is None else labels[order]
    palette = colormaps["tab10" if classes.max() < 10 else "tab20"]
    colors, area = palette(classes % palette.N), min(max(10_000 / len(order), 0.3), 8)
    columns = max(map(len, grid))
    figure = Figure((PANEL_INCHES * columns, PANEL_INCHES * len(grid)), DOTS_PER_INCH, layout="constrained")
    for line, runs in enumerate(grid):
        for place, run in enumerate(runs):
            x, y = np.load(workload.out / run.output)[order].T
            axes = figure.add_subplot(len(grid), columns, line * columns + place + 1)
            axes.scatter(x, y, s=area, c=colors, linewidths=0)
            scores = ", ".join(f"{name} {value:.3f}" for name, value in run.scores.items())
            axes.set_title(f"{run.dataset}: {run.tool}, seed {run.seed}\n{fill(scores, 60)}", fontsize=9)
            axes.set_aspect("equal", "datalim")
            axes.tick_params(labelsize=7)
    picture = f"plots/{workload.stem}.png"
    with replacing(workload.out / picture) as draft:
        figure.savefig(draft)
    return picture
