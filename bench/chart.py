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
    threads = summary.rows[0].threads
    for row in summary.rows:
        if (times := row.warm or row.cold) is None or row.threads != threads:
            continue
        place, color = (times.median, 100 * row.scores["keep15"]), OURS if row.tool == NEARFOLD else THEIRS
        axes.plot(*place, "o", color=color)
        axes.annotate(row.tool, place, (0, 6), textcoords="offset points", ha="center", color=color, size=9)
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
