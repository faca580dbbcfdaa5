"""Pairs the rows of two pandas objects by their index, where it holds the same ids in another order."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from ._labels import classes

# Enough rows to tell a right pairing from a shuffled one.
SAMPLE_ROWS = 400
# By how many standard errors the one must be better.
CLEAR_MARGIN = 4.0


def in_order_of(reference: Any, values: Any, names: tuple[str, str]) -> Any:
    """`values`, with each row where the matrix `reference` has its id. `names` names the two."""
    if not (hasattr(reference, "iloc") and hasattr(values, "iloc")):
        return values
    ours, theirs, both = reference.index, values.index, " and ".join(names)
    if len(ours) != len(theirs) or ours.equals(theirs):
        return values
    by_position = f"pass {names[1]}.to_numpy() to pair the rows by position"
    is_numbered = any(np.array_equal(index, np.arange(len(index))) for index in (ours, theirs))
    if not (ours.is_unique and theirs.is_unique and theirs.isin(ours).all()):
        shared = ours.isin(theirs)
        if is_numbered or np.array_equal(ours[shared], theirs[shared]):
            return values
        raise ValueError(
            f"{both} have their ids in different rows, and some are missing or repeated; {by_position}"
        )
    matched = values.iloc[theirs.get_indexer(ours)]
    if not is_numbered:
        return matched
    # pandas numbers the rows of a table that has no ids, so these numbers may be mere positions.
    margin = _margin(reference, matched, values)
    if abs(margin) > CLEAR_MARGIN:
        return matched if margin > 0 else values
    raise ValueError(
        f"{both} have the same index in different orders, but one is pandas' default, which may not be ids; "
        f"{by_position}, or {names[1]}.loc[{names[0]}.index] to pair them by id"
    )


def _margin(reference: Any, first: Any, second: Any) -> float:
    """By how many standard errors near rows of `reference` have closer values in `first` than in `second`."""
    rows = np.random.default_rng(0).permutation(len(reference))[:SAMPLE_ROWS]
    ranks = rankdata(np.asarray(reference.iloc[rows], np.float64), axis=0)
    nearest = (cdist(ranks, ranks) + np.diag(np.full(len(rows), np.inf))).argmin(axis=1)
    gain = _gaps(second.iloc[rows], nearest) - _gaps(first.iloc[rows], nearest)
    return float(gain.mean() * np.sqrt(len(rows)) / gain.std()) if gain.std() else 0.0


def _gaps(table: Any, nearest: Any) -> Any:
    """How far each row's values are from those of its `nearest`, in ranks, which any type has."""
    columns = [table] if table.ndim == 1 else [column for _, column in table.items()]
    ranks = rankdata([classes(column, "a column")[1] for column in columns], axis=1)
    return np.abs(ranks - ranks[:, nearest]).sum(axis=0)


def with_columns(matrix: Any, wanted: Any) -> Any:
    """A data frame with its columns in the order `wanted`, if those are its names. Else `matrix` itself."""
    if wanted is None or not hasattr(matrix, "columns"):
        return matrix
    given, wanted = list(matrix.columns), list(wanted)
    is_reordered = (
        given != wanted and len(given) == len(wanted) == len(set(given)) and set(given) == set(wanted)
    )
    return matrix[wanted] if is_reordered else matrix


def as_square(matrix: Any) -> Any:
    """Distances or weights between rows, with the columns in the order of the rows."""
    if not hasattr(matrix, "iloc") or np.array_equal(matrix.columns, np.arange(matrix.shape[1])):
        return matrix
    return with_columns(matrix, matrix.index)
