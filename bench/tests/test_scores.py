import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.manifold import TSNE, trustworthiness
from sklearn.neighbors import NearestNeighbors

from bench import shapes
from bench.common import BenchError
from bench.datasets import DatasetStore
from bench.gate import fixed_gate
from bench.reference import Reference
from bench.scores import score
from bench.tasks import TASKS

ROWS = 400


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    work = tmp_path_factory.mktemp("work")
    return Reference(DatasetStore(work).open(f"blobs{ROWS}"), work)


def test_kl_is_that_of_scikit_learn(reference):
    model = TSNE(perplexity=30, angle=0.0, max_iter=300, random_state=0)
    layout = model.fit_transform(reference.points)
    assert score(TASKS["tsne"], reference, layout)["kl"] == pytest.approx(model.kl_divergence_, abs=0.01)


def test_keep15_counts_shared_neighbors(reference):
    layout = reference.points[:, :2]
    near, drawn = (
        NearestNeighbors().fit(rows).kneighbors(None, 15)[1] for rows in (reference.points, layout)
    )
    shared = np.mean([len(set(a) & set(b)) / 15 for a, b in zip(near, drawn, strict=True)])
    assert score(TASKS["umap"], reference, layout)["keep15"] == pytest.approx(shared)


def test_trustworthiness_is_that_of_scikit_learn(reference):
    points, layout = reference.points, reference.points[:, :2]
    drawn = NearestNeighbors().fit(layout).kneighbors(None, 15)[1]
    expected = trustworthiness(points, layout, n_neighbors=15)
    assert shapes.trustworthiness(points, np.arange(ROWS), drawn) == pytest.approx(expected)


@pytest.mark.parametrize("name", shapes.CURVES)
def test_each_cut_is_one_tear(name):
    points = shapes.SHAPES[name]()
    layout, stretch = points.copy(), len(points) // shapes.STRETCHES
    assert shapes.tears(points, layout) == 0
    for cuts, first in enumerate([290, 280], 1):
        layout[first * stretch :] += 10
        assert shapes.tears(points, layout) == cuts


def test_recall_counts_only_true_neighbors(reference):
    order = np.argsort(squareform(pdist(reference.points)), axis=1)
    assert score(TASKS["knn-15"], reference, order[:, 1:16]) == {"recall": 1.0}
    assert score(TASKS["knn-15"], reference, order[:, 4:19])["recall"] == pytest.approx(12 / 15)
    with pytest.raises(BenchError, match="its own row"):
        score(TASKS["knn-15"], reference, order[:, :15])


def test_a_layout_with_nan_gets_no_score(reference):
    with pytest.raises(BenchError, match="not finite"):
        score(TASKS["umap"], reference, np.full((ROWS, 2), np.nan))


def test_the_gate_misses_worse_missing_and_nan_scores():
    gate = fixed_gate("mnist", 70_000, TASKS["tsne"])
    assert gate.misses(gate.limits) == []
    assert gate.misses({"kl": 2.9, "keep15": 0.3, "accuracy": np.nan, "stray": 1.0}) == [
        "kl",
        "keep15",
        "accuracy",
        "global",
    ]
