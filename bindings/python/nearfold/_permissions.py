"""File permissions. A saved file is readable by no more people than its source, or the file it replaces."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from ._mapped import memmap_of
from ._paths import as_paths

OPEN, OWNER, GROUP, READERS, WRITERS = 0o666, 0o600, 0o060, 0o044, 0o222


def allowed_by(path: str | PathLike[str] | None) -> int:
    """The permissions that a copy of this file may have. All of them, if there is no such file."""
    if path is None or os.name != "posix" or not Path(path).is_file():
        return OPEN
    status = Path(path).stat()
    allowed = status.st_mode & OPEN | OWNER
    # If the copy has another group, that group gets only what everyone had.
    return allowed if status.st_gid == os.getegid() else allowed & ~GROUP | allowed & (allowed << 3) & GROUP


def allowed_for(rows: object) -> int:
    """The same for the file behind a memory map, or for the files at these paths."""
    source = memmap_of(rows)
    allowed = allowed_by(None if source is None else source.filename)
    for path in as_paths(rows):
        for file in path.rglob("*") if path.is_dir() else [path]:
            allowed &= allowed_by(file)
    return allowed


@contextmanager
def writing(path: str | PathLike[str], allowed: int = OPEN) -> Iterator[str | PathLike[str]]:
    """Yields where to write the file that is to end up at `path`, or where that links to."""
    target = Path(os.path.realpath(path))
    # Renaming over a file ignores its permissions.
    if target.exists() and not (target.stat().st_mode & WRITERS and os.access(target, os.W_OK)):
        raise PermissionError(errno.EACCES, "the file is read-only", os.fspath(path))
    allowed &= allowed_by(target)
    if allowed & READERS == READERS and not Path(path).is_symlink():
        yield path
        return
    if target.exists() and not target.is_file():
        raise OSError(f"{path} cannot be written, since {target} is not a regular file")
    # Nobody else can enter this folder, so the file is never open to them.
    with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as folder:
        written = Path(folder, Path(path).name)
        yield written
        written.chmod(written.stat().st_mode & allowed)
        written.replace(target)
