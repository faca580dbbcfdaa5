"""`sc.tl.ingest`."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Unpack

import numpy as np
import scipy.sparse

from nearfold import _stages
from nearfold._arrays import Matrix, are_counts
from nearfold._parameters import require_cpu
from nearfold._reports import warn
from nearfold._umap import UMAP

from ._graph import neighbors_entry
from ._representation import chosen_slot, components_slot, first_columns, uses_components
from ._settings import Options, is_scanpy_2, seeded
from ._slots import AnnData, Results, Slot, X, read, stored, write

#: UMAP's forces would push new cells off a narrower map, such as one that was scaled to a unit square.
LEAST_WIDTH = 10.0
#: How far a reference's scores may be from its projected rows, as a share of their spread. scanpy's
#: randomised solver leaves about 0.04, while Harmony or a missing `scale` leaves over 0.3.
PROJECTION_TOLERANCE = 0.15


def ingest(
    adata: AnnData,
    adata_ref: AnnData,
    *,
    obs: str | Iterable[str] | None = None,
    embedding_method: str | Iterable[str] = ("umap", "pca"),
    labeling_method: Literal["knn"] | Iterable[str] = "knn",
    neighbors_key: str | None = None,
    inplace: bool = True,
    k: int | None = None,
    queue_size: float | None = None,
    epsilon: float | None = None,
    **options: Unpack[Options],
) -> AnnData | None:
    """Give new cells the reference's labels and embeddings, as `sc.tl.ingest` does.

    A label is the commonest among a cell's `k` nearest in the reference, by default its `n_neighbors`.
    `queue_size` and `epsilon` tune pynndescent, and have no effect here.
    """
    run, methods = seeded(options), _as_list(embedding_method)
    if not set(methods) <= {"umap", "pca"}:
        raise ValueError(f"embedding_method is {embedding_method!r}, but it may name only 'umap' and 'pca'")
    if set(_as_list(labeling_method)) - {"knn"}:
        raise ValueError(f"labeling_method is {labeling_method!r}, but it must be 'knn'")
    if not adata.var_names.str.upper().equals(adata_ref.var_names.str.upper()):
        raise ValueError("adata and adata_ref must have the same var_names, in the same order")
    columns = {name: stored(adata_ref, Slot("obs", name), "obs") for name in _as_list(obs)}
    if not columns and "umap" not in methods:
        require_cpu(run.get("backend"), "a projection onto the components")

    results: Results = {}
    if "pca" in methods:
        slot = _components_slot(adata_ref)
        results[slot] = _project(adata, adata_ref, slot)
    if columns or "umap" in methods:
        parameters = neighbors_entry(adata_ref, neighbors_key).get("params", {})
        search, count = _search_options(parameters) | run, int(np.ravel(parameters.get("n_neighbors", 15))[0])
        reference, rows = _rows(adata, adata_ref, parameters, results)
        if "umap" in methods:
            results |= _placed(adata_ref, (reference, rows), count, search)
        if columns:
            nearest = _stages.neighbors(reference, count if k is None else k, query=rows, **search).indices
            results |= {Slot("obs", name): _vote(column, nearest) for name, column in columns.items()}
    adata = write(adata, results, not inplace)
    return None if inplace else adata


def _as_list(names: str | Iterable[str] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def _search_options(parameters: Mapping[str, Any]) -> Any:
    """Those with which the reference's neighbours were found."""
    steps = dict(parameters.get("preprocessing", {}))
    if refused := [name for name in ("counts", "batch") if name in steps]:
        raise ValueError(
            f"the reference's neighbours were found with {refused[0]}, which ingest cannot repeat; "
            "fit a nearfold.UMAP, and use its transform and predict_labels"
        )
    # A file gives NumPy's scalars back.
    steps = {name: value.item() if isinstance(value, np.generic) else value for name, value in steps.items()}
    return steps | {
        "metric": parameters.get("metric") or "euclidean",
        "metric_params": parameters.get("metric_kwds"),
    }


def _components_slot(reference: AnnData) -> Slot:
    if (slot := components_slot(reference)) is None:
        raise ValueError(
            "adata_ref has no principal components; run pca on it, or set embedding_method='umap'"
        )
    return slot


