"""Replacements for scanpy's `pp.neighbors`, `tl.umap` and `tl.tsne`, which fill the same slots of an AnnData.

Each also takes `backend`, `n_jobs`, `memory_limit`, `device_memory_limit` and `verbose`.
"""

import sys
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal, TypeVar, Unpack

import numpy as np

from . import _map_record, _stages
from ._arcsinh import as_cofactors
from ._arrays import Matrix
from ._parameters import Run, RunOptions
from ._pca import PCA
from ._plot_columns import USUAL_TARGET_SUM
from ._reduction import CellOptions
from ._reports import warn
from ._transformer import lists_as_csr
from ._tsne import TSNE
from ._umap import UMAP

__all__ = ["neighbors", "tsne", "umap"]

AnnData = TypeVar("AnnData", bound=Any)

# scanpy's default `settings.N_PCS`: data with more variables is compared by principal components.
DEFAULT_PCS = 50


def neighbors(
    adata: AnnData,
    n_neighbors: int = 15,
    n_pcs: int | None = None,
    *,
    use_rep: str | None = None,
    knn: Literal[True] = True,
    method: Literal["umap"] = "umap",
    key_added: str | None = None,
    copy: bool = False,
    batch: str | Sequence[str] | None = None,
    **options: Unpack[CellOptions],
) -> AnnData | None:
    """Fill `obsp["distances"]`, `obsp["connectivities"]` and `uns["neighbors"]`, as `sc.pp.neighbors` does.

    `n_neighbors` counts the cell itself. The other keywords, such as `metric` and `random_state`, are those
    of `nearfold.neighbors`, but `batch` names columns of `obs`. With `copy`, a filled copy is returned.
    """
    if not knn or method != "umap":
        raise ValueError("only knn=True and method='umap' are supported")
    if not isinstance(n_neighbors, Integral) or n_neighbors < 2:
        raise ValueError(f"n_neighbors is {n_neighbors!r}, but it counts the cell, so it must be at least 2")
    adata = adata.copy() if copy else adata
    if n_neighbors > adata.n_obs:
        warn(f"there are {adata.n_obs} cells, so n_neighbors is lowered from {n_neighbors} to that")
        n_neighbors = adata.n_obs
    batches, metric = _batches(adata, batch), options.get("metric", "euclidean")
    rows, options, features = _representation(adata, use_rep, n_pcs, options)
    found = _stages.neighbors(rows, n_neighbors - 1, batch=batches, **options)
    graph = _stages.fuzzy_graph(None, n_neighbors, neighbors=found, metric=metric, **_run_options(options))

    prefix = "" if key_added is None else f"{key_added}_"
    adata.obsp[f"{prefix}distances"] = lists_as_csr(found.indices, found.distances, adata.n_obs)
    adata.obsp[f"{prefix}connectivities"] = graph.weights
    parameters = {
        "n_neighbors": n_neighbors,
        "method": method,
        "random_state": found.report["options"]["seed"],
        "metric": metric,
        "use_rep": use_rep,
        "n_pcs": n_pcs,
    }
    adata.uns[key_added or "neighbors"] = {
        "connectivities_key": f"{prefix}connectivities",
        "distances_key": f"{prefix}distances",
        "params": _given(parameters),
    }
    _map_record.add(adata, key_added or "neighbors", features, is_map=False)
    return adata if copy else None


def umap(
    adata: AnnData,
    *,
    min_dist: float = 0.5,
    spread: float = 1.0,
    n_components: int = 2,
    maxiter: int | None = None,
    alpha: float = 1.0,
    gamma: float = 1.0,
    negative_sample_rate: int = 5,
    init_pos: str | Matrix | None = "spectral",
    a: float | None = None,
    b: float | None = None,
    key_added: str | None = None,
    neighbors_key: str = "neighbors",
    copy: bool = False,
    **options: Unpack[RunOptions],
) -> AnnData | None:
    """Lay out the connectivities, and fill `obsm["X_umap"]` and `uns["umap"]`, as `sc.tl.umap` does.

    `init_pos` is "spectral", "random", "paga", a key of `obsm`, or a matrix. With `copy`, a filled copy is
    returned.
    """
    if neighbors_key not in adata.uns:
        raise ValueError(f"there is no uns[{neighbors_key!r}]; run nearfold.scanpy.neighbors first")
    adata = adata.copy() if copy else adata
    seed = Run(random_state=options.get("random_state", 0))._seed()
    if isinstance(init_pos, str) and init_pos in adata.obsm:
        init_pos = adata.obsm[init_pos]
    elif isinstance(init_pos, str) and init_pos == "paga":
        from scanpy.tools._utils import get_init_pos_from_paga

        init_pos = get_init_pos_from_paga(adata, random_state=seed, neighbors_key=neighbors_key)
    if (width := getattr(init_pos, "shape", [n_components])[-1]) != n_components:
        raise ValueError(f"n_components is {n_components}, but init_pos has {width} columns")
    curve: Any = {"min_dist": min_dist, "spread": spread} if a is None and b is None else {"a": a, "b": b}
    estimator = UMAP(
        n_components=n_components,
        n_epochs=maxiter,
        learning_rate=alpha,
        repulsion_strength=gamma,
        negative_sample_rate=negative_sample_rate,
        init=init_pos,
        **{**curve, **options, "random_state": seed},
    )
    estimator.fit(
        None, graph=adata.obsp[adata.uns[neighbors_key].get("connectivities_key", "connectivities")]
    )
    adata.obsm[key_added or "X_umap"] = estimator.embedding_
    parameters = {"a": estimator.a_, "b": estimator.b_, "random_state": seed or None}
    adata.uns[key_added or "umap"] = {"params": _given(parameters)}
    if key_added is None:
        _map_record.add(adata, "umap", _map_record.features_of(adata, neighbors_key))
    return adata if copy else None


