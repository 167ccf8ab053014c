"""Constructors of the scikit-learn estimators. scikit-learn is imported only when one of them is called."""

from returns.result import Failure

from foldml._base.extras import require_extra
from foldml._model.classifier import Classifier, Regressor
lazy from foldml.interop._estimators import FoldmlClassifier, FoldmlRegressor


def to_sklearn[L](classifier: Classifier[L]) -> FoldmlClassifier:
    """Wrap `classifier` as a scikit-learn estimator whose parameters are the fields of its settings.

    Like any scikit-learn estimator, it raises an exception instead of returning a `Failure`.

    >>> from foldml import tree
    >>> estimator = to_sklearn(tree.classifier()).set_params(max_depth=1)
    >>> estimator.fit([[1], [2]], ["small", "large"]).predict([[3]]).tolist()
    ['large']
    """
    _require_sklearn()
    return FoldmlClassifier(classifier)


def to_sklearn_regressor(regressor: Regressor) -> FoldmlRegressor:
    """Wrap `regressor` as a scikit-learn estimator, as `to_sklearn` does for a classifier.

    >>> from foldml import linear
    >>> to_sklearn_regressor(linear.regressor()).fit([[1], [2]], [10, 20]).predict([[3]]).round(9).tolist()
    [30.0]
    """
    _require_sklearn()
    return FoldmlRegressor(regressor)


def _require_sklearn() -> None:
    if isinstance(extra_check := require_extra("sklearn", "sklearn"), Failure):
        raise ModuleNotFoundError(extra_check.failure(), name="sklearn")
