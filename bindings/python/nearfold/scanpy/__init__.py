"""Replacements for scanpy's functions of these names, which fill the same slots of an AnnData.

Each also takes `rng` or `random_state`, and `backend`, `gpu`, `n_jobs`, the memory limits, `shard_rows`,
`temp_dir` and `verbose`. A call that fails leaves the AnnData as it was.
"""

from ._ingest import ingest
from ._leiden import leiden
from ._neighbors import neighbors
from ._pca import pca
from ._tsne import tsne
from ._umap import umap

__all__ = ["ingest", "leiden", "neighbors", "pca", "tsne", "umap"]
