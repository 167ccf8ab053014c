"""A slow reference implementation of the tree, written directly from docs/rules.md in exact fractions."""

import sys
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, pairwise

from foldml.tree import Branch, Leaf, Side, Split


@dataclass(frozen=True)
class Example:
    cells: dict
    target: object
    weight: Fraction = Fraction(1)


def make_examples(x, t, weights=None):
    weights = [1] * len(t) if weights is None else weights
    rows = [dict(zip(x, cells, strict=True)) for cells in zip(*x.values(), strict=True)]
    return [
        Example(row, target, Fraction(weight)) for row, target, weight in zip(rows, t, weights, strict=True) if weight
    ]


def sum_weights(rows):
    return sum(row.weight for row in rows)


def sum_class_weights(rows):
    class_weights = Counter()
    for row in rows:
        class_weights[row.target] += row.weight
    return class_weights


def compute_gini(rows):
    return 1 - sum((weight / sum_weights(rows)) ** 2 for weight in sum_class_weights(rows).values())


def find_majority(rows):
    class_weights = sum_class_weights(rows)
    return max(class_weights, key=class_weights.get)  # `max` returns the first maximum in insertion order


def compute_mean(rows):
    return sum(row.weight * Fraction(row.target) for row in rows) / sum_weights(rows)


def compute_variance(rows):
    mean = compute_mean(rows)
    return sum(row.weight * (Fraction(row.target) - mean) ** 2 for row in rows) / sum_weights(rows)


def compute_split_impurity(criterion, left, right):
    return (sum_weights(left) * criterion(left) + sum_weights(right) * criterion(right)) / sum_weights(left + right)


def list_values(rows, column):
    return sorted({row.cells[column] for row in rows} - {None})


def generate_partitions(rows, column, goes_left, min_leaf):
    """Yield (side of the missing values, left rows, right rows) for each side that missing values can take."""
    has_missing = any(row.cells[column] is None for row in rows)
    for missing_side in (Side.LEFT, Side.RIGHT) if has_missing else (None,):
        left, right = [], []
        for row in rows:
            is_left = missing_side is Side.LEFT if row.cells[column] is None else goes_left(row.cells[column])
            (left if is_left else right).append(row)
        if min(len(left), len(right)) >= min_leaf:
            yield missing_side, left, right


def list_presence_partitions(rows, column, min_leaf):
    """Return the partition into present and missing values, which only a column with one value has."""
    partitions = generate_partitions(rows, column, lambda _: True, min_leaf)
    return list(partitions) if len(list_values(rows, column)) == 1 else []


def generate_candidates(rows, column, criterion, min_leaf):
    for missing_side, left, right in list_presence_partitions(rows, column, min_leaf):
        yield (
            Split(column, sys.float_info.max, compute_split_impurity(criterion, left, right), missing_side),
            left,
            right,
        )
    for low, high in pairwise(list_values(rows, column)):
        midpoint = float((Fraction(low) + Fraction(high)) / 2)
        threshold = low if midpoint == high else midpoint
        for missing_side, left, right in generate_partitions(
            rows, column, lambda value, low=low: value <= low, min_leaf
        ):
            yield Split(column, threshold, compute_split_impurity(criterion, left, right), missing_side), left, right


def find_min_subset_impurity(rows, column, criterion):
    """Return the minimum impurity over all subsets of the categories of `column`, or `None` if it has no split."""
    categories = list_values(rows, column)
    subsets = (subset for size in range(1, len(categories)) for subset in combinations(categories, size))
    partitions = [*generate_partitions(rows, column, subset.__contains__, 1) for subset in subsets]
    partitions += list_presence_partitions(rows, column, 1)
    return min((compute_split_impurity(criterion, left, right) for _, left, right in partitions), default=None)


def grow_tree(rows, criterion=compute_gini, max_depth=None, min_leaf=1, sample_columns=None):
    """`sample_columns(rows)` returns the columns of a node and the sampler of each child. By default, use all."""
    leaf = Leaf(find_majority(rows) if criterion is compute_gini else compute_mean(rows))
    if max_depth == 0 or criterion(rows) == 0:
        return leaf
    columns, left_sampler, right_sampler = sample_columns(rows) if sample_columns else (rows[0].cells, None, None)
    candidates = [*generate_candidates(rows, column, criterion, min_leaf) for column in columns]
    if not candidates:
        return leaf
    split, left, right = min(candidates, key=lambda candidate: candidate[0].impurity)  # the first minimum
    child_depth = None if max_depth is None else max_depth - 1
    return Branch(
        split,
        grow_tree(left, criterion, child_depth, min_leaf, left_sampler),
        grow_tree(right, criterion, child_depth, min_leaf, right_sampler),
        Side.RIGHT if sum_weights(right) > sum_weights(left) else Side.LEFT,
    )


def predict(tree, cells):
    while isinstance(tree, Branch):
        split, value = tree.split, cells[tree.split.feature]
        if value is None:
            side = split.gaps or tree.larger
        elif isinstance(split, Split):
            side = Side.LEFT if value <= split.threshold else Side.RIGHT
        else:
            side = Side.LEFT if value in split.left else Side.RIGHT if value in split.right else tree.larger
        tree = tree.left if side is Side.LEFT else tree.right
    return tree.label


def partition_rows(branch, rows):
    stump = Branch(branch.split, Leaf(Side.LEFT), Leaf(Side.RIGHT), branch.larger)
    return [[row for row in rows if predict(stump, row.cells) is side] for side in Side]


def sum_gains(tree, rows, criterion):
    if isinstance(tree, Leaf):
        return Counter()
    left, right = partition_rows(tree, rows)
    decrease = criterion(rows) - compute_split_impurity(criterion, left, right) if left and right else 0
    gains = Counter({tree.split.feature: sum_weights(rows) * decrease})
    return gains + sum_gains(tree.left, left, criterion) + sum_gains(tree.right, right, criterion)


def compute_importances(tree, rows, criterion):
    gains = sum_gains(tree, rows, criterion)
    return {column: float(gains[column] / (gains.total() or 1)) for column in rows[0].cells}


def is_close(actual, expected):
    return abs(actual - expected) <= 1e-11 * max(abs(expected), 1e-3)


def assert_trees_match(actual, expected):
    """Assert equality, except that impurities and means may differ from the exact fractions by rounding."""
    assert type(actual) is type(expected), (actual, expected)
    if isinstance(actual, Leaf):
        assert is_close(actual.label, expected.label) if isinstance(expected.label, Fraction) else actual == expected
        return
    assert actual.split.feature == expected.split.feature
    assert (actual.split.threshold, actual.split.gaps) == (expected.split.threshold, expected.split.gaps)
    assert is_close(actual.split.impurity, expected.split.impurity)
    assert actual.larger is expected.larger
    assert_trees_match(actual.left, expected.left)
    assert_trees_match(actual.right, expected.right)
