"""Takes a map, its cells' annotations and its genes from an AnnData."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _map_record
from ._arcsinh import Arcsinh
from ._arrays import as_host_rows
from ._plot_columns import USUAL_TARGET_SUM, Features, are_counts

MAPS = ("tsne", "umap", "pca")
#: Columns of `var` that name the genes in another way.
ALIASES = ("gene_ids", "gene_id", "ensembl_id", "gene_symbols", "gene_symbol", "feature_name", "gene_name")


def is_anndata(value: Any) -> bool:
    return hasattr(value, "obsm") and hasattr(value, "var_names")


def layout(adata: Any, basis: str | None) -> Any:
    """As a data frame, with the axes' names and the cells' ids."""
    import pandas as pd

    stems = [_map_record.read(adata).get("map"), *MAPS] if basis is None else [basis]
    keys = [key for stem in stems for key in (f"X_{stem}", f"{stem}") if key in adata.obsm]
    if not keys:
        lack = "the AnnData has no map" if basis is None else f"basis is {basis!r}"
        raise ValueError(f"{lack}, but obsm has only {list(adata.obsm)}; name one of them as basis")
    places, stem = adata.obsm[keys[0]], keys[0].removeprefix("X_")
    if isinstance(places, pd.DataFrame):
        return places
    names = [f"{'pc' if stem == 'pca' else stem}{axis + 1}" for axis in range(places.shape[1])]
    return pd.DataFrame(np.asarray(places), adata.obs_names, names)


def columns(adata: Any) -> dict[str, Any]:
    ids = adata.obs_names.name or ("id" if "id" not in adata.obs else "obs_names")
    return {ids: adata.obs_names.to_numpy()} | {name: adata.obs[name] for name in adata.obs if name != ids}


def nouns(adata: Any) -> tuple[str, str]:
    """What a row is called, and what a column is."""
    ours = adata.uns.get("nearfold")
    assay = str(ours.get("assay", "genes")) if isinstance(ours, Mapping) else "genes"
    return {"genes": ("cell", "gene"), "unknown": ("point", "feature")}.get(assay, ("event", "marker"))


def features(adata: Any, layer: str | None, counts: bool | None, arcsinh: Arcsinh) -> Features | None:
    """Those that the map was made from, unless the arguments say otherwise."""
    record = _map_record.read(adata).get("features") or {}
    key = record.get("key") or "X"
    if layer is not None and layer not in adata.layers:
        raise ValueError(f"layer is {layer!r}, but layers has only {list(adata.layers)}")
    if layer is None and key.removeprefix("layers/") in adata.layers and key != "X":
        layer = key.removeprefix("layers/")
    if key == "raw/X" and layer is None and adata.raw:
        return _of(adata, adata.raw, None, counts, arcsinh, record)
    if layer is None and not adata.isbacked and adata.X is None:
        return None
    is_recorded = key.removeprefix("layers/") == (layer or "X")
    return _of(adata, adata, layer, counts, arcsinh, record if is_recorded else {})


def all_genes(adata: Any, counts: bool | None, arcsinh: Arcsinh) -> Features:
    """Those of `raw`, where scanpy keeps them once `X` has only the variable ones."""
    return _of(adata, adata.raw, None, counts, arcsinh, {})


def _of(
    adata: Any, part: Any, layer: str | None, counts: bool | None, arcsinh: Arcsinh, record: dict[str, Any]
) -> Features:
    names, noun = [str(name) for name in part.var_names], nouns(adata)[1]
    if arcsinh is None and not counts and record.get("cofactors"):
        arcsinh = [record["cofactors"].get(name, 0) for name in names]
    was_raw = record.get("scale") is not None and record.get("target_sum") is None
    may_be_counts = arcsinh is None and not was_raw and (noun == "gene" or record.get("target_sum"))

    def load() -> tuple[Any, float | None]:
        matrix = part.X if layer is None else part.layers[layer]
        rows = as_host_rows(matrix[:] if adata.isbacked else matrix, "the AnnData's matrix")
        is_counts = counts or (counts is None and may_be_counts and are_counts(rows))
        return rows, (record.get("target_sum") or USUAL_TARGET_SUM) if is_counts else None

    others = ([str(name) for name in part.var[column]] for column in ALIASES if column in part.var)
    chosen, marks = set(record.get("columns") or ()), part.var.get("highly_variable")
    return Features(
        load,
        names,
        arcsinh,
        noun,
        aliases=next((aliases for aliases in others if aliases != names), []),
        embedded=[name in chosen for name in names] if chosen else [],
        variable=[] if marks is None else marks.to_numpy(bool, na_value=False).tolist(),
    )
