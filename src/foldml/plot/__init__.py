"""Figures of models and scores. Requires the `plot` extra. Nothing here uses pyplot or changes its global state."""

from foldml.plot._bars import importances
from foldml.plot._curves import alphas, coefficients, curves, loss, scores
from foldml.plot._figure import format_of, save
from foldml.plot._predictions import confusion, predicted, roc
from foldml.plot._report import report
from foldml.plot._tree import tree

__all__ = [
    "alphas",
    "coefficients",
    "confusion",
    "curves",
    "format_of",
    "importances",
    "loss",
    "predicted",
    "report",
    "roc",
    "save",
    "scores",
    "tree",
]
