"""Preparation steps against scikit-learn's transformers. Each is fitted on, and applied to, the same rows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

from benchmarks.cells import Cell, Comparison, convert_for_foldml
from benchmarks.data import (
    INTERFACES,
    TALL,
    TINY,
    WIDE,
    DataSource,
    convert_features,
    convert_for_peer,
    insert_missing_values,
)
from benchmarks.estimators import add_one_hot_encoder
from benchmarks.suites.forests import build_forest_peers
from foldml import expect, forest, prepare

_TRANSFORMS = frozendict(
    {
        "standardize": (prepare.standardize(), StandardScaler()),
        "polynomial": (prepare.polynomial(), PolynomialFeatures(include_bias=False)),
    }
)
_IMPUTERS = frozendict(
    {
        "impute mean": (prepare.impute(), SimpleImputer()),
        "impute median": (prepare.impute(fill=prepare.Median()), SimpleImputer(strategy="median")),
        "impute most frequent": (prepare.impute(fill=prepare.MostFrequent()), SimpleImputer(strategy="most_frequent")),
    }
)
_DATE_FORMATS = frozendict(
    {
        "20k repeating ISO days": "%Y-%m-%d",
        "20k distinct ISO times": "%Y-%m-%d %H:%M",
        "20k distinct m/d/y times": "%m/%d/%Y %H:%M",
    }
)


def list_cells(source: DataSource) -> Iterator[Cell]:
    for name in TINY, "california_housing", WIDE, TALL, "mostly missing":
        yield Cell("standardize", name, partial(_compare_transform, source, name, "standardize"))
        for feature in _IMPUTERS:
            yield Cell(feature, name, partial(_compare_imputer, source, name, feature))
    for interface in INTERFACES:
        compare = partial(_compare_transform, source, "few values", "standardize", interface)
        yield Cell("standardize", "few values", compare, interface)
    for name in TINY, "california_housing", "few values":
        yield Cell("polynomial", name, partial(_compare_transform, source, name, "polynomial"))
    for name, date_format in _DATE_FORMATS.items():
        yield Cell("dates", name, partial(_compare_dates, source, date_format), "pandas")
    yield Cell("one-hot", "100k x 5 codes", partial(_compare_one_hot_codes, source))
    for name in "mixed 100", "mixed 50k", "adult":
        yield Cell("one-hot", name, partial(_compare_one_hot_text, source, name), "pandas")
    for name in "mixed 50k", "adult":
        yield Cell("pipeline, one record", name, partial(_compare_one_record, source, name), "mapping", 20)


def build_forest_pipeline() -> object:
    return prepare.pipeline([prepare.impute(), prepare.standardize(), prepare.one_hot()], forest.classifier())


def _compare_transform(source: DataSource, name: str, feature: str, interface: str = "NumPy") -> Comparison:
    (step, transformer), x = _TRANSFORMS[feature], source.load_dataset(name).x
    features = convert_features(x, interface)
    peers = {"scikit-learn": lambda: transformer.fit_transform(convert_for_peer(features))}
    return Comparison(partial(prepare.fit_apply, [step], convert_for_foldml(x, interface)), peers)


def _compare_imputer(source: DataSource, name: str, feature: str) -> Comparison:
    (step, imputer), x = _IMPUTERS[feature], insert_missing_values(source.load_dataset(name).x, 0.05)
    peers = {"NumPy": partial(_impute_most_frequent, x)} if imputer.strategy == "most_frequent" else {}
    return Comparison(
        partial(prepare.fit_apply, [step], x), peers | {"scikit-learn": partial(imputer.fit_transform, x)}
    )


def _impute_most_frequent(x: np.ndarray) -> np.ndarray:
    """Impute as `SimpleImputer` does, without the overhead of its call to `scipy.stats.mode` for each column."""

    def compute_mode(column: np.ndarray) -> float:
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        return values[counts.argmax()]

    return np.where(np.isnan(x), [compute_mode(column) for column in x.T], x)


def _compare_dates(source: DataSource, date_format: str) -> Comparison:
    hours = pd.date_range("2020-01-01", periods=source.limit_row_count(20_000), freq="h")
    texts = pd.Series(hours).dt.strftime(date_format)

    def extract_with_pandas() -> pd.DataFrame:
        timestamps = pd.to_datetime(texts)
        fields = {field: getattr(timestamps.dt, field) for field in ("year", "month", "day", "day_of_week", "hour")}
        return pd.DataFrame({"days": (timestamps - pd.Timestamp(0)) / pd.Timedelta(days=1), **fields})

    extract = partial(prepare.fit_apply, [prepare.dates()], texts.to_frame("timestamp"))
    return Comparison(extract, {"pandas": extract_with_pandas})


def _compare_one_hot(x: object, step: object) -> Comparison:
    peer = partial(OneHotEncoder(sparse_output=False).fit_transform, x)
    return Comparison(partial(prepare.fit_apply, [step], x), {"scikit-learn": peer})


def _compare_one_hot_codes(source: DataSource) -> Comparison:
    codes = np.random.default_rng(0).integers(0, 10, (source.limit_row_count(100_000), 5))
    return _compare_one_hot(codes, prepare.one_hot([f"x{index}" for index in range(codes.shape[1])]))


def _compare_one_hot_text(source: DataSource, name: str) -> Comparison:
    return _compare_one_hot(source.load_dataset(name).x.select_dtypes(exclude="number"), prepare.one_hot())


def _compare_one_record(source: DataSource, name: str) -> Comparison:
    """The peers encode the record directly, like foldml. A frame and `ColumnTransformer` would add milliseconds."""
    dataset = source.load_dataset(name)
    train, record = dataset.select_rows(slice(3_000)), dataset.x.iloc[-1].to_dict()
    peers = {
        key: replace(peer, add_preprocessing=add_one_hot_encoder).build_record_contender(train, record)
        for key, peer in build_forest_peers(is_regression=False, thread_count=1).items()
    }
    return Comparison(partial(expect(build_forest_pipeline()(train.x, train.t)).one, record), peers)
