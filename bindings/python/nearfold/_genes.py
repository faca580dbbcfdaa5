"""Matches genes by name: those of a mask to the data's, and those of new cells to a model's."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import scipy.sparse

from . import _gpu
from ._anndata import values_of
from ._arrays import Matrix, as_host_rows


def _places(wanted: Iterable[str], given: Iterable[str]) -> list[int | None]:
    """Where each wanted gene is among the given ones."""
    places = {name: at for at, name in enumerate(_made_unique(given))}
    return [places.pop(name, None) for name in _made_unique(wanted)]


def _made_unique(names: Iterable[str]) -> Iterable[str]:
    """As scanpy makes them unique: the second `TBCE` is `TBCE-1`."""
    earlier: Counter[str] = Counter()
    for name in names:
        yield f"{name}-{earlier[name]}" if earlier[name] else name
        earlier[name] += 1


def as_marks(genes: Any, names: Sequence[str] | None, width: int) -> list[bool]:
    """The parameter `genes`, for data with `width` columns that may have `names`."""
    marks = np.asarray(_gpu.to_host(genes))
    if marks.dtype != bool or marks.shape != (width,):
        raise ValueError(
            f"genes has the shape {marks.shape} and type {marks.dtype}, but it must be a number, or True or "
            f"False for each of the {width} columns of X"
        )
    if not marks.any():
        raise ValueError("genes marks no gene; mark some, or give a number")
    if names and hasattr(genes, "iloc") and None not in (order := _places(names, genes.index)):
        return [bool(marks[at]) for at in order]
    return [bool(mark) for mark in marks]


def with_genes(frame: Matrix, given: Sequence[str], wanted: Sequence[str]) -> tuple[Any, list[int]]:
    """The counts in the `wanted` columns, and those of them that the frame or AnnData lacks, as zeros."""
    places = _places(wanted, given)
    present = [at for at, place in enumerate(places) if place is not None]
    if not present:
        raise ValueError(
            f"X has none of the model's genes: it has {list(given[:3])}, ..., and the model has "
            f"{list(wanted[:3])}, ...; name the genes alike"
        )
    by_position: Any = frame.iloc if hasattr(frame, "iloc") else values_of(frame)
    shared = scipy.sparse.csr_matrix(as_host_rows(by_position[:, [places[at] for at in present]]))
    columns = np.array(present, np.int32)[shared.indices]
    rows = scipy.sparse.csr_matrix((shared.data, columns, shared.indptr), (shared.shape[0], len(wanted)))
    return rows, [at for at, place in enumerate(places) if place is None]
