"""Shows progress on standard error: a bar in terminals and notebooks, and a line for each stage in logs."""

import sys
import time

BAR_WIDTH = 40
#: A long stage gets a line in a log this often.
LOG_SECONDS = 60
#: The width of the time left, which a shorter line must overwrite.
LEFT_WIDTH = 16


class Progress:
    def __init__(self) -> None:
        self.began = time.monotonic()
        self.stage, self.fraction = "", 0.0
        self.stage_began = self.shown = self.began
        stream = sys.stderr
        self.redraws = stream is not None and (stream.isatty() or "ipykernel" in type(stream).__module__)

    def __call__(self, stage: str, fraction: float) -> None:
        is_new = stage != self.stage
        # Threads may report out of order.
        self.stage, self.fraction = stage, fraction if is_new else max(fraction, self.fraction)
        now = time.monotonic()
        self.stage_began = now if is_new else self.stage_began
        if is_new or self.redraws or now - self.shown >= LOG_SECONDS:
            self.shown = now
            self._show()

    def end(self, succeeded: bool) -> None:
        if succeeded:
            self("done", 1.0)
        if self.redraws and self.stage:
            print(file=sys.stderr, flush=True)

    def _left(self) -> str:
        """The time that the stage still needs, once its pace is known."""
        spent = self.shown - self.stage_began
        if spent < 1 or not 0 < self.fraction < 1:
            return ""
        left = spent * (1 - self.fraction) / self.fraction
        return f", {left:.0f} s left" if left < 120 else f", {left / 60:.0f} min left"

    def _show(self) -> None:
        seconds = f"{time.monotonic() - self.began:.1f} s"
        if self.redraws:
            bar = "=" * int(self.fraction * BAR_WIDTH)
            line = f"\r{self.stage:>10} [{bar:{BAR_WIDTH}}] {self.fraction:4.0%}  {seconds}"
            line += self._left().ljust(LEFT_WIDTH)
        else:
            line = f"nearfold: {self.stage} at {seconds}{self._left()}\n"
        print(line, end="", file=sys.stderr, flush=True)
