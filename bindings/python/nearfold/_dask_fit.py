"""Lays out the neighbours that a cluster has found, on one worker."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrays import Floats
from ._dask_shards import Lists
from ._dask_workers import worker_lock
from ._inputs import Inputs
from ._map import MapEstimator
from ._parameters import clamp_neighbors
from ._reports import Report

# A trial map has this many rows beyond a list's length.
TRIAL_ROWS = 200


def neighbor_count(estimator: MapEstimator, rows: int) -> int:
    k = estimator._external_plan(_options(estimator, Inputs()))[0]
    return clamp_neighbors(k, rows)


def check_options(estimator: MapEstimator, k: int, rows: int) -> None:
    """Takes one step of a small map, so that a bad option is refused before the search."""
    if getattr(estimator, "output_dens", False) or getattr(estimator, "transform_mode", "") == "graph":
        raise ValueError(
            "embed gives only the layout, so it takes neither output_dens nor transform_mode='graph'"
        )
    rows = min(rows, k + TRIAL_ROWS)
    indices = (np.arange(rows)[:, None] + np.arange(1, k + 1)) % rows
    distances = np.tile(np.linspace(0.1, 0.2, k), (rows, 1))
    lists = indices.astype(np.uint32), distances.astype(np.float32)
    scores = np.random.default_rng(0).random((rows, 2), np.float32)
    _embed(estimator, [lists], [scores], (lambda *_: True, 1))


def lay_out(
    estimator: MapEstimator,
    lists: Sequence[Lists],
    scores: Sequence[Floats],
    places: NDArray[np.int64] | None,
) -> tuple[Floats, Report]:
    """`places` has each row's number among those of the lists, if copies were left out."""
    with worker_lock(estimator) as own:
        made = _embed(own, lists, scores, (own.callback, own.callback_every))
    layout: Any = made.layout()
    estimator._hide_disconnected(layout, made.disconnected())
    return layout if places is None else layout[places], json.loads(made.report())


def _embed(
    estimator: MapEstimator,
    lists: Sequence[Lists],
    scores: Sequence[Floats],
    callback: tuple[Callable[..., object] | None, int],
) -> _native.Map:
    indices = np.concatenate([part[0] for part in lists], dtype=np.int64)
    inputs = Inputs(
        neighbors=(indices, np.concatenate([part[1] for part in lists])), scores=np.concatenate(scores)
    )
    options = _options(estimator, inputs)
    with estimator._running(inputs, {**estimator._names, "snapshots": "callback_every"}, options) as run:
        run |= {"callback": callback[0], "snapshots": callback[1]}
        return _native.embed(estimator._method, inputs.to_native(), options, run)


def _options(estimator: MapEstimator, inputs: Inputs) -> dict[str, Any]:
    """Without the steps that the search has taken."""
    converted = estimator._plan(inputs, None, None)[1]
    options = estimator._options(estimator._method, inputs, estimator._names)
    return options | converted | {"standardize": None, "pca": None}