def _project(adata: AnnData, reference: AnnData, slot: Slot) -> Matrix:
    """The new cells' scores on the reference's components."""
    entry = reference.uns.get("pca", {})
    parameters = entry.get("params", {})
    source = Slot("layers", parameters["layer"]) if parameters.get("layer") else X
    if parameters.get("obsm"):
        source, loadings = Slot("obsm", parameters["obsm"]), entry["components"]
    else:
        loadings = read(
            reference, Slot("varm", "PCs" if slot.key == "X_pca" else slot.key), "the reference's PCA"
        )
    # Old files mark the unused genes by NaN.
    loadings = np.nan_to_num(loadings)
    known = np.asarray(read(reference, slot, "the reference's PCA"))
    loadings = loadings[:, : known.shape[1]]
    old, new = (read(each, source, "the reference's PCA") for each in (reference, adata))
    offset = _offset(np.asarray(old @ loadings), known[:, : loadings.shape[1]])
    if offset is None:
        raise ValueError(_mismatch(source, slot, are_counts(old)))
    scores = np.asarray(new @ loadings) - offset
    if not np.isfinite(scores).all():
        raise ValueError(f"{source} holds NaN or infinity")
    if are_counts(new) and not are_counts(old):
        warn(f"adata.{source} looks like raw counts, but adata_ref's does not; give both the same steps")
    return scores.astype(np.float32)


def _offset(projected: Any, scores: Any) -> Any:
    """What the PCA's centring took from the `projected` rows. None if no shift turns them into the `scores`.

    It differs from their mean if cells were removed after the PCA.
    """
    # The command gives NaN to the rows that it dropped.
    kept = np.isfinite(scores).all(axis=1)
    scores = scores[kept].astype(np.float64)
    shifts = projected[kept] - scores
    is_close = shifts.var(axis=0).sum() <= PROJECTION_TOLERANCE**2 * scores.var(axis=0).sum()
    return shifts.mean(axis=0) if is_close else None


def _mismatch(source: Slot, slot: Slot, are_raw: bool) -> str:
    fault = f"adata_ref.{slot} is not the projection of adata_ref.{source}"
    if are_raw:
        return (
            f"{fault}, which holds raw counts; give both adata_ref and adata the steps before the PCA, by "
            "default normalize_total(target_sum=1e4), log1p and scale(max_value=10), or pass the raw counts "
            "to a model's transform and predict_labels"
        )
    return (
        f"{fault}, so new cells cannot be projected alike; restore the values that the PCA was run on, "
        "or run pca and neighbors on adata_ref again"
    )


def _rows(
    adata: AnnData, reference: AnnData, parameters: Mapping[str, Any], results: Results
) -> tuple[Matrix, Matrix]:
    """The rows in which the reference's neighbours were found, and the like of the new cells."""
    layer, n_pcs = parameters.get("layer"), parameters.get("n_pcs")
    slot = Slot("layers", layer) if layer else chosen_slot(reference, None, parameters.get("use_rep"))
    is_projected = slot is None and uses_components(reference, n_pcs)
    slot = _components_slot(reference) if is_projected else slot or X
    # The new cells' own components would be of another space.
    if slot == components_slot(reference):
        rows = results[slot] if slot in results else _project(adata, reference, slot)
    else:
        rows = read(adata, slot, "the reference's use_rep")
    count = n_pcs if slot.part == "obsm" else None
    return first_columns(read(reference, slot, "use_rep"), count), first_columns(rows, count)


def _placed(reference: AnnData, rows: tuple[Matrix, Matrix], n_neighbors: int, search: Any) -> Results:
    """The new cells' places on the reference's map, from the `rows` of both."""
    keys = [key for key in ("X_umap", "umap")[:: -1 if is_scanpy_2() else 1] if key in reference.obsm]
    if not keys:
        raise ValueError("adata_ref has no UMAP; run umap on it, or set embedding_method='pca'")
    layout = np.asarray(reference.obsm[keys[0]], np.float64)
    centre, width = layout.mean(axis=0), np.ptp(layout, axis=0).max()
    scale = width / LEAST_WIDTH if 0 < width < LEAST_WIDTH else 1.0
    layout, parameters = (layout - centre) / scale, reference.uns.get("umap", {}).get("params", {})
    curve: Any = {name: float(parameters[name]) for name in "ab"} if "a" in parameters else {"min_dist": 0.5}
    # The map may be scanpy's own, whose forces have half our repulsion.
    model = UMAP(
        n_neighbors, layout.shape[1], init=layout, n_epochs=0, repulsion_strength=0.5, **curve | search
    )
    # The fit may shift or scale its start.
    model.fit(rows[0]).embedding_ = layout
    return {Slot("obsm", keys[0]): (model.transform(rows[1]) * scale + centre).astype(np.float32)}


def _vote(column: Any, nearest: Any) -> Any:
    """The commonest label in each list, and the first category in a tie. Missing labels do not vote."""
    import pandas as pd

    labels = pd.Categorical(column)
    codes = labels.codes[nearest]
    known = codes >= 0
    shape = (len(codes), max(1, len(labels.categories)))
    votes = scipy.sparse.csr_matrix((np.ones(known.sum()), (known.nonzero()[0], codes[known])), shape)
    winners = np.where(known.any(axis=1), np.asarray(votes.argmax(axis=1)).ravel(), -1)
    return pd.Categorical.from_codes(winners, dtype=labels.dtype)
