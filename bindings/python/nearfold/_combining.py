"""Combines two fitted UMAP maps of the same rows into a third."""

from dataclasses import fields
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from . import _native
from ._arrays import as_host_rows, to_native
from ._ids import RowIds, only_counts
from ._parameters import Run
from ._stages import as_csr


def combine(left: Any, right: Any, operation: str) -> Any:
    """A new estimator of `left`'s class, fitted to the combined graphs. Its rows are in `left`'s order."""
    if not isinstance(right, type(left)) and not isinstance(left, type(right)):
        return NotImplemented
    graphs = [graph_of(left), graph_of(right)]
    if (order := matching_rows(own_ids(left._row_ids), own_ids(right._row_ids))) is not None:
        graphs[1] = graphs[1][order][:, order]
    with left._running() as run:
        first, second = (to_native(as_host_rows(each)) for each in graphs)
        graph = as_csr(_native.combine(first, second, operation, run))
    how = {field.name: getattr(left, field.name) for field in fields(Run)}
    combined = type(left)(**how, **layout_parameters(left, right)).fit(None, graph=graph)
    combined._graph, combined._row_ids = graph, left._row_ids
    return combined


def own_ids(ids: RowIds) -> RowIds:
    """None if they only count the rows, or if some rows have none."""
    return None if ids is None or only_counts(ids) or any(each is None for each in ids) else ids


def matching_rows(ours: Any, theirs: Any) -> list[int] | None:
    """For each of our ids, its row among theirs; or None if the rows pair by position."""
    if ours is None or theirs is None:
        # Shuffled numbers would be paired with the other's row numbers by mistake.
        ids = theirs if ours is None else ours
        if ids is None or set(ids) != set(range(len(ids))):
            return None
    elif np.array_equal(ours, theirs):
        return None
    else:
        rows = {name: row for row, name in enumerate(theirs)}
        if len(rows) == len(ours) == len(theirs) and rows.keys() == set(ours):
            return [rows[name] for name in ours]
    raise ValueError(
        "the two maps were fitted to data frames with different indexes; to pair their rows by position, fit "
        "them to arrays"
    )


def graph_of(estimator: Any) -> Any:
    check_is_fitted(estimator)
    try:
        return estimator.graph_
    except AttributeError as error:
        raise ValueError(f"the maps cannot be combined: {error}") from None


def layout_parameters(*estimators: Any) -> dict[str, Any]:
    """As in umap-learn: the fewer dimensions, the longer and slower run, and the mean of the forces."""

    def of_both(option: str) -> list[Any]:
        return [each.report_["options"][option] for each in estimators]

    return {
        "n_components": min(of_both("dims")),
        "n_epochs": max(of_both("epochs")),
        "learning_rate": min(of_both("learning_rate")),
        "negative_sample_rate": round(np.mean(of_both("negative_samples"))),
        **{name: float(np.mean(of_both(name))) for name in ("a", "b", "repulsion_strength")},
    }
