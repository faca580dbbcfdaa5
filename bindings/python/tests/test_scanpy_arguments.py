"""Each argument of nearfold.scanpy does what scanpy's documentation says."""

import inspect
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scanpy as sc
import scipy.sparse
from anndata import AnnData, read_h5ad
from scipy.spatial.distance import cdist
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer

import nearfold
import nearfold.scanpy as nf

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Parameter p is found")

KINDS = np.arange(120) % 3
NOISE = np.random.default_rng(0).normal(size=(120, 8)) * np.geomspace(0.4, 1.5, 8)
ROWS = (NOISE + np.array([9, 12, 15]) @ np.eye(8)[:3] * np.eye(8)[KINDS]).astype(np.float32)
DISTANCES = cdist(ROWS, ROWS)


@pytest.fixture
def cells() -> AnnData:
    made = AnnData(ROWS.copy(), layers={"squares": ROWS**2}, obsm={"few": ROWS[:, 3:]})
    made.obs["kind"] = pd.Categorical.from_codes(KINDS, ["T", "B", "NK"])
    made.var["chosen"] = np.arange(8) < 6
    return made


def keys(adata: AnnData) -> set[tuple[str, str]]:
    parts = ("obs", "obsm", "obsp", "varm", "uns")
    return {(part, key) for part in parts for key in getattr(adata, part)} - {("uns", "nearfold")}


@pytest.mark.parametrize("name", nf.__all__)
def test_every_argument_of_the_installed_scanpy_is_taken(name: str) -> None:
    theirs = inspect.signature(getattr(sc.pp, name, None) or getattr(sc.tl, name)).parameters
    ours = inspect.signature(getattr(nf, name)).parameters
    assert set(theirs) - set(ours) <= {"random_state", "rng", "metric", "n_jobs", "kwargs"}


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"layer": "squares", "n_comps": 3},
        {"mask_var": "chosen", "key_added": "mine"},
        {"mask_var": np.arange(8) < 5, "dtype": "float64"},
        {"zero_center": False, "n_comps": 3},
        {"chunked": True, "chunk_size": 40, "n_comps": 3},
    ],
)
def test_pca_gives_scanpys_components(cells: AnnData, given: dict[str, Any]) -> None:
    ours, theirs = nf.pca(cells, copy=True, **given), sc.pp.pca(cells, copy=True, **given)
    assert keys(ours) == keys(theirs) != keys(cells)
    for part, key in keys(ours) - keys(cells):
        mine, other = getattr(ours, part)[key], getattr(theirs, part)[key]
        if part == "uns":
            for name in ("variance", "variance_ratio"):
                np.testing.assert_allclose(mine[name], other[name], rtol=2e-3)
        else:
            np.testing.assert_allclose(abs(mine), abs(other), atol=2e-3 * abs(other).max())
            assert part == "varm" or mine.dtype == other.dtype


def test_pca_of_a_matrix_or_of_obsm(cells: AnnData) -> None:
    scores, components, ratios, variances = nf.pca(scipy.sparse.csc_matrix(ROWS[:, 3:]), 5, return_info=True)
    np.testing.assert_allclose(scores @ components + ROWS[:, 3:].mean(axis=0), ROWS[:, 3:], atol=1e-4)
    np.testing.assert_allclose(ratios, variances / variances.sum(), rtol=1e-5)
    nf.pca(cells, 5, use="obsm.few")
    np.testing.assert_allclose(cells.uns["pca"]["components"], components.T, atol=1e-4)
    assert not cells.varm


@pytest.mark.parametrize(
    "given",
    [
        {"method": "gauss"},
        {"method": "gauss", "knn": False},
        {"method": "gauss", "metric": "minkowski", "metric_kwds": {"p": 3}, "use_rep": "few"},
    ],
)
def test_gaussian_weights_are_scanpys(cells: AnnData, given: dict[str, Any]) -> None:
    ours, theirs = nf.neighbors(cells, 6, copy=True, **given), sc.pp.neighbors(cells, 6, copy=True, **given)
    assert ours.uns["neighbors"] == theirs.uns["neighbors"]
    for key in ("distances", "connectivities"):
        assert type(ours.obsp[key]) is type(theirs.obsp[key])
        assert abs(ours.obsp[key] - theirs.obsp[key]).max() < 1e-3


