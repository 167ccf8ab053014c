"""Inspection of fitted models."""

from foldml.explain._permutation import Importances, permutation

__all__ = ["Importances", "permutation"]
