"""Scores of a layout against its data, and against another layout. They run on the CPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _native
from ._anndata import indexed
from ._arcsinh import Arcsinh
from ._arrays import Matrix, as_layout
from ._ids import in_order_of
from ._inputs import Inputs
from ._labels import classes
from ._parameters import Run, Seed
from ._reduction import Cells
from ._reports import Report, read_report

NAMES = {"neighbors": "k"}


def evaluate(
    X: Matrix,
    layout: Matrix,
    labels: Any = None,
    *,
    k: int | Sequence[int] | None = None,
    voters: int | None = None,
    sample: int | None = None,
    metric: str = "euclidean",
    standardize: bool = False,
    random_state: Seed = 0,
    n_jobs: int | None = None,
    arcsinh: Arcsinh = None,
    pca: int | None = None,
    counts: bool = False,
    target_sum: float = Cells.target_sum,
    genes: Any = None,
    clip: float = Cells.clip,
    diversity: float = Cells.diversity,
    batch: Any = None,
) -> Report:
    """Score how faithful a layout is to X, with the keys of `nearfold evaluate --json`.

    Parameters
    ----------
    X, layout : matrices with the same rows
        pandas objects, including the labels, are matched by their index.
    labels : array, default=None
        Each row's class, for the accuracy and the silhouette.
    k : int or sequence of ints, default=None
        The sizes of neighbourhood to score. None is 5, 15 and 50.
    voters : int, default=None
        How many of a row's nearest in the layout vote on its class. None is 10.
    sample : int, default=None
        Score at most this many rows, each against all rows. None is 5,000.
    metric, arcsinh, standardize, pca, counts, target_sum, genes, clip, diversity, batch, random_state, n_jobs
        As for the estimators. The layout is scored against the rows that they would map.
    """
    parameters: Any = locals() | {"k": None if k is None else np.atleast_1d(k).tolist()}
    search = Cells(backend="cpu", **{name: parameters[name] for name in parameters if hasattr(Cells, name)})
    search._check_metric("evaluate")
    rows, layout = search._data(X).on_host(), in_order_of(X, layout, ("X", "layout"))
    holder, name = (X, "X") if hasattr(indexed(X), "iloc") else (layout, "layout")
    labels = in_order_of(holder, labels, (name, "labels"))
    codes = None if labels is None else classes(labels, "labels")[1]
    if codes is not None and (codes < 0).any():
        raise ValueError(f"labels has no class for row {np.argmax(codes < 0)} (counted from 0)")
    known = None if codes is None else codes.astype(np.uint32)
    # Scoring has no pca of its own.
    if search._reason_to_reduce(batch) or pca is not None:
        rows, search = search._reduce(rows, X, batch)
    options = search._options("evaluate", rows, NAMES, **parameters | vars(search))
    with search._running(rows, NAMES) as run:
        scores = _native.evaluate(rows.data(), as_layout(layout, "layout")[0], known, options, run)
    return read_report(scores)


def compare(
    first: Matrix,
    second: Matrix,
    *,
    k: int | None = None,
    sample: int | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Report:
    """Score how alike two layouts of the same rows are, with the keys of `nearfold compare --json`.

    `k` is the size of the neighbourhoods whose overlap is measured, by default 15. The other keywords are
    those of `evaluate`.
    """
    parameters = dict(locals())
    shared = Run(random_state=random_state, n_jobs=n_jobs, backend="cpu")
    options = shared._options("compare", Inputs(), NAMES, **parameters)
    one, origin = as_layout(first, "first")
    other, other_origin = as_layout(in_order_of(first, second, ("first", "second")), "second")
    with shared._running(names=NAMES) as run:
        scores = read_report(_native.compare(one, other, options, run))
    return scores | {
        "identical": scores["identical"] and np.array_equal(np.asarray(origin), np.asarray(other_origin))
    }
