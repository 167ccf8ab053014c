"""Comparisons with independent results: the Haskell edition, rpart and scikit-learn."""

import json

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from foldml import datasets, expect, metrics, tree
from foldml.tree import Leaf, Settings
from tests.support import golden_split, shared


def assert_matches_golden(model, expected):
    if "label" in expected:
        assert model == Leaf(expected["label"])
        return
    assert (model.split.feature, model.split.threshold) == (expected["feature"], expected["threshold"])
    assert model.split.impurity == pytest.approx(expected["impurity"], abs=1e-14)
    assert_matches_golden(model.left, expected["left"])
    assert_matches_golden(model.right, expected["right"])


@pytest.mark.parametrize("name", ["iris", "iris_ja_gaps", "wine"])
def test_trees_match_the_haskell_edition(name):
    golden, (x, t, x_test, t_test) = golden_split(name)
    models = {}
    for expected in golden["trees"]:
        models[expected["max_depth"]] = model = expect(tree.fit(x, t, Settings(max_depth=expected["max_depth"])))
        assert_matches_golden(model, expected["tree"])
        assert expect(metrics.accuracy(t, expect(tree.predict(model, x)))) == expected["train_accuracy"]
        assert expect(metrics.accuracy(t_test, expect(tree.predict(model, x_test)))) == expected["test_accuracy"]
    assert tree.render(models[2]) == golden["format_tree_depth2"]
    assert expect(tree.importances(models[3], x, t)) == pytest.approx(golden["tree_importances_depth3"], abs=1e-12)


def test_iris_tree_matches_rpart():
    expected = json.loads(shared("data/certified/rpart_iris.json").read_text())
    x, t = datasets.iris()
    label_tree, distribution_tree = (
        expect(fit(x, t, Settings(max_depth=2))) for fit in (tree.fit, tree.fit_distribution)
    )
    for node in expected["nodes"][1:]:
        label_node, distribution_node = label_tree, distribution_tree
        for path_bit in f"{node['node']:b}"[1:]:  # rpart numbers a node by its path
            split = label_node.split
            label_node, distribution_node = (
                (label_node.right, distribution_node.right)
                if path_bit == "1"
                else (label_node.left, distribution_node.left)
            )
        assert node["split"] == f"{split.feature} {'>=' if path_bit == '1' else '<'} {split.threshold:g}"
        assert isinstance(label_node, Leaf) == node["leaf"]
        if node["leaf"]:
            assert label_node.label == node["prediction"]
            assert [distribution_node.label[name] for name in expected["classes"]] == pytest.approx(
                node["probabilities"]
            )


def make_tie_free_data(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(400, 4)).astype(np.float32)
    return x, x[:, 0] + x[:, 1] ** 2 + random.normal(size=400), random.integers(1, 1000, 400)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_pruning_matches_scikit_learn(task, seed):
    x, t, weights = make_tie_free_data(seed)
    reference_class, fit, compute_path = DecisionTreeRegressor, tree.fit_regression, tree.regression_pruning_path
    if task == "classification":
        reference_class, fit, compute_path, t = (
            DecisionTreeClassifier,
            tree.fit,
            tree.pruning_path,
            np.digitize(t, [0, 1.5]),
        )
    reference_path = reference_class(min_samples_leaf=8).cost_complexity_pruning_path(x, t, weights)
    path = expect(compute_path(x, t, Settings(min_leaf=8), weights=weights))
    assert [step.alpha for step in path] == pytest.approx(reference_path.ccp_alphas, abs=1e-12)
    assert [step.impurity for step in path] == pytest.approx(reference_path.impurities)
    for step in path[::5]:
        model = expect(fit(x, t, Settings(min_leaf=8, pruning=step.alpha), weights=weights))
        reference = reference_class(min_samples_leaf=8, ccp_alpha=step.alpha * (1 + 1e-9)).fit(x, t, weights)
        assert tree.leaf_count(model) == step.leaves == reference.get_n_leaves()
        assert list(expect(tree.predict(model, x))) == pytest.approx(reference.predict(x))
