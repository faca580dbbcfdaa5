"""Maps of Dask arrays and data frames, which are never gathered in one place.

`neighbors` and `embed` search all rows, in shards. `fit` chooses landmarks in a few passes over the
partitions and fits those on one worker, and `transform` places the partitions on that map. A worker uses the
first GPU that its own CUDA_VISIBLE_DEVICES shows.
"""

import sys
import uuid
from collections.abc import Sequence
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, NamedTuple, Unpack

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from . import _gpu
from ._arcsinh import as_cofactors
from ._arrays import Matrix
from ._map import MapEstimator
from ._parameters import Search, SearchOptions
from ._reports import Report, warn
from ._tsne import TSNE
from ._umap import UMAP

try:
    import dask
    import dask.array
    from dask.delayed import Delayed
    from dask.highlevelgraph import HighLevelGraph

    from ._dask_duplicates import distinct_rows
    from ._dask_fit import check_options, lay_out, neighbor_count
    from ._dask_landmarks import choose
    from ._dask_partitions import stack, starts_of
    from ._dask_rows import prepare
    from ._dask_search import ShardedSearch
except ImportError as error:
    raise ImportError("nearfold.dask needs Dask: pip install 'nearfold[dask]'") from error

__all__ = ["embed", "fit", "fit_transform", "neighbors", "transform"]

DEFAULT_LANDMARKS = 100_000


class Neighbors(NamedTuple):
    """Each row's neighbours, nearest first, and their distances, in the partitions of the data."""

    indices: dask.array.Array
    distances: dask.array.Array
    report: Report


class Embedding(NamedTuple):
    """Each row's place, as a Dask array or, for a data frame, a data frame with the same index."""

    layout: Any
    report: Report


def neighbors(data: Any, k: int = 15, **options: Unpack[SearchOptions]) -> Neighbors:
    """Find each row's `k` nearest others in a Dask array or data frame, without gathering the rows.

    The keywords are those of `nearfold.neighbors`. `shard_rows` is the most rows that one task searches; None
    is an eighth of them, up to 1 GiB. This waits for the search, and leaves its result on the cluster.
    """
    options.setdefault("random_state", 0)
    partitions, sizes, columns = _partitions(data)
    lists, report = ShardedSearch(prepare(partitions, sizes, columns, Search(**options)), k).run()
    indices = _concatenate([part[0].astype(np.intp) for part in lists], sizes, k, np.intp)
    return Neighbors(indices, _concatenate([part[1] for part in lists], sizes, k, np.float32), report)


def embed(estimator: TSNE | UMAP, data: Any) -> Embedding:
    """Make the estimator's map of all rows of a Dask array or data frame, so that every row acts on it.

    The cluster finds the `neighbors`, and only those come to the worker that lays them out. This waits for
    the map, and leaves it on the cluster. There is no model, since that would hold all rows.
    """
    _check_estimator(estimator)
    if estimator.landmarks is not None:
        raise ValueError("embed maps all rows; for landmarks, call fit_transform")
    template = clone(estimator).set_params(random_state=estimator._seed())
    partitions, sizes, columns = _partitions(data)
    rows = prepare(partitions, sizes, columns, template._search())
    k = neighbor_count(template, sum(rows.sizes))
    dask.delayed(check_options)(dask.delayed(template, traverse=False), k, sum(rows.sizes)).compute()
    search = ShardedSearch(rows, k)
    lists, found = search.run()
    starts, warnings = starts_of(rows.sizes), found["warnings"]
    if distinct := distinct_rows(rows, lists, bool(getattr(template, "unique", False))):
        search = ShardedSearch(distinct[0], neighbor_count(template, sum(distinct[0].sizes)))
        lists, found = search.run()
        warnings = warnings + found["warnings"]
    scores = search.scores(template.n_components)
    made = dask.delayed(lay_out)(
        dask.delayed(template, traverse=False), lists, scores, distinct and distinct[1]
    )
    parts = [made[0][start:end] for start, end in pairwise(starts)]
    # Kept too, or a lost part would cost a whole layout.
    made, *parts = dask.persist(made, *parts)
    report = made[1].compute()
    for message in report["warnings"]:
        warn(message)
    report["options"] |= {name: found["options"][name] for name in ("arcsinh", "standardize", "pca")}
    report |= {"rows": starts[-1], "columns": found["columns"], "search": found["search"]}
    report |= {"distinct_rows": found["rows"]} if distinct else {}
    report["warnings"] = warnings + report["warnings"]
    layout = _concatenate(parts, sizes, template.n_components, np.float32)
    if _is_frame(data):
        names = [f"{type(estimator).__name__.lower()}{axis}" for axis in range(layout.shape[1])]
        # Otherwise the frame would not keep the array's parts on the cluster.
        frame = sys.modules["dask.dataframe"].from_dask_array(layout, names, data.index).persist()
        return Embedding(frame, report)
    return Embedding(layout, report)


