"""Every pair of parameters works, or is refused before any work with a message that names both."""

import inspect
import re
import typing
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from itertools import combinations
from typing import Any

import dask
import dask.array
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from anndata import AnnData
from scipy.spatial.distance import cdist

import nearfold
from nearfold import TSNE, UMAP
from nearfold._umap import Ignored, Unsupported

pytestmark = pytest.mark.filterwarnings("ignore::nearfold.NearfoldWarning")

CLASSES = np.arange(48) % 3
# Whole numbers, so that they can be counts.
ROWS = np.maximum(0, np.random.default_rng(0).normal(size=(48, 6)) + 4 * np.eye(6)[CLASSES] + 1)
ROWS, BATCHES = np.round(100 * ROWS), np.arange(48) % 2
DISTANCES, LAYOUT = cdist(ROWS, ROWS), ROWS[:, :2]
LISTS, GRAPH = nearfold.neighbors(ROWS, 20), nearfold.fuzzy_graph(ROWS)

#: Values for each parameter. A parameter that has none fails its function's test.
SAMPLES: dict[str, list[Any]] = {
    "X": [scipy.sparse.csr_matrix(ROWS), pd.DataFrame(ROWS, columns=list("abcdef"))],
    "a": [1.5],
    "affinities": ["uniform"],
    "algorithm": ["walktrap", "louvain"],
    "alpha": [0.5],
    "angle": [0.3],
    "arcsinh": [5],
    "axes": [(1, 0)],
    "b": [0.9],
    "backend": ["cpu"],
    "batch": [BATCHES],
    "callback": [lambda iteration, layout: False],
    "callback_every": [1],
    "clip": [3],
    "color": [CLASSES],
    "columns": [{"size": ROWS[:, 2]}],
    "copy": [False, True],
    "counts": [True],
    "dens_frac": [0.5],
    "dens_lambda": [1],
    "dens_var_shift": [0.2],
    "density": [True],
    "densmap": [True],
    "device_memory_limit": [1 << 30],
    "disconnection_distance": [1e6],
    "diversity": [1],
    "dof": [0.7],
    "dpi": [60],
    "early_exaggeration": [6],
    "early_exaggeration_iter": [3],
    "exaggeration": [2],
    "final_momentum": [0.6],
    "force_approximation_algorithm": [True],
    "gamma": [2],
    "genes": [5, np.arange(6) > 0],
    "graph": [GRAPH],
    "grid_spacing": [0.5],
    "init": ["spectral", "random", LAYOUT],
    "init_pos": ["random", "X_start", LAYOUT],
    "initial_momentum": [0.5],
    "k": [4],
    "key_added": ["mine"],
    "knn": [True],
    "labels": [CLASSES],
    "landmarks": [20],
    "late_exaggeration": [3],
    "late_exaggeration_iter": [1],
    "learning_rate": [0.5],
    "local_connectivity": [2],
    "max_iter": [3],
    "max_step_norm": [None],
    "maxiter": [3],
    "memory_limit": [1 << 32],
    "gpu": [None],
    "shard_rows": [100_000],
    "temp_dir": ["."],
    "method": ["fft", "barnes_hut", "exact"],
    "metric": ["cosine", "inner_product", "hamming", "hellinger", "precomputed", "canberra"],
    "min_dist": [0.6],
    "min_grad_norm": [0.01],
    "mode": ["connectivity"],
    "mutual": [True],
    "n_components": [1, 3],
    "n_epochs": [3],
    "n_iter_without_progress": [50],
    "n_iterations": [2],
    "n_jobs": [-2],
    "n_neighbors": [5, 24],
    "n_pcs": [0, 5],
    "names": [False],
    "negative_sample_rate": [3],
    "neighbors": [LISTS],
    "neighbors_key": ["other"],
    "output_dens": [True],
    "palette": ["tab10,magma"],
    "path": ["map.svg", "map.html"],
    "pca": [4],
    "perplexity": [22, [3, 8]],
    "point_size": [2],
    "precomputed_knn": [LISTS],
    "prune": [0.1],
    "query": [ROWS[:5] + 1],
    "random_state": [3],
    "recall": [0.9],
    "repulsion_strength": [2],
    "resolution": [0.5],
    "sample": [20],
    "search": ["exact", "approximate"],
    "set_op_mix_ratio": [0.5],
    "size": [0.5],
    "spread": [0.55],
    "standardize": [True],
    "steps": [2],
    "svd_solver": ["full", "arpack"],
    "target_metric": ["l2"],
    "target_n_neighbors": [4],
    "target_sum": [100],
    "target_weight": [0.8],
    "title": ["Cells"],
    "transform_mode": ["graph"],
    "unique": [True],
    "use_rep": ["X", "X_pca"],
    "verbose": [True],
    "voters": [3],
    "weights": ["binary"],
    "whiten": [True],
    "y": [CLASSES],
}
#: Parameters of a step, and the one that turns it on. A refusal of the step names only that.
SWITCHES = {
    "target_sum": "counts",
    "genes": "counts",
    "clip": "counts",
    "diversity": "batch",
    "steps": "algorithm",
}
#: Parameters that mean nothing without another.
COMPANIONS = {
    "a": {"b": 0.9},
    "b": {"a": 1.5},
    "late_exaggeration": {"late_exaggeration_iter": 1},
    "target_metric": {"y": BATCHES},
    "voters": {"labels": CLASSES},
    **{name: {switch: SAMPLES[switch][0]} for name, switch in SWITCHES.items()},
}
#: Other libraries' parameters, which raise or are never read.
INERT = {field.name for kind in (Unsupported, Ignored) for field in fields(kind)} | {
    *("tol", "iterated_power", "n_oversamples", "power_iteration_normalizer"),
    *("use_fast_tsne", "queue_size", "epsilon"),
}
#: Parameters that act only with one kind of metric. test_external_metrics.py has them.
OF_METRICS = {"metric_params", "metric_kwds", "ensure_all_finite"}