def test_jaccard_weights_are_the_overlap_of_the_lists(cells: AnnData) -> None:
    lists, expected = [set(row) for row in np.argsort(DISTANCES)[:, 1:6]], np.zeros((120, 120))
    for i, own in enumerate(lists):
        for j in own:
            expected[[i, j], [j, i]] += len(own & lists[j]) / len(own | lists[j]) / 2
    found = nf.neighbors(cells, 6, method="jaccard", out=True)
    np.testing.assert_allclose(found.connectivities.toarray(), expected)
    assert not cells.obsp


@pytest.mark.parametrize("method", ["umap", "gauss"])
def test_supplied_distances_and_transformers_replace_the_search(cells: AnnData, method: Any) -> None:
    expected = nf.neighbors(cells, 6, metric="manhattan", method=method, out=True).connectivities
    search = KNeighborsTransformer(n_neighbors=6, metric="manhattan")
    for given in (
        {"n_neighbors": 6, "distances": cdist(ROWS, ROWS, "cityblock")},
        {"n_neighbors": 6, "distances": search.fit_transform(ROWS)},
        {"transformer": search},
    ):
        assert (
            abs(nf.neighbors(cells, method=method, out=True, **given).connectivities - expected).max() < 1e-4
        )


def test_use_and_out_name_the_places(cells: AnnData) -> None:
    before = keys(cells)
    nf.pca(cells, out={"embedding": "obsm.p"})
    nf.neighbors(cells, use="layers.squares", out="obsp.g")
    nf.leiden(cells, use="obsp.g", out="obs.c")
    nf.umap(cells, use="obsp.g", out="obsm.u", maxiter=2)
    added = {"obsm": "p u", "obsp": "g g_distances", "obs": "c", "uns": "p g c u"}
    assert keys(cells) - before == {(part, key) for part, names in added.items() for key in names.split()}
    assert cells.obsp["g_distances"][0].data[0] == pytest.approx(np.sort(cdist(ROWS[:1] ** 2, ROWS**2))[0, 1])


def test_rng_seeds_and_a_generator_advances(cells: AnnData) -> None:
    nf.neighbors(cells)
    generator = np.random.default_rng(0)
    seeds = [{"rng": 3}, {"random_state": 3}, {}, {"rng": generator}, {"rng": generator}, {"rng": None}]
    maps = [nf.umap(cells, maxiter=2, out=True, **seed).tobytes() for seed in seeds]
    assert maps[0] == maps[1]
    assert len(set(maps)) == 5


def test_leiden_clusters_the_chosen_graph_and_cells(cells: AnnData) -> None:
    nf.neighbors(cells)
    nf.leiden(cells, 0.1)
    assert pd.crosstab(cells.obs["leiden"], KINDS).max().tolist() == [40] * 3
    assert list(cells.obs["leiden"].cat.categories) == ["0", "1", "2"]
    nf.leiden(cells, 0.1, restrict_to=("kind", ["T", "NK"]))
    assert list(cells.obs["leiden_R"].cat.categories) == ["B", "T-NK,0", "T-NK,1"]
    assert ((cells.obs["leiden_R"] == "B") == (KINDS == 1)).all()

    halves = np.arange(120) // 60
    cells.obsp["other"] = np.where(halves[:, None] == halves, 1, 0.01)
    for given in (
        {"obsp": "other"},
        {"adjacency": scipy.sparse.triu(cells.obsp["other"]), "directed": False},
    ):
        assert (nf.leiden(cells, out=True, **given).codes == halves).all()
    assert len(nf.leiden(cells, 0.9, obsp="other", use_weights=False, out=True).categories) == 1


def test_leiden_leaves_another_objective_to_scanpy(cells: AnnData) -> None:
    nf.neighbors(cells)
    given = {"flavor": "igraph", "objective_function": "CPM", "resolution": 0.3, "n_iterations": 2}
    with pytest.warns(nearfold.NearfoldWarning, match="objective_function"):
        ours = nf.leiden(cells, copy=True, **given)
    assert ours.obs["leiden"].equals(sc.tl.leiden(cells, copy=True, **given).obs["leiden"])


