"""Time against quality, with a panel for each method and a point for each tool."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from .common import replacing
from .runs import NEARFOLD
from .summary import Summary

PANEL_INCHES, DOTS_PER_INCH = (4.4, 2.9), 150
TITLES = {"tsne": "t-SNE", "umap": "UMAP"}
OURS, THEIRS = "#d95f02", "#555555"
# Of the scores' range. A name goes below its point if another point is so near above.
LINE_SHARE = 0.2


def draw(summaries: list[Summary], out: Path) -> dict[str, str]:
    """Draws a chart for each data set that was mapped, and returns their paths relative to `out`."""
    charts = {}
    mapped = [it for it in summaries if it.task.name in TITLES and any(row.runs for row in it.rows)]
    for dataset in dict.fromkeys(summary.dataset for summary in mapped):
        shown = [summary for summary in mapped if summary.dataset == dataset]
        figure = Figure((PANEL_INCHES[0] * len(shown), PANEL_INCHES[1]), DOTS_PER_INCH, layout="constrained")
        for place, summary in enumerate(shown, 1):
            draw_panel(figure.add_subplot(1, len(shown), place), summary)
        charts[dataset] = f"plots/{dataset.replace(':', '-')}-speed.png"
        with replacing(out / charts[dataset]) as draft:
            figure.savefig(draft)
    return charts


def draw_panel(axes: Axes, summary: Summary) -> None:
    places = {
        row.tool: (times.median, 100 * row.scores["keep15"])
        for row in summary.rows
        if (times := row.warm or row.cold) and row.threads == summary.rows[0].threads
    }
    scores = [score for _, score in places.values()]
    line = LINE_SHARE * (max(scores) - min(scores))
    for tool, (seconds, score) in places.items():
        is_covered = any(0 < y - score < line and 0.5 < x / seconds < 2 for x, y in places.values())
        color, offset = OURS if tool == NEARFOLD else THEIRS, (0, -13 if is_covered else 6)
        axes.plot(seconds, score, "o", color=color)
        axes.annotate(
            tool, (seconds, score), offset, textcoords="offset points", ha="center", color=color, size=9
        )
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: f"{seconds:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.margins(0.18)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set(
        title=f"{TITLES[summary.task.name]} of {summary.dataset}",
        xlabel="Seconds (log scale)",
        ylabel="Nearest 15 rows kept, %",
    )
