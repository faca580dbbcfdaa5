"""`sc.pp.pca`."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sklearn.decomposition import IncrementalPCA, TruncatedSVD
from sklearn.utils import gen_batches

from nearfold import _gpu
from nearfold._anndata import in_memory
from nearfold._arrays import Matrix, are_counts
from nearfold._inputs import RAW_COUNTS
from nearfold._pairwise import dense
from nearfold._parameters import require_cpu
from nearfold._pca import PCA
from nearfold._reduction import reduce
from nearfold._reports import warn

from ._settings import Options, default_pcs, given, is_scanpy_2, require_at_most_one, seeded
from ._slots import (
    Accessor,
    AnnData,
    Results,
    Slot,
    X,
    as_slot,
    embedding_slots,
    is_default,
    key_or_slot,
    named_slots,
    read,
    stored,
    write,
)

#: Every solver converges to the same components, so the engine chooses in place of those that it lacks.
SOLVERS: dict[str | None, Any] = {
    **dict.fromkeys((None, "auto", "arpack", "full", "lobpcg", "tsqr"), "auto"),
    "covariance_eigh": "covariance_eigh",
    "randomized": "randomized",
}


class Default:
    """Stands for the highly variable genes if any are marked, since None stands for all genes."""

    def __repr__(self) -> str:
        return "var.get('highly_variable')"


VARIABLE = Default()


class PcaResult(NamedTuple):
    embedding: NDArray[Any]
    loadings: NDArray[Any]


def pca(
    data: AnnData | Matrix,
    n_comps: int | None = None,
    *,
    use: Accessor = None,
    layer: str | None = None,
    obsm: str | None = None,
    zero_center: bool | None = True,
    svd_solver: str | None = None,
    chunked: bool = False,
    chunk_size: int | None = None,
    return_info: bool = False,
    mask: Any = VARIABLE,
    mask_var: Any = VARIABLE,
    use_highly_variable: bool | None = None,
    dtype: DTypeLike = "float32",
    out: Any = False,
    key_added: str | None = None,
    copy: bool = False,
    counts: bool = False,
    **options: Unpack[Options],
) -> Any:
    """Fill `obsm["X_pca"]`, `varm["PCs"]` and `uns["pca"]`, as `sc.pp.pca` does.

    For a matrix, return its scores or, with `return_info`, also the components, variance ratios and
    variances. scikit-learn computes `zero_center=False` and `chunked`, on the CPU.

    With `counts`, the data is raw counts, and the components are those of `nearfold.reduce`: of the masked
    genes, or else of the variable ones that it chooses. The data itself is left as it is.
    """
    run, is_annotated = seeded(options), hasattr(data, "obsm")
    require_at_most_one(use=use, layer=layer, obsm=obsm)
    if is_annotated:
        source = Slot("layers", layer) if layer else Slot("obsm", obsm) if obsm else X
        source = source if use is None else as_slot(use, "use", "X", "layers", "obsm")
        matrix, slots = (
            stored(data, source, "layer" if layer else "obsm" if obsm else "use"),
            _slots(out, key_added, copy),
        )
    elif names := list(
        given(
            use=use, layer=layer, obsm=obsm, key_added=key_added, out=None if isinstance(out, bool) else out
        )
    ):
        raise ValueError(f"{names[0]} needs an AnnData, but data is a matrix")
    else:
        source, matrix = X, data if hasattr(data, "shape") else np.asarray(data)
    var = data if is_annotated and source.part != "obsm" else None
    genes, recorded = _mask(var, matrix.shape[1], mask, mask_var, use_highly_variable)

    most = min(matrix.shape[0], matrix.shape[1] if genes is None else int(genes.sum()))
    count: Any = max(1, min(default_pcs(), most - 1)) if n_comps is None else n_comps
    if not (isinstance(count, int | np.integer) and 0 < count <= most):
        raise ValueError(f"n_comps is {count!r}, but it must be from 1 to {most}, for these cells and genes")
    if svd_solver not in SOLVERS:
        raise ValueError(f"svd_solver is {svd_solver!r}, but it must be one of {list(SOLVERS)}")
    if counts:
        _check_counts(chunked, zero_center, svd_solver)
    # Older releases of scanpy took None for centring only dense data.
    is_centred = (
        bool(counts)
        or chunked
        or (isinstance(matrix, np.ndarray) if zero_center is None else bool(zero_center))
    )
    if chunked or not is_centred:
        require_cpu(run.get("backend"), "chunked=True" if chunked else "zero_center=False")
    if counts:
        scores, loadings, variances = _of_counts(in_memory(matrix), genes, int(count), run)
    else:
        if chunked:
            model, scores = _in_chunks(matrix, genes, int(count), chunk_size)
        else:
            rows = _columns(in_memory(matrix), genes)
            model = (
                PCA(count, svd_solver=SOLVERS[svd_solver], **run)
                if is_centred
                else _uncentred(int(count), most, run)
            )
            scores = model.set_output(transform="default").fit_transform(rows)
            if var is not None and not _gpu.is_on_gpu(rows) and are_counts(rows):
                warn(RAW_COUNTS)
        loadings = np.zeros((matrix.shape[1], count))
        loadings[slice(None) if genes is None else genes] = model.components_.T
        variances = {"variance_ratio": model.explained_variance_ratio_, "variance": model.explained_variance_}
    scores = np.ascontiguousarray(scores, dtype)

    if not is_annotated:
        return (scores, loadings.T, *variances.values()) if return_info else scores
    if out is True:
        return PcaResult(scores, loadings)
    parameters = {
        "zero_center": is_centred,
        "use_highly_variable": isinstance(recorded, str) and recorded == "highly_variable",
        "mask_var": recorded,
    } | ({} if source == X else {source.part.removesuffix("s"): source.key})
    entry = {"params": parameters, **variances}
    results: Results = {slots["embedding"]: scores, slots["entry"]: entry}
    if source.part == "obsm":
        entry["components"] = loadings
    elif "loadings" in slots:
        results[slots["loadings"]] = loadings
    data = write(data, results, copy)
    return data if copy else None


def default_components(adata: AnnData, count: int, run: Any) -> Results:
    """What `pca` would write, with the scores first. `count` is lowered to what the data allows."""
    genes, _ = _mask(adata, adata.n_vars, VARIABLE, VARIABLE, None)
    count = min(count, adata.n_vars if genes is None else int(genes.sum()), adata.n_obs - 1)
    source = "X" if genes is None else f"{genes.sum()} highly variable genes"
    slots = _slots(False, None, False)
    warn(
        f"there is no {slots['embedding']}, so it gets {count} components of {source}; "
        "to use X, pass use_rep='X'"
    )
    bare = type(adata)(X=read(adata, X, "X"), var=adata.var.copy())
    pca(bare, count, **run)
    return {slot: stored(bare, slot, "pca") for slot in slots.values()}


def _slots(out: Any, key_added: str | None, copy: bool) -> dict[str, Slot]:
    if not is_default(out, key_added, copy) and isinstance(out, Mapping):
        slots = named_slots(out, embedding="obsm", loadings="varm")
        return slots | {"entry": Slot("uns", slots["embedding"].key)}
    embedding, entry = embedding_slots("pca", out, key_added, copy)
    is_classic = isinstance(out, bool) and key_added is None and not is_scanpy_2()
    return {
        "embedding": embedding,
        "entry": entry,
        "loadings": Slot("varm", "PCs" if is_classic else entry.key),
    }


def _mask(
    adata: AnnData, width: int, mask: Any, mask_var: Any, use_highly_variable: bool | None
) -> tuple[Any, Any]:
    """The genes to use, or None for all, and what to record of them. `adata` is None if there is no `var`."""
    named = {name: each for name, each in (("mask", mask), ("mask_var", mask_var)) if each is not VARIABLE}
    if use_highly_variable is not None:
        named["use_highly_variable"] = "highly_variable" if use_highly_variable else None
    require_at_most_one(**dict.fromkeys(named, True))
    default = "highly_variable" if adata is not None and "highly_variable" in adata.var else None
    parameter, chosen = next(iter(named.items()), ("mask", default))
    if chosen is None:
        return None, None
    recorded: Any
    if isinstance(chosen, str) or not hasattr(chosen, "__len__"):
        if adata is None:
            raise ValueError(f"{parameter} names a column of var, but obsm and plain matrices have no var")
        slot = key_or_slot(adata, chosen, parameter, "var")
        column, recorded = stored(adata, slot, parameter), slot.key
        genes = column.to_numpy(bool, na_value=False) if column.dtype.kind in "bO" else column.to_numpy()
    else:
        genes = recorded = np.asarray(chosen)
    if genes.dtype != bool or genes.shape != (width,):
        raise ValueError(f"{parameter} must be True or False for each of the {width} genes")
    if not genes.any():
        name = f"var[{recorded!r}]" if isinstance(recorded, str) else parameter
        raise ValueError(f"{name} marks no gene; mark some")
    return genes, recorded


def _columns(rows: Matrix, genes: Any) -> Matrix:
    rows = rows.to_numpy() if hasattr(rows, "iloc") else rows
    return rows if genes is None else rows[:, np.flatnonzero(genes)]


def _check_counts(chunked: bool, zero_center: bool | None, svd_solver: str | None) -> None:
    conflicts = {
        "chunked=True": chunked,
        "zero_center=False": zero_center is not None and not zero_center,
        f"svd_solver={svd_solver!r}": SOLVERS[svd_solver] != "auto",
    }
    if name := next((name for name, is_set in conflicts.items() if is_set), None):
        raise ValueError(f"counts does not go with {name}; leave that out, or normalise the counts yourself")


def _of_counts(matrix: Matrix, genes: Any, count: int, run: Any) -> tuple[Any, Any, dict[str, Any]]:
    """The scores, loadings and variances. A cell's total needs all genes, so the engine applies the mask."""
    scores, loadings, _, report = reduce(matrix, counts=True, pca=count, genes=genes, **run)
    variances = {
        name: np.array(report["pca"][f"explained_{name}"]) for name in ("variance_ratio", "variance")
    }
    return scores, np.asarray(loadings, np.float64), variances


def _uncentred(count: int, most: int, run: Any) -> Any:
    # ARPACK cannot give every component, and the randomised solver is exact when it gives them all.
    return TruncatedSVD(
        count, algorithm="arpack" if count < most else "randomized", random_state=run["random_state"]
    )


def _in_chunks(matrix: Matrix, genes: Any, count: int, size: int | None) -> tuple[Any, Matrix]:
    """Holds only one chunk of the matrix in memory at a time."""
    if not isinstance(size, int | np.integer) or size < count:
        raise ValueError(
            f"chunk_size is {size!r}, but chunked needs one of at least n_comps, which is {count}"
        )

    def chunks() -> Iterator[Matrix]:
        for rows in gen_batches(matrix.shape[0], size, min_batch_size=count):
            yield dense(_columns(in_memory(matrix[rows]), genes))

    model = IncrementalPCA(count)
    for chunk in chunks():
        model.partial_fit(chunk)
    return model, np.concatenate([model.transform(chunk) for chunk in chunks()])
