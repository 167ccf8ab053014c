"""Metrics, each called as `(actual, predicted)`. Rows are weighted by the weights that `actual` carries."""

lazy from foldml.metrics._classification import (
    accuracy,
    balanced_accuracy,
    cost,
    f1,
    macro_f1,
    macro_precision,
    macro_recall,
    precision,
    recall,
)
lazy from foldml.metrics._confusion import ConfusionMatrix, confusion_matrix
lazy from foldml.metrics._curves import (
    PrecisionRecallCurve,
    RocCurve,
    ThresholdCurve,
    precision_recall_curve,
    roc_curve,
    threshold_curve,
)
lazy from foldml.metrics._metric import Metric, PredictionMetric, ProbabilityMetric, of_predictions, of_probabilities
lazy from foldml.metrics._probabilities import average_precision, log_loss, macro_roc_auc, roc_auc
lazy from foldml.metrics._regression import mae, r2, rmse
lazy from foldml.metrics._scoring import checked, probabilities_of, score, scores

__all__ = [
    "ConfusionMatrix",
    "Metric",
    "PrecisionRecallCurve",
    "PredictionMetric",
    "ProbabilityMetric",
    "RocCurve",
    "ThresholdCurve",
    "accuracy",
    "average_precision",
    "balanced_accuracy",
    "checked",
    "confusion_matrix",
    "cost",
    "f1",
    "log_loss",
    "macro_f1",
    "macro_precision",
    "macro_recall",
    "macro_roc_auc",
    "mae",
    "of_predictions",
    "of_probabilities",
    "precision",
    "precision_recall_curve",
    "probabilities_of",
    "r2",
    "recall",
    "rmse",
    "roc_auc",
    "roc_curve",
    "score",
    "scores",
    "threshold_curve",
]
