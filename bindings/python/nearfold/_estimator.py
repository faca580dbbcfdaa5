"""The base class that fits the estimators into scikit-learn."""

from collections.abc import Iterable
from dataclasses import fields
from inspect import cleandoc
from textwrap import indent
from typing import Any, cast

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ._anndata import is_anndata
from ._arcsinh import Cofactors
from ._arrays import Matrix
from ._external_search import ExternalIndex, Finite, as_external_rows
from ._inputs import Inputs
from ._origin import Origin
from ._parameters import Run
from ._paths import as_paths
from ._vectors import holds_vectors

SHARED_MARK = "(shared parameters)"


class Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A subclass is also a dataclass, which writes its `__init__`."""

    #: Of the fitted rows. Pickles that lack an attribute get the class's value, as they do for parameters.
    _origin: Origin = None
    _cofactors: Cofactors = None
    _external: ExternalIndex | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # Copies in the descriptions of shared parameters from the base classes' docstrings.
        if cls.__doc__ and SHARED_MARK in cls.__doc__:
            own = [base.__doc__ or "" for base in cls.__mro__[1:]]
            shared = [cleandoc(text).partition("\n\n")[2] for text in own if text.startswith("Parameters of")]
            cls.__doc__ = indent(
                cleandoc(cls.__doc__).replace(SHARED_MARK, "\n".join(shared)), "    "
            ).lstrip()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = getattr(self, "metric", None) == "precomputed"
        tags.input_tags.allow_nan = getattr(self, "metric", None) == "nan_euclidean"
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _require_defaults(self, names: Iterable[str]) -> None:
        """Fails if any of these unsupported parameters is not at its default."""
        described: Any = self
        defaults = {field.name: field.default for field in fields(described)}
        for name in names:
            value, default = getattr(self, name), defaults[name]
            is_empty = isinstance(value, dict) and not value
            if not (value is default or is_empty or (np.isscalar(value) and value == default)):
                raise ValueError(f"{name}={value!r} is not supported; leave it at {default!r}")

    def _record_columns(self, matrix: Matrix | None, data: Inputs) -> None:
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        if as_paths(matrix) or is_anndata(matrix):
            self.n_features_in_ = data.rows.shape[1]
            if data.names:
                self.feature_names_in_ = np.array(data.names, dtype=object)
        elif matrix is not None:
            validate_data(self, data.rows if holds_vectors(matrix) else matrix, skip_check_array=True)

    def _fitted_columns(self) -> tuple[list[str] | None, int]:
        """Their names and number."""
        return list(getattr(self, "feature_names_in_", ())) or None, getattr(self, "n_features_in_", 0)

    def _new_rows(self, matrix: Matrix, finite: Finite = True) -> Inputs:
        """Rows that have the fitted columns."""
        check_is_fitted(self)
        if self._external:
            rows = Inputs(as_external_rows(matrix, self._external.metric, finite))
        else:
            rows = cast(Run, self)._new_data(matrix, self._origin, self._fitted_columns())
        if holds_vectors(matrix) or (self._external and as_paths(matrix)):
            validate_data(self, rows.rows, reset=False, skip_check_array=True)
        elif is_anndata(matrix):
            # scikit-learn reads names only from a data frame, and refuses one that repeats a name.
            if list(matrix.var_names) != self._fitted_columns()[0]:
                validate_data(self, matrix.var[[]].T, reset=False, skip_check_array=True)
        elif not as_paths(matrix):
            validate_data(self, matrix, reset=False, skip_check_array=True)
        return rows
