"""Random forests of exact decision trees."""

from foldml.forest._classifier import classifier, regressor
from foldml.forest._fit import fit, fit_regression
from foldml.forest._model import Forest, Sample
from foldml.forest._out_of_bag import out_of_bag_score
from foldml.forest._predict import majority_vote, predict, predict_one, probabilities
from foldml.forest._sampling import bootstrap_sample, choose_columns
from foldml.forest._settings import PerSplit, PerTree, Settings

__all__ = [
    "Forest",
    "PerSplit",
    "PerTree",
    "Sample",
    "Settings",
    "bootstrap_sample",
    "choose_columns",
    "classifier",
    "fit",
    "fit_regression",
    "majority_vote",
    "out_of_bag_score",
    "predict",
    "predict_one",
    "probabilities",
    "regressor",
]
