"""Single trees on one thread, against scikit-learn and YDF's CART."""

from collections.abc import Callable, Iterator
from functools import cache, partial

from sklearn.tree import DecisionTreeClassifier

from benchmarks.cells import Cell, Comparison, convert_for_foldml, format_scores
from benchmarks.data import INTERFACES, TREE_EDGE_CASES, TREE_REGRESSION_DATASETS, Dataset, DataSource
from benchmarks.estimators import Estimator, score_held_out, score_predictions
from benchmarks.timing import Contender
from foldml import expect, tree

_MAIN_DATASETS = ("iris", "letter", "covertype_93k", "mnist_5k", "100k x 20")
_LARGE_DATASET = "1M x 20"


def list_cells(source: DataSource) -> Iterator[Cell]:
    for name in *_MAIN_DATASETS, *TREE_EDGE_CASES, *TREE_REGRESSION_DATASETS:
        feature = "regression tree fit" if name in TREE_REGRESSION_DATASETS else "tree fit"
        yield Cell(feature, name, partial(_compare_fit, source, name), target=1 if name == "iris" else 2)
        yield Cell("tree predict", name, partial(_compare_predict, source, name))
        if name in _MAIN_DATASETS:
            yield Cell("tree predict", name, partial(_compare_predict, source, name, "float32"), "float32")
            for interface in "NumPy", "mapping":
                yield Cell("tree, one row", name, partial(_compare_one_row, source, name, interface), interface, 10)
    yield Cell("tree fit", _LARGE_DATASET, partial(_compare_fit, source, _LARGE_DATASET))
    yield Cell("tree probabilities", "letter", partial(_compare_probabilities, source, "letter"))
    yield Cell("pruning path", "letter", partial(_compare_pruning_path, source, "letter"))
    for interface in INTERFACES:
        yield Cell("tree fit", "letter", partial(_compare_fit, source, "letter", interface), interface)
        yield Cell("tree predict", "letter", partial(_compare_batch_predict, source, "letter", interface), interface)


def load_split(source: DataSource, name: str) -> tuple[Dataset, Dataset]:
    return source.load_dataset(name).encode_labels().split_rows()


def build_scored_fit_comparison(
    fit: Callable[[], object],
    predict: Callable[[object, object], object],
    peers: dict[str, Estimator],
    split: tuple[Dataset, Dataset],
    is_regression: bool,
) -> Comparison:
    """Compare fits on the training rows, with each model's score on the test rows as the quality remark."""
    train, test = split
    score = partial(score_held_out, test, is_regression)
    return Comparison(
        fit,
        {name: peer.build_fit_contender(train, score=score) for name, peer in peers.items()},
        lambda model: score_predictions(test, is_regression, expect(predict(model, test.x))),
        partial(format_scores, "held-out R²" if is_regression else "held-out accuracy", ".4f"),
    )


def _build_sklearn_tree(name: str) -> Estimator:
    return Estimator(f"sklearn.tree:DecisionTree{'Regressor' if name in TREE_REGRESSION_DATASETS else 'Classifier'}")


def _get_fit_function(name: str) -> Callable[..., object]:
    return tree.fit_regression if name in TREE_REGRESSION_DATASETS else tree.fit


@cache
def _fit_tree(source: DataSource, name: str) -> object:
    train, _ = load_split(source, name)
    return expect(_get_fit_function(name)(train.x, train.t))


def _compare_fit(source: DataSource, name: str, interface: str = "NumPy") -> Comparison:
    train, test = load_split(source, name)
    fit = partial(_get_fit_function(name), convert_for_foldml(train.x, interface), train.t)
    if interface != "NumPy":
        return Comparison(fit, {"scikit-learn": _build_sklearn_tree(name).build_fit_contender(train, interface)})
    is_regression = name in TREE_REGRESSION_DATASETS
    options = {"learner": "CartLearner", "is_regression": is_regression, "validation_ratio": 0.0, "num_threads": 1}
    peers = {"YDF": Estimator("benchmarks.ydf_adapter:YdfEstimator", options, external=True)}
    if name != _LARGE_DATASET:  # on which scikit-learn takes a minute, three times as long as YDF
        peers["scikit-learn"] = _build_sklearn_tree(name)
    return build_scored_fit_comparison(fit, tree.predict, peers, (train, test), is_regression)


def _build_predict_peers(train: Dataset, x: object, method: str = "predict") -> dict[str, Contender]:
    return {"scikit-learn": _build_sklearn_tree(train.name).build_predict_contender(train, x, method=method)}


def _compare_predict(source: DataSource, name: str, interface: str = "NumPy") -> Comparison:
    train, test = load_split(source, name)
    x = convert_for_foldml(test.x, interface)
    return Comparison(partial(tree.predict, _fit_tree(source, name), x), _build_predict_peers(train, x))


def _compare_one_row(source: DataSource, name: str, interface: str) -> Comparison:
    """scikit-learn gets an array in both cases, which is its fastest input."""
    train, test = load_split(source, name)
    row = test.x[0] if interface == "NumPy" else {f"x{index}": value for index, value in enumerate(test.x[0].tolist())}
    return Comparison(partial(tree.predict_one, _fit_tree(source, name), row), _build_predict_peers(train, test.x[:1]))


def _compare_probabilities(source: DataSource, name: str) -> Comparison:
    train, test = load_split(source, name)
    fitted = expect(tree.classifier()(train.x, train.t))
    return Comparison(partial(fitted.probabilities, test.x), _build_predict_peers(train, test.x, "predict_proba"))


def _compare_pruning_path(source: DataSource, name: str) -> Comparison:
    train, _ = load_split(source, name)
    peer = partial(DecisionTreeClassifier().cost_complexity_pruning_path, train.x, train.t)
    return Comparison(partial(tree.pruning_path, train.x, train.t), {"scikit-learn": peer})


def _compare_batch_predict(source: DataSource, name: str, interface: str) -> Comparison:
    train, _ = load_split(source, name)
    fitted = expect(tree.classifier()(train.x, train.t))
    peer = _build_sklearn_tree(name).build_predict_contender(train, train.x, interface)
    return Comparison(partial(fitted, convert_for_foldml(train.x, interface)), {"scikit-learn": peer})
