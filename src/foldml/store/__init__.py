"""Saving models to files that hold only data. A family is imported only when a file needs it."""

from foldml.store._envelope import VERSION
from foldml.store._files import Saved, inspect, load, save
from foldml.store._kinds import (
    Kind,
    ModelKind,
    any_model,
    distribution_tree,
    fitted,
    forest,
    linear,
    logistic,
    pipeline,
    preparation,
    thresholded,
    tree,
)

__all__ = [
    "VERSION",
    "Kind",
    "ModelKind",
    "Saved",
    "any_model",
    "distribution_tree",
    "fitted",
    "forest",
    "inspect",
    "linear",
    "load",
    "logistic",
    "pipeline",
    "preparation",
    "save",
    "thresholded",
    "tree",
]
