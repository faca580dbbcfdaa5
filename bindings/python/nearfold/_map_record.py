"""What an AnnData records of its latest map, in the same words as the command's `.h5ad` output."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any


def read(adata: Any) -> dict[str, Any]:
    """A record that is missing or damaged says nothing."""
    with suppress(LookupError, TypeError, ValueError):
        return dict(json.loads(adata.uns["nearfold"]["map"]))
    return {}


def update(adata: Any, **entries: object) -> None:
    ours = adata.uns.get("nearfold", {})
    if isinstance(ours, Mapping):
        adata.uns["nearfold"] = {**ours, "map": json.dumps(read(adata) | entries)}
