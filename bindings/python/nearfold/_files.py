"""The model file, which an estimator's `save` and the command line write."""

import json
from os import PathLike
from pathlib import Path

import numpy as np

from . import _native
from ._fitted import Fitted
from ._parameters import parameter_names
from ._permissions import allowed_by
from ._reduction import reduction_parameters
from ._reports import warn
from ._tsne import TSNE
from ._umap import UMAP

_ESTIMATORS: dict[str, type[TSNE | UMAP]] = {"tsne": TSNE, "umap": UMAP}


def load(path: str | PathLike[str], *, backend: str | None = None, n_jobs: int | None = None) -> TSNE | UMAP:
    """Read a model file as a fitted estimator, which transforms on `backend` with `n_jobs` threads.

    Its `embedding_` has the fitted rows, and its `report_` has only the fit's options. `scores_` and
    `variable_genes_` are None. Unlike a pickle, the file cannot run code.
    """
    try:
        model = _native.Model(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if model.metadata("nearfold.compensated"):
        warn(f"{path} was fitted on compensated events, so new rows must be compensated already")
    options = json.loads(model.options())
    kind = _ESTIMATORS[model.method()]
    names = parameter_names(model.method(), kind._names)
    parameters = {name: options[option] for option, name in names.items() if options.get(option) is not None}
    parameters |= kind._parameters(options) | reduction_parameters(options)
    if model.takes_distances():
        parameters["metric"] = "precomputed"
    if cofactors := model.arcsinh():
        parameters["arcsinh"] = cofactors if len(set(cofactors)) > 1 else cofactors[0]
    estimator = kind(**parameters, backend=backend, n_jobs=n_jobs)
    estimator._fitted, estimator.embedding_, estimator.landmarks_ = Fitted(model), model.layout(), None
    estimator.report_ = {"method": model.method(), "options": options}
    estimator.n_features_in_, estimator._allowed_mode = model.columns(), allowed_by(path)
    estimator._origin = None if model.origin() is None else np.array(model.origin())
    if columns := model.column_names():
        estimator.feature_names_in_ = np.array(columns, dtype=object)
    estimator._set_attributes(options)
    estimator.disconnected_ = np.array(model.disconnected(), np.intp)
    estimator._hide_disconnected(estimator.embedding_, model.disconnected())
    return estimator
