"""The distances between two blocks of rows, under a metric that the engine lacks."""

import inspect
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances

from ._metrics import ExternalMetric

Pairwise: TypeAlias = Callable[[Any, Any], NDArray[Any]]

BOOLEAN = {"dice", "jaccard", "matching", "rogerstanimoto", "russellrao", "sokalsneath", "yule"}
NOT_IN_SCIPY = {"haversine", "nan_euclidean"}
SCIPY_NAMES = {"manhattan": "cityblock", "matching": "hamming"}


def dense(rows: Any) -> NDArray[Any]:
    return np.asarray(rows.toarray() if scipy.sparse.issparse(rows) else rows)


def pairwise(metric: ExternalMetric, sample: Any) -> Pairwise:
    """A function of two blocks of rows. `sample` is one row, on which a function's convention is tried."""
    function, arguments = metric
    if isinstance(function, str):
        return partial(named_distances, function, arguments)
    if takes_entries(function, arguments):
        return partial(python_distances, function, arguments, split_entries)
    row = dense(sample)[0]
    try:
        result = function(row, row, **arguments)
    except AttributeError:
        if not scipy.sparse.issparse(sample):
            raise
        # It was written for scikit-learn, which passes sparse rows as they are.
        return partial(python_distances, function, arguments, split_rows)
    if not is_compiled(function):
        return partial(python_distances, function, arguments, lambda rows: split_rows(dense(rows)))
    bound = inspect.signature(function).bind(row, row, **arguments)
    bound.apply_defaults()
    loop = compiled_loop(function, isinstance(result, tuple))
    return lambda first, second: loop(dense(first), dense(second), bound.args[2:])


def named_distances(name: str, arguments: dict[str, Any], first: Any, second: Any) -> NDArray[Any]:
    first, second = dense(first), dense(second)
    if name in BOOLEAN:
        first, second = first != 0, second != 0
    if name in NOT_IN_SCIPY:
        found = pairwise_distances(first.astype(float), second.astype(float), name, **arguments)
    else:
        found = cdist(first, second, SCIPY_NAMES.get(name, name), **arguments)
    if name == "nan_euclidean":
        # These rows have no value in common.
        return np.where(np.isnan(found), np.inf, found)
    # Two empty rows may give 0 / 0. The search refuses any other NaN.
    are_empty = np.outer(~first.any(axis=1), ~second.any(axis=1))
    return np.where(np.isnan(found) & are_empty, 0.0, found)


def takes_entries(function: Callable[..., Any], arguments: dict[str, Any]) -> bool:
    """Whether it is like umap-learn's sparse metrics, which take each row's columns and values."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # Some built-in functions have no signature.
        return False
    required = [each for each in parameters if each.default is each.empty and each.name not in arguments]
    return sum(each.kind <= each.POSITIONAL_OR_KEYWORD for each in required) == 4


def split_rows(rows: Any) -> list[tuple[Any, ...]]:
    return [(row,) for row in rows]


def split_entries(rows: Any) -> list[tuple[Any, ...]]:
    return [(row.indices, row.data) for row in scipy.sparse.csr_matrix(rows)]


def python_distances(
    function: Callable[..., Any],
    arguments: dict[str, Any],
    split: Callable[[Any], list[tuple[Any, ...]]],
    first: Any,
    second: Any,
) -> NDArray[Any]:
    others = split(second)
    found = np.empty((first.shape[0], len(others)))
    for at, row in enumerate(split(first)):
        results = (function(*row, *other, **arguments) for other in others)
        # umap-learn also takes functions that return a distance and its gradient.
        found[at] = [each[0] if isinstance(each, tuple) else each for each in results]
    return found


def is_compiled(function: object) -> bool:
    numba = sys.modules.get("numba.extending")
    return numba is not None and bool(numba.is_jitted(function))


@cache
def compiled_loop(function: Any, has_gradient: bool) -> Any:
    """Calls a numba function from compiled code, which avoids Python's cost per call and frees the GIL."""
    njit = sys.modules["numba"].njit
    distance = njit(lambda x, y, *rest: function(x, y, *rest)[0]) if has_gradient else function

    def loop(first: Any, second: Any, rest: tuple[Any, ...]) -> Any:
        found = np.empty((len(first), len(second)))
        for i in range(len(first)):
            for j in range(len(second)):
                found[i, j] = distance(first[i], second[j], *rest)
        return found

    return njit(nogil=True)(loop)
