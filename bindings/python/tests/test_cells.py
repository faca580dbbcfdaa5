"""Raw counts, batches and label transfer."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask.array
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from anndata import AnnData, read_h5ad
from scipy.spatial.distance import cdist
from sklearn.base import clone

import nearfold
from nearfold import TSNE, UMAP, NearfoldWarning

GENES = [f"G{at}" for at in range(120)]
TYPES, PLATES = np.array(["B", "NK", "T"])[np.arange(240) % 3], np.repeat(["late", "early"], 120)
SHORT: dict[str, Any] = {"counts": True, "genes": 60, "pca": 8, "random_state": 7}


def simulate(seed: int) -> pd.DataFrame:
    """Three types of cell on two plates, at uneven depths."""
    fixed, random = np.random.default_rng(0), np.random.default_rng(seed)
    rates = fixed.gamma(1.0, 3.0, (3, 120))[np.arange(240) % 3]
    rates[120:] *= fixed.lognormal(0, 0.4, 120)
    counts = random.poisson(rates * random.uniform(1, 4, (240, 1)))
    return pd.DataFrame(counts, [f"cell{row}" for row in range(240)], GENES)


CELLS, NEW = simulate(1), simulate(2)


@pytest.fixture
def atlas() -> UMAP:
    return UMAP(n_epochs=30, **SHORT).fit(CELLS, batch=PLATES)


def share_alike(rows: np.ndarray, labels: np.ndarray) -> float:
    """The share of rows whose nearest other has their label."""
    return float(np.mean(labels[nearfold.neighbors(rows, 1).indices[:, 0]] == labels))


def test_counts_give_the_components_of_the_usual_recipe() -> None:
    marks = np.arange(120) % 2 == 0
    found = nearfold.reduce(CELLS, counts=True, genes=marks, pca=2, target_sum=500, clip=2)
    logs = np.log1p(500 * CELLS.div(CELLS.sum(axis=1), axis=0)).loc[:, marks]
    scaled = ((logs - logs.mean()) / logs.std()).clip(-2, 2).to_numpy()
    scaled = scaled - scaled.mean(axis=0)
    axes = np.linalg.svd(scaled, full_matrices=False)[2][:2].T
    assert np.array_equal(found.variable_genes, marks)
    assert abs(found.loadings[marks]) == pytest.approx(abs(axes), abs=1e-3)
    assert found.scores == pytest.approx(scaled @ found.loadings[marks], abs=1e-2)
    reversed_marks = pd.Series(marks, GENES)[::-1]
    assert np.array_equal(nearfold.reduce(CELLS, counts=True, genes=reversed_marks).variable_genes, marks)


def test_correction_mixes_the_batches_and_keeps_the_types() -> None:
    before, after = (nearfold.reduce(CELLS, batch=batch, **SHORT).scores for batch in (None, PLATES))
    assert share_alike(before, PLATES) > 0.95
    assert share_alike(after, PLATES) < 0.75
    assert share_alike(after, TYPES) == 1


@pytest.mark.parametrize(
    ("line", "estimator"),
    [("umap --epochs 30", UMAP(n_epochs=30)), ("tsne --iterations 9", TSNE(max_iter=259))],
)
def test_the_command_gives_the_same_map_model_and_labels(
    line: str, estimator: Any, command: Callable, tmp_path: Path
) -> None:
    CELLS.assign(plate=PLATES, kind=TYPES).to_csv(tmp_path / "cells.csv", index=False)
    NEW.assign(plate=PLATES).to_csv(tmp_path / "new.csv", index=False)
    flags = "--counts --genes 60 --pca 8 --clip 5 --batch plate --diversity 1 --labels kind --seed 7"
    command(f"{line} cells.csv {flags} -o map.npy --save-model theirs")
    fitted = clone(estimator).set_params(**SHORT, clip=5, diversity=1)
    layout = fitted.fit_transform(CELLS, batch=pd.Series(PLATES, CELLS.index, name="plate"))
    assert layout.tobytes() == np.load(tmp_path / "map.npy").tobytes()

    fitted.add_labels({"kind": TYPES}).save(tmp_path / "ours")
    command("transform ours new.csv -o placed.csv")
    placed, loaded = pd.read_csv(tmp_path / "placed.csv"), nearfold.load(tmp_path / "theirs")
    places = placed[[f"{line[:4]}1", f"{line[:4]}2"]].to_numpy(np.float32)
    for model in (loaded, pickle.loads(pickle.dumps(fitted))):
        assert np.array_equal(model.transform(NEW, batch=PLATES), places)
        predicted = pd.DataFrame(model.predict_labels(NEW, batch=PLATES))
        pd.testing.assert_frame_equal(predicted, placed[list(predicted)], check_dtype=False)
    assert np.array_equal(clone(loaded).fit_transform(CELLS, batch=PLATES), layout)


def test_every_call_works_on_the_same_scores(atlas: UMAP) -> None:
    found, given, seed = nearfold.reduce(CELLS, batch=PLATES, **SHORT), {"batch": PLATES, **SHORT}, 7
    assert np.array_equal(atlas.scores_, found.scores)
    assert np.array_equal(atlas.variable_genes_, found.variable_genes)
    assert (atlas.report_["columns"], atlas.report_["batches"]["batches"]) == (120, [2])
    assert (atlas.graph_ != nearfold.fuzzy_graph(found.scores, random_state=seed).weights).nnz == 0
    calls = {nearfold.neighbors: 5, nearfold.cluster: 1, nearfold.landmarks: 20}
    for call, argument in (calls | {nearfold.affinities: 9, nearfold.fuzzy_graph: 9}).items():
        ours, expected = call(CELLS, argument, **given), call(found.scores, argument, random_state=seed)
        assert (ours[0] != expected[0]).sum() == 0
        assert ours.report["counts"]["variable_genes"] == 60
    scores = nearfold.evaluate(found.scores, atlas.embedding_, random_state=seed)
    assert nearfold.evaluate(CELLS, atlas.embedding_, **given) == scores


def test_one_drawn_seed_repeats_both_steps() -> None:
    first = UMAP(n_epochs=5, counts=True).fit(CELLS, batch=PLATES)
    again = clone(first).set_params(random_state=first.report_["options"]["seed"])
    assert np.array_equal(again.fit_transform(CELLS, batch=PLATES), first.embedding_)


def test_any_form_of_the_batches_gives_the_same_scores() -> None:
    def scores(batch: Any) -> bytes:
        return nearfold.reduce(CELLS, batch=batch, **SHORT).scores.tobytes()

    series, lanes = pd.Series(PLATES, CELLS.index), np.arange(240) % 2
    unused = pd.Categorical(PLATES, ["none", "early", "late"])
    ones = [list(PLATES), PLATES == "late", series[::-1], unused, pl.Series(PLATES, dtype=pl.Categorical)]
    assert {scores(batch) for batch in ones} == {scores(PLATES)}
    both = {"plate": PLATES, "lane": lanes}
    twos = [pd.DataFrame(both, CELLS.index)[::-1], pl.DataFrame(both), np.column_stack([PLATES, lanes])]
    assert {scores(batch) for batch in twos} == {scores(both)} != {scores(PLATES)}


def test_batches_of_other_data_are_corrected_after_its_steps() -> None:
    rows = CELLS.to_numpy()[:, :20] + np.r_[1e9, np.zeros(19)]
    options = {"arcsinh": [0] + [5] * 19, "standardize": True, "random_state": 1}
    found, fitted = nearfold.reduce(rows, batch=PLATES, **options), UMAP(n_epochs=30, **options)
    assert (found.scores.shape, found.loadings, found.variable_genes) == ((240, 20), None, None)
    fitted.fit(rows, batch=PLATES).add_labels(TYPES)
    assert np.array_equal(fitted.scores_, found.scores)
    assert np.array_equal(fitted.predict_labels(rows, batch=PLATES)["predicted_label"], TYPES)


def test_new_genes_are_matched_by_name(atlas: UMAP) -> None:
    expected = atlas.transform(NEW)
    shuffled = NEW[GENES[::-1]].assign(other=9, note="text")
    sparse = pd.DataFrame.sparse.from_spmatrix(scipy.sparse.csr_matrix(NEW[GENES[::-1]]), columns=GENES[::-1])
    for frame in (shuffled, sparse, pl.DataFrame(shuffled.to_dict("list"))):
        assert np.array_equal(atlas.transform(frame), expected)
    with pytest.warns(NearfoldWarning, match="2 of the model's 120 genes are missing"):
        placed = atlas.transform(NEW.drop(columns=["G3", "G50"]))
    with pytest.warns(UserWarning, match="feature names"):
        assert np.array_equal(placed, atlas.transform(NEW.assign(G3=0, G50=0).to_numpy()))
    with pytest.raises(ValueError, match="of the model's 60 variable genes"):
        atlas.transform(NEW[GENES[:20]])
    with pytest.raises(ValueError, match="none of the model's genes"):
        atlas.transform(NEW.rename(columns=str.lower))


@pytest.mark.parametrize("landmarks", [None, 120])
def test_labels_are_predicted_in_their_own_types(landmarks: int | None, tmp_path: Path) -> None:
    fitted, numbers = UMAP(n_epochs=30, landmarks=landmarks, **SHORT).fit(CELLS), np.arange(240) % 3
    with pytest.raises(ValueError, match="add_labels"):
        fitted.predict_labels(NEW)
    given = pd.DataFrame({"kind": TYPES, "number": numbers, "some": numbers - 1}, CELLS.index)
    found = fitted.add_labels(given[::-1]).predict_labels(NEW)
    assert np.array_equal(found["predicted_kind"], TYPES)
    assert (found["predicted_number"].dtype.kind, list(found["predicted_number"])) == ("i", list(numbers))
    assert list(found["predicted_some"][:3]) == [None, 0, 1]
    assert list(found["predicted_some_confidence"][:3]) == [0, 1, 1]
    fitted.save(tmp_path / "model")
    assert list(nearfold.load(tmp_path / "model").predict_labels(NEW[:3])["predicted_number"]) == list("012")
    for wrong, message in ((TYPES[:9], "have 9 rows, but the map has 240"), (numbers / 7, "continuous")):
        with pytest.raises(ValueError, match=message):
            fitted.add_labels(wrong)
    with pytest.raises(ValueError, match="add_labels"):
        fitted.fit(CELLS).predict_labels(NEW)


@pytest.mark.parametrize(
    ("options", "given", "message"),
    [
        ({"counts": True}, {"X": CELLS / 7}, "fractional value"),
        ({"counts": True}, {"X": -CELLS}, "negative value"),
        ({"counts": True, "metric": "precomputed"}, {"X": cdist(CELLS, CELLS)}, "counts needs rows of data"),
        ({}, {"X": None, "graph": np.ones((240, 240)), "batch": PLATES}, "batch needs rows of data"),
        ({"target_sum": 100}, {}, "target_sum is 100, but the data is not taken as counts"),
        ({"genes": [True] * 120}, {"batch": PLATES}, "not taken as counts"),
        ({"diversity": 1}, {}, "no batches to correct"),
        ({"counts": True, "genes": [True] * 9}, {}, "each of the 120 columns"),
        ({"counts": True, "genes": [False] * 120}, {}, "marks no gene"),
        ({}, {"batch": "plate"}, "not a column's name"),
        ({}, {"batch": {}}, "batch has no columns"),
        ({}, {"batch": PLATES[:-1]}, "have 239 rows"),
        ({}, {"batch": [*PLATES[2:], None, np.nan]}, "2 of the 240 rows have no batch"),
        (
            {},
            {"batch": pd.Categorical(PLATES).remove_categories("late")},
            "120 of the 240 rows have no batch",
        ),
        ({}, {"batch": [*PLATES[1:], "odd"]}, "only one row"),
    ],
)
def test_what_cannot_apply_is_refused(options: dict, given: dict, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        UMAP(**options).fit(**{"X": CELLS} | given)


def test_calls_that_cannot_use_a_reduction_refuse_it(atlas: UMAP) -> None:
    plain, rows = (
        UMAP(n_epochs=5, counts=True).fit(CELLS.to_numpy()),
        dask.array.from_array(NEW.to_numpy(), 100),
    )
    assert np.array_equal(nearfold.dask.transform(plain, rows).compute(), plain.transform(NEW.to_numpy()))
    refusals: dict[str, Callable] = {
        "without batch correction": lambda: plain.transform(NEW.to_numpy(), batch=PLATES),
        "partitions would split them": lambda: nearfold.dask.transform(atlas, rows),
        "counts does not apply to Dask": lambda: nearfold.dask.fit(plain, rows),
        "counts does not go with query": lambda: nearfold.neighbors(CELLS, query=NEW, counts=True),
        "batch does not go with graph": lambda: nearfold.cluster(CELLS, graph=atlas.graph_, batch=PLATES),
        "needs counts=True or a batch": lambda: nearfold.reduce(CELLS),
    }
    for message, call in refusals.items():
        with pytest.raises(ValueError, match=message):
            call()


def test_scanpys_batches_are_columns_of_obs() -> None:
    scores = nearfold.reduce(CELLS, **SHORT).scores
    cells = AnnData(CELLS, pd.DataFrame({"plate": PLATES}, CELLS.index), obsm={"X_pca": scores})
    nearfold.scanpy.neighbors(cells, 6, batch="plate")
    expected = nearfold.neighbors(scores, 5, batch=PLATES).indices
    assert np.array_equal(cells.obsp["distances"].indices, expected.ravel())
    with pytest.raises(ValueError, match="obs has only"):
        nearfold.scanpy.tsne(cells, batch=["plate", "donor"])
    with pytest.raises(ValueError, match="counts would apply to X_pca"):
        nearfold.scanpy.tsne(cells, counts=True)


def scaled_cells(counts: pd.DataFrame) -> AnnData:
    logs = np.log1p(1e4 * counts.div(counts.sum(axis=1), axis=0))
    return AnnData(((logs - logs.mean()) / logs.std()).clip(-10, 10))


def test_ingest_refuses_a_file_of_raw_counts_until_it_is_scaled(command: Callable, tmp_path: Path) -> None:
    cells = AnnData(
        scipy.sparse.csr_matrix(CELLS, dtype=np.float32), {"type": TYPES}, pd.DataFrame(index=GENES)
    )
    cells.write_h5ad(tmp_path / "cells.h5ad")
    command("umap cells.h5ad --counts --pca 8 -o mapped.h5ad")
    reference, new = read_h5ad(tmp_path / "mapped.h5ad"), scaled_cells(NEW)
    with pytest.raises(ValueError, match=r"raw counts; give both .* normalize_total"):
        nearfold.scanpy.ingest(new, reference, obs="type")
    reference.X = scaled_cells(CELLS).X
    nearfold.scanpy.ingest(new, reference, obs="type")
    assert list(new.obs["type"]) == list(TYPES)
    with pytest.warns(NearfoldWarning, match="give both the same steps"):
        nearfold.scanpy.ingest(AnnData(NEW), reference, embedding_method="pca")


def test_ingest_projects_as_the_references_pca_did_or_refuses() -> None:
    cells = scaled_cells(CELLS)
    nearfold.scanpy.pca(cells, 8)
    reference, new = cells[TYPES == "B"].copy(), scaled_cells(CELLS)
    reference.obsm["X_pca"][0] = np.nan
    nearfold.scanpy.ingest(new, reference, embedding_method="pca")
    assert new.obsm["X_pca"] == pytest.approx(cells.obsm["X_pca"], abs=1e-3)
    cells.obsm["X_pca"] = nearfold.reduce(cells.obsm["X_pca"], batch=PLATES).scores
    with pytest.raises(ValueError, match="run pca and neighbors on adata_ref again"):
        nearfold.scanpy.ingest(new, cells, embedding_method="pca")


def annotated(counts: pd.DataFrame) -> AnnData:
    return AnnData(scipy.sparse.csr_matrix(counts, dtype=np.float32), counts[[]], counts.T[[]])


def test_an_anndata_brings_its_gene_names_and_ids(atlas: UMAP, command: Callable, tmp_path: Path) -> None:
    plates, types = (pd.Series(each, CELLS.index)[::-1] for each in (PLATES, TYPES))
    fitted = UMAP(n_epochs=30, **SHORT).fit(annotated(CELLS), batch=plates).add_labels({"type": types})
    assert np.array_equal(fitted.embedding_, atlas.embedding_)
    new, expected = annotated(NEW)[:, ::-1], atlas.transform(NEW)
    new.write_h5ad(tmp_path / "new.h5ad")
    for cells in (new, read_h5ad(tmp_path / "new.h5ad", backed="r")):
        assert np.array_equal(fitted.transform(cells), expected)
    assert list(fitted.predict_labels(new)["predicted_type"]) == list(TYPES)
    fitted.save(tmp_path / "model")
    command("transform model new.h5ad -o placed.h5ad")
    assert read_h5ad(tmp_path / "placed.h5ad").obsm["X_umap"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_an_anndata_without_counts_is_checked_as_a_data_frame_is() -> None:
    cells = scaled_cells(CELLS)
    fitted = nearfold.PCA(3).fit(cells)
    assert np.array_equal(fitted.transform(cells), fitted.transform(cells.to_df()))
    with pytest.raises(ValueError, match="same order"):
        fitted.transform(cells[:, ::-1])
    assert list(nearfold.neighbors(cells, 1, query=cells[:3, ::-1]).indices[:, 0]) == [0, 1, 2]
    with pytest.raises(TypeError, match="entry of its obsm"):
        nearfold.evaluate(cells, cells)
    with pytest.raises(ValueError, match="AnnData without X"):
        fitted.transform(AnnData(obs=cells.obs))
    with pytest.warns(NearfoldWarning, match="looks like raw counts"):
        nearfold.neighbors(annotated(CELLS), 3)
    cells.var_names = ["G1", *GENES[1:]]
    assert nearfold.PCA(3).fit(cells).transform(cells).shape == (240, 3)


def test_scanpys_calls_take_raw_counts() -> None:
    cells = annotated(CELLS)
    cells.obs["plate"] = PLATES
    nearfold.scanpy.neighbors(cells, 6, 8, counts=True, batch="plate")
    expected = nearfold.neighbors(CELLS, 5, counts=True, pca=8, batch=PLATES).indices
    assert np.array_equal(cells.obsp["distances"].indices, expected.ravel())
    assert cells.uns["neighbors"]["params"]["use_rep"] == "X"
    assert share_alike(nearfold.scanpy.tsne(cells, counts=True, out=True), TYPES) == 1

    with pytest.warns(NearfoldWarning, match="counts=True normalises"):
        nearfold.scanpy.pca(cells, 8)
    cells.var["highly_variable"] = marks = np.arange(120) % 2 == 0
    nearfold.scanpy.pca(cells, 8, counts=True)
    found = nearfold.reduce(CELLS, counts=True, pca=8, genes=marks)
    assert np.array_equal(cells.obsm["X_pca"], found.scores)
    assert np.array_equal(cells.varm["PCs"], found.loadings)
    assert cells.uns["pca"]["variance"] == pytest.approx(found.scores.var(axis=0, ddof=1), rel=1e-3)
