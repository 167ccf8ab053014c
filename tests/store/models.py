"""One small model of each kind, on rows with text, missing values, dates and Japanese names."""

from enum import Enum
from functools import cache

from foldml import Fitted, expect, forest, linear, logistic, of_model, prepare, selection, store, table, tree
from foldml._model.probability import Distribution
from foldml.tree import Branch, CategorySplit, Leaf, Side, Split


class Size(Enum):
    SMALL = 1
    大 = 2


def build_row(n):
    return {
        "幅": None if n % 7 == 3 else n * 37 % 23 / 4,
        "age": float(n * 11 % 17),
        "code": float(n % 3),
        "色": None if n % 9 == 4 else ("赤", "青", "<b>", "=1+1", "rare" if n == 5 else "赤")[n * 3 % 5 or n % 2 * 4],
        "sold": f"{n % 28 + 1}/{n % 12 + 1}/2024 {n % 24}:{n % 50 + 10}",
    }


RAW_ROWS = [build_row(n) for n in range(40)]
NEW_ROWS = [*map(build_row, range(40, 52)), {**build_row(52), "色": "unseen", "幅": None}]
MIXED_ROWS = [{name: row[name] for name in ("幅", "age", "色")} for row in RAW_ROWS]
NUMERIC_ROWS = [{name: row[name] for name in ("age", "code")} for row in RAW_ROWS]
TARGETS = [row["age"] / 3 + (row["幅"] or 9) + 5 * (row["色"] == "青") for row in RAW_ROWS]
TEXT_LABELS = [("低", "mid", "high")[min(int(target / 5), 2)] for target in TARGETS]
BOOLEAN_LABELS = [target > 7 for target in TARGETS]
ENUM_LABELS = [Size.大 if flag else Size.SMALL for flag in BOOLEAN_LABELS]
STEPS = [
    prepare.dates(parts=list(prepare.Part)),
    prepare.flag_gaps(),
    prepare.impute(fill=prepare.MostFrequent()),
    prepare.one_hot(["色", "code"], min_count=5),
    prepare.standardize(),
    prepare.polynomial(["幅", "age"], degree=3),
    prepare.drop(["sold.year"]),
]
HAND_BUILT = Branch(
    CategorySplit("色", frozenset({"赤"}), frozenset({"青", "<b>"}), 0.25, Side.RIGHT),
    Leaf(-1),
    Branch(Split("幅", 2.5, 0.125, Side.LEFT), Leaf(2**70), Leaf(0), Side.RIGHT),
)
UNEVEN_DISTRIBUTIONS = Branch(
    Split("age", 8.0, 0.0), Leaf(Distribution(("a",), (1.0,))), Leaf(Distribution(("b", "a"), (0.75, 0.25)))
)


