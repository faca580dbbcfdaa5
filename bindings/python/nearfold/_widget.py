"""The interactive page in a notebook, with its selection shared with Python."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

try:
    import anywidget
    import traitlets
except ImportError as error:
    raise ImportError("interactive=True needs anywidget: pip install 'nearfold[widget]'") from error


def _to_bits(selection: NDArray[np.intp], widget: "MapWidget") -> bytes:
    """One bit for each of the page's rows, since a notebook's server refuses a message above 10 MB."""
    return np.packbits(np.isin(widget._placed, selection), bitorder="little").tobytes()


def _from_bits(bits: Any, widget: "MapWidget") -> NDArray[np.intp]:
    marks = np.unpackbits(np.frombuffer(bits, np.uint8), count=len(widget._placed), bitorder="little")
    return np.compress(marks > 0, widget._placed)


class MapWidget(anywidget.AnyWidget):
    """A map to explore in Jupyter.

    Attributes
    ----------
    selection : array of ints
        The numbers of the selected rows, from 0 and in rising order. Assign numbers or a mask to select rows,
        and call `observe(function, "selection")` to follow it.
    height : int
        In pixels.
    """

    _esm = Path(__file__).with_suffix(".js").read_text()
    _page = traitlets.Bytes().tag(sync=True)
    selection = traitlets.Any().tag(sync=True, to_json=_to_bits, from_json=_from_bits)
    height = traitlets.Int(620).tag(sync=True)

    def __init__(self, page: bytes, placed: NDArray[np.intp], rows: int) -> None:
        """The page has the rows that are `placed`, of so many."""
        self._placed, self._rows = placed, rows
        super().__init__(_page=page, selection=[])

    @traitlets.validate("selection")  # type: ignore[untyped-decorator]
    def _as_row_numbers(self, proposal: Any) -> NDArray[np.intp]:
        given = np.asarray([] if proposal["value"] is None else proposal["value"])
        if given.dtype == bool and given.shape == (self._rows,):
            return np.flatnonzero(given)
        if given.size and (given.dtype.kind not in "iu" or given.min() < 0 or given.max() >= self._rows):
            raise ValueError(
                f"selection must be row numbers from 0 to {self._rows - 1}, or True or False for each row"
            )
        return np.unique(given).astype(np.intp)

    def __repr__(self) -> str:
        return f"MapWidget({len(self.selection)} of {self._rows} rows selected)"
