"""Checks and preprocesses the partitions of a Dask collection for a search of all its rows."""

from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import dask
import numpy as np
import scipy.sparse
from dask.delayed import Delayed

from . import _gpu, _origin
from ._arcsinh import as_cofactors
from ._arrays import Matrix, as_float32_rows
from ._dask_partitions import each_of, numbers, starts_of
from ._dask_steps import Steps, fit_steps
from ._inputs import Inputs, text_names
from ._parameters import Search


class Rows(NamedTuple):
    """Partitions of float32 rows, after every step but the metric's own. Empty ones are left out."""

    partitions: list[Delayed]
    sizes: list[int]
    #: The bytes in a row, as far as the first partition shows.
    row_bytes: float
    #: The width before and after the steps.
    widths: tuple[int, int]
    #: As asked, with its seed drawn.
    search: Search
    warnings: list[str]


class FirstPartition(NamedTuple):
    row: Matrix
    row_bytes: float
    origin: _origin.Origin
    warnings: list[str]


def prepare(
    partitions: Sequence[Delayed], sizes: list[int], columns: tuple[int, list[Any]], search: Search
) -> Rows:
    search._check_metric("a search with Dask")
    partitions, sizes = list(compress(partitions, sizes)), list(filter(None, sizes))
    cofactors, (rows, width) = as_cofactors(search.arcsinh, *columns), (sum(sizes), columns[0])
    search = search._search(arcsinh=cofactors, random_state=search._seed(), verbose=False)
    if rows < 2 or not width:
        raise ValueError(f"the data has {rows} rows and {width} columns, but a search needs at least 2 and 1")
    look = partial(_look_at, search, search._may_shift())
    first: FirstPartition = dask.delayed(look)(partitions[0]).compute()
    # A column of vectors is wider than its frame.
    is_sparse, width = scipy.sparse.issparse(first.row), first.row.shape[1]
    if is_sparse and search.standardize and search.pca is None:
        raise ValueError("with Dask, standardize needs pca too if the partitions are sparse")

    def checked(steps: Any) -> list[Delayed]:
        # A metric of shares takes no other step than arcsinh, which keeps each sign.
        check = partial(_checked, search._engine_metric() == "hellinger")
        starts = starts_of(sizes)
        return [
            dask.delayed(partial(check, at, steps))(part)
            for part, at in zip(partitions, starts, strict=False)
        ]

    if not search.standardize and search.pca is None:
        # Sparse rows would fill up.
        origin = None if is_sparse else first.origin
        steps = Steps(cofactors) if origin is None else Steps(cofactors, origin, 1.0)
        return Rows(checked(steps), sizes, first.row_bytes, (width, width), search, first.warnings)
    fitted = fit_steps(checked(None), sizes, search, first.row)
    prepared, kept = checked(fitted.compute()), search.pca or width
    # The search takes several passes, and the scores are smaller than the rows.
    prepared = list(dask.persist(*prepared)) if search.pca else prepared
    return Rows(prepared, sizes, 4 * kept, (width, kept), search, first.warnings)


def flat_row_warnings(rows: Rows) -> Delayed:
    """As the engine warns, but of all rows."""
    metric = rows.search._engine_metric()
    counted = rows.partitions if metric in ("cosine", "correlation", "hellinger") else []
    counts = each_of(partial(_count_flat, metric == "correlation"), counted)
    warnings: Delayed = dask.delayed(partial(_flat_warnings, metric))(*counts)
    return warnings


def _count_flat(centred: bool, rows: Matrix) -> int:
    low, high = (
        each.toarray() if scipy.sparse.issparse(each) else each for each in (rows.min(1), rows.max(1))
    )
    return int(((low == high) & (centred | (low == 0))).sum())


def _flat_warnings(metric: str, *counts: int) -> list[str]:
    message = (
        f"{sum(counts)} rows are {'constant' if metric == 'correlation' else 'all zero'} and have no "
        f"direction: their {metric} distance is taken as 0 to each other and 1 to every other row"
    )
    return [message] if sum(counts) else []


def _look_at(search: Search, may_shift: bool, partition: Matrix) -> FirstPartition:
    rows = numbers(partition)
    origin = _origin.choose(rows, as_cofactors(search.arcsinh, rows.shape[1], ())) if may_shift else None
    data = Inputs(
        as_float32_rows(rows, origin, "X"), origin=origin, names=text_names(_gpu.to_host(partition))
    )
    row_bytes = 8 * rows.nnz / rows.shape[0] if scipy.sparse.issparse(rows) else 4 * rows.shape[1]
    return FirstPartition(rows[:1].copy(), max(row_bytes, 1), origin, data.column_warnings())


def _checked(needs_positive: bool, start: int, steps: Steps | None, partition: Matrix) -> Matrix:
    """After any `steps`. An error counts rows through all partitions, as a shard's search could not."""
    rows = numbers(partition)
    values = rows.data if scipy.sparse.issparse(rows) else rows
    _require(np.isfinite(values), rows, start, "a value that is not finite")
    if needs_positive:
        _require(values >= 0, rows, start, "a negative value, which the metric hellinger does not take")
    return rows if steps is None else as_float32_rows(steps.apply(rows), None, "X")


def _require(is_good: Any, rows: Matrix, start: int, what: str) -> None:
    if is_good.all():
        return
    at = int(is_good.argmin())
    if scipy.sparse.issparse(rows):
        row, column = int(np.searchsorted(rows.indptr, at, "right")) - 1, rows.indices[at]
    else:
        row, column = divmod(at, rows.shape[1])
    raise ValueError(f"the data holds {what}, at row {start + row}, column {column} (counted from 0)")
