"""The R package's functions and methods, with their arguments and defaults."""

from .build import output


def lines() -> list[str]:
    return output("Rscript", "compatibility/signatures.R").splitlines()
