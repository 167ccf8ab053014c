"""Adapters between scikit-learn estimators and foldml classifiers, in both directions. Requires the `sklearn` extra."""

from foldml.interop._from_sklearn import Estimator, SklearnModel, from_sklearn
from foldml.interop._to_sklearn import to_sklearn, to_sklearn_regressor

__all__ = ["Estimator", "SklearnModel", "from_sklearn", "to_sklearn", "to_sklearn_regressor"]
