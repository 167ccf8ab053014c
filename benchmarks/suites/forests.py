"""Forests of 100 fully grown trees on two threads, against intelex, scikit-learn and (for regression) YDF."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial

from benchmarks.cells import Cell, Comparison, convert_for_foldml
from benchmarks.data import TREE_EDGE_CASES, TREE_REGRESSION_DATASETS, Dataset, DataSource
from benchmarks.estimators import Estimator, add_ordinal_encoder
from benchmarks.suites.trees import build_scored_fit_comparison, load_split
from foldml import expect, files, forest, table

THREAD_COUNT = 2

_MAIN_DATASETS = ("iris", "letter", "covertype_93k", "mnist_5k", "khan_srbct", "100k x 20")
_EDGE_CASES = tuple(name for name in TREE_EDGE_CASES if name != "sorted")  # the trees suite covers row order
_TEXT_DATASETS = ("adult", "bike_hourly")
_REGRESSION_DATASETS = (*TREE_REGRESSION_DATASETS, "bike_hourly")
_SETTINGS = forest.Settings(threads=THREAD_COUNT)
_SKLEARN_MAX_CATEGORY_COUNT = 255


def list_cells(source: DataSource) -> Iterator[Cell]:
    for name in *_MAIN_DATASETS, *_EDGE_CASES, *TREE_REGRESSION_DATASETS:
        feature = "regression forest fit" if name in _REGRESSION_DATASETS else "forest fit"
        yield Cell(feature, name, partial(_compare_fit, source, name))
        yield Cell("forest predict", name, partial(_compare_predict, source, name))
        if name in _MAIN_DATASETS:
            yield Cell("forest, one row", name, partial(_compare_one_row, source, name), target=10)
            compare = partial(_compare_predict, source, name, forest.probabilities, "predict_proba")
            yield Cell("forest probabilities", name, compare)
    for interface in "pandas", "mappings":  # the trees suite covers the other interfaces, with the same conversion
        yield Cell("forest fit", "letter", partial(_compare_interface_fit, source, "letter", interface), interface)
        compare = partial(_compare_interface_predict, source, "letter", interface)
        yield Cell("forest predict", "letter", compare, interface)
    for name in _TEXT_DATASETS:
        yield Cell("forest fit with text", name, partial(_compare_fit, source, name), "pandas")
        yield Cell("forest predict with text", name, partial(_compare_predict, source, name), "pandas")
    yield Cell("file to forest", "adult", partial(_compare_fit_from_file, source, "adult", "income"), "file", 4)


def build_forest_peers(is_regression: bool, seed: int = 0, thread_count: int = THREAD_COUNT) -> dict[str, Estimator]:
    class_name = "RandomForestRegressor" if is_regression else "RandomForestClassifier"
    options = {"n_jobs": thread_count, "random_state": seed}
    return {
        "intelex": Estimator(f"sklearnex.ensemble:{class_name}", options, external=True),
        "scikit-learn": Estimator(f"sklearn.ensemble:{class_name}", options),
    }


def _build_peers(train: Dataset) -> dict[str, Estimator]:
    peers = build_forest_peers(train.name in _REGRESSION_DATASETS)
    if train.name not in _TEXT_DATASETS:
        return peers
    text_peers = {name: replace(peer, add_preprocessing=add_ordinal_encoder) for name, peer in peers.items()}
    text = train.x.select_dtypes(exclude="number")
    if text.nunique().max() <= _SKLEARN_MAX_CATEGORY_COUNT:
        options = peers["scikit-learn"].options | {"categorical_features": list(text)}
        text_peers["scikit-learn categorical"] = replace(peers["scikit-learn"], options=options)
    return text_peers


def _load_split(source: DataSource, name: str) -> tuple[Dataset, Dataset]:
    return source.load_dataset(name).split_rows() if name in _TEXT_DATASETS else load_split(source, name)


def _build_fit_function(train: Dataset) -> Callable[[], object]:
    fit = forest.fit_regression if train.name in _REGRESSION_DATASETS else forest.fit
    return partial(fit, train.x, train.t, _SETTINGS)


@cache
def _fit_forest(source: DataSource, name: str) -> object:
    return expect(_build_fit_function(_load_split(source, name)[0])())


def _compare_fit(source: DataSource, name: str) -> Comparison:
    train, test = _load_split(source, name)
    peers = _build_peers(train)
    if name in TREE_REGRESSION_DATASETS:
        options = {
            "learner": "RandomForestLearner",
            "is_regression": True,
            "num_trees": 100,
            "num_threads": THREAD_COUNT,
            "num_candidate_attributes": -1,
            "compute_oob_performances": False,
        }
        peers["YDF"] = Estimator("benchmarks.ydf_adapter:YdfEstimator", options, external=True)
    fit, is_regression = _build_fit_function(train), name in _REGRESSION_DATASETS
    return build_scored_fit_comparison(fit, forest.predict, peers, (train, test), is_regression)


def _compare_predict(
    source: DataSource, name: str, predict: Callable[..., object] = forest.predict, method: str = "predict"
) -> Comparison:
    train, test = _load_split(source, name)
    peers = {
        key: peer.build_predict_contender(train, test.x, method=method) for key, peer in _build_peers(train).items()
    }
    return Comparison(partial(predict, _fit_forest(source, name), test.x), peers)


def _compare_one_row(source: DataSource, name: str) -> Comparison:
    train, test = _load_split(source, name)
    peers = {key: peer.build_predict_contender(train, test.x[:1]) for key, peer in _build_peers(train).items()}
    return Comparison(partial(forest.predict_one, _fit_forest(source, name), test.x[0]), peers)


def _compare_interface_fit(source: DataSource, name: str, interface: str) -> Comparison:
    train, _ = _load_split(source, name)
    peers = {key: peer.build_fit_contender(train, interface) for key, peer in _build_peers(train).items()}
    return Comparison(partial(forest.fit, convert_for_foldml(train.x, interface), train.t, _SETTINGS), peers)


def _compare_interface_predict(source: DataSource, name: str, interface: str) -> Comparison:
    train, _ = _load_split(source, name)
    peers = {key: peer.build_predict_contender(train, train.x, interface) for key, peer in _build_peers(train).items()}
    return Comparison(partial(forest.predict, _fit_forest(source, name), convert_for_foldml(train.x, interface)), peers)


def _compare_fit_from_file(source: DataSource, name: str, target: str) -> Comparison:
    path = source.find_public_file(name)

    def fit_foldml() -> object:
        labeled = files.read_csv(path).bind(lambda data: table.labels(data, target))
        return labeled.bind(lambda data: forest.fit(*data, _SETTINGS))

    return Comparison(
        fit_foldml,
        {key: peer.build_file_contender(path, target) for key, peer in _build_peers(source.load_dataset(name)).items()},
    )