def parameters(*functions: Callable) -> set[str]:
    names = set()
    for function in functions:
        for name, each in inspect.signature(function).parameters.items():
            if each.kind is not each.VAR_KEYWORD:
                names.add(name)
            elif each.annotation is not Any:
                names |= set(typing.get_args(each.annotation)[0].__annotations__)
    return names - INERT - OF_METRICS - {"self"}


def fit(kind: type, X: Any, **given: Any) -> Any:
    """Fits, and then places rows if the map has any to compare them with."""
    stages = {name: given.pop(name) for name in parameters(kind.fit) & set(given)}
    estimator = kind(**given)
    return [estimator.fit_transform(X, **stages), estimator.transform(X[:3])]


def fit_with_dask(kind: type, X: Any, **given: Any) -> Any:
    with dask.config.set(scheduler="synchronous"):
        return nearfold.dask.fit_transform(kind(**given), dask.array.from_array(X, (30, -1))).compute()


def with_cells(function: Callable, X: Any, **given: Any) -> Any:
    cells = AnnData(X, obsm={"X_pca": ROWS, "X_start": LAYOUT}, obsp={"connectivities": GRAPH.weights})
    cells.obs["kind"], cells.var["chosen"], cells.layers["twice"] = CLASSES.astype(str), True, 2 * X
    cells.uns["neighbors"] = cells.uns["other"] = {"connectivities_key": "connectivities"}
    if "batch" in given:
        cells.obs["plate"], given["batch"] = given["batch"], "plate"
    if function is nearfold.scanpy.ingest:
        given["adata_ref"] = reference = cells.copy()
        reference.obsm["X_umap"], reference.varm["PCs"] = LAYOUT, np.eye(6)
    return list((function(cells, **given) or cells).obsm.values())


def outcome(call: Callable, given: dict[str, Any]) -> str | None:
    """The refusal, if there is one."""
    if given.get("metric") == "precomputed" and "X" in given:
        given = given | {"X": type(given["X"])(DISTANCES) if given["X"] is not ROWS else DISTANCES}
    try:
        result = call(**given)
    except ValueError as error:
        # Memory is admitted before any work, so a later refusal would now be a MemoryError.
        if "memory_limit" in given:
            with pytest.raises(ValueError, match=re.escape(str(error))):
                call(**given | {"memory_limit": 1})
        return str(error)
    for part in result if isinstance(result, list | tuple) else [result]:
        assert not isinstance(part, np.ndarray) or np.isfinite(part).all(), given
    return None


