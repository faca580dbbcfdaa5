"""Scores a result against the exact answers. docs/benchmarks.md defines each score."""

from pathlib import Path

import numpy as np
from scipy import spatial, stats

from . import shapes
from .common import BenchError
from .kernels import similarity_sums
from .reference import Array, Reference
from .tasks import Task

SCORED_NEIGHBORS, VOTERS, GLOBAL_ROWS = 15, 10, 1000
BLOCK_ROWS = 500_000


def load_result(path: Path) -> Array:
    """A layout from NPY, or neighbour indices from NPZ."""
    if path.suffix == ".npy":
        return np.asarray(np.load(path))
    with np.load(path) as stored:
        return np.asarray(stored["indices"])


def score(task: Task, reference: Reference, result: Array) -> dict[str, float]:
    shape = (reference.dataset.rows, task.neighbors if task.method == "knn" else 2)
    if result.shape != shape:
        raise BenchError(f"the result has the shape {result.shape}, not {shape}")
    if task.method == "knn":
        return {"recall": recall(reference, result)}
    if not np.isfinite(result).all() or not np.ptp(result, axis=0).any():
        raise BenchError("the layout is not finite, or is a single point")
    layout = result.astype(np.float64)
    if task.method == "pca":
        captured = np.square(layout - layout.mean(axis=0)).sum()
        return {"variance_error": float(abs(captured / reference.leading_variance() - 1))}
    scores = {}
    if task.method == "tsne":
        scores["kl" if reference.all_pairs_fit else "kl_sampled"] = kl(reference, layout, task.perplexity)
    return scores | local_scores(reference, layout) | shape_scores(reference, layout)


def recall(reference: Reference, indices: Array) -> float:
    return sample_recall(reference, indices[reference.sample])


def sample_recall(reference: Reference, sample_lists: Array) -> float:
    sample, lists = reference.sample, np.sort(sample_lists, axis=1)
    if lists.min() < 0 or lists.max() >= reference.dataset.rows:
        raise BenchError("a neighbour's index is out of range")
    if (lists == sample[:, None]).any() or (lists[:, 1:] == lists[:, :-1]).any():
        raise BenchError("a list holds its own row, or one neighbour twice")
    exact = reference.squared_distances(sample, reference.sample_neighbors(lists.shape[1]))
    reach = reference.with_ties(exact.max(axis=1, keepdims=True))
    return float(np.mean(reference.squared_distances(sample, lists) <= reach))


def kl(reference: Reference, layout: Array, perplexity: int) -> float:
    """`Σ p log(p (1 + d²)) + log Z`."""
    p = reference.affinities(perplexity)
    x, y = np.ascontiguousarray(layout.T)
    inverse_similarity = 1 + (x[p.row] - x[p.col]) ** 2 + (y[p.row] - y[p.col]) ** 2
    queries = np.arange(len(layout)) if reference.all_pairs_fit else reference.sample
    z = similarity_sums(x.astype(np.float32), y.astype(np.float32), queries).sum()
    return float(np.sum(p.data * np.log(p.data.clip(1e-300) * inverse_similarity)) + np.log(z))


def drawn_neighbors(tree: spatial.KDTree, rows: Array) -> Array:
    """The nearest other rows in the map."""
    found: Array = tree.query(tree.data[rows], SCORED_NEIGHBORS + 1, workers=-1)[1]
    is_other = found != rows[:, None]
    # Among many copies, a row may not be in its own list.
    is_other[is_other.all(axis=1), -1] = False
    return np.asarray(found[is_other].reshape(-1, SCORED_NEIGHBORS))


def count_shared(lists: Array, others: Array) -> int:
    both = np.sort(np.hstack([lists, others]), axis=1)
    return int(np.count_nonzero(both[:, 1:] == both[:, :-1]))


def local_scores(reference: Reference, layout: Array) -> dict[str, float]:
    sample, labels = reference.sample, reference.dataset.labels()
    tree = spatial.KDTree(layout, leafsize=16)
    drawn = drawn_neighbors(tree, sample)
    if reference.dataset.is_sparse:
        # Sparse rows often tie for the last place, and the exact list holds an arbitrary few of those.
        scores = {"keep15": sample_recall(reference, drawn)}
    else:
        scores = {"keep15": count_shared(drawn, reference.sample_neighbors(SCORED_NEIGHBORS)) / drawn.size}
    if (exact := reference.checked_lists) is not None:
        # In the tree's order, each query finds its leaves in the cache.
        blocks = np.array_split(tree.indices, -(-len(layout) // BLOCK_ROWS))
        kept = sum(count_shared(drawn_neighbors(tree, rows), exact[rows]) for rows in blocks)
        scores["keep15_all"] = kept / exact.size
    if reference.dataset.name in shapes.SHAPES:
        scores["trust"] = shapes.trustworthiness(reference.points, sample, drawn)
    if reference.dataset.name in shapes.CURVES:
        scores["tears"] = shapes.tears(reference.points, layout)
    if labels is not None:
        winners = [np.bincount(labels[near[:VOTERS]]).argmax() for near in drawn]
        scores["accuracy"] = float(np.mean(labels[sample] == winners))
    return scores


def shape_scores(reference: Reference, layout: Array) -> dict[str, float]:
    sample = reference.sample[:GLOBAL_ROWS]
    exact_ranks = reference.stored("distance-ranks", lambda: stats.rankdata(reference.pair_distances(sample)))
    drawn_ranks = stats.rankdata(spatial.distance.pdist(layout[sample]))
    from_centre = np.hypot(*(layout - np.median(layout, axis=0)).T)
    return {
        "global": float(np.corrcoef(exact_ranks, drawn_ranks)[0, 1]),
        "stray": float(from_centre.max() / np.quantile(from_centre, 0.99)),
    }
