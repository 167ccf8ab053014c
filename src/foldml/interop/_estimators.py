"""The estimator classes. They follow scikit-learn's conventions: `fit` mutates the estimator, and errors are raised."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, assert_all_finite
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from foldml import _input, holdout, linear, logistic
from foldml._base.arrays import AnyArray, Floats, Ints
from foldml._base.results import FoldmlError, expect
from foldml._base.text import format_value, format_values
from foldml._input import Features, Table
from foldml._model.classifier import Fitted, as_fitted, run_classifier
from foldml.interop._parameters import get_parameters, replace_parameter

_MAX_LISTED_PARAMETERS = 20


class _BaseAdapter(BaseEstimator):  # type: ignore[misc]  # scikit-learn has no type annotations
    _wrapped_name: ClassVar[str]
    """The constructor's only parameter, and so the attribute that holds the wrapped classifier or regressor."""
    fitted_: Fitted[object, object]

    def get_params(self, deep: bool = True) -> dict[str, object]:
        wrapped = self._get_wrapped()
        return {self._wrapped_name: wrapped, **(get_parameters(wrapped) if deep else {})}

    def set_params(self, **changes: object) -> Self:
        wrapped = changes.pop(self._wrapped_name, self._get_wrapped())
        # `settings` is replaced first, because its type determines which other parameters exist.
        for name in sorted(changes, key="settings".__ne__):
            if name not in (parameters := get_parameters(wrapped)):
                valid_names = format_values([self._wrapped_name, *parameters], _MAX_LISTED_PARAMETERS)
                raise FoldmlError(
                    f"Invalid parameter {format_value(name)} for {type(self).__name__}; expected one of {valid_names}."
                )
            wrapped = replace_parameter(wrapped, name, changes[name])
        setattr(self, self._wrapped_name, wrapped)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = not self._is_numeric_only()
        return tags

    def _get_wrapped(self) -> object:
        return getattr(self, self._wrapped_name)

    def _is_numeric_only(self) -> bool:
        return isinstance(self._get_wrapped(), logistic.LogisticClassifier | linear.LinearRegressor)

    def _parse_features(self, x: Features, is_fitting: bool) -> Table:
        """Parse a frame directly, which keeps its text and missing values. Convert anything else to an array first."""
        # A custom model may keep the table that it is fitted on, so a fit needs a copy.
        parse_table = _input.of if is_fitting else _input.borrow_table
        if isinstance(x, Table):
            return self._parse_table(x, is_fitting)
        if hasattr(x, "columns"):
            validate_data(self, x, reset=is_fitting, skip_check_array=True)
            return expect(parse_table(x))
        # Without dtype `object`, NumPy would convert the numbers in a list to text if any cell is text.
        array = np.array(x, object) if isinstance(x, list | tuple) else x
        options = {} if self._is_numeric_only() else {"dtype": None, "ensure_all_finite": False}
        return expect(parse_table(validate_data(self, array, reset=is_fitting, **options)))

    def _parse_table(self, x: Table, is_fitting: bool) -> Table:
        """Record the names of a `Table`, which scikit-learn does not recognize. A prediction matches them by name."""
        if is_fitting or x.unnamed:
            validate_data(self, x.values, reset=is_fitting, skip_check_array=True)
        if is_fitting and not x.unnamed:
            self.feature_names_in_ = np.array(x.columns, object)
        return x

    def _fit_wrapped(self, x: Features, y: AnyArray, sample_weight: ArrayLike | None, groups: ArrayLike | None) -> Self:
        features = self._parse_features(x, is_fitting=True)
        if groups is not None:
            folds = holdout.Grouped(groups=np.asarray(groups))
            features, _ = expect(holdout.resolve_folds(features, folds, holdout.Shuffled()))
        self._columns, features = features.columns, _input.hide_group_columns(features)
        labels = expect(_input.weighted(y, None if sample_weight is None else np.asarray(sample_weight)))
        predictor = expect(run_classifier(getattr(self, self._wrapped_name), features, labels))
        self.fitted_ = as_fitted(predictor, features.columns)
        return self

    def _parse_prediction_features(self, x: Features) -> Table:
        check_is_fitted(self, "fitted_")
        features = self._parse_features(x, is_fitting=False)
        # scikit-learn has validated a frame's names, and allows an array after a fit on a frame, and the reverse.
        return (
            features
            if isinstance(x, Table) and not x.unnamed
            else _input.replace_table(features, columns=self._columns)
        )


class FoldmlClassifier(ClassifierMixin, _BaseAdapter):  # type: ignore[misc]  # as above
    """The estimator that `to_sklearn` returns. `fit` stores foldml's `Fitted` in `fitted_`."""

    _wrapped_name = "classifier"

    def __init__(self, classifier: object) -> None:
        self.classifier = classifier

    def fit(
        self, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        labels = column_or_1d(y, warn=True)
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
        self._fit_wrapped(X, labels, sample_weight, groups)
        self.classes_: AnyArray = np.unique(labels)
        return self

    def predict(self, X: Features) -> AnyArray:
        features = self._parse_prediction_features(X)
        predictions = expect(_input.encode_labels(expect(self.fitted_(features)), name="The model's output"))
        return self.classes_[self._find_class_indices(predictions.classes)[predictions.codes]]

    @available_if(lambda self: not hasattr(self, "fitted_") or self.fitted_.predict_probabilities is not None)  # type: ignore[untyped-decorator]  # as above
    def predict_proba(self, X: Features) -> Floats:
        features = self._parse_prediction_features(X)
        probabilities = expect(self.fitted_.probabilities(features))
        # A class whose rows all have weight 0 is in `classes_` but not in the model.
        matrix = np.zeros((len(features), len(self.classes_)))
        matrix[:, self._find_class_indices(probabilities.classes)] = probabilities.values
        return matrix

    def _find_class_indices(self, labels: tuple[object, ...]) -> Ints:
        indices = {label: index for index, label in enumerate(self.classes_.tolist())}
        if unknown_labels := [label for label in labels if label not in indices]:
            raise FoldmlError(
                f"The model predicted {format_value(unknown_labels[0])}; expected one of the classes "
                f"{format_values(list(indices))}. For a regressor, use to_sklearn_regressor."
            )
        return np.array([indices[label] for label in labels], np.int64)


class FoldmlRegressor(RegressorMixin, _BaseAdapter):  # type: ignore[misc]  # as above
    """The estimator that `to_sklearn_regressor` returns. `fit` stores foldml's `Fitted` in `fitted_`."""

    _wrapped_name = "regressor"

    def __init__(self, regressor: object) -> None:
        self.regressor = regressor

    def fit(
        self, X: Features, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        targets = expect(_input.parse_finite_numbers("y", column_or_1d(y, warn=True)))
        return self._fit_wrapped(X, targets, sample_weight, groups)

    def predict(self, X: Features) -> Floats:
        features = self._parse_prediction_features(X)
        return np.asarray(expect(self.fitted_(features)), np.float64)
