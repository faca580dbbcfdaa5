"""Counts that stay in their file, as h5py and zarr lay them out, give what counts in memory give."""

from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from conftest import Nearfold

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

ROWS, GENES = 2500, 200

# Pooled files share the number of entries from which a matrix is streamed, so with these the first one is.
OTHERS = 63


def counts(rows: int) -> anndata.AnnData:
    """Rows with falling indices, as Cell Ranger writes them."""
    mirrored = scipy.sparse.csr_matrix(np.random.default_rng(0).poisson(1, (rows, GENES)).astype(np.float32))
    matrix = scipy.sparse.csr_matrix((mirrored.data, GENES - 1 - mirrored.indices, mirrored.indptr))
    obs = pd.DataFrame({"type": pd.Categorical(["T", "B"] * (rows // 2))}, [f"c{row}" for row in range(rows)])
    return anndata.AnnData(matrix, obs=obs, var=pd.DataFrame(index=[f"g{gene}" for gene in range(GENES)]))


def write(data: anndata.AnnData, layout: str) -> str:
    if layout == "zarr":
        data.write_zarr("large.zarr")
        return "large.zarr"
    with h5py.File("large.h5ad", "w", userblock_size=512 if layout == "user block" else 0) as file:
        anndata.io.write_elem(file, "/", data)
        stored = {
            "gzip": {"compression": "gzip", "shuffle": True, "chunks": (100_000,), "dtype": "i4"},
            "lzf": {"compression": "lzf", "dtype": "i8"},
            "big-endian": {"dtype": ">u2"},
        }
        for name in ("data", "indices") if layout in stored else ():
            values = file.pop(f"X/{name}")[:]
            file.create_dataset(f"X/{name}", data=values, **stored[layout])
    return "large.h5ad"


@pytest.mark.parametrize("layout", ["plain", "user block", "gzip", "lzf", "big-endian", "zarr"])
def test_streamed_counts_give_the_same_markers(nearfold: Nearfold, layout: str) -> None:
    data = counts(ROWS)
    assert data.X.nnz > 2**24 // (1 + OTHERS)
    counts(2)[:, ::-1].copy().write_h5ad("small0.h5ad")
    for number in range(1, OTHERS):
        Path(f"small{number}.h5ad").write_bytes(Path("small0.h5ad").read_bytes())
    inputs = " ".join([write(data, layout), *(f"small{number}.h5ad" for number in range(OTHERS))])
    job = f"summarize {inputs} --by type --exclude g7 --subsample 2000"
    nearfold.run(f"{job} -o streamed.csv")
    # Dropping rows with missing values takes the whole matrix.
    nearfold.run(f"{job} --missing drop -o held.csv")
    assert len(pd.read_csv("held.csv")) >= GENES - 1
    assert Path("streamed.csv").read_bytes() == Path("held.csv").read_bytes()
