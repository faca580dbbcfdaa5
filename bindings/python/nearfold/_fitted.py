"""A fit's model, which is made only when it is first needed."""

from typing import Any

from . import _native
from ._arrays import fingerprint
from ._calls import warn
from ._parts import Parts

CHANGED = (
    "X was changed in place after the fit, which keeps no copy of it, so new rows cannot be placed; "
    "fit on X.copy()"
)


class Source:
    """What a map was fitted to. Its rows may be the caller's own memory."""

    def __init__(self, parts: Parts, mark: object, options: dict[str, Any]) -> None:
        self._parts, self._mark, self.options = parts, mark, options

    def parts(self) -> Parts:
        if self._parts.rows is not None and fingerprint(self._parts.rows) != self._mark:
            raise ValueError(CHANGED)
        return self._parts


class Fitted:
    def __init__(
        self,
        made: _native.Map | _native.Model | str,
        source: Source | None = None,
        names: list[str] | None = None,
    ) -> None:
        """`made` is a map, with its source; or its model; or the reason that it has none."""
        self._made, self.source, self._names = made, source, names

    def model(self, run: dict[str, Any]) -> _native.Model:
        made = self._made
        if isinstance(made, str):
            raise ValueError(made)
        if isinstance(made, _native.Map):
            assert self.source
            parts = self.source.parts()
            rows = Parts(parts.rows, parts.are_distances, origin=parts.origin).on_host()
            lent = (parts if parts.rows is None else rows).lend()
            made = self._made = made.model(lent, self._names, run)
        return made

    def __reduce__(self) -> tuple[Any, ...]:
        """The model stands in for the source. Without one, the estimator is still worth keeping."""
        try:
            return Fitted, (self.model({}),)
        except ValueError as error:
            if str(error) == CHANGED:
                warn(CHANGED)
            return Fitted, (str(error),)
