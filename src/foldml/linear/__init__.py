"""Least squares, ridge and lasso."""

lazy from foldml.linear._chunks import Chunk, fit_chunks
lazy from foldml.linear._classifier import LinearRegressor, regressor
lazy from foldml.linear._cross_validation import AlphaChoice, lasso_cv, ridge_cv
lazy from foldml.linear._fit import fit, lasso, ridge
lazy from foldml.linear._inference import StandardErrors, standard_errors
lazy from foldml.linear._model import LinearModel, coefficient_abs_sum, model, soft_threshold, zero_coefficients
lazy from foldml.linear._path import Path, lasso_path, ridge_path
lazy from foldml.linear._predict import predict, predict_one
lazy from foldml.linear._settings import Lasso, LeastSquares, Ridge, Settings
lazy from foldml.linear._statistics import Statistics, merge, solve, statistics

__all__ = [
    "AlphaChoice",
    "Chunk",
    "Lasso",
    "LeastSquares",
    "LinearModel",
    "LinearRegressor",
    "Path",
    "Ridge",
    "Settings",
    "StandardErrors",
    "Statistics",
    "coefficient_abs_sum",
    "fit",
    "fit_chunks",
    "lasso",
    "lasso_cv",
    "lasso_path",
    "merge",
    "model",
    "predict",
    "predict_one",
    "regressor",
    "ridge",
    "ridge_cv",
    "ridge_path",
    "soft_threshold",
    "solve",
    "standard_errors",
    "statistics",
    "zero_coefficients",
]
