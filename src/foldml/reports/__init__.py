"""Complete analyses of a raw table, as values that print as text and display in a notebook."""

lazy from foldml.reports._compare import Comparison, Standing, compare
lazy from foldml.reports._depths import Depths, depths
lazy from foldml.reports._describe import Description, describe
lazy from foldml.reports._evaluate import ClassOutcome, ClassScores, Evaluation, NumberOutcome, evaluate
lazy from foldml.reports._fit import Fit, Model, TunedLasso, TunedRidge, fit
lazy from foldml.reports._inspection import column_kinds, unseen_categories
lazy from foldml.reports._predict import predictions
lazy from foldml.reports._regularize import Regularization, Trial, regularize
lazy from foldml.reports._report import Report
lazy from foldml.reports._setup import Kind, Setup, Subject
lazy from foldml.reports._training_summary import TrainingSummary

__all__ = [
    "ClassOutcome",
    "ClassScores",
    "Comparison",
    "Depths",
    "Description",
    "Evaluation",
    "Fit",
    "Kind",
    "Model",
    "NumberOutcome",
    "Regularization",
    "Report",
    "Setup",
    "Standing",
    "Subject",
    "TrainingSummary",
    "Trial",
    "TunedLasso",
    "TunedRidge",
    "column_kinds",
    "compare",
    "depths",
    "describe",
    "evaluate",
    "fit",
    "predictions",
    "regularize",
    "unseen_categories",
]