@pytest.mark.parametrize("scale", [1, 1000, 0.05])
def test_ingest_places_and_labels_new_cells(cells: AnnData, scale: float) -> None:
    cells.obs["random"] = np.random.default_rng(1).choice(list("abc"), 120)
    reference, new = cells[:90].copy(), AnnData(ROWS[80:])
    nf.pca(reference, 5)
    nf.neighbors(reference, 7, 4, use_rep="X_pca", metric="cosine")
    nf.umap(reference, maxiter=50)
    reference.obsm["X_umap"] *= scale
    filled = nf.ingest(new, reference, obs=["kind", "random"], inplace=False)
    assert not keys(new)
    for key, tolerance in (("X_pca", 1e-3), ("X_umap", 0.8 * scale)):
        np.testing.assert_allclose(filled.obsm[key][:10], reference.obsm[key][80:], atol=tolerance)
    nearest = cdist(filled.obsm["X_umap"], reference.obsm["X_umap"]).argmin(axis=1)
    assert (KINDS[nearest] == KINDS[80:]).all()
    assert filled.obs["kind"].dtype == reference.obs["kind"].dtype
    vote = KNeighborsClassifier(7, metric="cosine").fit(
        reference.obsm["X_pca"][:, :4], reference.obs["random"]
    )
    assert list(filled.obs["random"]) == list(vote.predict(filled.obsm["X_pca"][:, :4]))


def test_ingest_repeats_the_preprocessing_or_refuses(cells: AnnData, tmp_path: Path) -> None:
    nf.neighbors(cells, arcsinh=0.01, standardize=True)
    cells.obs["row"] = cells.obs_names
    cells.write_h5ad(tmp_path / "cells.h5ad")
    new = AnnData(ROWS[:40] + 0.5)
    nf.ingest(new, read_h5ad(tmp_path / "cells.h5ad"), obs="row", embedding_method=(), k=1)
    expected = nearfold.neighbors(ROWS, 1, query=new.X, arcsinh=0.01, standardize=True).indices[:, 0]
    assert list(new.obs["row"].astype(int)) == list(expected)
    nf.neighbors(cells, batch="kind")
    with pytest.raises(ValueError, match="found with batch"):
        nf.ingest(new, cells, obs="row", embedding_method=())


@pytest.mark.filterwarnings("ignore::anndata.ImplicitModificationWarning")
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix])
def test_views_and_backed_data(form: Any, tmp_path: Path) -> None:
    whole = AnnData(form(ROWS))
    whole.write_h5ad(tmp_path / "cells.h5ad")
    backed, view = read_h5ad(tmp_path / "cells.h5ad", backed="r"), whole[:60]
    nf.pca(view, 3)
    assert not keys(whole)
    np.testing.assert_array_equal(nf.pca(backed[:60], 3, copy=True).obsm["X_pca"], view.obsm["X_pca"])
    nf.pca(backed, 8, chunked=True, chunk_size=50)
    np.testing.assert_allclose(abs(backed.obsm["X_pca"]), abs(nf.pca(ROWS, 8)), atol=1e-3)
    nf.neighbors(backed)
    assert (backed.obsp["distances"] != nf.neighbors(whole, out=True).distances).nnz == 0


@pytest.mark.filterwarnings("ignore::nearfold.NearfoldWarning")
@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("neighbors", {"metric": "nearest"}, "metric"),
        ("neighbors", {"knn": False}, "needs method='gauss'"),
        ("neighbors", {"distances": -DISTANCES}, "negative"),
        ("neighbors", {"use": "obsp.x"}, "'obsm.KEY'"),
        ("neighbors", {"out": {"distances": "obsp.d"}}, "needs 'connectivities'"),
        ("tsne", {"perplexity": -1}, "perplexity"),
        ("pca", {"n_comps": 65}, "from 1 to 64"),
        ("pca", {"mask_var": np.arange(64)}, "True or False"),
        ("pca", {"zero_center": False, "backend": "nonsense"}, "only on the CPU"),
        ("pca", {"chunked": True, "chunk_size": 60, "backend": "cuda"}, "only on the CPU"),
        ("neighbors", {"distances": DISTANCES, "method": "gauss", "backend": "cuda"}, "only on the CPU"),
        ("leiden", {"adjacency": DISTANCES, "beta": 0.1, "backend": "cuda"}, "only on the CPU"),
        ("leiden", {"adjacency": np.eye(3)}, "120 cells"),
        ("ingest", {"adata_ref": AnnData(ROWS)}, "same var_names"),
    ],
)
def test_a_refused_call_changes_nothing(name: str, given: dict[str, Any], message: str) -> None:
    wide = AnnData(np.tile(ROWS, 8))
    with pytest.raises(ValueError, match=message):
        getattr(nf, name)(wide, **given)
    assert not keys(wide)
