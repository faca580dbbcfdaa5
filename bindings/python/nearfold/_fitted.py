"""A fit's model, which is made only when it is first needed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _gpu, _native
from ._arrays import Matrix, as_floats, as_rows, fingerprint
from ._inputs import Inputs
from ._reports import warn

CHANGED = (
    "X was changed in place after the fit, which keeps no copy of it, so new rows cannot be placed; "
    "fit on X.copy()"
)


class Source:
    """What a map was fitted to. Its rows may be the caller's own memory."""

    def __init__(self, inputs: Inputs, checksum: object, options: dict[str, Any]) -> None:
        self._inputs, self._checksum, self.options = inputs, checksum, options
        #: The rows' neighbours, once they have been asked for.
        self.lists: tuple[Any, Any] | None = None

    def inputs(self) -> Inputs:
        if self._inputs.rows is not None and fingerprint(self._inputs.rows) != self._checksum:
            raise ValueError(CHANGED)
        return self._inputs


class Fitted:
    """Pickles name this class and its module, so neither can be renamed."""

    def __init__(
        self,
        made: _native.Map | _native.Model | str,
        source: Source | None = None,
        names: list[str] | None = None,
    ) -> None:
        """`made` is a map (which needs `source`), a model, or the reason why there is no model."""
        self._made, self.source, self._names = made, source, names
        #: Of the layout that the model is known to have.
        self._checksum: object = None

    def model(self, run: dict[str, Any]) -> _native.Model:
        made = self._made
        if isinstance(made, str):
            raise ValueError(made)
        if isinstance(made, _native.Map):
            assert self.source
            inputs = self.source.inputs()
            rows = Inputs(inputs.rows, inputs.are_distances, origin=inputs.origin).on_host()
            native = (inputs if inputs.rows is None else rows).to_native()
            made = self._made = made.model(native, self._names, run | {"reduction": inputs.reduction})
        return made

    def model_of(self, layout: Matrix, rows: NDArray[np.intp] | None, run: dict[str, Any]) -> _native.Model:
        """The model, moved to these `rows` of a `layout` that the user may have edited."""
        model, layout = self.model(run), as_rows(layout, "embedding_")
        if (checksum := (layout.shape, fingerprint(layout))) != self._checksum:
            own, layout = model.layout(), _gpu.to_host(layout)
            fitted = layout if rows is None else layout[rows[rows < len(layout)]]
            if fitted.shape != own.shape:
                raise ValueError(f"embedding_ has the shape {layout.shape}, which is not that of the fit")
            # A disconnected row has a place in the model alone.
            layout = np.where(np.isnan(fitted), own, fitted)
            if not np.array_equal(layout, own):
                model = self._made = model.with_layout(as_floats(layout))
            self._checksum = checksum
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles the model instead of the source. If there is none, the layout is still worth saving."""
        try:
            return Fitted, (self.model({}),)
        except MemoryError as error:
            warn(
                message := f"the pickle has only the map, since a model of all its rows is too large: {error}"
            )
            return Fitted, (message,)
        except ValueError as error:
            if str(error) == CHANGED:
                warn(CHANGED)
            return Fitted, (str(error),)
