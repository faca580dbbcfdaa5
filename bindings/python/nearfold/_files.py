"""The model file, which an estimator's `save` and the command line write."""

import json
from os import PathLike
from pathlib import Path

import numpy as np

from . import _native
from ._calls import warn
from ._fitted import Fitted
from ._modes import allowed_by
from ._tsne import TSNE
from ._umap import UMAP


def load(path: str | PathLike[str], *, backend: str | None = None, n_jobs: int | None = None) -> TSNE | UMAP:
    """Read a model file as a fitted estimator, which transforms on `backend` with `n_jobs` threads.

    Its `embedding_` has the rows that the file holds, and its `report_` only the fit's options. Unlike a
    pickle, the file cannot run code.
    """
    try:
        model = _native.Model(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if model.metadata("nearfold.compensated"):
        warn(f"{path} was fitted on compensated events, so new rows must be compensated already")
    options = json.loads(model.options())
    kind = TSNE if model.method() == "tsne" else UMAP
    estimator = kind(
        n_components=options["dims"],
        metric="precomputed" if model.takes_distances() else options["metric"],
        random_state=options["seed"],
        backend=backend,
        n_jobs=n_jobs,
        **{name: options[name] for name in ("standardize", "pca", "search", "recall")},
        **kind._parameters(options),
    )
    estimator._fitted, estimator.embedding_, estimator.landmarks_ = Fitted(model), model.layout(), None
    estimator.report_ = {"method": model.method(), "options": options}
    estimator.n_features_in_, estimator._allowed_mode = model.columns(), allowed_by(path)
    estimator._origin = None if model.origin() is None else np.array(model.origin())
    if names := model.column_names():
        estimator.feature_names_in_ = np.array(names, dtype=object)
    estimator._describe(options, None)
    return estimator
