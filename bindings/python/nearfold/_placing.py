"""What a fitted map does with new rows: it places them, scores their novelty and predicts their labels."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from . import _gpu
from ._arrays import Matrix
from ._estimator import Estimator
from ._fitted import Fitted
from ._genes import with_genes
from ._inputs import Inputs, text_names
from ._labels import as_batches, as_label_columns, predicted_labels
from ._reduction import Cells
from ._reports import Report, read_report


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
    #: The classes of each added column of labels, in their own types. The model has them as text.
    _classes: Mapping[str, list[Any]] = MappingProxyType({})

    def transform(self, X: Matrix, *, batch: Any = None) -> Matrix:
        """Place new rows on the fitted map, which does not move. Give raw rows, as for `fit`.

        A row's position does not depend on the other rows of X, and a fitted row keeps its position. Neither
        holds if the fit had a `batch`: then X is corrected onto the fitted rows, as one batch unless `batch`
        is given, so pass each batch whole.

        With `counts`, a data frame's genes are matched by name, and a few missing ones count as zeros. With
        `metric="precomputed"`, X holds the distances from the new rows to the fitted ones.
        """
        return self._place(X, batch).layout

    def novelty(self, X: Matrix, *, batch: Any = None) -> Matrix:
        """Score how far each row is from the fitted ones: about 1 if it is typical, more if it is unusual."""
        return self._place(X, batch).novelty

    def add_labels(self, labels: Any) -> Self:
        """Keep a class for each row of `embedding_`, for `predict_labels`. They are saved with the model.

        Give one vector, or a data frame or dict of several. Each replaces any of its name, which is "label"
        if it has none. -1, None and NaN mean unlabelled.
        """
        check_is_fitted(self)
        source = self._fitted.source
        columns = as_label_columns(labels, source and source.ids, len(self.embedding_))
        if self.landmarks_ is not None:
            columns = [column._replace(codes=column.codes[self.landmarks_]) for column in columns]
        with self._running() as run:
            model = self._fitted.model(run).with_labels([column.to_native() for column in columns])
        self._fitted = Fitted(model, source)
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

    def _place(self, matrix: Matrix, batch: Any = None) -> Placement:
        (new, absent), batches = self._new_cells(matrix), as_batches(batch, matrix)
        with self._running(new) as run:
            model = self._fitted.model(run)
            stays = model.takes_device_rows() and run["backend"] in ("auto", "cuda")
            rows = (new if stays else new.on_host()).data()
            layout, novelty, predictions, report = model.transform(rows, batches, absent, run)
        read_report(report)
        return Placement(
            _gpu.to_device_of(new.rows, layout), _gpu.to_device_of(new.rows, novelty), predictions
        )

    def _new_cells(self, matrix: Matrix) -> tuple[Inputs, list[int]]:
        """Rows that have the fitted columns, and the genes among those that were not measured."""
        check_is_fitted(self)
        takes_counts = self.report_["options"].get("reduction", {}).get("counts")
        wanted = list(getattr(self, "feature_names_in_", ())) if takes_counts else None
        if not wanted or not (given := text_names(matrix)):
            return self._new_rows(matrix), []
        rows, absent = with_genes(matrix, given, wanted)
        return Inputs(rows, names=wanted), absent
