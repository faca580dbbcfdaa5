"""Writes seeds in HDF5's classic layout, which nearly all real files have but our library cannot write."""

import io
import sys
from pathlib import Path

import h5py  # type: ignore[import-untyped, import-not-found, unused-ignore]
import numpy as np

COUNTS = np.array([[1, 0, 2], [0, 0, 3]], "f4")


def anndata(file: h5py.File) -> None:
    file.create_dataset("X", data=COUNTS, chunks=(1, 2), compression="gzip", shuffle=True)
    file["obs/_index"] = ["c1", "c2"]
    file["obs/type/codes"] = np.array([1, 0], "i1")
    file["obs/type/categories"] = ["B", "T"]
    file["obs/ok"] = [True, False]
    file["obs"].attrs.update({"_index": "_index", "column-order": ["type", "ok"]})


def records(file: h5py.File) -> None:
    """As anndata 0.6 and earlier."""
    file["X"] = COUNTS
    file["obs"] = np.array([("c1", 0), ("c2", 1)], [("index", "S2"), ("age", "i1")])
    file["obsm"] = np.ones(2, [("X_pca", "f8", (2,))])


def plain(file: h5py.File) -> None:
    file.create_dataset("x", data=COUNTS.astype(">i2"), chunks=(1, 3), maxshape=(None, 3))


for write in (anndata, records, plain):
    contents = io.BytesIO()
    with h5py.File(contents, "w") as file:
        write(file)
    # The last byte picks the options.
    Path(sys.argv[1], f"seed-{write.__name__}").write_bytes(contents.getvalue() + b"\x01")
