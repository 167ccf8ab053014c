"""Saving and loading models, against scikit-learn with pickle."""

import json
import pickle
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeClassifier

from benchmarks.cells import LOWER_BOUND_TARGET, Cell, Comparison, format_scores
from benchmarks.data import FRIEDMAN, TINY, WIDE, Dataset, DataSource
from benchmarks.estimators import add_one_hot_encoder
from benchmarks.suites.prepare import build_forest_pipeline
from benchmarks.system import run_python, write_atomically
from benchmarks.timing import Contender, TimedFunction
from foldml import expect, forest, linear, logistic, store, tree

_FOLDML_SCRIPT = """
import sys, json
from foldml import store
print(store.load(sys.argv[1], store.fitted(object)).unwrap().one(json.loads(sys.argv[2])).unwrap())
"""
_PEER_SCRIPT = """
import sys, json, pickle, pandas
with open(sys.argv[1], "rb") as file:
    print(pickle.load(file).predict(pandas.DataFrame([json.loads(sys.argv[2])]))[0])
"""


@dataclass(frozen=True)
class _ModelPair:
    """The same model in both libraries. Each side is fitted and saved when a cell first needs it."""

    source: DataSource
    model_name: str
    classifier: Callable[..., object]
    estimator: BaseEstimator
    dataset_name: str
    max_row_count: int = 30_000

    @property
    def name(self) -> str:
        return f"{self.model_name}, {self.dataset_name}"

    @property
    def dataset(self) -> Dataset:
        return self.source.load_dataset(self.dataset_name).select_rows(slice(self.max_row_count))

    @cached_property
    def fitted(self) -> object:
        return expect(self.classifier(self.dataset.x, self.dataset.t))

    @cached_property
    def foldml_path(self) -> Path:
        path = self.source.scratch_directory / f"{self.name}.foldml"
        expect(store.save(self.fitted, path))
        return path

    @cached_property
    def pickle_path(self) -> Path:
        path = self.source.scratch_directory / f"{self.name}.pickle"
        _save_pickle(clone(self.estimator).fit(self.dataset.x, self.dataset.t), path)
        return path


def list_cells(source: DataSource) -> Iterator[Cell]:
    forests = partial(_ModelPair, source, "forest", forest.classifier(), RandomForestClassifier(n_jobs=-1))
    regression_forests = partial(_ModelPair, source, "forest", forest.regressor(), RandomForestRegressor(n_jobs=-1))
    trees = partial(_ModelPair, source, "tree", tree.classifier(), DecisionTreeClassifier())
    logistic_models = partial(_ModelPair, source, "logistic", logistic.classifier(), LogisticRegression())
    ridge_models = partial(_ModelPair, source, "ridge", linear.regressor(linear.Ridge()), Ridge())
    peer_pipeline = add_one_hot_encoder(RandomForestClassifier(n_jobs=-1))
    pipelines = [
        _ModelPair(source, "pipeline", build_forest_pipeline(), peer_pipeline, name, 20_000)
        for name in ("mixed 5k", "adult")
    ]
    for pair in (
        *map(forests, ("iris", "wide", "few values", "letter")),
        *(regression_forests(name, 8_000) for name in (FRIEDMAN, "california_housing")),
        *map(trees, ("iris", "few values")),
        *map(logistic_models, ("iris", "few values")),
        *map(ridge_models, (TINY, WIDE)),
        *pipelines,
    ):
        yield Cell("save", pair.name, partial(_compare_save, pair), "file")
        yield Cell("load", pair.name, partial(_compare_load, pair), "file", 1)
    pair = logistic_models("few values")
    yield Cell("save vs disk", pair.name, partial(_compare_save_with_disk, pair), "file", LOWER_BOUND_TARGET)
    yield Cell("load vs parsing", pair.name, partial(_compare_load_with_parsing, pair), "file", LOWER_BOUND_TARGET)
    for pair in pipelines:
        yield Cell("start, load, predict", pair.name, partial(_compare_new_process, pair), "process")


def _save_pickle(model: BaseEstimator, path: Path) -> None:
    write_atomically(path, lambda file: pickle.dump(model, file, pickle.HIGHEST_PROTOCOL))


def _load_pickle(path: Path) -> BaseEstimator:
    with path.open("rb") as file:
        return pickle.load(file)


def _load_model(path: Path) -> object:
    return store.load(path, store.fitted(object))


def _parse_without_validation(path: Path) -> object:
    """Do the minimum that any reader of the model format must: validate no field, and build no model."""
    content = path.read_bytes()
    return zlib.crc32(content), json.loads(content[32 : 32 + int.from_bytes(content[16:24], "little")])


def _compare_save(pair: _ModelPair) -> Comparison:
    def set_up_peer() -> TimedFunction:
        return partial(_save_pickle, _load_pickle(pair.pickle_path), pair.pickle_path)

    return Comparison(
        partial(store.save, pair.fitted, pair.foldml_path),
        {"scikit-learn": Contender(set_up_peer, lambda _: pair.pickle_path.stat().st_size)},
        lambda _: pair.foldml_path.stat().st_size,
        partial(format_scores, "bytes", "d"),
    )


def _compare_load(pair: _ModelPair) -> Comparison:
    peer = Contender(lambda: partial(_load_pickle, pair.pickle_path))
    return Comparison(partial(_load_model, pair.foldml_path), {"scikit-learn": peer})


def _compare_save_with_disk(pair: _ModelPair) -> Comparison:
    content, copy_path = pair.foldml_path.read_bytes(), pair.foldml_path.with_suffix(".copy")
    peers = {"write, sync and rename": partial(write_atomically, copy_path, lambda file: file.write(content))}
    return Comparison(partial(store.save, pair.fitted, pair.foldml_path), peers)


def _compare_load_with_parsing(pair: _ModelPair) -> Comparison:
    peers = {"read, checksum and parse": partial(_parse_without_validation, pair.foldml_path)}
    return Comparison(partial(_load_model, pair.foldml_path), peers)


def _compare_new_process(pair: _ModelPair) -> Comparison:
    record = pair.dataset.x.iloc[0].to_json()
    peer = Contender(lambda: partial(run_python, "-c", _PEER_SCRIPT, pair.pickle_path, record))
    return Comparison(partial(run_python, "-c", _FOLDML_SCRIPT, pair.foldml_path, record), {"scikit-learn": peer})
