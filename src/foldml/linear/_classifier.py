"""A linear model as a `Regressor`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from returns.result import Result

from foldml._base.results import catch_resource_errors
from foldml._model.classifier import Fitted
from foldml.linear._fit import fit
from foldml.linear._model import LinearModel
from foldml.linear._predict import predict, predict_one
from foldml.linear._settings import AnySettings, LeastSquares, Settings
from foldml.table import Features, Labels


@dataclass(frozen=True, slots=True)
class LinearRegressor:
    """The `Regressor` that `regressor` returns."""

    settings: Settings

    @catch_resource_errors
    def __call__(self, x: Features, t: Labels[float]) -> Result[Fitted[LinearModel, float], str]:
        return fit(x, t, self.settings).map(lambda model: Fitted(model, model.columns, predict, predict_one))


def regressor(
    settings: AnySettings = LeastSquares(),
) -> Callable[[Features, Labels[float]], Result[Fitted[LinearModel, float], str]]:
    """Return a `Regressor` that fits with `settings`, for pipelines and model selection.

    >>> from foldml.linear import Ridge
    >>> fitted = regressor(Ridge(alpha=2))({"size": [1, 2, 3]}, [2, 4, 6]).unwrap()
    >>> round(fitted.one({"size": 4}).unwrap(), 9)
    6.0
    """
    return LinearRegressor(cast(Settings, settings))  # `AnySettings` has no other subclass, and `fit` validates it
