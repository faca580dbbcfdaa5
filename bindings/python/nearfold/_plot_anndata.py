"""Takes a map, its cells' annotations and its genes from an AnnData."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _map_record
from ._arcsinh import Arcsinh
from ._arrays import are_counts, as_host_rows
from ._plot_columns import Features
from ._reduction import Cells
from ._reports import warn

#: Where scanpy keeps all genes once `X` has only the variable ones.
RAW = "raw/X"
MAPS = ("tsne", "umap", "pca")
#: Columns of `var` that name the genes in another way.
ALIASES = ("gene_ids", "gene_id", "ensembl_id", "gene_symbols", "gene_symbol", "feature_name", "gene_name")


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


def columns(adata: Any, named: list[str]) -> dict[str, Any]:
    """Without those that a map excluded, unless they are `named`."""
    ids = adata.obs_names.name or ("id" if "id" not in adata.obs else "obs_names")
    given = {ids: adata.obs_names.to_numpy()} | {name: adata.obs[name] for name in adata.obs if name != ids}
    private = set(_map_record.read(adata).get("excluded") or ()).difference(named)
    return {name: values for name, values in given.items() if name not in private}


def nouns(adata: Any) -> tuple[str, str]:
    """What a row is called, and what a column is."""
    ours = adata.uns.get("nearfold")
    assay = str(ours.get("assay", "genes")) if isinstance(ours, Mapping) else "genes"
    return {"genes": ("cell", "gene"), "unknown": ("point", "feature")}.get(assay, ("event", "marker"))


def features(
    adata: Any, stem: str, key: str | None, counts: bool | None, arcsinh: Arcsinh
) -> Features | None:
    """Those of the matrix with this `key`, or else of the map with this `stem`, by default on its scale."""
    record = _map_record.features_of(adata, stem)
    own_key = (record.get("key") or "X").removeprefix("layers/")
    if key is None:
        key = own_key if own_key in adata.layers or (own_key == RAW and adata.raw) else "X"
    elif key != RAW and key not in adata.layers:
        raise ValueError(f"layer is {key!r}, but layers has only {list(adata.layers)}")
    if key == "X" and not adata.isbacked and adata.X is None:
        return None
    part, noun = adata.raw if key == RAW else adata, nouns(adata)[1]
    names, scale = [str(name) for name in part.var_names], record.get("scale") if key == own_key else None
    others = ([str(name) for name in part.var[column]] for column in ALIASES if column in part.var)
    aliases = next((aliases for aliases in others if aliases != names), [])
    used = _used(names, aliases, set(record.get("columns") or ()))

    def load() -> tuple[Any, float | None, Arcsinh]:
        matrix = part.X if key in ("X", RAW) else part.layers[key]
        rows = as_host_rows(matrix[:] if adata.isbacked else matrix, "the AnnData's matrix")
        target_sum = scale["target_sum"] if scale else Cells.target_sum if noun == "gene" else None
        if counts or (counts is None and arcsinh is None and target_sum and are_counts(rows)):
            if scale and len(names) < scale.get("genes", 0):
                warn(
                    f"the AnnData has only {len(names)} of the map's {scale['genes']} genes, "
                    "so normalised values are higher than the map's"
                )
            return rows, target_sum or Cells.target_sum, arcsinh
        if arcsinh is not None or not scale:
            return rows, None, arcsinh
        cofactors = np.array([scale["cofactors"].get(name, scale["cofactor"]) for name in names])
        # Otherwise they have been transformed since.
        is_due = not scale["is_wide"] or _map_record.is_wide(rows, (cofactors > 0) & (used or True))
        return rows, None, cofactors.tolist() if is_due else None

    marks = part.var.get("highly_variable")
    variable = [] if marks is None else marks.to_numpy(bool, na_value=False).tolist()
    private = [not is_used for is_used in used]
    return Features(load, names, noun, aliases, used if key == own_key else [], private, variable)


def _used(names: list[str], aliases: list[str], chosen: set[str]) -> list[bool]:
    """For each feature, whether it is among those that were `chosen` for the map; or empty for all."""
    used = [name in chosen or alias in chosen for name, alias in zip(names, aliases or names, strict=True)]
    if 2 * sum(used) < min(len(chosen), len(names)):
        warn("the features have been renamed since the map was made, so those that it left out are used too")
        return []
    return used if chosen else []
