"""The settings of a forest, and their validation."""

from dataclasses import dataclass, field

from returns.result import Result

from foldml import limits
from foldml._base import checks
from foldml._base.results import OK
from foldml._runtime.cpu import resolve_thread_count
from foldml._trees.exact import GrowthLimits, validate_growth_limits


@dataclass(frozen=True, slots=True)
class PerSplit:
    """Each node samples `count` columns. The default is ⌊√columns⌋ for classification, and all for regression.

    The forest predicts the most probable class.
    """

    count: int | None = None


@dataclass(frozen=True, slots=True)
class PerTree:
    """Each tree samples `count` columns once, with `java.util.Random`, as the forest of the series does.

    The forest predicts the majority vote of its trees, which can differ from the most probable class.
    """

    count: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    """The settings of a forest. The default is 100 fully grown trees, on all CPUs."""

    n_trees: int = 100
    features: PerSplit | PerTree = PerSplit()
    max_depth: int | None = None
    min_leaf: int = 1
    """The minimum number of rows in a leaf. A row counts as often as the bootstrap drew it."""
    balanced: bool = False
    """Whether to give every class the same total weight."""
    seed: int = 0
    threads: int | None = field(default=None, compare=False)
    """The number of threads for fitting and prediction. It never changes a result, so equality ignores it."""


def validate_settings(settings: Settings) -> Result[tuple[GrowthLimits, int], str]:
    """Return the limits on each tree and the number of threads."""
    return Result.do(
        (growth_limits, thread_count)
        for _ in checks.validate_type("settings", settings, Settings)
        for _ in checks.validate_integer("n_trees", settings.n_trees, 1, limits.TREES)
        for _ in checks.validate_type("features", settings.features, PerSplit, PerTree)
        for _ in _validate_column_count(settings.features)
        for _ in checks.validate_boolean("balanced", settings.balanced)
        for _ in checks.validate_seed(settings.seed)
        for growth_limits in validate_growth_limits(settings.max_depth, settings.min_leaf)
        for thread_count in resolve_thread_count(settings.threads)
    )


def _validate_column_count(features: PerSplit | PerTree) -> Result[None, str]:
    if isinstance(features, PerSplit) and features.count is None:
        return OK
    return checks.validate_integer(f"{type(features).__name__}.count", features.count, 1).map(lambda _: None)
