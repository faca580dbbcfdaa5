"""The engine's reports, and the warnings in them."""

import json
import sys
import warnings
from types import FrameType
from typing import Any, TypeAlias

from . import _native

Report: TypeAlias = dict[str, Any]


class NearfoldWarning(UserWarning):
    """nearfold changed or assumed something, or did not finish it."""


def devices() -> list[dict[str, Any]]:
    """List the hardware of each back end, as dictionaries of `backend`, `usable` and `description`."""
    found: list[dict[str, Any]] = json.loads(_native.devices())
    return found


def warn(message: str) -> None:
    """Warns, pointing at the user's line of code."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("nearfold", "sklearn"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, NearfoldWarning, stacklevel=level)


def read_report(text: str) -> Report:
    """Parses a report, and issues its warnings."""
    report: Report = json.loads(text)
    for message in report["warnings"]:
        warn(message)
    return report
