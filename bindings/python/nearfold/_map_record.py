"""What an AnnData records of its maps, in the same words as the command's `.h5ad` output."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import scipy.sparse

from ._arcsinh import Cofactors

#: An arcsinh or a logarithm stays within this, and no instrument's own scale does.
TRANSFORMED_RANGE = 20


def read(adata: Any) -> dict[str, Any]:
    """A record that is missing or damaged says nothing."""
    with suppress(LookupError, TypeError, ValueError):
        return dict(json.loads(adata.uns["nearfold"]["map"]))
    return {}


def features_of(adata: Any, stem: str | None) -> dict[str, Any]:
    """A map without a record of its own was most likely made from the components, or as the latest was."""
    record = read(adata)
    features = record.get("features") or {}
    return next((features[key] for key in (stem, "pc", record.get("map")) if key in features), {})


def add(adata: Any, stem: str, features: dict[str, Any], *, is_map: bool = True) -> None:
    ours, record = adata.uns.get("nearfold", {}), read(adata)
    record["features"] = (record.get("features") or {}) | {stem: features}
    if isinstance(ours, Mapping):
        adata.uns["nearfold"] = {**ours, "map": json.dumps(record | ({"map": stem} if is_map else {}))}


def describe(
    rows: Any, names: Sequence[str], target_sum: float | None, cofactors: Cofactors
) -> dict[str, Any]:
    """The record of features that were normalised to `target_sum`, or had an arcsinh, or neither."""
    each = np.broadcast_to(0.0 if cofactors is None else cofactors, len(names))
    usual = Counter(each.tolist()).most_common(1)[0][0]
    others = {name: own for name, own in zip(names, each.tolist(), strict=True) if own != usual}
    scale = {"target_sum": target_sum, "genes": len(names), "cofactor": usual, "cofactors": others}
    return {"scale": scale | {"is_wide": is_wide(rows, each > 0)}}


def is_wide(rows: Any, columns: Any) -> bool:
    """Whether any value in the marked `columns` lies beyond the range of transformed ones."""
    if not np.any(columns):
        return False
    values = rows[:, np.flatnonzero(columns)]
    return bool((abs(values.data if scipy.sparse.issparse(values) else values) > TRANSFORMED_RANGE).any())
