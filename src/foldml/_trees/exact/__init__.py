"""The exact grower of single trees and forests. It considers every threshold, and compares splits without rounding."""

from foldml._trees.exact._kernels.state import Frontier, GrownNodes, TrainingData
from foldml._trees.exact.frontier import RootSamples, sample_all_rows
from foldml._trees.exact.grower import find_branches, grow_and_summarize_trees, grow_trees, pack_grown_nodes
from foldml._trees.exact.settings import GrowthLimits, require_unbalanced, validate_growth_limits
from foldml._trees.exact.training_set import TrainingSet, prepare_classification, prepare_regression

__all__ = [
    "Frontier",
    "GrownNodes",
    "GrowthLimits",
    "RootSamples",
    "TrainingData",
    "TrainingSet",
    "find_branches",
    "grow_and_summarize_trees",
    "grow_trees",
    "pack_grown_nodes",
    "prepare_classification",
    "prepare_regression",
    "require_unbalanced",
    "sample_all_rows",
    "validate_growth_limits",
]