def fit(estimator: TSNE | UMAP, data: Any) -> Delayed:
    """Fit a clone of the estimator to landmarks of a Dask array or data frame, on one worker.

    The estimator's `landmarks` is their number or fraction; None is 100,000, or all rows if there are fewer.
    This waits for the fit, and returns the fitted estimator as a persisted `Delayed`. It stays on the
    cluster for `transform`; `.compute()` fetches it.
    """
    _check_estimator(estimator)
    partitions, sizes, (width, names) = _partitions(data)
    cofactors = as_cofactors(estimator.arcsinh, width, names)
    wanted = _landmark_count(estimator.landmarks, sum(sizes))

    # The seed is drawn here, so that the fit repeats exactly if its worker is lost.
    template = clone(estimator).set_params(landmarks=None, random_state=estimator._seed())
    search = template._search(verbose=False, memory_limit=None, arcsinh=cofactors)
    chosen = choose(partitions, sizes, wanted, search)
    model = dask.delayed(_fit)(dask.delayed(template, traverse=False), *chosen).persist()
    for message in model.report_["warnings"].compute():
        warn(message)
    return model


def transform(model: TSNE | UMAP | Delayed, data: Any) -> Any:
    """Place the rows of a Dask array or data frame on a map, lazily and in order.

    `model` is what `fit` returned, or a fitted estimator. It goes to each worker once. An array gives a
    Dask array, and a data frame gives one with the same index. The values are those of `model.transform`.
    """
    data = _with_whole_rows(data)
    if isinstance(model, Delayed):
        width, names = dask.delayed(_widths)(model).compute()
    else:
        width, names = _widths(model)
        model = dask.delayed(model, traverse=False)
    if (columns := len(data.columns) if _is_frame(data) else data.shape[1]) != width:
        raise ValueError(f"the data has {columns} columns, but the model has {width}")
    empty = np.empty((0, len(names)), np.float32)
    if _is_frame(data):
        return data.map_partitions(
            _place_frame, model, meta=sys.modules["pandas"].DataFrame(empty, columns=names)
        )
    return data.map_blocks(_place, model, chunks=(data.chunks[0], len(names)), meta=empty)


def fit_transform(estimator: TSNE | UMAP, data: Any) -> Any:
    """`fit`, at once, and then `transform`, lazily."""
    return transform(fit(estimator, data), data)


def _check_estimator(estimator: TSNE | UMAP) -> None:
    if not isinstance(estimator, MapEstimator):
        raise TypeError(f"the estimator must be nearfold's TSNE or UMAP, not {type(estimator).__name__}")
    estimator._check_metric("a fit with Dask")
    if estimator._reason_to_reduce(None):
        raise ValueError("counts does not apply to Dask; fit a sample in memory, and pass it to transform")
    if (
        not isinstance(estimator.init, str | None)
        or (getattr(estimator, "precomputed_knn", None) or [None])[0] is not None
    ):
        raise ValueError("a fit with Dask takes neither a matrix as init nor precomputed_knn")


