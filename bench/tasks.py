"""The workloads. Every tool takes its settings from here, so that all do the same work."""

from dataclasses import dataclass, replace
from typing import Literal

EARLY_ITERATIONS = 250


@dataclass(frozen=True)
class Task:
    name: str
    method: Literal["tsne", "umap", "knn", "pca"]
    # What the clock covers: array to array, supplied neighbours to array, or a new process's file to file.
    span: Literal["whole", "layout", "file"] = "whole"
    # Never counts the row itself, so UMAP's 15 is 14 here.
    neighbors: int = 0
    perplexity: int = 0
    exaggeration: int = 0
    # t-SNE's iterations in both phases, or UMAP's epochs.
    steps: int = 0

    @property
    def makes_map(self) -> bool:
        return self.method in ("tsne", "umap")

    @property
    def has_default_settings(self) -> bool:
        return self.method != "tsne" or replace(self, name="tsne", span="whole") == TSNE

    def sized(self, rows: int) -> "Task":
        """The task with the settings that depend on the number of rows."""
        if self.method == "umap":
            return replace(self, steps=500 if rows <= 10_000 else 200)
        if self.name == "tsne-cuml":
            return replace(self, neighbors=max(int(102 - rows * 12 / 10_000), 30))
        return self


TSNE = Task("tsne", "tsne", neighbors=90, perplexity=30, exaggeration=12, steps=750)
UMAP = Task("umap", "umap", neighbors=14)

TASKS = {
    task.name: task
    for task in (
        TSNE,
        replace(TSNE, name="tsne-layout", span="layout"),
        replace(TSNE, name="tsne-file", span="file"),
        replace(TSNE, name="tsne-layout-15", span="layout", neighbors=15, perplexity=15),
        replace(TSNE, name="tsne-cuml", exaggeration=24, steps=1000),
        UMAP,
        replace(UMAP, name="umap-layout", span="layout"),
        replace(UMAP, name="umap-file", span="file"),
        Task("knn-15", "knn", neighbors=15),
        Task("knn-90", "knn", neighbors=90),
        Task("pca", "pca"),
    )
}

_IMAGE_TASKS = ["tsne", "tsne-layout", "tsne-file", "umap", "umap-layout", "umap-file", "knn-15", "knn-90"]

# For each back end, the tasks that run on each data set when none are named.
SUITES = {
    "cpu": {
        "digits": ["tsne-file", "umap-file"],
        "mnist": [*_IMAGE_TASKS, "pca"],
        "fashion": _IMAGE_TASKS,
        "text": ["tsne", "umap"],
        "wide": ["tsne", "umap", "pca"],
        "line": ["tsne", "umap"],
        "tree": ["tsne", "umap"],
        "cloud2d": ["umap"],
        "cloud3d": ["umap"],
    },
    "cuda": {
        "mnist": ["tsne", "tsne-layout", "tsne-layout-15", "tsne-file", "umap", "umap-layout", "umap-file"],
        "blobs20000": ["tsne-cuml"],
        "blobs50000": ["tsne-cuml"],
        "blobs200000": ["tsne-cuml"],
        "mnist1m": ["tsne", "umap"],
    },
    "metal": {"mnist": ["tsne", "umap"], "fashion": ["tsne", "umap"]},
    "vulkan": {"mnist": ["tsne", "umap"], "fashion": ["tsne", "umap"]},
}


def select(backend: str, datasets: list[str] | None, tasks: list[str] | None) -> dict[str, list[str]]:
    """The tasks for each data set. What is not named comes from the back end's suite."""
    suite = SUITES[backend]
    if datasets:
        return {name: tasks or suite.get(name.partition(":")[0], ["tsne", "umap"]) for name in datasets}
    chosen = {name: [task for task in usual if task in (tasks or usual)] for name, usual in suite.items()}
    unplaced = [task for task in tasks or [] if not any(task in usual for usual in suite.values())]
    chosen["mnist"] += unplaced
    return {name: names for name, names in chosen.items() if names}
