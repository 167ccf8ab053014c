"""Text splits with many classes, whose best ordering is chosen by the Gram matrix of the categories."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

from foldml import expect, forest, tree
from foldml._trees.exact import frontier, grower
from foldml.tree import Leaf, Settings
from tests.tree import oracle


def generate_subsets(rows, column):
    """Yield the lists of left categories of docs/rules.md: the prefixes for each class, and then the singletons."""
    categories = oracle.list_values(rows, column)
    class_weights = {name: Counter() for name in categories}
    for row in rows:
        if row.cells[column] is not None:
            class_weights[row.cells[column]][row.target] += row.weight
    classes = sorted({row.target for row in rows})
    for label in classes[:1] if len(classes) == 2 or len(categories) <= 2 else classes:
        order = sorted(categories, key=lambda name: -class_weights[name][label] / class_weights[name].total())
        yield [set(order[:size]) for size in range(1, len(order))]
    yield [{name} for name in categories] if len(categories) > 1 else []


def compute_purity(rows):
    class_weights = Counter()
    for row in rows:
        class_weights[row.target] += row.weight.numerator
    return Fraction(sum(weight**2 for weight in class_weights.values()), class_weights.total())


def find_best_partition(rows, min_leaf):
    """Return (column, left rows, right rows) of the first best candidate, or `None`. The weights are integers."""
    candidates = []
    for column in rows[0].cells:
        candidates += [(column, *sides) for _, *sides in oracle.list_presence_partitions(rows, column, min_leaf)]
        for subsets in generate_subsets(rows, column):
            partitions = [*oracle.generate_partitions(rows, column, s.__contains__, min_leaf) for s in subsets]
            partitions.sort(key=lambda partition: partition[0] is tree.Side.RIGHT)
            candidates += [(column, left, right) for _, left, right in partitions]
    return max(candidates, key=lambda candidate: sum(map(compute_purity, candidate[1:])), default=None)


def make_table(seed):
    """Categories are independent of the classes, nested in them, or periodic; the last two tie almost everywhere."""
    random = np.random.default_rng(seed)
    class_count, category_count = random.integers(16, 40), random.choice([3, 7, 19, 26])
    t = np.arange(class_count * random.integers(1, 5)) % class_count
    independent = random.integers(0, category_count, len(t))
    structured = [independent, t % category_count, np.arange(len(t)) % category_count][seed % 3]
    missing_fraction = random.choice([0, 0, 0.2])
    x = {
        name: [None if random.random() < missing_fraction else f"v{code:02}" for code in codes]
        for name, codes in (("a", structured), ("b", random.integers(0, 3, len(t))))
    }
    low, high = [(1, 2), (1, 4), (500, 501), (10**13, 10**13 + 2)][seed % 4]
    return x, t.tolist(), random.integers(low, high, len(t)).tolist(), int(random.choice([1, 1, 3, 12]))


@pytest.mark.parametrize("seed", range(36))
def test_category_split_is_the_first_best_candidate(seed):
    x, t, weights, min_leaf = make_table(seed)
    model = expect(tree.fit(x, t, Settings(max_depth=2, min_leaf=min_leaf), weights=weights))
    queue = [(model, oracle.make_examples(x, t, weights), 0)]
    for node, rows, depth in queue:
        expected = None if depth == 2 or oracle.compute_gini(rows) == 0 else find_best_partition(rows, min_leaf)
        assert isinstance(node, Leaf) == (expected is None)
        if expected is not None:
            left, right = oracle.partition_rows(node, rows)
            assert (node.split.feature, left, right) == expected
            queue += (node.left, left, depth + 1), (node.right, right, depth + 1)


def test_thousands_of_classes_and_the_most_categories_split_exactly():
    """Each category has four classes of its own, so the best split isolates the one category with heavier classes."""
    t = [*range(4096)] * 2 + [4 * 700 + offset for offset in range(4)]
    x = {"a": [f"v{label // 4:04}" for label in t]}
    split = expect(tree.best_split(x, t)).unwrap()
    assert list(split.left) == ["v0700"] and len(split.right) == 1023


def test_dividing_for_interrupts_bounds_each_call_and_changes_no_tree(monkeypatch):
    random = np.random.default_rng(0)
    x, t = {"a": random.normal(size=600), "b": random.choice(list("pqrstuvw"), 600)}, random.integers(0, 60, 600)
    settings = forest.Settings(n_trees=5, threads=1)
    undivided = expect(forest.fit(x, t, settings))
    split_level, operation_counts = grower.split_level, []

    def record_operations(data, constraints, part):
        row_counts = np.diff(part.offsets[: part.node_count + 1 : 1 + part.is_paired])[:-1]
        operation_counts.append(2 * row_counts @ part.class_counts[: len(row_counts)])
        return split_level(data, constraints, part)

    monkeypatch.setattr(frontier, "_MAX_CALL_OPERATIONS", 5_000)
    monkeypatch.setattr(grower, "split_level", record_operations)
    assert expect(forest.fit(x, t, settings)) == undivided
    assert 0 < max(operation_counts) <= 5_000
