"""A tree as a list of decision rules, one for each leaf."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from foldml._base.results import FoldmlError
from foldml._base.text import format_printable
from foldml._input import DateEncoding
from foldml._trees.constants import PRESENCE_THRESHOLD
from foldml._trees.formatting import DEFAULT_DIGITS, format_category_set, format_threshold, label_text
from foldml._trees.nodes import MAX_REPEATED_SIZE, Branch, Leaf, Tree, is_expandable, list_branches, require_tree
from foldml._trees.packing import SHARED_SUBTREES_MESSAGE, find_type_error
from foldml._trees.splits import CategorySplit, Side, Split

_MAX_BOUND_DIGITS = 17

type _ConditionKey = tuple[str, bool]
"""A column name, and whether the splits are categorical. Only an ill-formed tree has both for one column."""


@dataclass(frozen=True, slots=True)
class Between:
    """The condition `above < value <= up_to`, which a missing value also satisfies if `gaps` is true.

    An absent bound is infinite.
    """

    feature: str
    above: float = -math.inf
    up_to: float = math.inf
    gaps: bool = False
    dates: DateEncoding | None = field(default=None, repr=False)
    """For a date column, how its dates convert to the scale of the bounds."""

    def __str__(self) -> str:
        name = format_printable(self.feature)
        if self.above == PRESENCE_THRESHOLD:
            return f"{name} is missing"
        lower, upper = _format_bounds(self.above, self.up_to, self.dates)
        if self.up_to >= PRESENCE_THRESHOLD:
            condition = f"{name} is present" if self.above == -math.inf else f"{name} > {lower}"
        else:
            condition = f"{name} <= {upper}" if self.above == -math.inf else f"{lower} < {name} <= {upper}"
        return _append_missing_clause(condition, self.gaps)


@dataclass(frozen=True, slots=True)
class Among:
    """The condition `value in categories`, which a missing value also satisfies if `gaps` is true."""

    feature: str
    categories: frozenset[str]
    gaps: bool = False

    def __str__(self) -> str:
        name = format_printable(self.feature)
        if not self.categories:
            return f"{name} is missing"
        return _append_missing_clause(f"{name} in {format_category_set(self.categories)}", self.gaps)


def _format_bounds(lower: float, upper: float, dates: DateEncoding | None) -> tuple[str, str]:
    """Format both bounds with the fewest digits that distinguish them."""
    for digits in range(DEFAULT_DIGITS, _MAX_BOUND_DIGITS + 1):
        lower_text, upper_text = format_threshold(lower, dates, digits), format_threshold(upper, dates, digits)
        if lower_text != upper_text:
            break
    return lower_text, upper_text


def _append_missing_clause(condition: str, accepts_missing: bool) -> str:
    return f"({condition} or missing)" if accepts_missing else condition


@dataclass(frozen=True, slots=True)
class Rule[L]:
    """The label of a leaf and the conditions that lead to it, with at most one condition for each column."""

    conditions: tuple[Between | Among, ...]
    label: L

    def __str__(self) -> str:
        premise = " and ".join(map(str, self.conditions))
        return f"if {premise} then {label_text(self.label)}" if premise else f"always {label_text(self.label)}"


def rules[L](model: Tree[L]) -> tuple[Rule[L], ...]:
    """Return one rule for each leaf, from left to right.

    The rules cover the categories that the splits saw in training, and missing values in the columns that had any.
    If shared subtrees exceed the size limit, leaves that no row can reach are omitted, and if that is not enough,
    `FoldmlError` is raised.

    >>> for rule in rules(Branch(Split("width", 0.5, 0.0), Leaf("a"), Leaf("b"))):
    ...     print(rule)
    if width <= 0.5000 then a
    if width > 0.5000 then b
    """
    branches = list_branches(model)
    if (message := next(filter(None, map(find_type_error, branches)), None)) is not None:
        raise TypeError(message)
    domains = _infer_column_domains([branch.split for branch in branches])
    omits_unreachable, remaining_visits = not is_expandable(model), len(branches) + MAX_REPEATED_SIZE
    leaf_rules: list[Rule[L]] = []
    stack: list[tuple[Tree[L], Mapping[_ConditionKey, Between | Among]]] = [(model, {})]
    while stack:
        node, conditions = stack.pop()
        match require_tree(node):
            case Leaf(label):
                leaf_rules.append(Rule(tuple(conditions.values()), label))
            case Branch(split, left, right) as branch:
                if (remaining_visits := remaining_visits - 1) < 0:
                    raise FoldmlError(SHARED_SUBTREES_MESSAGE)
                key = split.feature, isinstance(split, CategorySplit)
                for side, child in ((Side.RIGHT, right), (Side.LEFT, left)):
                    condition = _restrict_condition(conditions.get(key, domains[key]), branch, side)
                    if not omits_unreachable or _is_satisfiable(condition):
                        stack.append((child, {**conditions, key: condition}))
    return tuple(leaf_rules)


def _infer_column_domains(splits: Sequence[Split | CategorySplit]) -> dict[_ConditionKey, Between | Among]:
    """Return, for each split column, the condition that accepts every value that the rules cover."""
    nullable_columns = {split.feature for split in splits if split.gaps is not None}
    categories_by_column: dict[str, set[str]] = {}
    date_encodings: dict[str, DateEncoding | None] = {}
    for split in splits:
        match split:
            case Split():
                date_encodings[split.feature] = split.dates
            case CategorySplit():
                categories_by_column.setdefault(split.feature, set()).update(split.left, split.right)
    conditions: list[Between | Among] = [
        *(Between(name, gaps=name in nullable_columns, dates=dates) for name, dates in date_encodings.items()),
        *(Among(name, frozenset(names), name in nullable_columns) for name, names in categories_by_column.items()),
    ]
    return {(condition.feature, isinstance(condition, Among)): condition for condition in conditions}


def _is_satisfiable(condition: Between | Among) -> bool:
    match condition:
        case Between():
            return condition.gaps or condition.above < condition.up_to
        case Among():
            return condition.gaps or bool(condition.categories)


def _restrict_condition[L](condition: Between | Among, branch: Branch[L], side: Side) -> Between | Among:
    """Intersect `condition` with the values that `branch` sends to `side`."""
    split = branch.split
    gaps = condition.gaps and (split.gaps or branch.larger) is side
    if isinstance(condition, Between) and isinstance(split, Split):
        # The threshold is the first argument, so that a NaN appears in the rule.
        above = max(split.threshold, condition.above) if side is Side.RIGHT else condition.above
        up_to = min(split.threshold, condition.up_to) if side is Side.LEFT else condition.up_to
        return Between(condition.feature, above, up_to, gaps, condition.dates)
    assert isinstance(condition, Among) and isinstance(split, CategorySplit)  # they have one `_ConditionKey`
    this_side, other_side = (split.left, split.right) if side is Side.LEFT else (split.right, split.left)
    categories = condition.categories - other_side if branch.larger is side else condition.categories & this_side
    return Among(condition.feature, categories, gaps)
