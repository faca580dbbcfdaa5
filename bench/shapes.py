"""Data without clusters, along which cells develop, and the scores that show a map folding or tearing it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, spatial

Array = NDArray[Any]

# A line or a tree is judged in this many stretches of consecutive rows.
STRETCHES = 300
# A gap between two stretches that is this many times the median is a tear.
TEAR = 4


def cloud(rows: int, columns: int) -> Array:
    return np.random.default_rng(0).standard_normal((rows, columns))


def line() -> Array:
    """3,000 rows at random places along a thin line, in that order."""
    random = np.random.default_rng(0)
    table = 0.02 * random.standard_normal((3000, 10))
    table[:, 0] += np.sort(random.uniform(0, 100, len(table)))
    return table


def tree() -> Array:
    """A trunk that forks twice: seven branches of 900 rows, one after another."""
    random = np.random.default_rng(0)
    ends, branches = [np.zeros(30)], []
    for number in range(7):
        start, way = ends[(number + 1) // 2], random.standard_normal(30)
        way *= 10 / np.linalg.norm(way)
        branches.append(start + np.sort(random.random(900))[:, None] * way)
        ends.append(start + way)
    table = np.vstack(branches)
    return table + 0.02 * random.standard_normal(table.shape)


SHAPES: dict[str, Callable[[], Array]] = {
    "cloud2d": partial(cloud, 12_000, 2),
    "cloud3d": partial(cloud, 30_000, 3),
    "line": line,
    "tree": tree,
}
CURVES = ("line", "tree")


def trustworthiness(points: Array, rows: Array, drawn: Array) -> float:
    """Of these rows, whose nearest in the map are `drawn`, as scikit-learn defines it."""
    k, excess = drawn.shape[1], 0
    for row, near in zip(rows, drawn, strict=True):
        squares = np.square(points - points[row]).sum(axis=1)
        # The row itself is nearer than all, so ranks count from 1.
        excess += np.maximum((squares < squares[near, None]).sum(axis=1) - k, 0).sum()
    return float(1 - 2 * excess / (drawn.size * (2 * len(points) - 3 * k - 1)))


def tears(points: Array, layout: Array) -> float:
    """How many stretches that adjoin in the data are far apart in the map."""

    def middles(rows: Array) -> Array:
        return np.array([np.median(stretch, axis=0) for stretch in np.array_split(rows, STRETCHES)])

    distances = spatial.distance.squareform(spatial.distance.pdist(middles(points)))
    first, second = sparse.csgraph.minimum_spanning_tree(distances).nonzero()
    drawn = middles(layout)
    gaps = np.linalg.norm(drawn[first] - drawn[second], axis=1)
    return float(np.count_nonzero(gaps > TEAR * np.median(gaps)))
