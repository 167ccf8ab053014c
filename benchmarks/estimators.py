"""Peers with scikit-learn's interface, described by picklable values so that either interpreter can run them."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import accuracy_score, r2_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from benchmarks.data import Dataset, convert_features, convert_for_peer
from benchmarks.timing import Contender, TimedFunction

type _CacheKey = tuple[str, str, str, str]

# The models that were fitted on the latest dataset, so that a prediction cell does not repeat the fit cell's work.
_fitted_models: dict[_CacheKey, BaseEstimator] = {}


@dataclass(frozen=True, slots=True)
class Estimator:
    path: str
    """The class as `module:name`. Only the process that runs the estimator imports it."""
    options: Mapping[str, object] = field(default_factory=dict)
    add_preprocessing: Callable[[BaseEstimator], Pipeline] | None = None
    external: bool = False
    compiles: bool = False

    def build_fit_contender(
        self, train: Dataset, interface: str = "NumPy", score: Callable[[BaseEstimator], float] | None = None
    ) -> Contender:
        return Contender(partial(self._set_up_fit, train, interface), score, self.external, self.compiles)

    def build_predict_contender(
        self, train: Dataset, x: np.ndarray | pd.DataFrame, interface: str = "NumPy", method: str = "predict"
    ) -> Contender:
        setup = partial(self._set_up_predict, train, x, interface, method)
        return Contender(setup, None, self.external, self.compiles)

    def build_record_contender(self, train: Dataset, record: Mapping[str, object]) -> Contender:
        """Predict one record without pandas or `ColumnTransformer`. Requires `add_one_hot_encoder`."""
        return Contender(partial(self._set_up_record_prediction, train, record), None, self.external, self.compiles)

    def build_file_contender(self, path: Path, target: str) -> Contender:
        """Read a CSV file with pandas, and fit on it."""
        return Contender(partial(self._set_up_fit_from_file, path, target), None, self.external, self.compiles)

    def _import_constructor(self) -> Callable[[], BaseEstimator]:
        construct = partial(pkgutil.resolve_name(self.path), **self.options)
        return (lambda: self.add_preprocessing(construct())) if self.add_preprocessing else construct

    def _set_up_fit(self, train: Dataset, interface: str) -> TimedFunction:
        construct, features = self._import_constructor(), convert_features(train.x, interface)
        key = self._build_cache_key(train, interface)
        if any(dataset_name != train.name for dataset_name, *_ in _fitted_models):
            _fitted_models.clear()  # a forest can take gigabytes

        def fit_model() -> BaseEstimator:
            model = construct().fit(convert_for_peer(features), train.t)
            _fitted_models.setdefault(key, model)  # replacing the cached model would add its deallocation to the time
            return model

        return fit_model

    def _set_up_fit_from_file(self, path: Path, target: str) -> TimedFunction:
        construct = self._import_constructor()

        def fit_model() -> BaseEstimator:
            frame = pd.read_csv(path)
            return construct().fit(frame.drop(columns=target), frame[target])

        return fit_model

    def _build_cache_key(self, train: Dataset, interface: str) -> _CacheKey:
        return train.name, repr(self), f"{train.t.shape} {train.t.dtype}", interface

    def _get_fitted_model(self, train: Dataset, interface: str) -> BaseEstimator:
        key = self._build_cache_key(train, interface)
        return _fitted_models[key] if key in _fitted_models else self._set_up_fit(train, interface)()

    def _set_up_predict(
        self, train: Dataset, x: np.ndarray | pd.DataFrame, interface: str, method: str
    ) -> TimedFunction:
        predict, features = getattr(self._get_fitted_model(train, interface), method), convert_features(x, interface)
        return lambda: predict(convert_for_peer(features))

    def _set_up_record_prediction(self, train: Dataset, record: Mapping[str, object]) -> TimedFunction:
        transformer, model = (step for _, step in self._get_fitted_model(train, "pandas").steps)
        (_, (imputer, scaler), numeric_columns), (_, encoder, text_columns) = transformer.transformers_
        indicators = [
            (column, category)
            for column, categories in zip(text_columns, encoder.categories_, strict=True)
            for category in categories
        ]
        indicator_indices = {indicator: index for index, indicator in enumerate(indicators, len(numeric_columns))}

        def predict_record() -> np.ndarray:
            row = np.zeros((1, len(numeric_columns) + len(indicators)))
            numbers = np.array([record[column] for column in numeric_columns], float)
            imputed = np.where(np.isnan(numbers), imputer.statistics_, numbers)
            row[0, : len(numeric_columns)] = (imputed - scaler.mean_) / scaler.scale_
            indices = (indicator_indices.get((column, record[column])) for column in text_columns)
            row[0, [index for index in indices if index is not None]] = 1.0
            return model.predict(row)

        return predict_record


class RangeAwareScaler(StandardScaler):
    """Scales as foldml's logistic regression does. The two-valued columns are given, so finding them is not timed."""

    def __init__(self, ranges: tuple[tuple[int, float], ...] = ()) -> None:
        super().__init__()
        self.ranges = ranges

    def fit(self, X: np.ndarray, y: object = None) -> RangeAwareScaler:
        super().fit(X)
        for index, value_range in self.ranges:
            self.scale_[index] = value_range
        return self


