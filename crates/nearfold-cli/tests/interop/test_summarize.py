"""`summarize` gives scanpy's ranks and fold changes, and the figures of NumPy and scikit-learn."""

from pathlib import Path

import anndata
import flowio
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from conftest import Nearfold
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import roc_auc_score

GROUPS = np.arange(300) % 3


def assert_figures(table: pd.DataFrame, values: pd.DataFrame, groups: np.ndarray) -> None:
    assert len(table) == values.shape[1] * len(set(groups))
    for group, rows in table.groupby(table.columns[0]):
        is_own, columns = groups == group, values[rows["feature"]]
        own = columns[is_own].astype(float)
        np.testing.assert_allclose(rows["mean"], own.mean(), rtol=1e-5, atol=1e-6)
        np.testing.assert_allclose(rows["median"], own.median(), rtol=1e-5, atol=1e-6)
        np.testing.assert_allclose(rows["share"], (own > 0).mean(), rtol=1e-6)
        # Rounding may make or break a tie, which is worth 1 / 40,000.
        areas = [roc_auc_score(is_own, columns[name]) for name in columns]
        np.testing.assert_allclose(rows["auc"], areas, atol=1e-4)
        assert rows["auc"].is_monotonic_decreasing


@pytest.mark.parametrize(
    ("is_raw", "target_sum", "flags"), [(True, 1e4, ""), (True, 50, "--target-sum 50"), (False, 1e4, "")]
)
def test_genes_have_scanpys_ranks_and_fold_changes(
    nearfold: Nearfold, is_raw: bool, target_sum: float, flags: str
) -> None:
    random = np.random.default_rng(0)
    rates = random.gamma(0.6, 4, (3, 40))[GROUPS] * random.uniform(1, 8, (300, 1))
    rates[GROUPS > 0, 0] = 0
    raw = anndata.AnnData(sparse.csr_matrix(random.poisson(rates), dtype=np.float32))
    raw.var_names = [f"gene{number}" for number in range(40)]
    raw.obs["cluster"] = pd.Categorical(GROUPS.astype(str))
    cells = raw.copy()
    sc.pp.normalize_total(cells, target_sum=target_sum)
    sc.pp.log1p(cells)
    (raw if is_raw else cells).write_h5ad("cells.h5ad")

    nearfold.run(f"summarize cells.h5ad --by cluster -o markers.csv {flags}")
    table = pd.read_csv("markers.csv")
    assert_figures(table, cells.to_df(), GROUPS)
    sc.tl.rank_genes_groups(cells, "cluster", method="wilcoxon")
    for group, rows in table.groupby("cluster"):
        theirs = sc.get.rank_genes_groups_df(cells, str(group)).set_index("names").loc[rows["feature"]]
        # scanpy leaves genes with equal scores in no particular order.
        assert theirs["scores"].is_monotonic_decreasing
        np.testing.assert_allclose(rows["log_fold_change"], theirs["logfoldchanges"], atol=1e-4)


@pytest.mark.parametrize(
    ("by", "flags", "cofactor"),
    [("cluster", "", 150), ("cluster", "--arcsinh 20", 20), ("Gating", "--arcsinh CD3=150", 150)],
)
def test_events_are_compared_after_arcsinh(nearfold: Nearfold, by: str, flags: str, cofactor: float) -> None:
    markers = ["CD3", "CD4", "CD19"]
    events = np.random.default_rng(0).normal(3000 * np.eye(3)[GROUPS], 200).astype(np.float32)
    with Path("pooled.fcs").open("wb") as file:
        channels = ["FITC-A", "PE-A", "APC-A", by]
        flowio.create_fcs(file, np.c_[events, GROUPS].ravel().tolist(), channels, [*markers, ""])

    nearfold.run(f"summarize pooled.fcs --by {by} -o markers.parquet {flags}")
    table = pd.read_parquet("markers.parquet")
    values = pd.DataFrame(np.arcsinh(events / cofactor), columns=markers)
    assert_figures(table, values, GROUPS)
    best = table.groupby(by).head(1)
    assert list(best["feature"]) == markers
    gaps = [
        values[name][at == GROUPS].mean() - values[name][at != GROUPS].mean()
        for at, name in enumerate(markers)
    ]
    np.testing.assert_allclose(best["log_fold_change"], np.array(gaps) / np.log(2), rtol=1e-5)


def test_shares_are_pandas_cross_table_and_keep_the_types(nearfold: Nearfold) -> None:
    random = np.random.default_rng(0)
    cells = pd.DataFrame(
        {"cluster": GROUPS, "day": random.choice([2, 10, 30], 300), "size": random.random(300)}
    )
    cells.to_parquet("cells.parquet")
    nearfold.run("summarize cells.parquet --by cluster --shares shares.parquet --sample-column day")
    table = pd.read_parquet("shares.parquet").set_index(["cluster", "day"])
    pd.testing.assert_frame_equal(table["rows"].unstack(), pd.crosstab(cells["cluster"], cells["day"]))
    shares = pd.crosstab(cells["cluster"], cells["day"], normalize="columns")
    np.testing.assert_allclose(table["share"].unstack(), shares, rtol=1e-6)


def test_vectors_with_text_give_words_with_scikit_learns_counts(nearfold: Nearfold) -> None:
    random, topics = np.random.default_rng(0), ["Crème", "Футбол", "travel"]
    common = ["the", "of", "and", "in", "to", "is", "on", "for"]
    titles = [" ".join(random.choice([*common, topics[group]], 8)) for group in GROUPS]
    vectors = list(random.random((300, 4)))
    pd.DataFrame({"title": titles, "cluster": GROUPS, "embedding": vectors}).to_parquet("articles.parquet")

    nearfold.run("summarize articles.parquet --by cluster -o words.csv")
    table, counter = pd.read_csv("words.csv"), CountVectorizer(binary=True)
    has = pd.DataFrame(counter.fit_transform(titles).toarray(), columns=counter.get_feature_names_out())
    for group, rows in table.groupby("cluster"):
        assert rows["word"].iloc[0] == topics[group].lower()
        np.testing.assert_allclose(rows["share"], has[group == GROUPS][rows["word"]].mean(), rtol=1e-6)
        np.testing.assert_allclose(rows["rest_share"], has[group != GROUPS][rows["word"]].mean(), rtol=1e-6)
    assert len(set(table["cluster"])) == 3