@cache
def build_examples():
    """Return a value and its kind for each example name."""
    small_forest = forest.Settings(n_trees=3, max_depth=4)
    per_tree = forest.Settings(n_trees=3, features=forest.PerTree(2), min_leaf=2, balanced=True, seed=-5)
    inner = prepare.pipeline(STEPS[2:], logistic.classifier())
    fitted_pipeline = expect(prepare.pipeline(STEPS, forest.classifier(small_forest))(RAW_ROWS, ENUM_LABELS))
    fitted_tree = expect(tree.classifier(tree.Settings(max_depth=2))(MIXED_ROWS, BOOLEAN_LABELS))
    results = {
        "tree": (tree.fit(MIXED_ROWS, TEXT_LABELS), store.tree(str)),
        "tree_numbers": (tree.fit_regression(MIXED_ROWS, TARGETS, tree.Settings(max_depth=3)), store.tree(float)),
        "tree_distributions": (
            tree.fit_distribution(MIXED_ROWS, ENUM_LABELS, tree.Settings(max_depth=2)),
            store.distribution_tree(Size),
        ),
        "forest": (
            forest.fit(MIXED_ROWS, expect(table.weighted(ENUM_LABELS, [n % 4 for n in range(40)])), per_tree),
            store.forest(Size),
        ),
        "forest_numbers": (forest.fit_regression(MIXED_ROWS, TARGETS, small_forest), store.forest(float)),
        "logistic": (logistic.fit(NUMERIC_ROWS, TEXT_LABELS), store.logistic(str)),
        "linear": (linear.fit(NUMERIC_ROWS, TARGETS), store.linear()),
        "preparation": (prepare.fit(STEPS, RAW_ROWS), store.preparation()),
        "fitted_tree_numbers": (tree.regressor()(MIXED_ROWS, TARGETS), store.fitted(store.tree(float))),
        "fitted_forest": (forest.classifier(small_forest)(MIXED_ROWS, TEXT_LABELS), store.fitted(store.forest(str))),
        "fitted_forest_dates": (
            forest.classifier(small_forest)(RAW_ROWS, TEXT_LABELS),
            store.fitted(store.forest(str)),
        ),
        "fitted_logistic": (logistic.classifier()(NUMERIC_ROWS, BOOLEAN_LABELS), store.fitted(store.logistic(bool))),
        "fitted_linear": (linear.regressor(linear.Ridge())(NUMERIC_ROWS, TARGETS), store.fitted(store.linear())),
        "of_model": (
            of_model(forest.fit, forest.predict)(NUMERIC_ROWS[:4], TEXT_LABELS[:4]),
            store.fitted(store.forest(str)),
        ),
        "nested_pipeline": (
            prepare.pipeline(STEPS[:2], inner)(RAW_ROWS, TEXT_LABELS),
            store.fitted(store.pipeline(store.pipeline(store.logistic(str)))),
        ),
        "thresholded": (
            selection.with_threshold(fitted_pipeline, Size.大, 0.3),
            store.fitted(store.thresholded(store.pipeline(store.forest(Size)))),
        ),
    }
    return {name: (expect(result), kind) for name, (result, kind) in results.items()} | {
        "tree_by_hand": (HAND_BUILT, store.tree(int)),
        "tree_distributions_by_hand": (UNEVEN_DISTRIBUTIONS, store.distribution_tree(str)),
        "leaf": (Leaf("葉"), store.tree(str)),
        "fitted_tree": (fitted_tree, store.fitted(store.tree(bool))),
        "pipeline": (fitted_pipeline, store.fitted(store.pipeline(store.forest(Size)))),
        "bare_pipeline": (fitted_pipeline.model, store.pipeline(store.forest(Size))),
        "bare_thresholded": (selection.Thresholded(fitted_tree, True, 0.9), store.thresholded(store.tree(bool))),
    }


def _to_json(prediction):
    if isinstance(prediction, Distribution):
        return [[_to_json(label), probability] for label, probability in prediction.items()]
    return prediction.name if isinstance(prediction, Enum) else prediction


def run_predictions(value):
    """Return the result of each prediction method of `value` on the new rows."""
    match value:
        case prepare.Preparation():
            table_rows = prepare.apply(value, NEW_ROWS).map(lambda x: [list(row.values()) for row in x.rows()])
            return {"rows": table_rows, "one": prepare.apply_one(value, NEW_ROWS[0]).map(lambda row: list(row.items()))}
        case prepare.Pipeline() | selection.Thresholded():
            return run_predictions(value.fitted())
        case Fitted():
            probabilities = {"probabilities": value.probabilities(NEW_ROWS)} if value.predict_probabilities else {}
            return {"rows": value(NEW_ROWS), "one": value.one(NEW_ROWS[0]).map(lambda one: [one]), **probabilities}
    family = {forest.Forest: forest, logistic.LogisticModel: logistic, linear.LinearModel: linear}.get(
        type(value), tree
    )
    return {
        "rows": family.predict(value, NEW_ROWS),
        "one": family.predict_one(value, NEW_ROWS[0]).map(lambda one: [one]),
    }


def collect_predictions(value):
    """Return the predictions as JSON values."""
    return {method: list(map(_to_json, expect(result))) for method, result in run_predictions(value).items()}
