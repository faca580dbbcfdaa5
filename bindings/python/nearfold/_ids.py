"""Matches the rows and columns of pandas objects by name."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._anndata import indexed, is_anndata
from ._vectors import column_names

#: A pandas index, in a form whose pickle needs no pandas. The default index is a range.
RowIds: TypeAlias = NDArray[Any] | range | None


def only_counts(index: Any) -> bool:
    """Whether it is pandas' default: 0, 1, 2, ..."""
    return np.array_equal(index, np.arange(len(index)))


def in_order_of(reference: Any, values: Any, names: tuple[str, str]) -> Any:
    """`values`, with its rows in the order of `reference`'s index. `names` is what errors call the two."""
    reference = indexed(reference)
    if not (hasattr(reference, "iloc") and hasattr(values, "iloc")):
        return values
    ours, theirs, both = reference.index, values.index, " and ".join(names)
    if len(ours) != len(theirs) or ours.equals(theirs):
        return values
    by_position = f"pass {names[1]}.to_numpy() to pair the rows by position"
    is_numbered = only_counts(ours) or only_counts(theirs)
    if not (ours.is_unique and theirs.is_unique and theirs.isin(ours).all()):
        shared = ours.isin(theirs)
        if is_numbered or np.array_equal(ours[shared], theirs[shared]):
            return values
        raise ValueError(
            f"{both} have their ids in different rows, and some are missing or repeated; {by_position}"
        )
    if is_numbered:
        raise ValueError(
            f"{both} have the same index in different orders, but one is pandas' default (0, 1, 2, ...), so "
            f"they may not be ids; {by_position}, or {names[1]}.loc[{names[0]}.index] to pair them by id"
        )
    return values.iloc[theirs.get_indexer(ours)]


def with_columns(matrix: Any, wanted: Any) -> Any:
    """The matrix with its columns in the order `wanted`, if those are its names. Else `matrix` itself."""
    if wanted is None or not (hasattr(matrix, "columns") or is_anndata(matrix)):
        return matrix
    given, wanted = column_names(matrix), list(wanted)
    is_reordered = (
        given != wanted and len(given) == len(wanted) == len(set(given)) and set(given) == set(wanted)
    )
    if not is_reordered:
        return matrix
    return matrix[:, wanted] if is_anndata(matrix) else matrix[wanted]


def as_square(matrix: Any) -> Any:
    """Distances or weights between rows, with the columns in the order of the rows."""
    if not hasattr(matrix, "iloc") or only_counts(matrix.columns):
        return matrix
    return with_columns(matrix, matrix.index)


def row_ids(matrix: Any) -> RowIds:
    matrix = indexed(matrix)
    if not hasattr(matrix, "iloc"):
        return None
    return range(len(matrix)) if only_counts(matrix.index) else np.array(matrix.index.to_numpy())


def joined_ids(*parts: tuple[RowIds, int]) -> RowIds:
    """The ids of stacked parts, each given with its number of rows. A row that has no id gets None."""
    if all(ids is None for ids, _ in parts):
        return None
    arrays = [np.full(rows, None) if ids is None else np.asarray(ids) for ids, rows in parts]
    is_mixed = len({ids.dtype.kind for ids in arrays}) > 1
    return np.concatenate([ids.astype(object) for ids in arrays] if is_mixed else arrays)


def frame_of(ids: RowIds) -> Any:
    """A reference for `in_order_of`. If pandas has not been imported, there is nothing to put in order."""
    if ids is None or (pandas := sys.modules.get("pandas")) is None:
        return None
    # Only from a list do tuples become a MultiIndex again.
    is_object = isinstance(ids, np.ndarray) and ids.dtype == object
    return pandas.DataFrame(index=pandas.Index(list(ids) if is_object else ids))
