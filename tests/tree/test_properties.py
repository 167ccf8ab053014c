"""The tie-breaking rules and the invariances of a tree."""

import copy
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from foldml import expect, tree
from foldml.tree import Branch, Leaf, Settings, Side, Split
from tests.tree import oracle, strategies

ANY_CELLS = st.sampled_from([strategies.SMALL_INTEGERS, strategies.WITH_MISSING, strategies.CATEGORIES])
FITS = st.sampled_from(
    [(tree.fit, strategies.CLASSES), (tree.fit_regression, st.sampled_from([0.1, 0.2, 0.3, 0.9, 1e9]))]
)
# The large weights exceed the node weight up to which floats detect ties, and so exercise the exact comparison.
UNIFORM_WEIGHTS = st.sampled_from([1, 1_000, 10**12])


def extract_splits(model):
    return tree.fold(model, lambda _: None, lambda node, left, right: (node.split, left, right))


@given(st.lists(strategies.CLASSES, min_size=1))
def test_tied_majority_is_the_first_label(labels):
    counts = Counter(labels)
    assert expect(tree.majority(labels)) == next(label for label in labels if counts[label] == max(counts.values()))


@given(st.data(), ANY_CELLS, FITS, UNIFORM_WEIGHTS)
def test_earlier_column_wins_a_tie(data, cells, task, weight):
    fit, targets = task
    x, t = data.draw(strategies.tables(cells, targets))
    duplicated = x | {f"copy of {name}": column for name, column in x.items()}
    assert fit(duplicated, t, weights=[weight] * len(t)) == fit(x, t, weights=[weight] * len(t))


@given(st.lists(strategies.CLASSES, min_size=2, max_size=90), UNIFORM_WEIGHTS)
def test_lower_threshold_wins_a_tie(half, weight):
    assume(len(set(half)) > 1)
    t = half + half[::-1]
    stump = expect(tree.fit({"x": np.arange(len(t)) * 0.5}, t, Settings(max_depth=1), weights=[weight] * len(t)))
    assert stump.split.threshold < len(half) / 2


@given(st.floats(allow_nan=False, min_value=-1e300, max_value=1e300))
def test_a_value_equal_to_the_threshold_goes_left(threshold):
    model = Branch(Split("x", threshold, 0.0), Leaf("left"), Leaf("right"))
    values = [threshold, float(np.nextafter(threshold, np.inf))]
    assert expect(tree.predict(model, {"x": values})) == ["left", "right"]
    assert [expect(tree.predict_one(model, {"x": value})) for value in values] == ["left", "right"]


@given(st.integers(1, 5), st.integers(1, 5), st.sampled_from([(0, 1), ("a", "b")]), UNIFORM_WEIGHTS)
def test_missing_values_go_left_on_a_tie(size, missing_count, values, weight):
    x = {"x": [values[0]] * size + [values[1]] * size + [None] * 2 * missing_count}
    t = ["p"] * size + ["q"] * size + ["p", "q"] * missing_count
    assert expect(tree.fit(x, t, weights=[weight] * len(t))).split.gaps is Side.LEFT


@given(st.integers(1, 4), st.integers(1, 4))
def test_unseen_values_go_to_the_larger_side_or_left_on_a_tie(left_count, right_count):
    t, expected = ["p"] * left_count + ["q"] * right_count, "q" if right_count > left_count else "p"
    numeric_model = expect(tree.fit({"x": [0] * left_count + [1] * right_count}, t))
    categorical_model = expect(tree.fit({"x": ["a"] * left_count + ["b"] * right_count}, t))
    assert expect(tree.predict_one(numeric_model, {"x": None})) == expected
    assert expect(tree.predict(categorical_model, {"x": [None, "new"]})) == [expected, expected]


@given(st.data(), ANY_CELLS, FITS, st.sampled_from([st.just(1), st.floats(0.01, 9)]))
def test_shuffling_the_rows_changes_no_split(data, cells, task, weights):
    fit, targets = task
    x, t, row_weights = data.draw(strategies.tables(cells, targets, weights))
    order = data.draw(st.permutations(range(len(t))))
    shuffled = fit(*strategies.take_rows(x, t, order), weights=[row_weights[row] for row in order])
    assert extract_splits(expect(shuffled)) == extract_splits(expect(fit(x, t, weights=row_weights)))


@given(strategies.tables(st.integers(-999, 999).map(lambda numerator: numerator / 7)), st.integers(-900, 900))
def test_rescaling_a_column_by_a_power_of_two_changes_no_prediction(table, power):
    x, t = table
    x_test = {name: [*cells, *np.linspace(-150, 150, 31)] for name, cells in x.items()}

    def scale_first_column(columns):
        return columns | {"c0": np.ldexp(columns["c0"], power)}

    assert tree.predict(expect(tree.fit(scale_first_column(x), t)), scale_first_column(x_test)) == tree.predict(
        expect(tree.fit(x, t)), x_test
    )


@given(st.data(), ANY_CELLS, FITS, strategies.DEPTHS)
def test_integer_weight_equals_repeating_the_row(data, cells, task, depth):
    fit, targets = task
    x, t, weights = data.draw(strategies.tables(cells, targets, strategies.INTEGER_WEIGHTS))
    repeated = strategies.take_rows(x, t, np.repeat(range(len(t)), weights))
    assert fit(x, t, Settings(max_depth=depth), weights=weights) == fit(*repeated, Settings(max_depth=depth))


@given(strategies.tables(weights=st.integers(1, 4)), st.sampled_from([0.1, 1 / 3, 1e-200, 1e90]))
def test_tree_is_invariant_to_the_scale_of_the_weights(table, scale):
    x, t, weights = table
    weights = [1, *weights[1:]]
    assert tree.fit(x, t, weights=[weight * scale for weight in weights]) == tree.fit(x, t, weights=weights)


@given(strategies.tables(strategies.WITH_MISSING))
def test_balanced_weights_are_exact(table):
    x, t = table
    rows = oracle.make_examples(x, t, [Fraction(1, t.count(label)) for label in t])
    oracle.assert_trees_match(expect(tree.fit(x, t, Settings(balanced=True))), oracle.grow_tree(rows))


@pytest.mark.parametrize("first_label", range(0, 20, 3))
def test_balanced_classes_tie_even_without_a_small_common_multiple(first_label):
    sizes = [101, 103, 107, 109, 113, 127, 131, 137, 139, 149, 151, 157, 163, 167, 173, 179, 181, 191, 193, 197]
    t = [first_label, *np.repeat(range(20), sizes).tolist()]
    assert expect(tree.fit(np.zeros((len(t), 1)), t, Settings(balanced=True))) == Leaf(first_label)


@given(strategies.tables(strategies.WITH_MISSING, weights=st.floats(0.5, 2)), st.sampled_from("CF"))
def test_inputs_are_neither_modified_nor_retained(table, order):
    inputs = np.array(list(table[0].values()), float).T.copy(order), np.array(table[1]), np.array(table[2])
    x, t, weights = originals = copy.deepcopy(inputs)
    model = expect(tree.fit(inputs[0], inputs[1], weights=inputs[2]))
    predicted = expect(tree.predict(model, inputs[0]))
    for array, original in zip(inputs, originals, strict=True):
        np.testing.assert_array_equal(array, original)
        assert array.flags.writeable
        array[:] = 0
    assert model == expect(tree.fit(x, t, weights=weights))
    assert expect(tree.predict(model, x)) == predicted
