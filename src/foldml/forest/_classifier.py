"""Forests as values of the `Classifier` and `Regressor` function types."""

from collections.abc import Callable
from dataclasses import dataclass, field

from returns.result import Result

from foldml._base.progress import Progress
from foldml._base.results import catch_resource_errors
from foldml._model.classifier import Fitted
from foldml.forest._fit import fit, fit_regression
from foldml.forest._model import Forest
from foldml.forest._predict import predict, predict_one, probabilities
from foldml.forest._settings import Settings
from foldml.table import Features, Labels


def to_fitted[L](model: Forest[L]) -> Fitted[Forest[L], L]:
    return Fitted(model, model.columns, predict, predict_one, None if model.classes is None else probabilities)


@dataclass(frozen=True, slots=True)
class ForestClassifier:
    settings: Settings
    progress: Progress | None = field(default=None, compare=False, repr=False)

    @catch_resource_errors
    def __call__[L](self, x: Features, t: Labels[L]) -> Result[Fitted[Forest[L], L], str]:
        return fit(x, t, self.settings, progress=self.progress).map(to_fitted)


@dataclass(frozen=True, slots=True)
class ForestRegressor:
    settings: Settings
    progress: Progress | None = field(default=None, compare=False, repr=False)

    @catch_resource_errors
    def __call__(self, x: Features, t: Labels[float]) -> Result[Fitted[Forest[float], float], str]:
        return fit_regression(x, t, self.settings, progress=self.progress).map(to_fitted)


def classifier[L](
    settings: Settings = Settings(), *, progress: Progress | None = None
) -> Callable[[Features, Labels[L]], Result[Fitted[Forest[L], L], str]]:
    """Return `fit` and `predict` as a `Classifier`.

    >>> classifier()([[1], [2], [8], [9]], ["a", "a", "b", "b"]).bind(lambda fitted: fitted.one([0]))
    <Success: a>
    """
    return ForestClassifier(settings, progress)


def regressor(
    settings: Settings = Settings(), *, progress: Progress | None = None
) -> Callable[[Features, Labels[float]], Result[Fitted[Forest[float], float], str]]:
    """Return `fit_regression` and `predict` as a `Regressor`.

    >>> regressor()([[1], [2]], [5, 5]).bind(lambda fitted: fitted.one([0]))
    <Success: 5.0>
    """
    return ForestRegressor(settings, progress)
