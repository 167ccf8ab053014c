"""Train/test and train/validation/test splits, and cross-validation folds."""

from foldml.holdout._folds import Fold, folds
from foldml.holdout._inner_folds import resolve_folds as resolve_folds
from foldml.holdout._settings import (
    AtRandom,
    By,
    ByClass,
    ByGroup,
    ByTime,
    Folds,
    Given,
    Grouped,
    Shuffled,
    Stratified,
    TimeOrdered,
)
from foldml.holdout._splits import TrainTest, TrainValidationTest, train_test, train_validation_test

__all__ = [
    "AtRandom",
    "By",
    "ByClass",
    "ByGroup",
    "ByTime",
    "Fold",
    "Folds",
    "Given",
    "Grouped",
    "Shuffled",
    "Stratified",
    "TimeOrdered",
    "TrainTest",
    "TrainValidationTest",
    "folds",
    "train_test",
    "train_validation_test",
]
