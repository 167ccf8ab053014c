"""Whole commands, each in a new process, against equivalent pandas and scikit-learn scripts."""

import json
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import pandas as pd

from benchmarks.cells import Cell, Comparison, format_scores
from benchmarks.data import BUNDLED_DATA_DIRECTORY, FRIEDMAN, DataSource
from benchmarks.system import run_python
from benchmarks.timing import Contender, TimedFunction

# For each dataset: the target column, the task, and the commands to time.
_DATASETS = frozendict(
    {
        "penguins": ("species", "classification", ("fit", "predict", "evaluate", "depths", "compare")),
        "wine": ("alcohol", "regression", ("regularize",)),
        "wide": ("y", "classification", ("fit", "predict", "depths")),
        FRIEDMAN: ("y", "regression", ("depths", "regularize")),
        "adult": ("income", "classification", ("fit", "predict", "evaluate", "depths", "compare")),
    }
)
_MAX_COLUMN_COUNT = 2_000

_READ = """
import sys, pandas as pd
data_path, target, model_path, task = sys.argv[1:]
is_regression = task == "regression"
x = pd.read_csv(data_path)
t = x.pop(target)
"""
_SPLIT = """
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
text_columns = make_column_selector(dtype_exclude="number")
ordinal = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
encoder = make_column_transformer((ordinal, text_columns), remainder="passthrough")
x_train, x_test, t_train, t_test = train_test_split(x, t, test_size=0.3, random_state=0)
"""
_LOAD = """
import pickle
model = pickle.load(open(model_path, "rb"))
"""
_FIT = """
import pickle
from sklearn.ensemble import RandomForestClassifier
model = make_pipeline(encoder, RandomForestClassifier(n_jobs=-1))
print(model.fit(x_train, t_train).score(x_test, t_test))
pickle.dump(model.fit(x, t), open(model_path, "wb"))
"""
_PREDICT = 'pd.DataFrame({"prediction": model.predict(x)}).to_csv(sys.stdout, index=False)'
_EVALUATE = """
from sklearn import metrics
predictions, probabilities = model.predict(x), model.predict_proba(x)
auc = metrics.roc_auc_score(t, probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities, multi_class="ovr")
print(metrics.classification_report(t, predictions), metrics.confusion_matrix(t, predictions), auc)
"""
_DEPTHS = """
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, export_text
x_train, x_test = encoder.fit_transform(x_train), encoder.transform(x_test)
for max_depth in (1, 2, 3, 4, 5, None):
    tree = (DecisionTreeRegressor if is_regression else DecisionTreeClassifier)(max_depth=max_depth)
    print(tree.fit(x_train, t_train).score(x_train, t_train), tree.score(x_test, t_test))
    if max_depth == 2:
        print(export_text(tree))
"""
_COMPARE = """
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
one_hot_encoder = make_column_transformer((one_hot, text_columns), remainder=SimpleImputer())
for steps in (
    [encoder, DecisionTreeClassifier(max_depth=2)],
    [one_hot_encoder, StandardScaler(), LogisticRegression(max_iter=10_000)],
    [encoder, RandomForestClassifier(n_jobs=-1)],
    [encoder, RandomForestClassifier(max_depth=2, n_jobs=-1)],
):
    model = make_pipeline(*steps).fit(x_train, t_train)
    print(model.score(x_train, t_train), model.score(x_test, t_test))
"""
_REGULARIZE = """
from sklearn.linear_model import Lasso, LinearRegression, Ridge, lasso_path
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
frame = x.assign(target=t)
is_inlier = (((frame - frame.mean()) / frame.std()).abs() <= 3).all(axis=1)
x_rest, x_test, t_rest, t_test = train_test_split(x[is_inlier], t[is_inlier], test_size=0.3, random_state=0)
x_train, x_validation, t_train, t_validation = train_test_split(x_rest, t_rest, test_size=0.3, random_state=0)
expansion = make_pipeline(StandardScaler(), PolynomialFeatures(include_bias=False)).fit(x_train)
x_train, x_validation, x_test = map(expansion.transform, (x_train, x_validation, x_test))
for model in (LinearRegression(), *map(Ridge, (0.1, 1, 10, 100)), Lasso(23.5 / len(t_train))):
    print(model.fit(x_train, t_train).score(x_train, t_train), model.score(x_validation, t_validation))
means = x_train.mean(axis=0)
_, path, _ = lasso_path(x_train - means, t_train - t_train.mean())
print(max(r2_score(t_validation, (x_validation - means) @ weights + t_train.mean()) for weights in path.T[::3]))
"""
_PEER_SCRIPTS = frozendict(
    fit=_READ + _SPLIT + _FIT,
    predict=_READ + _LOAD + _PREDICT,
    evaluate=_READ + _LOAD + _EVALUATE,
    depths=_READ + _SPLIT + _DEPTHS,
    compare=_READ + _SPLIT + _COMPARE,
    regularize=_READ + _REGULARIZE,
)


def list_cells(source: DataSource) -> Iterator[Cell]:
    for name, (_, _, commands) in _DATASETS.items():
        for command in commands:
            yield Cell(f"foldml {command}", name, partial(_compare_command, source, name, command), "command line")


@cache
def _prepare_data_file(source: DataSource, name: str) -> Path:
    if name in ("penguins", "wine"):
        return BUNDLED_DATA_DIRECTORY / f"{name}.csv"
    path = source.scratch_directory / f"{name}.csv"
    if name in ("wide", FRIEDMAN):
        dataset = source.load_dataset(name)
        frame = pd.DataFrame(dataset.x[:, :_MAX_COLUMN_COUNT].round(5)).add_prefix("x").assign(y=dataset.t)
    elif source.max_row_count:
        frame = pd.read_csv(source.find_public_file(name), nrows=source.max_row_count)
    else:
        return source.find_public_file(name)
    frame.to_csv(path, index=False)
    return path


def _set_up_foldml(source: DataSource, name: str, command: str) -> TimedFunction:
    data_path, model_path = _prepare_data_file(source, name), source.scratch_directory / f"{name}.foldml"
    if command in ("predict", "evaluate") and not model_path.exists():
        _set_up_foldml(source, name, "fit")()
    labeled_data = data_path, "--target", _DATASETS[name][0]
    arguments = {
        "fit": (*labeled_data, "-o", model_path, "--json"),
        "predict": (model_path, data_path),
        "evaluate": (model_path, *labeled_data),
        "compare": (*labeled_data, "--no-sklearn"),
    }
    return partial(run_python, "-m", "foldml", command, *arguments.get(command, labeled_data))


def _set_up_peer(source: DataSource, name: str, command: str) -> TimedFunction:
    data_path, model_path = _prepare_data_file(source, name), source.scratch_directory / f"{name}.pickle"
    if command in ("predict", "evaluate") and not model_path.exists():
        _set_up_peer(source, name, "fit")()
    target, task, _ = _DATASETS[name]
    return partial(run_python, "-c", _PEER_SCRIPTS[command], data_path, target, model_path, task)


def _parse_held_out_accuracy(report: str) -> float:
    return next(iter(json.loads(report)["held_out"]["scores"].values()))


def _compare_command(source: DataSource, name: str, command: str) -> Comparison:
    run_foldml, set_up_peer = _set_up_foldml(source, name, command), partial(_set_up_peer, source, name, command)
    if command != "fit":
        return Comparison(run_foldml, {"scikit-learn": Contender(set_up_peer)})
    peers = {"scikit-learn": Contender(set_up_peer, float)}
    return Comparison(run_foldml, peers, _parse_held_out_accuracy, partial(format_scores, "held-out accuracy", ".3f"))