def _partitions(data: Any) -> tuple[list[Delayed], list[int], tuple[int, list[Any]]]:
    """The partitions, their numbers of rows, and the number and any names of the columns."""
    data = _with_whole_rows(data)
    names = list(getattr(data, "columns", ()))
    partitions = list(np.ravel(data.to_delayed()))
    sizes: Any = [np.nan] if _is_frame(data) else data.chunks[0]
    if np.isnan(sizes).any():
        # A pass of its own, or each partition would be held until all were counted.
        sizes = dask.compute(*(partition.shape[0] for partition in partitions))
    return partitions, list(sizes), (len(names) or data.shape[1], names)


def _concatenate(
    parts: Sequence[Delayed], sizes: Sequence[int], columns: int, dtype: Any
) -> dask.array.Array:
    """There is a part for each size that is not 0."""
    name, keys, empty = (
        f"nearfold-{uuid.uuid4().hex}",
        (part.key for part in parts),
        np.empty((0, columns), dtype),
    )
    tasks = {(name, number, 0): next(keys) if size else empty for number, size in enumerate(sizes)}
    graph = HighLevelGraph.from_collections(name, tasks, parts)
    return dask.array.Array(graph, name, (tuple(sizes), (columns,)), dtype)


def _is_frame(data: Any) -> bool:
    return isinstance(data, getattr(sys.modules.get("dask.dataframe"), "DataFrame", ()))


def _with_whole_rows(data: Any) -> Any:
    if _is_frame(data):
        return data
    if not isinstance(data, dask.array.Array):
        raise TypeError(f"the data must be a Dask array or data frame, not {type(data).__name__}")
    if data.ndim != 2:
        raise ValueError(f"the data must have 2 dimensions, but has {data.ndim}")
    return data if data.numblocks[1] == 1 else data.rechunk({1: -1})


def _landmark_count(size: Any, rows: int) -> int:
    if size is None:
        count = min(DEFAULT_LANDMARKS, rows)
    elif isinstance(size, Integral):
        count = int(size)
    elif isinstance(size, Real):
        count = round(float(size) * rows) if 0 < float(size) <= 1 else 0
    else:
        raise ValueError(f"landmarks is {size!r}, but it must be a number of rows, or a fraction such as 0.2")
    if not 2 <= count <= rows:
        raise ValueError(f"landmarks is {size!r}, but a map needs from 2 to all of the {rows} rows")
    return count


def _fit(template: MapEstimator, *parts: Matrix) -> MapEstimator:
    fitted: MapEstimator = clone(template).fit(stack(*parts))
    assert fitted._fitted.source
    # Only the report's warnings reach the client.
    fitted.report_["warnings"] += fitted._fitted.source.inputs().column_warnings()
    return fitted


def _widths(model: MapEstimator) -> tuple[int, list[str]]:
    """The input's width, and the names of the output's columns."""
    if not isinstance(model, MapEstimator):
        raise TypeError(f"the model must be nearfold's TSNE or UMAP, not {type(model).__name__}")
    check_is_fitted(model)
    if model._fitted.model({}).corrects_batches():
        raise ValueError(
            "the model corrects each batch as a whole, and partitions would split them; "
            "call its own transform on each batch"
        )
    return model.n_features_in_, list(model.get_feature_names_out())


def _place(partition: Matrix, model: MapEstimator) -> Matrix:
    if partition.shape[0] == 0:
        return np.empty((0, model._n_features_out), np.float32)
    return _gpu.to_host(model._place(partition).layout)


def _place_frame(partition: Any, model: MapEstimator) -> Any:
    import pandas

    return pandas.DataFrame(_place(partition, model), partition.index, list(model.get_feature_names_out()))