def is_named(name: str, message: str) -> bool:
    return bool(re.search(rf"\b({name}|{SWITCHES.get(name, name)})\b", message))


def check_pairs(call: Callable, names: set[str], usual: dict[str, Any], **own: list[Any]) -> None:
    """`usual` has the required arguments and those that shorten the work, and `own` replaces samples."""
    samples = SAMPLES | own
    assert not names - set(samples), "these parameters need sample values"
    usual = usual | ({"memory_limit": 1 << 33} if "memory_limit" in names else {})
    usual = usual | ({"n_jobs": 1} if "n_jobs" in names else {})
    settings = [(name, {name: value}) for name in sorted(names) for value in samples[name]]
    faults = set()
    for name, setting in settings:
        if message := outcome(call, usual | COMPANIONS.get(name, {}) | setting):
            faults.add(f"{name}: {message}")
    for (one, first), (other, second) in combinations(settings, 2):
        given = usual | COMPANIONS.get(one, {}) | COMPANIONS.get(other, {}) | first | second
        message = one != other and outcome(call, given)
        if message and not all(is_named(name, message) for name in (one, other)):
            faults.add(f"{one}, {other}: {message}")
    assert not faults, "\n".join(sorted(faults))


ON_DATA = {"X": ROWS}
WITHOUT_DISTANCES = {"metric": ["cosine", "inner_product", "hamming", "hellinger"]}
SHORT = {TSNE: {"max_iter": 4, "early_exaggeration_iter": 1}, UMAP: {"n_epochs": 2}}
#: For each public name: the required or shortening arguments, and its own samples.
ESTIMATORS = {
    "TSNE": (SHORT[TSNE], {}),
    "UMAP": (SHORT[UMAP], {"init": ["pca", "random", LAYOUT]}),
    "PCA": ({}, {"n_components": [1, 0.9]}),
    "NeighborsTransformer": ({}, WITHOUT_DISTANCES),
}
TABLE = pd.DataFrame(ROWS, [f"cell{row}" for row in range(48)], list("abcdef"))
CELLS = AnnData(TABLE, obsm={"X_umap": LAYOUT, "X_pca": ROWS[:, :3]}, layers={"counts": ROWS})
FOR_PLOT = {
    "layout": [CELLS[::-1].copy()],
    "basis": ["pca"],
    "feature_names": [list("badcfe")],
    "feature_size": [0],
    "features": [TABLE],
    "interactive": [True],
    "layer": ["counts"],
    "split": [BATCHES],
}
MARKERS = {"group": [1, 1, 2, 2], "feature": list("abab"), "mean": [2, 0, 1, 3], "share": [1, 0, 0.5, 1]}
FOR_SUMMARY = {
    "table": [pd.DataFrame(MARKERS)],
    "features": [["b"]],
    "kind": ["dots", "heatmap"],
    "path": ["dots.svg", "dots.pdf"],
    "scaled": [False],
    "top": [1],
}
FUNCTIONS = {
    "affinities": (ON_DATA, {}),
    "cluster": (ON_DATA, {}),
    "compare": ({"first": LAYOUT, "second": LAYOUT}, {"first": [ROWS[:, :3]], "second": [ROWS[:, 3:]]}),
    "evaluate": (ON_DATA | {"layout": LAYOUT}, {"layout": [ROWS]} | WITHOUT_DISTANCES),
    "fuzzy_graph": (ON_DATA, {}),
    "landmarks": (ON_DATA | {"size": 9}, WITHOUT_DISTANCES),
    "load": ({"path": "model"}, {"path": ["model"]}),
    "neighbors": (ON_DATA, WITHOUT_DISTANCES),
    "plot": ({"layout": CELLS, "dpi": 50, "color": "b"}, FOR_PLOT),
    "plot_summary": ({"table": MARKERS, "dpi": 50}, FOR_SUMMARY),
    "reduce": (ON_DATA | {"batch": BATCHES}, {}),
}
FOR_INGEST = {"embedding_method": ["pca"], "inplace": [False], "labeling_method": ["knn"], "obs": ["kind"]}
FOR_LEIDEN = {
    "adjacency": [GRAPH.weights],
    "directed": [True],
    "flavor": ["igraph"],
    "obsp": ["connectivities"],
    "out": ["obs.mine"],
    "partition_type": [None],
    "restrict_to": [("kind", ["0", "2"])],
    "use": ["obsp.connectivities"],
    "use_weights": [False],
}
FOR_NEIGHBORS = {
    "distances": [DISTANCES],
    "method": ["gauss", "jaccard"],
    "out": ["obsp.mine"],
    "transformer": ["pynndescent"],
}
FOR_PCA = {
    "chunk_size": [20],
    "chunked": [True],
    "dtype": ["float64"],
    "layer": ["twice"],
    "mask": [np.arange(6) > 0],
    "mask_var": ["chosen"],
    "n_comps": [2],
    "obsm": ["X_pca"],
    "return_info": [True],
    "use_highly_variable": [False],
    "zero_center": [False],
}
FOR_UMAP = {"compatibility_layout": [False], "method": ["umap"], "rep": ["X"], "use": ["obsp.connectivities"]}
SCANPY = {
    "ingest": ({}, FOR_INGEST),
    "leiden": ({}, FOR_LEIDEN),
    "neighbors": ({}, FOR_NEIGHBORS | WITHOUT_DISTANCES),
    "pca": ({"chunk_size": 30}, FOR_PCA),
    "tsne": ({}, WITHOUT_DISTANCES),
    "umap": ({"maxiter": 2}, FOR_UMAP),
}


