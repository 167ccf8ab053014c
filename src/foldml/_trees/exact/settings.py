"""The settings that single trees and forests share."""

from typing import NamedTuple

from returns.result import Result, Success

from foldml._base import checks
from foldml._base.results import OK


class GrowthLimits(NamedTuple):
    max_depth: int | None
    min_leaf: int
    max_features: int = 0
    """The number of columns that each node samples. With 0, it searches all columns in order."""


def validate_growth_limits(max_depth: int | None, min_leaf: int) -> Result[GrowthLimits, str]:
    depth_result: Result[int | None, str] = (
        Success(None) if max_depth is None else checks.validate_integer("max_depth", max_depth, 0)
    )
    return depth_result.bind(
        lambda depth: checks.validate_integer("min_leaf", min_leaf, 1).map(lambda size: GrowthLimits(depth, size))
    )


def require_unbalanced(balanced: bool) -> Result[None, str]:
    """Reject class balancing in a regression."""
    if not balanced:
        return OK
    return checks.report_invalid_value(
        "balanced", balanced, "False, because regression has no classes; pass weights instead"
    )
