"""Rows from a path, or from a list of paths whose rows are stacked."""

import os
import sys
from pathlib import Path
from typing import Any

import scipy.sparse

from . import _native
from ._errors import translate_errors
from ._mapped import Storage
from ._progress import Progress
from ._reports import warn


def as_paths(matrix: Any) -> list[Path]:
    """Empty if the matrix is not given by paths."""
    given = matrix if isinstance(matrix, list | tuple) else [matrix]
    return (
        [Path(each) for each in given] if all(isinstance(each, str | os.PathLike) for each in given) else []
    )


def read(matrix: Any, storage: Storage, **options: Any) -> _native.FileRows:
    first, *more = paths = as_paths(matrix)
    for path in paths:
        path.stat()
    progress = Progress() if storage.verbose else None
    try:
        options |= storage.budget() | {"threads": storage.threads, "progress": progress}
        with translate_errors({"threads": "n_jobs"}, {}, {}):
            file = _native.read(first, more, options)
    finally:
        if progress:
            progress.end(succeeded=False)
    if storage.verbose:
        print(f"nearfold: {file.description()}", file=sys.stderr)
    for message in file.warnings():
        warn(message)
    return file


def take_rows(file: _native.FileRows) -> tuple[Any, int]:
    """The file's float32 array or CSR matrix, and the bytes of memory that it takes."""
    columns = file.columns()
    arrays, held = file.take()
    if len(arrays) == 1:
        return arrays[0], held
    return scipy.sparse.csr_matrix(tuple(arrays), shape=(len(arrays[2]) - 1, columns)), held
