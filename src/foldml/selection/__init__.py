"""Evaluation of classifiers on held-out rows, and model selection."""

lazy from foldml.selection._cross_validate import CrossValidation, FoldScores, cross_validate
lazy from foldml.selection._evaluate import Comparison, Score, compare, evaluate
lazy from foldml.selection._experiment import Experiment, Search, best
lazy from foldml.selection._out_of_fold import OutOfFold, out_of_fold, out_of_fold_probabilities
lazy from foldml.selection._search import experiments, search
lazy from foldml.selection._threshold import Thresholded, tuned_threshold, with_threshold

__all__ = [
    "Comparison",
    "CrossValidation",
    "Experiment",
    "FoldScores",
    "OutOfFold",
    "Score",
    "Search",
    "Thresholded",
    "best",
    "compare",
    "cross_validate",
    "evaluate",
    "experiments",
    "out_of_fold",
    "out_of_fold_probabilities",
    "search",
    "tuned_threshold",
    "with_threshold",
]
