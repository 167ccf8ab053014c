"""The settings of a tree, and their validation."""

from dataclasses import dataclass

from returns.result import Result

from foldml._base import checks
from foldml._trees.exact import GrowthLimits, validate_growth_limits


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """The settings of a tree. By default, the tree grows until every leaf is pure."""

    max_depth: int | None = None
    min_leaf: int = 1
    """The minimum number of rows in a leaf, regardless of their weights."""
    pruning: float | None = None
    """The cost-complexity alpha. A subtree stays only if it decreases the impurity by more than this per added leaf."""
    balanced: bool = False
    """Whether to give every class the same total weight."""


def validate_settings(settings: Settings) -> Result[GrowthLimits, str]:
    return (
        checks.validate_type("settings", settings, Settings)
        .bind(lambda _: checks.validate_boolean("balanced", settings.balanced))
        .bind(lambda _: checks.validate_number("pruning", 0.0 if settings.pruning is None else settings.pruning, 0.0))
        .bind(lambda _: validate_growth_limits(settings.max_depth, settings.min_leaf))
    )
