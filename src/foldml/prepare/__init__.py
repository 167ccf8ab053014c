"""Preprocessing steps, which are fitted on training rows and transform a raw table into a model's input."""

lazy from foldml._input import Order
lazy from foldml.prepare._date_parts import Part
lazy from foldml.prepare._dates import Dates, DatesRead, dates
lazy from foldml.prepare._impute import Fill, Fixed, Impute, Imputed, Mean, Median, MostFrequent, impute
lazy from foldml.prepare._missing_indicators import FlagGaps, GapsFlagged, flag_gaps
lazy from foldml.prepare._one_hot import OneHot, OneHotEncoded, one_hot
lazy from foldml.prepare._outliers import outlier_rows, without_outliers
lazy from foldml.prepare._pipeline import Pipeline, pipeline
lazy from foldml.prepare._polynomial import Expanded, Polynomial, polynomial
lazy from foldml.prepare._preparation import Preparation, apply, apply_one, fit, fit_apply
lazy from foldml.prepare._select_columns import Drop, Keep, Kept, drop, keep
lazy from foldml.prepare._standardize import Standardize, Standardized, standardize
lazy from foldml.prepare._step import FittedStep, Step

__all__ = [
    "Dates",
    "DatesRead",
    "Drop",
    "Expanded",
    "Fill",
    "FittedStep",
    "Fixed",
    "FlagGaps",
    "GapsFlagged",
    "Impute",
    "Imputed",
    "Keep",
    "Kept",
    "Mean",
    "Median",
    "MostFrequent",
    "OneHot",
    "OneHotEncoded",
    "Order",
    "Part",
    "Pipeline",
    "Polynomial",
    "Preparation",
    "Standardize",
    "Standardized",
    "Step",
    "apply",
    "apply_one",
    "dates",
    "drop",
    "fit",
    "fit_apply",
    "flag_gaps",
    "impute",
    "keep",
    "one_hot",
    "outlier_rows",
    "pipeline",
    "polynomial",
    "standardize",
    "without_outliers",
]
