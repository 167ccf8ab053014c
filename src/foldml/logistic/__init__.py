"""Multinomial logistic regression."""

from foldml.logistic._classifier import LogisticClassifier, classifier
from foldml.logistic._fit import fit
from foldml.logistic._model import LogisticModel
from foldml.logistic._predict import predict, predict_one, probabilities
from foldml.logistic._settings import GradientDescent, Settings
from foldml.logistic._softmax import cross_entropy, softmax

__all__ = [
    "GradientDescent",
    "LogisticClassifier",
    "LogisticModel",
    "Settings",
    "classifier",
    "cross_entropy",
    "fit",
    "predict",
    "predict_one",
    "probabilities",
    "softmax",
]
