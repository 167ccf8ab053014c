"""Forest predictions by their definition, in rational arithmetic, from the public `.trees` and `.samples`."""

from collections import Counter
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st

from foldml.forest import PerSplit, PerTree
from foldml.tree import Branch, Leaf
from tests.tree import oracle, strategies

CELLS = st.sampled_from([strategies.SMALL_INTEGERS, strategies.WITH_MISSING, strategies.CATEGORIES])
FEATURES = st.sampled_from([PerSplit(), PerSplit(2), PerTree(2)])


def make_noisy_data(row_count=3_000):
    random = np.random.default_rng(0)
    x = random.normal(size=(row_count, 5))
    return x, x[:, 0] + x[:, 1] * x[:, 2] + random.normal(size=row_count)


def to_records(x):
    return [dict(zip(x, cells, strict=True)) for cells in zip(*x.values(), strict=True)]


def find_first_mode(labels):
    counts = Counter(labels)
    return max(counts, key=counts.get)


def attach_distributions(node, rows):
    """Pair the label of each leaf with the class fractions of the `(record, label)` pairs that reach it."""
    if isinstance(node, Leaf):
        counts = Counter(label for _, label in rows)
        return Leaf((node.label, {label: Fraction(count, len(rows)) for label, count in counts.items()}))
    stump = Branch(node.split, Leaf("left"), Leaf("right"), node.larger)
    left, right = ([row for row in rows if oracle.predict(stump, row[0]) == side] for side in ("left", "right"))
    return Branch(
        node.split, attach_distributions(node.left, left), attach_distributions(node.right, right), node.larger
    )


def build_distribution_trees(model, records, t):
    return [
        attach_distributions(root, [(records[row], t[row]) for row in sample.rows])
        for root, sample in zip(model.trees, model.samples, strict=True)
    ]


def classify_record(model, distribution_trees, record):
    """Return the predicted class and the probability of each class."""
    votes, distributions = zip(*(oracle.predict(root, record) for root in distribution_trees), strict=True)
    means = {
        label: Fraction(sum(distribution.get(label, 0) for distribution in distributions), len(votes))
        for label in model.classes
    }
    if isinstance(model.settings.features, PerTree):
        return find_first_mode(votes), means
    return next(label for label in (*votes, *model.classes) if means[label] == max(means.values())), means
