"""The tests that send a row to the left or the right child of a branch."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from numbers import Real

from foldml._input import DateEncoding, format_date
from foldml._trees.constants import PRESENCE_THRESHOLD


class Side(Enum):
    """One of the two children of a branch."""

    LEFT = "left"
    RIGHT = "right"

    def __repr__(self) -> str:
        return f"Side.{self.name}"


@dataclass(frozen=True, slots=True, repr=False)
class Split:
    """A split of a numeric or date column. A value at or below `threshold` goes left.

    `gaps` is the side of missing values, or `None` if the node had none in training. A threshold equal to the largest
    float separates present values from missing ones.
    """

    feature: str
    threshold: float
    impurity: float
    gaps: Side | None = None
    dates: DateEncoding | None = None
    """For a date column, how its dates convert to the scale of `threshold`."""

    def __post_init__(self) -> None:
        # A Fraction or a float32 would compare differently in Python than its float64 does in the kernel.
        if type(self.threshold) not in (float, int, bool) and is_number(self.threshold):
            object.__setattr__(self, "threshold", float(self.threshold))

    def __reduce__(self) -> tuple[object, ...]:  # several times as fast as the default of a dataclass with slots
        return type(self), (self.feature, self.threshold, self.impurity, self.gaps, self.dates)

    def __repr__(self) -> str:
        threshold = repr(self.threshold)
        if self.dates is not None and is_well_typed(self) and abs(self.threshold) < PRESENCE_THRESHOLD:
            threshold += f" ({format_date(self.threshold, self.dates)})"
        return f"Split(feature={self.feature!r}, threshold={threshold}, impurity={self.impurity!r}, gaps={self.gaps!r})"


@dataclass(frozen=True, slots=True)
class CategoryDomain:
    """The categories that a model knows for one column, among which a new value is matched."""

    categories: tuple[str, ...]
    is_exact: bool
    """Whether text matches only as written, as in a model from a format 1 file."""


@dataclass(frozen=True, slots=True)
class CategorySplit:
    """A split of a text column. `left` and `right` hold the categories that went to each side in training.

    `gaps` is the side of missing values, or `None` if the node had none in training.
    """

    feature: str
    left: frozenset[str]
    right: frozenset[str]
    impurity: float
    gaps: Side | None = None
    domain: CategoryDomain | None = field(default=None, kw_only=True, compare=False, repr=False)
    """Set by a fit. Without it, a training category that never reached this split could be mistaken for a variant
    spelling of one that did."""


def is_well_typed(split: object) -> bool:
    """Return whether `split` is a split whose fields have their declared types."""
    match split:
        case Split():
            has_valid_test = is_number(split.threshold) and type(split.threshold) is not bool
            has_valid_test &= split.dates is None or isinstance(split.dates, DateEncoding)
        case CategorySplit():
            has_valid_test = _is_category_set(split.left) and _is_category_set(split.right)
            has_valid_test &= split.domain is None or isinstance(split.domain, CategoryDomain)
        case _:
            return False
    has_valid_side = split.gaps is None or isinstance(split.gaps, Side)
    return has_valid_test and has_valid_side and isinstance(split.feature, str) and is_number(split.impurity)


def is_number(value: object) -> bool:
    if type(value) is float:
        return True
    try:
        return isinstance(value, Real) and isinstance(float(value), float)
    except OverflowError, TypeError:  # a huge integer, or a NumPy timedelta
        return False


def _is_category_set(value: object) -> bool:
    return isinstance(value, frozenset) and all(isinstance(category, str) for category in value)


def infer_category_domains(splits: Iterable[CategorySplit]) -> dict[str, CategoryDomain]:
    """Return the union of the categories that `splits` know for each column. It is exact if any of them is."""
    categories: dict[str, set[str]] = {}
    merged_domains: set[tuple[str, int]] = set()  # by identity, because all splits of a fitted column share one
    is_exact = False
    for split in splits:
        categories.setdefault(split.feature, set()).update(split.left, split.right)
        if split.domain is not None and (key := (split.feature, id(split.domain))) not in merged_domains:
            merged_domains.add(key)
            categories[split.feature].update(split.domain.categories)
            is_exact |= split.domain.is_exact
    return {name: CategoryDomain(tuple(sorted(names)), is_exact) for name, names in categories.items()}
