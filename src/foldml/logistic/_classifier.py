"""Logistic regression as the function type `(X, t) -> (X -> labels)`."""

from collections.abc import Callable
from dataclasses import dataclass

from returns.result import Result

from foldml._base.results import catch_resource_errors
from foldml._model.classifier import Fitted
from foldml.logistic._fit import fit
from foldml.logistic._model import LogisticModel
from foldml.logistic._predict import predict, predict_one, probabilities
from foldml.logistic._settings import GradientDescent, Settings
from foldml.table import Features, Labels


@dataclass(frozen=True, slots=True)
class LogisticClassifier:
    """The callable that `classifier` returns. It supports equality, `repr` and pickling.

    >>> classifier()
    LogisticClassifier(settings=Settings(l2=1.0, l1=0.0, balanced=False))
    """

    settings: Settings | GradientDescent

    @catch_resource_errors
    def __call__[L](self, x: Features, t: Labels[L]) -> Result[Fitted[LogisticModel[L], L], str]:
        return fit(x, t, self.settings).map(
            lambda model: Fitted(model, model.columns, predict, predict_one, probabilities)
        )


def classifier[L](
    settings: Settings | GradientDescent = Settings(),
) -> Callable[[Features, Labels[L]], Result[Fitted[LogisticModel[L], L], str]]:
    """Return logistic regression as a `Classifier`, for pipelines and model selection.

    >>> classifier()({"size": [1, 2]}, ["small", "large"]).bind(lambda fitted: fitted.one({"size": 3}))
    <Success: large>
    """
    return LogisticClassifier(settings)
