"""The quality gate: the limits that a run's scores must meet before its time counts."""

from dataclasses import dataclass

from .tasks import Task

Scores = dict[str, float]

LOWER_IS_BETTER = {"kl", "kl_sampled", "stray", "tears", "variance_error"}
MAX_STRAY = 1.3

# Just under the results of openTSNE and umap-learn with their defaults.
FIXED = {
    ("mnist", "tsne"): {"kl": 2.885, "keep15": 0.346, "accuracy": 0.965, "global": 0.28, "stray": 1.3},
    ("fashion", "tsne"): {"kl": 2.670, "keep15": 0.321, "accuracy": 0.830, "global": 0.56, "stray": 1.3},
    ("text", "tsne"): {"kl": 3.090, "keep15": 0.420, "accuracy": 0.550, "global": 0.15, "stray": 1.3},
    ("mnist", "umap"): {"keep15": 0.115, "accuracy": 0.964, "global": 0.24, "stray": 1.3},
    ("fashion", "umap"): {"keep15": 0.129, "accuracy": 0.768, "global": 0.52, "stray": 1.3},
    ("text", "umap"): {"keep15": 0.260, "accuracy": 0.465, "global": 0.00, "stray": 2.0},
    # Tears vary with the seed, so their limit is one more than the peer's median.
    ("line", "tsne"): {"keep15": 0.958, "tears": 4},
    ("tree", "tsne"): {"keep15": 0.828, "tears": 3, "global": 0.61},
    ("line", "umap"): {"keep15": 0.892, "tears": 8},
    ("tree", "umap"): {"keep15": 0.793, "tears": 5, "global": 0.61},
    ("cloud2d", "umap"): {"keep15": 0.762, "trust": 0.9997, "global": 0.88},
    ("cloud3d", "umap"): {"keep15": 0.326, "trust": 0.91, "global": 0.64},
}
# The sizes that the fixed limits were measured at. `text` follows the package index, so it may drift a bit.
FIXED_ROWS = {
    "mnist": 70_000,
    "fashion": 70_000,
    "text": 63_596,
    "line": 3000,
    "tree": 6300,
    "cloud2d": 12_000,
    "cloud3d": 30_000,
}
MAX_DRIFT = 0.01
# What nearfold's search aims for by default, and what the peers' searches are tuned to.
TARGET_RECALL = 0.99
ON_ANY_DATA = {"knn": {"recall": 0.985}, "pca": {"variance_error": 0.001}}

# For other data: whose result sets the limits, and the median margin of the fixed limits to that result.
REFERENCE_PEER = {"tsne": "openTSNE", "umap": "umap-learn"}
MARGINS = {
    "tsne": {
        "kl": 0.01,
        "kl_sampled": 0.02,
        "keep15": 0.006,
        "accuracy": 0.008,
        "global": 0.05,
        "stray": 0.1,
    },
    "umap": {"keep15": 0.005, "accuracy": 0.01, "global": 0.05, "stray": 0.1},
}
# nearfold on exact neighbours and a mesh twice as fine, for data on which no peer finishes.
EXACT_TOOL = "nearfold-exact"
EXACT_KL_MARGIN, EXACT_KEEP_SHARE = 0.02, 0.97


@dataclass(frozen=True)
class Gate:
    source: str
    limits: Scores

    def misses(self, scores: Scores) -> list[str]:
        """The scores that miss their limits. A missing score or NaN misses."""
        return [
            name
            for name, limit in self.limits.items()
            if not (name in scores and worse_by(name, scores[name], limit) <= 0)
        ]


def worse_by(name: str, value: float, than: float) -> float:
    return value - than if name in LOWER_IS_BETTER else than - value


def fixed_gate(dataset: str, rows: int, task: Task) -> Gate | None:
    if task.method in ON_ANY_DATA:
        return Gate("fixed limits", ON_ANY_DATA[task.method])
    limits = FIXED.get((dataset, task.method))
    if limits and task.has_default_settings and abs(rows / FIXED_ROWS[dataset] - 1) <= MAX_DRIFT:
        return Gate("fixed limits", limits)
    return None


def derived_gate(task: Task, scores_by_tool: dict[str, Scores]) -> Gate | None:
    peer = REFERENCE_PEER[task.method]
    if scores := scores_by_tool.get(peer):
        limits = {
            name: scores[name] + (margin if name in LOWER_IS_BETTER else -margin)
            for name, margin in MARGINS[task.method].items()
            if name in scores
        }
        return Gate(f"margins on {peer}", limits | {"stray": max(limits["stray"], MAX_STRAY)})
    if scores := scores_by_tool.get(EXACT_TOOL):
        limits = {name: scores[name] + EXACT_KL_MARGIN for name in ("kl", "kl_sampled") if name in scores}
        # Among millions of rows, the sample keeps too few neighbours to tell a difference of this size.
        keep = "keep15_all" if "keep15_all" in scores else "keep15"
        return Gate(f"margins on {EXACT_TOOL}", limits | {keep: scores[keep] * EXACT_KEEP_SHARE})
    return None
