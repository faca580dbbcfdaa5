"""What a fitted map does with new rows: it places them, scores their novelty and predicts their labels."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from . import _gpu, _native
from ._arrays import Matrix, as_host_rows
from ._estimator import Estimator
from ._external_search import Finite, lists_as_distances
from ._fitted import Fitted
from ._genes import with_genes
from ._ids import RowIds, frame_of
from ._inputs import Inputs, read_new_data, text_names, without_infinite
from ._labels import as_batches, as_label_columns, predicted_labels
from ._paths import as_paths
from ._reduction import Cells
from ._reports import Report, read_report

#: The neighbours by which the engine places a row on a t-SNE map. UMAP uses those of its fit.
PLACING_NEIGHBORS = 15


class Placement(NamedTuple):
    layout: Matrix
    novelty: Matrix
    #: For each column of labels: its name, its classes, and each row's class and confidence.
    predictions: list[tuple[str, list[str], NDArray[Any], NDArray[Any]]]


class FittedMap(Estimator, Cells):
    """A fit or `load` sets these attributes. A pickle that lacks one gets the class's value."""

    embedding_: Matrix
    landmarks_: NDArray[np.intp] | None
    report_: Report
    scores_: NDArray[np.float32] | None = None
    variable_genes_: NDArray[np.bool_] | None = None
    _fitted: Fitted
    #: By which labels, pins and another map's rows are paired with the rows of `embedding_`.
    _row_ids: RowIds = None
    #: The classes of each added column of labels, in their own types. The model has them as text.
    _classes: Mapping[str, list[Any]] = MappingProxyType({})

    @cached_property
    def disconnected_(self) -> NDArray[np.intp]:
        """A fit or a load sets this, but an older pickle lacks it."""
        check_is_fitted(self)
        return np.empty(0, np.intp)

    def transform(self, X: Matrix, ensure_all_finite: Finite = True, *, batch: Any = None) -> Matrix:
        """Place new rows on the fitted map, which does not move. Give raw rows, as for `fit`.

        A row's position does not depend on the other rows of X, and a fitted row keeps its position. Neither
        holds if the fit had a `batch`: then X is corrected onto the fitted rows, as one batch unless `batch`
        is given, so pass each batch whole.

        With `counts`, the genes of a data frame or an AnnData are matched by name, and a few missing ones
        count as zeros. With `metric="precomputed"`, X holds the distances from the new rows to the fitted
        ones. `ensure_all_finite` is as for `fit`.
        """
        return self._transform(X, batch, ensure_all_finite)

    def novelty(self, X: Matrix, *, batch: Any = None) -> Matrix:
        """Score how far each row is from the fitted ones: about 1 if it is typical, more if it is unusual."""
        return self._place(X, batch).novelty

    def inverse_transform(self, X: Matrix) -> Matrix:
        """Rows of data for points on the map: the weighted mean of the fitted rows around each.

        They go back through `arcsinh`, `standardize` and `pca`, but lack what the components left out. Counts
        come back normalised to `target_sum`, and batches stay corrected. The result is dense.
        """
        check_is_fitted(self)
        if self._external:
            raise ValueError(f"inverse_transform does not go with metric={self.metric!r}; use a built-in one")
        if scipy.sparse.issparse(X):
            raise TypeError("X must be dense")
        points = as_host_rows(X)
        with self._running() as run:
            rows, report = self._model(run).inverse_transform(points, run)
        read_report(report)
        return _gpu.to_device_of(X, rows if self._origin is None else rows + self._origin)

    def add_labels(self, labels: Any) -> Self:
        """Keep a class for each row of `embedding_`, for `predict_labels`. They are saved with the model.

        Give one vector, or a data frame or dict of several. Each replaces any of its name, which is "label"
        if it has none. -1, None and NaN mean unlabelled.
        """
        check_is_fitted(self)
        columns = as_label_columns(labels, frame_of(self._row_ids), len(self.embedding_))
        if self.landmarks_ is not None:
            columns = [column._replace(codes=column.codes[self.landmarks_]) for column in columns]
        with self._running() as run:
            model = self._fitted.model(run).with_labels([column.to_native() for column in columns])
        self._fitted = Fitted(model, self._fitted.source)
        self._classes = {**self._classes, **{column.name: column.classes for column in columns}}
        return self

    def predict_labels(self, X: Matrix, *, batch: Any = None) -> dict[str, NDArray[Any]]:
        """Predict the labels of new rows, by a vote of up to 15 of their nearest fitted rows in the data.

        X and `batch` are as for `transform`. For each NAME of the model's labels, the result has two
        columns, as the command's has: `predicted_NAME`, which is None where no voter has a class, and
        `predicted_NAME_confidence`, the winner's share of the vote. The classes from a model file are text.
        """
        check_is_fitted(self)
        with self._running() as run:
            if not self._fitted.model(run).has_labels():
                raise ValueError("the model has no labels to predict; give it some with add_labels")
        columns = {}
        for name, classes, codes, confidence in self._place(X, batch).predictions:
            columns[f"predicted_{name}"] = predicted_labels(classes, codes, self._classes.get(name))
            columns[f"predicted_{name}_confidence"] = confidence
        return columns

    def _transform(self, X: Matrix, batch: Any, finite: Finite) -> Matrix:
        return self._place(X, batch, finite).layout

    def _model(self, run: dict[str, Any]) -> _native.Model:
        """The model of `embedding_` as it now stands."""
        return self._fitted.model_of(self.embedding_, self.landmarks_, run)

    def _hide_disconnected(self, layout: Matrix, rows: list[int]) -> None:
        """Changes the places of rows that have no neighbour, if the method has a rule for them."""

    def _place(self, matrix: Matrix, batch: Any = None, finite: Finite = True) -> Placement:
        (new, absent), batches = self._new_cells(matrix, finite), as_batches(batch, matrix)
        compared = self._compared(new, finite)
        with self._running(compared) as run:
            model = self._model(run)
            stays = model.takes_device_rows() and run["backend"] in ("auto", "cuda")
            rows = (compared if stays else compared.on_host()).data()
            layout, novelty, predictions, disconnected, report = model.transform((rows, batches, absent), run)
        read_report(report)
        if self._external:
            # A distance of 0 does not tell: rounding may hide it, and different rows may have it.
            equal = self._external.equal_rows(new.rows)
            layout[equal >= 0] = model.layout()[equal[equal >= 0]]
        self._hide_disconnected(layout, disconnected)
        like = matrix if self._external else compared.rows
        return Placement(_gpu.to_device_of(like, layout), _gpu.to_device_of(like, novelty), predictions)

    def _compared(self, new: Inputs, finite: Finite) -> Inputs:
        """New rows as the model takes them: as their distances, under a metric that the engine lacks."""
        if self._external:
            fitted = self._external.rows.shape[0]
            k = min(max(self.report_["options"]["neighbors"], PLACING_NEIGHBORS), fitted)
            return Inputs(lists_as_distances(self._external.search(k, new.rows, self._threads()), fitted))
        if not finite and self.metric == "precomputed":
            return Inputs(without_infinite(new.on_host().rows))
        return new

    def _new_cells(self, matrix: Matrix, finite: Finite = True) -> tuple[Inputs, list[int]]:
        """Rows that have the fitted columns, and the genes among those that were not measured."""
        check_is_fitted(self)
        takes_counts = self.report_["options"].get("reduction", {}).get("counts")
        wanted = list(getattr(self, "feature_names_in_", ())) if takes_counts else None
        if takes_counts and as_paths(matrix):
            return read_new_data(matrix, None, self._fitted_columns(), self._storage(), booleans=False)
        if not wanted or not (given := text_names(matrix)):
            return self._new_rows(matrix, finite), []
        rows, absent = with_genes(matrix, given, wanted)
        return Inputs(rows, names=wanted), absent
