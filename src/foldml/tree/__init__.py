"""Exact decision trees: `Tree = Leaf | Branch`."""

from foldml._trees.formatting import label_text, side_text
from foldml._trees.nodes import Branch, Leaf, Tree
from foldml._trees.splits import CategorySplit, Side, Split
from foldml.tree._classifier import classifier, regressor
from foldml.tree._fit import fit, fit_distribution, fit_regression, pruning_path, regression_pruning_path
from foldml.tree._importances import importances
from foldml.tree._model import depth, fold, leaf_count, simplify
from foldml.tree._predict import predict, predict_one
from foldml.tree._pruning import PruningStep
from foldml.tree._render import render, to_dot
from foldml.tree._rules import Among, Between, Rule, rules
from foldml.tree._settings import Settings
from foldml.tree._steps import best_split, gini, majority

__all__ = [
    "Among",
    "Between",
    "Branch",
    "CategorySplit",
    "Leaf",
    "PruningStep",
    "Rule",
    "Settings",
    "Side",
    "Split",
    "Tree",
    "best_split",
    "classifier",
    "depth",
    "fit",
    "fit_distribution",
    "fit_regression",
    "fold",
    "gini",
    "importances",
    "label_text",
    "leaf_count",
    "majority",
    "predict",
    "predict_one",
    "pruning_path",
    "regression_pruning_path",
    "regressor",
    "render",
    "rules",
    "side_text",
    "simplify",
    "to_dot",
]
