"""What a picture knows of each row: columns, which are exact, and the features of a matrix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._arcsinh import Arcsinh, as_cofactors
from ._arrays import Matrix, are_counts, as_host_rows, to_native
from ._labels import as_column, classes, is_missing
from ._reduction import Cells


def find(wanted: str, names: Sequence[str]) -> list[int]:
    """The places of this name, or else of it in another case."""
    exact, folded = [at for at, name in enumerate(names) if name == wanted], wanted.casefold()
    return exact or [at for at, name in enumerate(names) if name.casefold() == folded]


def as_native(values: Any, name: str, rows: NDArray[np.intp] | None) -> object:
    """A column, or these `rows` of it, as the extension takes it."""
    kept = slice(None) if rows is None else rows
    if not hasattr(getattr(values, "array", values), "categories"):
        # As floats, pandas' nullable integers might lose digits.
        has_gaps = getattr(values, "hasnans", False) and values.dtype.kind in "iu"
        column = as_column(values.astype(object) if has_gaps else values, name)
        if column.dtype.kind == "f" and are_whole_with_gaps(column):
            # The engine tells clusters from counts in text, as it does in integers.
            return ["" if value != value else str(int(value)) for value in column[kept].tolist()]
        if column.dtype.kind == "f":
            return np.ascontiguousarray(column[kept], np.float64)
        if column.dtype.kind in "iu" and column.min(initial=0) >= -(2**53) and column.max(initial=0) <= 2**53:
            return np.ascontiguousarray(column[kept], np.int64)
        # Text also keeps every digit of a long id.
        if column.dtype.kind != "b":
            return ["" if is_missing(value) else str(value) for value in column[kept]]
    levels, codes = classes(values, name)
    codes = codes[kept]
    # Drop unused categories, so that a shared picture does not reveal rows that were filtered out.
    used = np.unique(codes[codes >= 0])
    return [str(levels[code]) for code in used], np.where(codes < 0, -1, np.searchsorted(used, codes))


def are_whole_with_gaps(column: NDArray[Any]) -> bool:
    """Whether these floats may be integers, which pandas converts as soon as one is missing."""
    known = column[~np.isnan(column)].astype(np.float64)
    return 0 < len(known) < len(column) and bool(((known == known.round()) & (abs(known) <= 2**53)).all())


class NativeFeatures(NamedTuple):
    """`Features`, as the extension takes them."""

    matrix: object
    names: list[str]
    aliases: list[str]
    noun: str
    target_sum: float | None
    cofactors: list[float] | None
    embedded: list[bool]
    private: list[bool]
    variable: list[bool]


@dataclass
class Features:
    #: Gives the rows, any total to normalise them to, and any cofactors. It is called only if they are used.
    load: Callable[[], tuple[Any, float | None, Arcsinh]]
    names: list[str]
    noun: str = "feature"
    aliases: list[str] = field(default_factory=list)
    embedded: list[bool] = field(default_factory=list)
    private: list[bool] = field(default_factory=list)
    variable: list[bool] = field(default_factory=list)

    @classmethod
    def of(cls, matrix: Matrix, names: Sequence[str] | None, *, counts: bool, arcsinh: Arcsinh) -> "Features":
        if names is None and not hasattr(matrix, "columns"):
            raise ValueError("features has no column names; give a data frame, or feature_names")
        return cls(
            lambda: (as_host_rows(matrix, "features"), Cells.target_sum if counts else None, arcsinh),
            [str(name) for name in (matrix.columns if names is None else names)],
            "gene" if counts else "feature",
        )

    def find(self, wanted: str) -> list[int]:
        """By name, alias or pattern."""
        matches = (
            at for at, name in enumerate(self.names) if fnmatchcase(name.casefold(), wanted.casefold())
        )
        return find(wanted, self.names) or find(wanted, self.aliases) or list(matches)

    def described(self, wanted: str) -> str:
        """For a message that a name is not among these, or the columns."""
        near = get_close_matches(wanted, self.names)
        return f"the {len(self.names)} {self.noun}s{f' (such as {near})' if near else ''} or "

    def to_native(self, rows: int) -> NativeFeatures:
        matrix, target_sum, arcsinh = self.load()
        if matrix.shape != (rows, len(self.names)):
            raise ValueError(
                f"features has the shape {matrix.shape}, not {rows} rows by {len(self.names)} names"
            )
        cofactors = as_cofactors(arcsinh, len(self.names), self.names)
        if cofactors is not None and not (np.isfinite(cofactors) & (cofactors >= 0)).all():
            raise ValueError(f"arcsinh is {arcsinh!r}, but a cofactor must be a number from 0 up")
        if target_sum is not None and cofactors is not None:
            raise ValueError("counts and arcsinh are both given, but counts get log1p")
        if target_sum is not None and not are_counts(matrix):
            raise ValueError("counts is True, but the features are not all whole numbers from 0 up")
        each = None if cofactors is None else np.broadcast_to(cofactors, len(self.names)).tolist()
        return NativeFeatures(
            to_native(matrix),
            self.names,
            self.aliases,
            self.noun,
            target_sum,
            each,
            self.embedded,
            self.private,
            self.variable,
        )
