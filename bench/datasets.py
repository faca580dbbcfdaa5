"""Finds a data set in the user's folder, or builds it once in the work folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from . import dictionaries, families, molecules, shapes, sources
from .common import BenchError, file_digest, replacing, say
from .tasks import Task

# t-SNE takes 90 neighbours.
MIN_ROWS = 100
UNLABELLED = {
    "passages": dictionaries.passages,
    "words": dictionaries.words,
    "molecules": molecules.fingerprints,
}

# An array, or a SciPy sparse matrix.
Table = Any


@dataclass(frozen=True)
class Dataset:
    name: str
    path: Path
    rows: int
    columns: int
    metric: str
    digest: str
    is_example: bool = False

    @property
    def is_sparse(self) -> bool:
        return self.path.suffix == ".npz"

    def reason_to_skip(self, task: Task) -> str | None:
        return "PCA is scored on dense data only" if self.is_sparse and task.method == "pca" else None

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


def is_standard(table: Table) -> bool:
    """Whether it is as `save` writes it."""
    if sparse.issparse(table):
        in_order = table.format == "csr" and table.has_canonical_format and table.data.all()
    else:
        in_order = table.flags.c_contiguous
    return bool(in_order and table.dtype == np.float32)


def save(path: Path, table: Table, labels: NDArray[Any] | None) -> None:
    # The table comes last, since it marks the data set as built.
    if labels is not None:
        with replacing(labels_file(path)) as draft:
            np.save(draft, labels)
    with replacing(path) as draft:
        if path.suffix == ".npy":
            np.save(draft, np.ascontiguousarray(table, np.float32))
        else:
            matrix = sparse.csr_matrix(table, dtype=np.float32, copy=True)
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
            sparse.save_npz(draft, matrix, compressed=False)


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
        total = table.shape[0]
        if count and not (count.isdecimal() and MIN_ROWS <= int(count) <= total):
            raise BenchError(f"{name}: the number of rows must be from {MIN_ROWS} to {total}")
        rows = int(count or total)
        metric = self.metric or families.METRICS.get(families.family(base), "euclidean")
        # Sets are always scored and given to the tools as sparse rows.
        suffix = ".npz" if metric == "jaccard" else path.suffix
        if count or suffix != path.suffix or not is_standard(table):
            # Every tool gets the same float32 rows, so that none pays for a conversion.
            path = self.work / "copies" / f"{base}-{rows}{suffix}"
            labels_file(path).unlink(missing_ok=True)
            table = table.tocsr() if sparse.issparse(table) else table
            save(path, table[:rows], None if labels is None else labels[:rows])
        is_example = path == self.work / "data" / "digits.npy"
        return Dataset(name, path, rows, table.shape[1], metric, file_digest(path), is_example)

    def locate(self, name: str) -> Path:
        if found := families.find_file(name, self.user_folder, self.work):
            return found
        say(f"{name}: building it in {self.work / 'data'}")
        table, labels = self.build(name)
        path = self.work / "data" / f"{name}{'.npz' if sparse.issparse(table) else '.npy'}"
        save(path, table, None if labels is None else labels.astype(np.int32))
        return path

    def build(self, name: str) -> tuple[Table, NDArray[Any] | None]:
        if name in sources.IMAGE_SETS:
            return sources.download_images(*sources.IMAGE_SETS[name])
        if name in sources.FROM_MNIST:
            mnist = self.locate("mnist")
            return sources.FROM_MNIST[name](np.load(mnist), np.load(labels_file(mnist)))
        if name in sources.LOCAL:
            return sources.LOCAL[name]()
        if name in shapes.SHAPES:
            return shapes.SHAPES[name](), None
        family, count = families.split_size(name)
        if count is None:
            sized = (f"{family}N" for family in families.SIZED)
            known = ", ".join(
                [*sources.IMAGE_SETS, *sources.FROM_MNIST, *sources.LOCAL, *shapes.SHAPES, *sized]
            )
            raise BenchError(
                f"there is no data set {name}: name one of {known}, or a NAME.npy or NAME.npz in --data DIR"
            )
        if count < MIN_ROWS:
            raise BenchError(f"{name}: the number of rows must be at least {MIN_ROWS}")
        return sources.blobs(count) if family == "blobs" else (UNLABELLED[family](count), None)


def read(path: Path) -> tuple[Table, NDArray[Any] | None]:
    try:
        table = np.load(path, mmap_mode="r") if path.suffix == ".npy" else sparse.load_npz(path)
        labels = np.load(labels_file(path)) if labels_file(path).exists() else None
    except (ValueError, EOFError, KeyError, BadZipFile) as error:
        raise BenchError(f"{path} or its labels cannot be read: {error}") from error
    if table.ndim != 2 or table.dtype.kind not in "biuf" or table.shape[0] < MIN_ROWS or table.shape[1] < 2:
        raise BenchError(f"{path} must hold numbers, in at least {MIN_ROWS} rows and 2 columns")
    values = table.data if sparse.issparse(table) else table
    if not np.isfinite([values.min(initial=0), values.max(initial=0)]).all():
        raise BenchError(f"{path} holds NaN or an infinity")
    if labels is not None and labels.shape != table.shape[:1]:
        raise BenchError(f"{labels_file(path)} must hold one label for each of the {table.shape[0]} rows")
    return table, labels
