"""The Euclidean coordinates by which they are routed to shards, and from which a map starts.

They only have to resemble the metric: a plan measures how many true neighbours meet, and the shards are
searched in the metric itself.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse
from sklearn.preprocessing import normalize

from ._arrays import Floats, Matrix
from ._dask_steps import Steps, components
from ._parameters import Search

# Sparse rows are routed by this many principal components.
SPARSE_COMPONENTS = 128


@dataclass(frozen=True)
class Projection:
    metric: str
    #: Makes sparse rows dense.
    pca: Steps | None = None
    #: A power of two that keeps squared distances in range.
    scale: float = 1.0

    @classmethod
    def fitted(cls, search: Search, sample: Matrix) -> "Projection":
        projection = cls(search._engine_metric())
        rows = projection._as_the_metric_sees(sample)
        if scipy.sparse.issparse(rows):
            projection = replace(projection, pca=components(search, rows, SPARSE_COMPONENTS))
        return replace(projection, scale=2.0 ** -np.frexp(float(abs(rows).max()))[1].item())

    def apply(self, rows: Matrix) -> Floats:
        rows = self._as_the_metric_sees(rows)
        rows = rows if self.pca is None else self.pca.apply(rows)
        return np.ascontiguousarray(rows * self.scale if abs(np.log2(self.scale)) > 20 else rows, np.float32)

    def _as_the_metric_sees(self, rows: Matrix) -> Matrix:
        if self.metric in ("jaccard", "tanimoto", "dice"):
            rows = (rows != 0).astype(np.float32)
        elif self.metric == "hellinger":
            rows = np.sqrt(rows)
        elif self.metric == "correlation" and not scipy.sparse.issparse(rows):
            rows = rows - rows.mean(axis=1, keepdims=True)
        elif self.metric not in ("cosine", "correlation"):
            return rows
        return normalize(rows)
