"""The rows by which cells are compared: X, a layer, an entry of `obsm`, or the principal components."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from nearfold import _map_record
from nearfold._arcsinh import as_cofactors
from nearfold._arrays import Matrix
from nearfold._reduction import Cells

from ._pca import default_components
from ._settings import default_pcs, given, is_scanpy_2, require_at_most_one, run_options
from ._slots import Accessor, AnnData, Results, Slot, X, as_slot, key_or_slot, read


class Representation(NamedTuple):
    rows: Matrix
    #: The call's keywords, with any names in `arcsinh` looked up in `var`.
    options: Any
    #: What to record of the features behind the rows.
    features: dict[str, Any]
    #: The components, if they were missing.
    results: Results


def source_slot(
    adata: AnnData, use: Accessor, use_rep: Accessor, n_pcs: int | None, options: Any
) -> tuple[Slot | None, Any]:
    """The chosen slot, and the keywords to go on with."""
    slot = chosen_slot(adata, use, use_rep)
    lacks_components = slot is None and uses_components(adata, n_pcs) and components_slot(adata) is None
    # `counts` finds its own components, from X.
    if lacks_components and options.get("counts"):
        require_at_most_one(n_pcs=n_pcs, pca=options.get("pca"))
        return X, options | given(pca=n_pcs)
    return slot, options


def chosen_slot(adata: AnnData, use: Accessor, use_rep: Accessor) -> Slot | None:
    require_at_most_one(use=use, use_rep=use_rep)
    if use is not None:
        return as_slot(use, "use", "X", "layers", "obsm")
    return None if use_rep is None else key_or_slot(adata, use_rep, "use_rep", "obsm", "X", "layers")


def slot_parameters(slot: Slot | None) -> dict[str, str]:
    """How scanpy records the choice in `uns`."""
    return {} if slot is None else {"layer" if slot.part == "layers" else "use_rep": slot.key or "X"}


def components_slot(adata: AnnData) -> Slot | None:
    keys = ("pca", "X_pca") if is_scanpy_2() else ("X_pca", "pca")
    return next((Slot("obsm", key) for key in keys if key in adata.obsm), None)


def uses_components(adata: AnnData, n_pcs: int | None) -> bool:
    """If no slot is chosen."""
    return bool(n_pcs != 0 and adata.n_vars > default_pcs())


def representation(adata: AnnData, slot: Slot | None, n_pcs: int | None, options: Any) -> Representation:
    if slot is None and uses_components(adata, n_pcs):
        if options.get("arcsinh") is not None:
            raise ValueError("arcsinh would apply to X_pca; pass use_rep='X', and pca=50 to reduce it after")
        if options.get("counts"):
            raise ValueError("counts would apply to X_pca; leave it out, or pass use_rep='X' to start from X")
        if (slot := components_slot(adata)) is None:
            results = default_components(adata, n_pcs or default_pcs(), run_options(options))
            scores = next(iter(results.values()))
            return Representation(scores, options, _map_record.features_of(adata, None), results)
    slot = slot or X
    rows = read(adata, slot, "use or use_rep")
    if slot.part == "obsm":
        if n_pcs is not None and not 0 < n_pcs <= rows.shape[1]:
            raise ValueError(
                f"n_pcs is {n_pcs}, but it must be from 1 to {rows.shape[1]} for use_rep={slot.key!r}"
            )
        return Representation(first_columns(rows, n_pcs), options, _map_record.features_of(adata, None), {})
    cofactors = as_cofactors(options.get("arcsinh"), adata.n_vars, list(adata.var_names))
    target_sum = float(options.get("target_sum") or Cells.target_sum) if options.get("counts") else None
    features = _map_record.describe(rows, list(adata.var_names), target_sum, cofactors)
    features |= {} if slot == X else {"key": f"layers/{slot.key}"}
    return Representation(rows, options | {"arcsinh": cofactors}, features, {})


def first_columns(rows: Matrix, count: int | None) -> Matrix:
    return rows.iloc[:, :count] if hasattr(rows, "iloc") else rows[:, :count]


def batches(adata: AnnData, batch: str | Sequence[str] | None) -> Any:
    if batch is None:
        return None
    names = [batch] if isinstance(batch, str) else list(batch)
    if unknown := [name for name in names if name not in adata.obs]:
        raise ValueError(f"batch names {unknown[0]!r}, but obs has only the columns {list(adata.obs)}")
    return adata.obs[list(dict.fromkeys(names))]