def find_two_valued_ranges(x: np.ndarray) -> tuple[tuple[int, float], ...]:
    minima, maxima = x.min(axis=0), x.max(axis=0)
    is_two_valued = ((x == minima) | (x == maxima)).all(axis=0) & (minima < maxima)
    return tuple((index, float(maxima[index] - minima[index])) for index in np.flatnonzero(is_two_valued).tolist())


def add_scaler(estimator: BaseEstimator, ranges: tuple[tuple[int, float], ...] = ()) -> Pipeline:
    return make_pipeline(RangeAwareScaler(ranges), estimator)


def add_ordinal_encoder(estimator: BaseEstimator) -> Pipeline:
    """Encode text columns as ordinal codes, on which trees fit faster than on one-hot columns."""
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2)
    text_columns = make_column_selector(dtype_exclude="number")
    return make_pipeline(make_column_transformer((encoder, text_columns), remainder="passthrough"), estimator)


def add_one_hot_encoder(estimator: BaseEstimator) -> Pipeline:
    """Impute and standardize the numeric columns, and one-hot encode the text columns."""
    transformer = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), make_column_selector(dtype_exclude="number")),
    )
    return make_pipeline(transformer, estimator)


def score_predictions(test: Dataset, is_regression: bool, predictions: object) -> float:
    """Return R² for a regression, and accuracy otherwise."""
    return float((r2_score if is_regression else accuracy_score)(test.t, np.asarray(predictions)))


def score_held_out(test: Dataset, is_regression: bool, model: BaseEstimator) -> float:
    return score_predictions(test, is_regression, model.predict(test.x))


def center_dataset(dataset: Dataset) -> tuple[np.ndarray, np.ndarray]:
    return dataset.x - dataset.x.mean(axis=0), dataset.t - dataset.t.mean()


def score_coefficients(score: Callable[[np.ndarray], float], model: BaseEstimator) -> float:
    return score(model.coef_)


def compute_unexplained_variance(dataset: Dataset, coefficients: np.ndarray) -> float:
    """Return 1 − R² on the training rows."""
    return float(np.var(dataset.t - dataset.x @ coefficients) / np.var(dataset.t))


def compute_duality_gap(dataset: Dataset, alpha: float, coefficients: np.ndarray) -> float:
    """Return the lasso's duality gap, as a fraction of the objective at zero coefficients."""
    x, t = center_dataset(dataset)
    residual = t - x @ coefficients
    dual_point = residual * min(1, alpha / np.abs(x.T @ residual).max())
    primal = residual @ residual + 2 * alpha * np.abs(coefficients).sum()
    dual = t @ t - (t - dual_point) @ (t - dual_point)
    return float(abs(primal - dual) / (t @ t))


def compute_logistic_objective(train: Dataset, l1: float, l2: float, pipeline: Pipeline) -> float:
    """Return the penalized log loss, divided by the row count as foldml reports it."""
    coefficients = pipeline[-1].coef_
    penalty = l1 * np.abs(coefficients).sum() + l2 / 2 * np.square(coefficients).sum()
    log_likelihood = np.log(pipeline.predict_proba(train.x)[train.t[:, None] == pipeline.classes_]).sum()
    return float(penalty - log_likelihood) / len(train.t)
