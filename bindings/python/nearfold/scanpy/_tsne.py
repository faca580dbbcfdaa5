"""`sc.tl.tsne`."""

from collections.abc import Sequence
from typing import Any, Literal, Unpack

from nearfold import _map_record
from nearfold._tsne import TSNE

from ._representation import batches, representation, slot_parameters, source_slot
from ._settings import RowOptions, given, seeded
from ._slots import Accessor, AnnData, embedding_slots, write


def tsne(
    adata: AnnData,
    n_pcs: int | None = None,
    *,
    use: Accessor = None,
    use_rep: str | None = None,
    n_components: int = 2,
    perplexity: float = 30,
    early_exaggeration: float = 12,
    learning_rate: float | Literal["auto"] = "auto",
    use_fast_tsne: bool = False,
    out: Any = False,
    key_added: str | None = None,
    copy: bool = False,
    batch: str | Sequence[str] | None = None,
    **options: Unpack[RowOptions],
) -> Any:
    """Fill `obsm["X_tsne"]` and `uns["tsne"]`, as `sc.tl.tsne` does.

    The keywords are those of `nearfold.TSNE`, and `batch` names columns of `obs`. `use_fast_tsne` chooses
    another package in scanpy, and has no effect here.
    """
    embedding, entry = embedding_slots("tsne", out, key_added, copy)
    names = batches(adata, batch)
    # Any parameter of the estimator may be passed on.
    others = {name: value for name, value in options.items() if name not in RowOptions.__annotations__}
    shared = seeded({name: value for name, value in options.items() if name not in others}, RowOptions)
    slot, shared = source_slot(adata, use, use_rep, n_pcs, shared)
    source = representation(adata, slot, n_pcs, shared)
    shape: Any = {
        "perplexity": perplexity,
        "early_exaggeration": early_exaggeration,
        "n_components": n_components,
    }
    estimator = TSNE(learning_rate=learning_rate, **shape | others | source.options).fit(
        source.rows, batch=names
    )
    if out is True:
        return estimator.embedding_
    parameters = given(
        learning_rate=estimator.learning_rate_, n_jobs=estimator.n_jobs, metric=estimator.metric
    )
    results = {embedding: estimator.embedding_, entry: {"params": shape | parameters | slot_parameters(slot)}}
    adata = write(adata, source.results | results, copy)
    if entry.key == "tsne":
        _map_record.add(adata, "tsne", source.features)
    return adata if copy else None
