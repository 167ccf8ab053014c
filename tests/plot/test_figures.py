import subprocess
import sys
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from foldml import (
    Probabilities,
    datasets,
    expect,
    explain,
    forest,
    linear,
    logistic,
    metrics,
    plot,
    reports,
    selection,
    tree,
)
from foldml.plot import _fonts
from tests.support import assert_fails

Text = pytest.importorskip("matplotlib.text").Text

MARKUP_NAMES = ["$x$", r"$\nope{$", "<b>", "_under", '"', "=1+1", "a\x1b[2J"]


def render_texts(figure):
    """Render `figure` and return its visible texts. A warning about a missing glyph or the layout is an error."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        figure.canvas.draw()
    return [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]


def render_strings(result):
    return [text.get_text() for text in render_texts(expect(result))]


def build_chain_tree(depth, name="x"):
    model = tree.Leaf("end")
    for level in range(depth):
        model = tree.Branch(tree.Split(name, float(level), 0.0), model, tree.Leaf(f"class {level}"))
    return model


def test_tree_shows_splits_and_leaves():
    model = expect(tree.fit(*datasets.iris(), tree.Settings(max_depth=2)))
    assert {"petal_length", "≤ 2.4500", "> 1.7500", "setosa", "virginica"} <= set(render_strings(plot.tree(model)))


def test_deep_tree_is_truncated_with_a_leaf_count():
    assert {"tree of depth 10,000, cut at 4", "… 9,997 leaves"} <= set(
        render_strings(plot.tree(build_chain_tree(10_000)))
    )


def test_tree_labels_neither_overlap_nor_exceed_the_figure():
    rng = np.random.default_rng(0)
    x = {"a very long name of a column " * 3: rng.choice([f"category number {n}" for n in range(30)], 300)}
    labels = rng.choice([f"a class with quite a long name, number {n}" for n in range(20)], 300)
    figure = expect(plot.tree(expect(tree.fit(x | {"b": rng.random(300)}, labels)), 5))
    render_texts(figure)
    boxes = [text.get_window_extent() for text in figure.axes[0].texts if text.get_text()]
    assert all(box.count_overlaps(boxes) == 1 and 0 <= box.x0 < box.x1 <= figure.bbox.x1 for box in boxes)


def test_scores_are_drawn_against_the_setting_that_varies():
    candidates = [forest.Settings(n_trees=size) for size in (1, 5, 25)]
    search = expect(selection.search(forest.classifier, candidates, *datasets.iris()))
    (axes,) = expect(plot.scores(search)).axes
    assert axes.get_xlabel() == "n_trees"
    assert axes.lines[1].get_xydata().tolist() == [[run.settings.n_trees, run.validation] for run in search.experiments]


def test_zero_alpha_selects_a_symlog_axis():
    (axes,) = expect(plot.curves("alpha", [10, 0, 0.1], {"test": [3, 1, 2]})).axes
    assert (axes.get_xscale(), axes.lines[0].get_xydata().tolist()) == ("symlog", [[0, 1], [0.1, 2], [10, 3]])


def test_loss_curve_contains_every_loss():
    model = expect(logistic.fit([[0], [1]], ["a", "b"], logistic.GradientDescent(epochs=200)))
    assert tuple(expect(plot.loss(model)).axes[0].lines[0].get_ydata()) == model.losses


def test_wide_path_labels_the_columns_that_enter_first():
    x = np.random.default_rng(0).normal(size=(50, 30))
    strings = render_strings(plot.coefficients(expect(linear.lasso_path(x, 5 * x[:, 17] + x[:, 3]))))
    assert {"x17", "x3", "20 more"} <= set(strings)


def test_importances_are_grouped_by_column_and_ranked():
    (axes,) = expect(plot.importances({"one": {"a": 0.2, "b": 0.8}, "two": {"b": 0.5, "c": -0.1}})).axes
    assert [tick.get_text() for tick in axes.get_yticklabels()] == ["b", "a", "c"]
    assert [[bar.get_width() for bar in bars] for bars in axes.containers] == [[0.8, 0.2], [0.5, -0.1]]


def test_confusion_matrix_has_actual_classes_as_rows():
    (axes,) = expect(plot.confusion(expect(metrics.confusion_matrix(list("aaab"), list("abbb"))))).axes
    assert {text.get_position(): text.get_text() for text in axes.texts} == {(0, 0): "1", (1, 0): "2", (1, 1): "1"}


def test_roc_legend_shows_the_roc_auc():
    probabilities = Probabilities((0, 1), np.array([[0.9, 0.1], [0.6, 0.4], [0.65, 0.35], [0.2, 0.8]]))
    assert expect(metrics.roc_auc(1)([0, 0, 1, 1], probabilities)) == approx(0.75)
    assert "1 (AUC 0.750)" in render_strings(plot.roc([0, 0, 1, 1], probabilities))


def test_names_are_not_parsed_as_markup():
    expected = {name.replace("\x1b", "\\x1b") for name in MARKUP_NAMES}
    importances = dict.fromkeys(MARKUP_NAMES, 0.1)
    path = expect(linear.ridge_path(dict(zip(MARKUP_NAMES, np.eye(7), strict=True)), range(7)))
    for result in (
        plot.importances(dict.fromkeys(MARKUP_NAMES, importances)),
        plot.confusion(expect(metrics.confusion_matrix(MARKUP_NAMES, MARKUP_NAMES))),
        plot.coefficients(path),
        plot.curves("$x$", MARKUP_NAMES, {"$y$": range(7)}),
        plot.tree(expect(tree.fit({"$x$": range(7)}, MARKUP_NAMES)), 8),
    ):
        texts = render_texts(expect(result))
        assert expected <= {text.get_text() for text in texts}
        assert not any(text.get_parse_math() for text in texts if "$" in text.get_text())


def test_japanese_names_use_a_fallback_font():
    if _fonts.find_font("花") is None:
        pytest.skip("needs a Japanese font")
    assert "花弁幅" in render_strings(plot.importances({"森": {"花弁幅": 1.0}, "木": {"花弁幅": 1.0}}))


def test_missing_glyph_is_replaced_and_explained(monkeypatch):
    monkeypatch.setattr(_fonts, "find_font", lambda character: None if character == "花" else "DejaVu Sans")
    strings = render_strings(plot.tree(tree.Leaf("花")))
    assert _fonts.MISSING_GLYPH in strings
    assert any(text.startswith(f"{_fonts.MISSING_GLYPH}: no installed font") for text in strings)


def test_each_report_type_has_its_charts():
    x, t = datasets.penguins()
    data = x.to_dict() | {"species": t}
    fits = [
        expect(reports.fit(data, "species", model=logistic.Settings())),
        expect(reports.fit(data, "body_mass_g", model=linear.Ridge())),
    ]
    comparison = expect(reports.compare(data, "species", folds=2, forest_sizes=[1, 5]))
    others = [comparison, expect(reports.regularize(data, "body_mass_g")), expect(reports.describe(fits[0].fitted))]
    figures = [expect(plot.report(report)) for report in fits + others]
    assert [[axes.get_title(loc="left") for axes in figure.axes] for figure in figures] == [
        ["confusion matrix", "ROC", "effects"],
        ["predicted against actual", "effects"],
        ["accuracy by model", "importances", "accuracy by forest size", "loss of logistic regression"],
        ["ridge: r2 by alpha", "lasso: effects by alpha"],
        ["coefficients"],
    ]


@pytest.mark.parametrize(("extension", "signature"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_file_extension_selects_the_format(extension, signature, tmp_path):
    path = expect(plot.save(expect(plot.tree(build_chain_tree(1))), tmp_path / f"tree.{extension}"))
    assert path.read_bytes().startswith(signature)


def test_invalid_input_fails(tmp_path):
    for plot_function in (
        plot.tree,
        plot.scores,
        plot.alphas,
        plot.loss,
        plot.coefficients,
        plot.confusion,
        plot.importances,
        plot.report,
    ):
        assert_fails(plot_function("nonsense"), "is 'nonsense'; expected")
    assert_fails(plot.curves("depth", [1, 2], {"test": [1]}), "scores['test'] has length 1", "2 scores")
    assert_fails(plot.importances({"model": {"a": float("nan")}}), "models['model']['a'] is nan", "finite")
    assert_fails(plot.predicted([1, 2], [1]), "actual has length 2", "predicted has length 1")
    assert_fails(plot.tree(build_chain_tree(1), 9), "max_depth is 9", "from 0 to 8")
    probabilities = Probabilities(("a", "b"), np.array([[0.8, 0.2], [0.3, 0.7]]))
    assert_fails(plot.roc(["a", "a"], probabilities), "fewer than two")
    assert_fails(plot.roc(["a", "b"], probabilities, []), "labels is []")
    assert_fails(plot.report(reports.Report()), "reports.Report", "built-in report")
    assert_fails(plot.save(plot.tree(build_chain_tree(1)), tmp_path / "tree.png"), "figure is a Result")
    assert_fails(plot.save(expect(plot.tree(build_chain_tree(1))), tmp_path / "tree.doc"), ".png")


def test_missing_matplotlib_failure_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert_fails(plot.tree(build_chain_tree(1, "花")), "plot extra")


def test_drawing_leaves_pyplot_unimported_and_rcparams_unchanged():
    script = (
        "import sys, matplotlib; from foldml import plot, tree; before = repr(dict.items(matplotlib.rcParams));"
        "assert plot.tree(tree.Leaf('a')).unwrap()._repr_png_();"
        "assert 'matplotlib.pyplot' not in sys.modules and repr(dict.items(matplotlib.rcParams)) == before"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_importing_plot_imports_no_optional_dependency():
    script = "import sys, foldml.plot; assert not {'matplotlib', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_importance_plot_names_the_method():
    x, t = datasets.iris()
    fitted = expect(tree.classifier()(x, t))
    impurity, permutation = expect(tree.importances(fitted.model, x, t)), expect(explain.permutation(fitted, x, t))
    assert "impurity decrease" in render_strings(
        plot.importances({"a": impurity, "b": expect(forest.fit(x, t)).importances})
    )
    assert "permutation (accuracy)" in render_strings(plot.importances({"a": permutation}))
    assert {"a: impurity decrease", "b: permutation (accuracy)"} <= set(
        render_strings(plot.importances({"a": impurity, "b": permutation}))
    )
    assert "SHAP" in render_strings(plot.importances({"a": {"x": 1}}, method="SHAP"))


def test_tree_of_a_report_shows_row_counts():
    data = {"x": np.sqrt(range(40)), "y": ["a"] * 10 + ["b"] * 30}
    report = expect(reports.fit(data, "y", model=tree.Settings()))
    assert {"a  (10 rows)", "b  (30 rows)"} <= set(render_strings(plot.report(report)))
    depths = expect(reports.depths(data, "y"))
    assert f"b  ({28 - depths.node_rows['L']} rows)" in render_strings(plot.report(depths))


def test_coefficients_are_bars_only_when_scaled_by_their_spreads():
    rng = np.random.default_rng(0)
    x = {"small": rng.normal(0, 0.001, 50), "large": rng.normal(0, 1000, 50)}
    t = 10 * x["small"] + 0.01 * x["large"]
    report = expect(reports.fit(x | {"y": t}, "y", reports.Setup(test_size=0), model=linear.LeastSquares()))
    (axes,) = expect(plot.report(report)).axes
    assert [bar.get_width() for bar in axes.containers[0]] == approx([0.01 * x["large"].std(), 10 * x["small"].std()])
    assert expect(plot.report(expect(reports.describe(report.fitted)))).axes[0].containers == []
    path = expect(linear.ridge_path(x, t, [0]))
    (axes,) = expect(plot.coefficients(path, x)).axes
    assert axes.lines[1].get_ydata() == approx([0.01 * x["large"].std()])
    assert_fails(plot.coefficients(path, {"small": [1]}), "'large'")


def test_different_pandas_indexes_fail():
    first, second = pd.Series([1.0, 2.0]), pd.Series([1.0, 2.0], index=[1, 0])
    assert_fails(plot.predicted(first, second), "index", "actual", "predicted")
    assert_fails(plot.curves("depth", [1, 2], {"train": first, "test": second}), "index", "scores['test']")
    assert_fails(plot.predicted([1, 2], [1, None]), "predicted")
    x = pd.DataFrame({"x": first})
    probabilities = expect(expect(tree.classifier()(x, ["a", "b"])).probabilities(x))
    assert_fails(plot.roc(pd.Series(["a", "b"], index=[1, 0]), probabilities), "index")


def test_report_with_an_ill_formed_forest_fails():
    report = expect(reports.fit({"x": [1, 2], "y": ["a", "b"]}, "y", reports.Setup(test_size=0)))
    description, broken = expect(reports.describe(report.fitted)), replace(report.core, shares=None)
    assert_fails(plot.report(replace(description, core=broken)), "ill-formed")
    assert_fails(plot.report(replace(report, fitted=replace(report.fitted, model=broken))), "ill-formed")
