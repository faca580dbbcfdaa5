"""`sc.pp.neighbors`."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Literal, NamedTuple, Unpack

import numpy as np
import scipy.sparse

from nearfold import _map_record, _stages
from nearfold._anndata import in_memory
from nearfold._arrays import Matrix
from nearfold._parameters import require_cpu
from nearfold._reports import warn
from nearfold._transformer import lists_as_csr

from . import _connectivities
from ._representation import Representation, batches, representation, slot_parameters, source_slot
from ._settings import RowOptions, given, require_at_most_one, run_options, seeded, steps_of
from ._slots import Accessor, AnnData, Slot, as_slot, is_default, named_slots, write

#: What stands here for each search that scanpy names.
TRANSFORMERS: dict[str | None, dict[str, str]] = {
    None: {},
    "pynndescent": {},
    "sklearn": {"search": "exact"},
    "rapids": {"backend": "cuda"},
}


class NeighborsResult(NamedTuple):
    connectivities: Matrix
    distances: Matrix


def neighbors(
    adata: AnnData,
    n_neighbors: int = 15,
    n_pcs: int | None = None,
    *,
    distances: Matrix | None = None,
    use: Accessor = None,
    use_rep: str | None = None,
    knn: bool = True,
    method: Literal["umap", "gauss", "jaccard"] = "umap",
    transformer: Any = None,
    metric_kwds: Mapping[str, Any] | None = None,
    out: Any = False,
    key_added: str | None = None,
    copy: bool = False,
    batch: str | Sequence[str] | None = None,
    **options: Unpack[RowOptions],
) -> Any:
    """Fill `obsp["distances"]`, `obsp["connectivities"]` and `uns["neighbors"]`, as `sc.pp.neighbors` does.

    `n_neighbors` counts the cell itself. The other keywords, such as `metric`, are those of
    `nearfold.neighbors`, but `batch` names columns of `obs`. A `transformer` that is an object does the
    search, with its own metric and number of neighbours.
    """
    slot, keywords = source_slot(adata, use, use_rep, n_pcs, seeded(options, RowOptions))
    slots, entry = _slots(out, key_added, copy)
    require_at_most_one(metric_kwds=metric_kwds or None, metric_params=keywords.get("metric_params") or None)
    arguments = dict(metric_kwds or keywords.get("metric_params") or {})
    metric, is_object = keywords.get("metric") or "euclidean", not isinstance(transformer, str | None)
    _check_search(method, knn, transformer, distances, steps_of(keywords) | given(batch=batch))
    if method != "umap" and (is_object or distances is not None):
        require_cpu(keywords.get("backend"), f"method={method!r} without nearfold's search")
    if is_object:
        own = transformer.get_params()
        n_neighbors, metric = own.get("n_neighbors", n_neighbors), own.get("metric", metric)
        arguments = own.get("metric_params") or own.get("metric_kwds") or {}
    else:
        keywords = TRANSFORMERS[transformer] | keywords | {"metric": metric, "metric_params": arguments}
    n_neighbors = _neighbor_count(n_neighbors, adata.n_obs)

    if distances is not None:
        source = Representation(None, keywords, _map_record.features_of(adata, None), {})
        distances = _as_distances(distances, adata.n_obs, "distances", knn)
        lists = _connectivities.nearest_others(distances, n_neighbors - 1)
    else:
        names, source = batches(adata, batch), representation(adata, slot, n_pcs, keywords)
        k = n_neighbors - 1 if knn else adata.n_obs - 1
        if is_object:
            found = _as_distances(transformer.fit_transform(source.rows), adata.n_obs, "transformer", knn)
            lists = _connectivities.nearest_others(found, k)
        else:
            lists = _stages.neighbors(source.rows, k, batch=names, **source.options)[:2]
        distances = _as_matrix(*lists) if knn else _as_matrix(*lists).toarray()

    if method == "umap":
        # Only under this metric may the distances be negative.
        signed: Any = {"metric": metric} if metric in ("inner_product", "inner-product") else {}
        count = lists[0].shape[1] + 1
        weights = _stages.fuzzy_graph(None, count, neighbors=lists, **signed, **run_options(keywords)).weights
    elif method == "jaccard":
        weights = _connectivities.jaccard(lists[0])
    else:
        weights = (
            _connectivities.gaussian(*lists)
            if knn
            else _connectivities.dense_gaussian(distances, n_neighbors - 1)
        )
    result = NeighborsResult(weights, distances)
    if out is True:
        return result

    parameters = given(
        n_neighbors=n_neighbors,
        method=method,
        random_state=keywords["random_state"],
        metric=metric,
        metric_kwds=arguments or None,
        n_pcs=n_pcs,
        # For `ingest`, which must prepare new cells in the same way.
        preprocessing=steps_of(source.options) | given(batch=batch) or None,
    )
    keys = {f"{name}_key": each.key for name, each in slots.items()}
    results = {each: getattr(result, name) for name, each in slots.items()}
    results[entry] = keys | {"params": parameters | slot_parameters(slot)}
    adata = write(adata, source.results | results, copy)
    _map_record.add(adata, entry.key, source.features, is_map=False)
    return adata if copy else None


def _slots(out: Any, key_added: str | None, copy: bool) -> tuple[dict[str, Slot], Slot]:
    """Where each matrix goes, and where the parameters go."""
    if is_default(out, key_added, copy):
        prefix = "" if key_added is None else f"{key_added}_"
        slots = {name: Slot("obsp", prefix + name) for name in NeighborsResult._fields}
        return slots, Slot("uns", key_added or "neighbors")
    if isinstance(out, Mapping):
        slots = named_slots(out, connectivities="obsp", distances="obsp")
    else:
        graph = as_slot(out, "out", "obsp")
        slots = {"connectivities": graph, "distances": Slot("obsp", f"{graph.key}_distances")}
    return slots, Slot("uns", slots["connectivities"].key)


def _check_search(method: str, knn: bool, transformer: Any, distances: Any, steps: dict[str, Any]) -> None:
    if method not in ("umap", "gauss", "jaccard"):
        raise ValueError(f"method is {method!r}, but it must be 'umap', 'gauss' or 'jaccard'")
    if not knn and method != "gauss":
        raise ValueError(f"knn=False needs method='gauss', but method is {method!r}")
    is_name = isinstance(transformer, str | None)
    if not (transformer in TRANSFORMERS if is_name else hasattr(transformer, "fit_transform")):
        raise ValueError(
            f"transformer is {transformer!r}, but it must be an estimator or one of {list(TRANSFORMERS)}"
        )
    if distances is not None and transformer is not None:
        raise ValueError("distances replaces the search, so it does not go with transformer")
    if steps and (distances is not None or not is_name):
        other = "distances" if is_name else "an estimator as transformer"
        raise ValueError(f"{next(iter(steps))} is part of nearfold's search, so it does not go with {other}")


def _neighbor_count(wanted: Any, cells: int) -> int:
    if not isinstance(wanted, Integral) or wanted < 2:
        raise ValueError(f"n_neighbors is {wanted!r}, but it counts the cell, so it must be at least 2")
    if int(wanted) > cells:
        warn(f"there are {cells} cells, so n_neighbors is lowered from {wanted} to that")
    return min(int(wanted), cells)


def _as_distances(matrix: Matrix, cells: int, parameter: str, knn: bool) -> Matrix:
    """A copy, with no distance from a cell to itself."""
    matrix = in_memory(matrix)
    is_sparse = scipy.sparse.issparse(matrix)
    matrix = scipy.sparse.coo_matrix(matrix) if is_sparse else np.array(matrix, np.float64)
    if matrix.shape != (cells, cells):
        raise ValueError(f"{parameter} gives a matrix of shape {matrix.shape}, but there are {cells} cells")
    if is_sparse:
        kept = matrix.row != matrix.col
        matrix = scipy.sparse.csr_matrix(
            (matrix.data[kept], (matrix.row[kept], matrix.col[kept])), matrix.shape
        )
        if not knn and matrix.nnz < cells * (cells - 1):
            raise ValueError(
                f"knn=False needs the distances between all cells, but {parameter} gives only some"
            )
    else:
        np.fill_diagonal(matrix, 0)
    values = matrix.data if is_sparse else matrix
    if not (np.isfinite(values) & (values >= 0)).all():
        raise ValueError(f"{parameter} gives a distance that is negative or not finite")
    return matrix.toarray() if is_sparse and not knn else matrix


def _as_matrix(indices: Any, distances: Any) -> Matrix:
    if (known := indices >= 0).all():
        return lists_as_csr(indices, distances, len(indices))
    return scipy.sparse.csr_matrix(
        (distances[known], (known.nonzero()[0], indices[known])), (len(indices),) * 2
    )
