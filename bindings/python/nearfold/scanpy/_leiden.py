"""`sc.tl.leiden`."""

import re
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Literal

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from nearfold import _stages
from nearfold._arrays import Matrix
from nearfold._parameters import require_cpu
from nearfold._reports import warn

from ._graph import connectivities
from ._settings import Options, given, is_scanpy_2, require_at_most_one, seeded
from ._slots import Accessor, AnnData, Slot, as_slot, is_default, stored, write

FLAVORS = (None, "leidenalg", "igraph", "networkit")
#: leidenalg's name for what the engine maximises: modularity with a resolution.
MODULARITY = "RBConfigurationVertexPartition"


def leiden(
    adata: AnnData,
    resolution: float | None = 1,
    *,
    restrict_to: tuple[str, Sequence[str]] | None = None,
    directed: bool | None = None,
    use_weights: bool = True,
    n_iterations: int = -1,
    partition_type: type | None = None,
    flavor: Literal["leidenalg", "igraph", "networkit"] | None = None,
    use: Accessor = None,
    adjacency: Matrix | None = None,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    out: Any = False,
    key_added: str | None = None,
    copy: bool = False,
    **clustering_args: Any,
) -> Any:
    """Cluster the connectivities, and fill `obs["leiden"]` and `uns["leiden"]`, as `sc.tl.leiden` does.

    nearfold maximises undirected modularity, whatever the `flavor`. For another objective, an asymmetric
    graph that is `directed`, or further arguments of the flavor's package, it warns and calls scanpy.
    """
    shared = [name for name in clustering_args if name in Options.__annotations__]
    run = seeded({name: clustering_args.pop(name) for name in shared})
    if flavor not in FLAVORS:
        raise ValueError(f"flavor is {flavor!r}, but it must be one of {list(FLAVORS)}")
    if is_default(out, key_added, copy):
        key = key_added or "leiden"
        key += "_R" if restrict_to is not None and key == "leiden" else ""
    else:
        key = as_slot(out, "out", "obs").key
    require_at_most_one(adjacency=adjacency, use=use, neighbors_key=neighbors_key, obsp=obsp)
    graph = connectivities(adata, use, neighbors_key, obsp)[0] if adjacency is None else adjacency
    graph = scipy.sparse.csr_matrix(graph)
    if graph.shape != (adata.n_obs,) * 2:
        raise ValueError(f"adjacency has the shape {graph.shape}, but there are {adata.n_obs} cells")
    if (chosen := _chosen_cells(adata, restrict_to)) is not None:
        graph = graph[chosen][:, chosen]
    if not use_weights:
        graph = (graph != 0).astype(np.float32)

    is_directed = directed if directed is not None else is_scanpy_2() or flavor in (None, "leidenalg")
    foreign = [name for name, value in clustering_args.items() if not _is_modularity(name, value)]
    foreign += ["partition_type"] if partition_type and partition_type.__name__ != MODULARITY else []
    is_symmetric = not (graph != graph.T).nnz or abs(graph - graph.T).max() <= 1e-6 * graph.max()
    foreign += ["directed=True, on an asymmetric graph"] if is_directed and not is_symmetric else []
    if foreign:
        require_cpu(run.get("backend"), f"Leiden with {foreign[0]}")
        warn(f"nearfold's Leiden does not have {foreign[0]}, so scanpy's is used")
        passed = given(directed=directed, partition_type=partition_type, flavor=flavor) | clustering_args
        passed |= {"n_iterations": n_iterations, "use_weights": use_weights}
        codes, modularity = _with_scanpy(graph, resolution, run["random_state"], passed)
    else:
        found = _stages.cluster(
            resolution=1 if resolution is None else resolution,
            graph=graph if is_symmetric else graph + graph.T,
            n_iterations=None if n_iterations < 0 else n_iterations,
            **run,
        )
        codes, modularity = found.labels, found.modularity

    labels = _labels(adata, codes, restrict_to, chosen)
    if out is True:
        return labels
    parameters = given(resolution=resolution, random_state=run["random_state"], n_iterations=n_iterations)
    entry = given(params=parameters, modularity=modularity)
    adata = write(adata, {Slot("obs", key): labels, Slot("uns", key): entry}, copy)
    return adata if copy else None


def _is_modularity(name: str, value: Any) -> bool:
    return name == "objective_function" and str(value).lower() == "modularity"


def _chosen_cells(adata: AnnData, restrict_to: tuple[str, Sequence[str]] | None) -> NDArray[np.intp] | None:
    if restrict_to is None:
        return None
    if len(restrict_to) != 2 or isinstance(restrict_to[1], str) or not len(restrict_to[1]):
        raise ValueError(f"restrict_to is {restrict_to!r}, but it must be like ('leiden', ['0', '3'])")
    name, wanted = restrict_to
    column = stored(adata, Slot("obs", name), "restrict_to").astype("category")
    if unknown := [each for each in wanted if each not in column.cat.categories]:
        raise ValueError(
            f"restrict_to names {unknown[0]!r}, but obs[{name!r}] has only {list(column.cat.categories)}"
        )
    return np.flatnonzero(column.isin(wanted))


def _with_scanpy(graph: Matrix, resolution: float | None, seed: int, arguments: Any) -> tuple[Any, Any]:
    """The clusters, and their modularity if this release of scanpy gives it."""
    bare = import_module("anndata").AnnData(shape=(graph.shape[0], 0), obsp={"connectivities": graph})
    bare.uns["neighbors"] = {"connectivities_key": "connectivities"}
    import_module("scanpy").tl.leiden(bare, resolution, random_state=seed, **arguments)
    return bare.obs["leiden"].astype(int).to_numpy(), bare.uns["leiden"].get("modularity")


def _labels(adata: AnnData, codes: NDArray[Any], restrict_to: Any, chosen: NDArray[np.intp] | None) -> Any:
    """A categorical of text. With `restrict_to`, the other cells keep their labels."""
    import pandas as pd

    if chosen is None:
        return pd.Categorical.from_codes(codes, [str(code) for code in range(codes.max() + 1)])
    name, wanted = restrict_to
    labels = np.array([None if pd.isna(each) else str(each) for each in adata.obs[name]], object)
    labels[chosen] = [f"{'-'.join(map(str, wanted))},{code}" for code in codes]
    return pd.Categorical(labels, sorted(set(labels) - {None}, key=_natural_order))


def _natural_order(label: str) -> list[int | str]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", label))]
