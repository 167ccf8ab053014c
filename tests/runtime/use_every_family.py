"""Fit and predict with each family on each input type. A new family is added to the two lists below."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from foldml import expect, forest, linear, logistic, metrics, prepare, table, tree

CLASSIFIERS = [
    tree.classifier(),
    forest.classifier(forest.Settings(n_trees=4)),
    forest.classifier(forest.Settings(n_trees=4, features=forest.PerTree(2))),
    logistic.classifier(),
    logistic.classifier(logistic.Settings(l1=0.5)),
]
REGRESSORS = [
    tree.regressor(),
    forest.regressor(forest.Settings(n_trees=4)),
    *map(linear.regressor, [linear.LeastSquares(), linear.Ridge(), linear.Lasso()]),
]


def generate_numeric_inputs(matrix):
    columns = {f"c{index}": column for index, column in enumerate(matrix.T)}
    read_only = matrix.copy()
    read_only.setflags(write=False)
    yield from (matrix, read_only, np.asfortranarray(matrix), np.repeat(matrix, 2, axis=1)[:, ::2], matrix.tolist())
    for dtype in np.float32, np.int64, np.int32, np.int16, np.uint8, np.bool_:
        yield from (matrix.astype(dtype), matrix.astype(dtype, order="F"))
    yield from (columns, pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns), expect(table.of(columns)))


def use_model(classifier, x, t, metric):
    fitted = expect(classifier(x, t))
    expect(metrics.score(fitted, x, t, metric))
    expect(fitted.one(expect(table.of(x)).rows()[0]))
    if fitted.predict_probabilities is not None:
        expect(metrics.score(fitted, x, t, metrics.log_loss))


generator = np.random.default_rng(0)
for row_count, column_count in (40, 3), (20, 30), (3_000, 6):
    matrix = generator.integers(0, 4, (row_count, column_count)) * 1.25
    targets = matrix[:, 0] + generator.normal(size=row_count)
    weights = generator.random(row_count)
    labels = [np.where(targets > 2, "high", "low"), expect(table.weighted(np.arange(row_count) % 3, weights))]
    for x in generate_numeric_inputs(matrix):
        for classifier in CLASSIFIERS:
            for t in labels:
                use_model(classifier, x, t, metrics.accuracy)
        for regressor in REGRESSORS:
            for t in targets, expect(table.weighted(targets.astype(np.float32), weights)):
                use_model(regressor, x, t, metrics.rmse)
    raw = {
        "number": np.where(weights < 0.2, np.nan, targets),
        "text": generator.choice(["a", "b", "c", None], row_count).tolist(),
        "date": pd.date_range("2024-01-01", periods=row_count),
    }
    steps = [prepare.dates(), prepare.impute(), prepare.one_hot(), prepare.standardize()]
    for x in raw, pd.DataFrame(raw):
        use_model(forest.classifier(), x, labels[0], metrics.accuracy)
        use_model(tree.regressor(), x, targets, metrics.rmse)
        use_model(prepare.pipeline(steps, logistic.classifier()), x, labels[0], metrics.accuracy)
