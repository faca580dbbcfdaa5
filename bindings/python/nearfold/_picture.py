"""Where a picture goes: to a file, or to a notebook."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

from ._errors import translate_errors
from ._permissions import writing
from ._reports import warn

# Enough for a notebook's cell.
SCREEN_DPI = 110


@dataclass(frozen=True)
class Picture:
    """A PNG image, which shows itself in a notebook."""

    png: bytes = field(repr=False)

    def _repr_png_(self) -> bytes:
        return self.png


def draw(
    write: Callable[[str | PathLike[str] | None, dict[str, Any]], tuple[bytes, list[str]]],
    path: str | PathLike[str] | None,
    palette: str | Sequence[str] | None,
    dpi: int | None,
) -> bytes:
    """Gives `write` a place for the file and these options. Returns the picture, if there is no path."""
    if isinstance(palette, Mapping):
        raise TypeError("palette must be a name, or a list of colours in the order of the classes")
    style = {
        "palette": palette if palette is None or isinstance(palette, str) else ",".join(map(str, palette)),
        "dpi": SCREEN_DPI if dpi is None and path is None else dpi,
    }
    with translate_errors({}, {}, {}), nullcontext() if path is None else writing(path) as target:
        drawn, warnings = write(target, style)
    for message in warnings:
        warn(message)
    return drawn
