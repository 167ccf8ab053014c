"""The options that select a model and its settings."""

from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

from foldml.cli._options import declare_option
lazy from foldml import forest, linear, logistic, reports, tree

_model_option = partial(declare_option, "The model")


class Family(StrEnum):
    FOREST = "forest"
    TREE = "tree"
    LOGISTIC = "logistic"
    LINEAR = "linear"
    RIDGE = "ridge"
    LASSO = "lasso"


_FAMILIES_BY_OPTION = frozendict(
    {
        "trees": (Family.FOREST,),
        "threads": tuple(family for family in Family if family is not Family.TREE),
        "max_depth": (Family.FOREST, Family.TREE),
        "min_leaf": (Family.FOREST, Family.TREE),
        "pruning": (Family.TREE,),
        "l1": (Family.LOGISTIC,),
        "l2": (Family.LOGISTIC,),
        "alpha": (Family.RIDGE, Family.LASSO),
        "balanced": (Family.FOREST, Family.TREE, Family.LOGISTIC),
    }
)


@dataclass(frozen=True, slots=True)
class ModelOptions:
    model: Annotated[Family, _model_option("MODEL", "forest, tree, logistic, linear, ridge or lasso.")] = Family.FOREST
    trees: Annotated[int, _model_option("N", "The number of trees in a forest.")] = 100
    max_depth: Annotated[int | None, _model_option("N", "The maximum tree depth. By default, no limit.")] = None
    min_leaf: Annotated[int, _model_option("N", "The minimum number of rows in a leaf.")] = 1
    pruning: Annotated[float | None, _model_option("ALPHA", "The cost-complexity penalty of a single tree.")] = None
    l2: Annotated[float, _model_option("X", "Logistic regression's L2 penalty.")] = 1.0
    l1: Annotated[float, _model_option("X", "Logistic regression's L1 penalty.")] = 0.0
    alpha: Annotated[float | None, _model_option("X", "The ridge or lasso penalty. By default, cross-validated.")] = (
        None
    )
    balanced: Annotated[bool, _model_option("", "Give each class the same total weight.", "--balanced")] = False
    threads: Annotated[int | None, _model_option("N", "The maximum thread count. By default, all cores.")] = None

    def build_settings(self, seed: int) -> reports.Model:
        self._reject_inapplicable_options()
        match self.model:
            case Family.FOREST:
                return forest.Settings(
                    n_trees=self.trees,
                    max_depth=self.max_depth,
                    min_leaf=self.min_leaf,
                    balanced=self.balanced,
                    seed=seed,
                    threads=self.threads,
                )
            case Family.TREE:
                return tree.Settings(
                    max_depth=self.max_depth, min_leaf=self.min_leaf, pruning=self.pruning, balanced=self.balanced
                )
            case Family.LOGISTIC:
                return logistic.Settings(l2=self.l2, l1=self.l1, balanced=self.balanced, threads=self.threads)
            case Family.LINEAR:
                return linear.LeastSquares(threads=self.threads)
            case Family.RIDGE:
                if self.alpha is None:
                    return reports.TunedRidge(threads=self.threads)
                return linear.Ridge(alpha=self.alpha, threads=self.threads)
            case Family.LASSO:
                if self.alpha is None:
                    return reports.TunedLasso(threads=self.threads)
                return linear.Lasso(alpha=self.alpha, threads=self.threads)

    def _reject_inapplicable_options(self) -> None:
        defaults = ModelOptions()
        for name, families in _FAMILIES_BY_OPTION.items():
            if self.model not in families and getattr(self, name) != getattr(defaults, name):
                raise typer.BadParameter(
                    f"--{name.replace('_', '-')} has no effect on --model {self.model}; "
                    f"remove it, or pass --model {' or '.join(families)}."
                )
