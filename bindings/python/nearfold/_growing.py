"""Lets new rows join a fitted map."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _gpu
from ._arrays import Matrix
from ._external_search import Finite
from ._fitted import Fitted
from ._ids import RowIds, frame_of, in_order_of, joined_ids, row_ids
from ._labels import as_batches, as_label_columns
from ._permissions import OPEN, allowed_for
from ._placing import FittedMap
from ._reports import read_report


def as_pinned(pinned: Any, ids: RowIds, rows: int) -> NDArray[np.uint32]:
    """Row numbers, from those or from a mask."""
    given = np.atleast_1d(np.asarray(_gpu.to_host(() if pinned is None else pinned)))
    if given.dtype == bool:
        if given.shape != (rows,):
            raise ValueError(f"pinned has the shape {given.shape}, but a mask needs the map's {rows} rows")
        given = np.flatnonzero(_gpu.to_host(in_order_of(frame_of(ids), pinned, ("old_X", "pinned"))))
    if given.size and (given.dtype.kind not in "iu" or given.ndim != 1):
        raise TypeError("pinned must hold row numbers, or True or False for each row of embedding_")
    if given.size and not -rows <= given.min() <= given.max() < rows:
        raise ValueError(f"pinned has rows from {given.min()} to {given.max()}, but the map has {rows} rows")
    return (given.astype(np.int64) % rows).astype(np.uint32)


class GrowingMap(FittedMap):
    #: The permissions of the files that the rows came from, if any.
    _allowed_mode = OPEN

    def update(
        self,
        X: Matrix,
        ensure_all_finite: Finite = True,
        *,
        batch: Any = None,
        labels: Any = None,
        pinned: Any = None,
        max_move: float = 0.015,
        effort: float = 1.0,
    ) -> Self:
        """Add new rows to the map, after the old ones in `embedding_`.

        They join the graph and act on each other, so that a new kind of row forms its own cluster, while the
        old rows hardly move. The fit's preprocessing and parameters apply. If it fails, nothing has changed.

        Parameters
        ----------
        X, ensure_all_finite, batch
            As for `transform`.
        labels : array, or a data frame or dict of several, default=None
            The new rows' classes, as for `add_labels`. Without them, the new rows are unlabelled.
        pinned : array of row numbers or of booleans, default=None
            The old rows that keep their exact places. A Series of booleans is aligned by index.
        max_move : float, default=0.015
            The most that the other old rows' median move may be, as a share of the map's width. 0 pins all.
        effort : float, default=1.0
            A factor on the number of iterations or epochs.
        """
        if not isinstance(ensure_all_finite, bool | np.bool_ | str):
            raise TypeError("the second argument of update is ensure_all_finite; pass classes as labels=")
        (new, absent), batches = self._new_cells(X, ensure_all_finite), as_batches(batch, X)
        if self._external:
            raise ValueError(f"update does not go with metric={self.metric!r}; fit all rows again")
        if self.landmarks_ is not None:
            raise ValueError("a map of landmarks cannot grow, since its model holds only some of its rows")
        pins = as_pinned(pinned, self._row_ids, len(self.embedding_))
        columns = [] if labels is None else as_label_columns(labels, X, new.rows.shape[0])
        options = {"max_move": max_move, "effort": effort}
        with self._running(new) as run:
            rows = (new.on_host().data(), batches, absent)
            model, text = self._model(run).update(rows, pins, options, run)
        model, report = model.with_last_labels([column.to_native() for column in columns]), read_report(text)

        layout, disconnected = model.layout(), model.disconnected()
        self._hide_disconnected(layout, disconnected)
        self._row_ids = joined_ids((self._row_ids, len(self.embedding_)), (row_ids(X), new.rows.shape[0]))
        self._fitted, self.embedding_ = Fitted(model), _gpu.to_device_of(self.embedding_, layout)
        self.report_, self.disconnected_, self.scores_ = report, np.array(disconnected, np.intp), None
        self._allowed_mode &= allowed_for(X)
        added = {column.name: [*self._classes.get(column.name, ()), *column.classes] for column in columns}
        self._classes = {**self._classes, **added}
        self._set_attributes(report["options"])
        return self

    def _set_attributes(self, options: Mapping[str, Any]) -> None:
        """Sets the method's own fitted attributes, from the resolved options and `report_`."""
        raise NotImplementedError
