"""Classical machine learning as typed, pure functions.

Modules are used qualified (`from foldml import tree`), and each is imported only on request.
"""

from foldml._base.progress import Progress
from foldml._base.results import FoldmlError, cases, expect
from foldml._model.classifier import Classifier, Fitted, Predictor, Regressor, of_model
from foldml._model.probability import Distribution, Probabilities
from foldml.table import Column, Features, Labels, Row, Table

__all__ = [
    "Classifier",
    "Column",
    "Distribution",
    "Features",
    "Fitted",
    "FoldmlError",
    "Labels",
    "Predictor",
    "Probabilities",
    "Progress",
    "Regressor",
    "Row",
    "Table",
    "cases",
    "expect",
    "of_model",
]