def test_whatever_has_parameters_is_tested() -> None:
    public = [name for name in nearfold.__all__ if name != "devices"]
    calls = {name for name in public if name.islower() or hasattr(getattr(nearfold, name), "fit")}
    assert (calls, set(nearfold.scanpy.__all__)) == ({*ESTIMATORS, *FUNCTIONS}, set(SCANPY))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_pairs_of_an_estimator(name: str) -> None:
    kind, (usual, own) = getattr(nearfold, name), ESTIMATORS[name]
    check_pairs(partial(fit, kind), parameters(kind, kind.fit), ON_DATA | usual, **own)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_pairs_of_a_function(name: str, tmp_path: Any, monkeypatch: Any) -> None:
    monkeypatch.chdir(tmp_path)
    UMAP(n_epochs=1).fit(ROWS).save("model")
    function, (usual, own) = getattr(nearfold, name), FUNCTIONS[name]
    check_pairs(function, parameters(function), usual, **own)


@pytest.mark.parametrize("name", SCANPY)
def test_pairs_for_scanpy(name: str) -> None:
    function, (usual, own) = getattr(nearfold.scanpy, name), SCANPY[name]
    # `rng` only becomes `random_state`. The rest are only passed on, to calls whose pairs are tested.
    skipped = {"adata", "adata_ref", "data", "rng", "backend", "device_memory_limit", "verbose"}
    skipped |= {"gpu", "shard_rows", "temp_dir"}
    names = parameters(function) - skipped
    own = {"use": ["layers.twice"], "out": ["obsm.mine"]} | own
    check_pairs(partial(with_cells, function), names, ON_DATA | usual, **own)


@pytest.mark.parametrize("kind", SHORT)
def test_each_parameter_with_dask(kind: type) -> None:
    for name in sorted(parameters(kind)):
        for value in SAMPLES[name]:
            given = ON_DATA | SHORT[kind] | {"landmarks": 40} | COMPANIONS.get(name, {}) | {name: value}
            # Dask takes no batches or labels.
            given = {name: value for name, value in given.items() if name not in ("batch", "y")}
            message = outcome(partial(fit_with_dask, kind), given)
            assert message is None or is_named(name, message)