def tsne(
    adata: AnnData,
    n_pcs: int | None = None,
    *,
    use_rep: str | None = None,
    n_components: int = 2,
    perplexity: float = 30,
    early_exaggeration: float = 12,
    learning_rate: float | Literal["auto"] = "auto",
    key_added: str | None = None,
    copy: bool = False,
    batch: str | Sequence[str] | None = None,
    **options: Unpack[CellOptions],
) -> AnnData | None:
    """Fill `obsm["X_tsne"]` and `uns["tsne"]`, as `sc.tl.tsne` does.

    The keywords are those of `nearfold.TSNE`, and `batch` names columns of `obs`. With `copy`, a filled copy
    is returned.
    """
    adata = adata.copy() if copy else adata
    batches = _batches(adata, batch)
    rows, options, features = _representation(adata, use_rep, n_pcs, options)
    shape: Any = {"perplexity": perplexity, "early_exaggeration": early_exaggeration}
    estimator = TSNE(n_components, learning_rate=learning_rate, **{**shape, "random_state": 0, **options})
    adata.obsm[key_added or "X_tsne"] = estimator.fit(rows, batch=batches).embedding_
    parameters = {
        **shape,
        "learning_rate": estimator.learning_rate_,
        "n_jobs": estimator.n_jobs,
        "metric": estimator.metric,
        "use_rep": use_rep,
    }
    adata.uns[key_added or "tsne"] = {"params": _given(parameters)}
    if key_added is None:
        _map_record.add(adata, "tsne", features)
    return adata if copy else None


def _given(parameters: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in parameters.items() if value is not None}


def _run_options(options: RunOptions) -> Any:
    return {name: value for name, value in options.items() if name in RunOptions.__annotations__}


def _batches(adata: Any, batch: str | Sequence[str] | None) -> Any:
    if batch is None:
        return None
    names = [batch] if isinstance(batch, str) else list(batch)
    if unknown := [name for name in names if name not in adata.obs]:
        raise ValueError(f"batch names {unknown[0]!r}, but obs has only the columns {list(adata.obs)}")
    return adata.obs[list(dict.fromkeys(names))]


def _representation(adata: Any, key: str | None, n_pcs: int | None, options: Any) -> tuple[Matrix, Any, Any]:
    """The rows that scanpy would compare, and the options with any names in `arcsinh` looked up in `var`.

    Also gives what to record of the features behind the rows.
    """
    arcsinh = options.get("arcsinh")
    if key is None:
        default = getattr(getattr(sys.modules.get("scanpy"), "settings", None), "N_PCS", DEFAULT_PCS)
        key = "X" if n_pcs == 0 or adata.n_vars <= default else "X_pca"
        if key == "X_pca" and arcsinh is not None:
            raise ValueError("arcsinh would apply to X_pca; pass use_rep='X', and pca=50 to reduce it after")
        if key == "X_pca" and options.get("counts"):
            raise ValueError("counts would apply to X_pca; pass use_rep='X'")
        if key == "X_pca" and key not in adata.obsm:
            n_pcs = _add_components(adata, n_pcs or default, options)
    if key not in adata.obsm:
        if key != "X":
            raise ValueError(f"use_rep is {key!r}, but obsm has only {list(adata.obsm)}")
        cofactors = as_cofactors(arcsinh, adata.n_vars, list(adata.var_names))
        target_sum = float(options.get("target_sum") or USUAL_TARGET_SUM) if options.get("counts") else None
        whole = _whole(adata)
        features = _map_record.describe(whole, list(adata.var_names), target_sum, cofactors)
        return whole, options | {"arcsinh": cofactors}, features
    rows = adata.obsm[key]
    if n_pcs is not None and not 0 < n_pcs <= rows.shape[1]:
        raise ValueError(f"n_pcs is {n_pcs}, but it must be from 1 to {rows.shape[1]} for use_rep={key!r}")
    return getattr(rows, "iloc", rows)[:, :n_pcs], options, _map_record.features_of(adata, None)


def _add_components(adata: Any, count: int, options: RunOptions) -> int:
    """Fills the slots of `sc.pp.pca`, from the highly variable genes if any are marked. Gives the count."""
    rows, mask = _whole(adata), "highly_variable" if "highly_variable" in adata.var else None
    genes = (
        np.flatnonzero(adata.var[mask].to_numpy(bool, na_value=False)) if mask else np.arange(adata.n_vars)
    )
    if not len(genes):
        raise ValueError("var['highly_variable'] marks no gene; mark some, or pass use_rep='X'")
    count, source = (
        min(count, len(genes), adata.n_obs - 1),
        f"{len(genes)} highly variable genes" if mask else "X",
    )
    warn(f"there is no obsm['X_pca'], so it gets {count} components of {source}; to use X, pass use_rep='X'")
    reducer = PCA(count, **{"random_state": 0, **_run_options(options)}).set_output(transform="default")
    adata.obsm["X_pca"] = reducer.fit_transform(rows[:, genes] if mask else rows)
    loadings = np.zeros((adata.n_vars, count))
    loadings[genes] = reducer.components_.T
    adata.varm["PCs"] = loadings
    adata.uns["pca"] = {
        "params": _given({"zero_center": True, "use_highly_variable": bool(mask), "mask_var": mask}),
        "variance": reducer.explained_variance_,
        "variance_ratio": reducer.explained_variance_ratio_,
    }
    return count


def _whole(adata: Any) -> Matrix:
    if adata.X is None:
        raise ValueError("the AnnData has no X; name a key of obsm as use_rep")
    return adata.X[:] if adata.isbacked else adata.X
