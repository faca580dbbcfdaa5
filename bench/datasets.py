"""Finds a data set in the user's folder, or builds it once in the work folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import sources
from .common import BenchError, file_digest, replacing, say

# t-SNE takes 90 neighbours.
MIN_ROWS = 100


@dataclass(frozen=True)
class Dataset:
    name: str
    path: Path
    rows: int
    columns: int
    metric: str
    digest: str
    is_example: bool = False

    def labels(self) -> NDArray[Any] | None:
        """Each row's class, numbered from 0 in the labels' sorted order."""
        file = labels_file(self.path)
        return np.unique(np.load(file), return_inverse=True)[1] if file.exists() else None

    def describe(self) -> dict[str, Any]:
        return {"rows": self.rows, "columns": self.columns, "metric": self.metric, "digest": self.digest}

    def file_arguments(self) -> list[str | Path]:
        """The input as a user would give it to the command line."""
        return [sources.DIGITS, "--labels", "digit"] if self.is_example else [self.path]


def labels_file(path: Path) -> Path:
    return path.with_name(f"{path.stem}_labels.npy")


def save(path: Path, table: NDArray[Any], labels: NDArray[Any] | None) -> None:
    # The table comes last, since it marks the data set as built.
    if labels is not None:
        with replacing(labels_file(path)) as draft:
            np.save(draft, labels)
    with replacing(path) as draft:
        np.save(draft, np.ascontiguousarray(table, np.float32))


@dataclass(frozen=True)
class DatasetStore:
    work: Path
    user_folder: Path | None = None
    metric: str | None = None

    def open(self, name: str) -> Dataset:
        """`NAME`, or `NAME:ROWS` for its first rows."""
        base, _, count = name.partition(":")
        path = self.locate(base)
        table, labels = read(path)
        if count and not (count.isdecimal() and MIN_ROWS <= int(count) <= len(table)):
            raise BenchError(f"{name}: the number of rows must be from {MIN_ROWS} to {len(table)}")
        rows = int(count or len(table))
        if count or table.dtype != np.float32 or not table.flags.c_contiguous:
            # Every tool gets the same float32 rows, so that none pays for a conversion.
            path = self.work / "copies" / f"{base}-{rows}.npy"
            labels_file(path).unlink(missing_ok=True)
            save(path, table[:rows], None if labels is None else labels[:rows])
        metric = self.metric or ("cosine" if base == "text" else "euclidean")
        is_example = path == self.work / "data" / "digits.npy"
        return Dataset(name, path, rows, table.shape[1], metric, file_digest(path), is_example)

    def locate(self, name: str) -> Path:
        if self.user_folder and (given := self.user_folder / f"{name}.npy").exists():
            return given
        path = self.work / "data" / f"{name}.npy"
        if not path.exists():
            say(f"{name}: building {path}")
            table, labels = self.build(name)
            save(path, table, labels.astype(np.int32))
        return path

    def build(self, name: str) -> sources.Labelled:
        if name in sources.IMAGE_SETS:
            return sources.download_images(*sources.IMAGE_SETS[name])
        if name in sources.FROM_MNIST:
            mnist = self.locate("mnist")
            return sources.FROM_MNIST[name](np.load(mnist), np.load(labels_file(mnist)))
        if name in sources.LOCAL:
            return sources.LOCAL[name]()
        if name.startswith("blobs") and (count := name.removeprefix("blobs")).isdecimal():
            return sources.blobs(int(count))
        known = ", ".join([*sources.IMAGE_SETS, *sources.FROM_MNIST, *sources.LOCAL, "blobsN"])
        raise BenchError(f"there is no data set {name}: name one of {known}, or a NAME.npy in --data DIR")


def read(path: Path) -> tuple[NDArray[Any], NDArray[Any] | None]:
    try:
        table = np.load(path, mmap_mode="r")
        labels = np.load(labels_file(path)) if labels_file(path).exists() else None
    except (ValueError, EOFError) as error:
        raise BenchError(f"{path} or its labels cannot be read: {error}") from error
    if table.ndim != 2 or table.dtype.kind not in "biuf" or len(table) < MIN_ROWS or table.shape[1] < 2:
        raise BenchError(f"{path} must hold numbers, in at least {MIN_ROWS} rows and 2 columns")
    if not np.isfinite([table.min(), table.max()]).all():
        raise BenchError(f"{path} holds NaN or an infinity")
    if labels is not None and labels.shape != (len(table),):
        raise BenchError(f"{labels_file(path)} must hold one label for each of the {len(table)} rows")
    return table, labels
