"""The datasets: seeded synthetic ones, and public ones that are read from a directory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.datasets import load_iris, make_classification, make_friedman1

type Arrays = tuple[np.ndarray, np.ndarray]

BUNDLED_DATA_DIRECTORY = Path(__file__).parent.parent / "data"
INTERFACES = ("Table", "pandas", "Polars", "mappings")
"""The input types, other than a NumPy array, in which a user may hold the features."""

TINY, WIDE, TALL, SQUARE = "linear 100 x 5", "linear 100 x 5k", "linear 200k x 100", "square 2k x 600"
FRIEDMAN = "friedman 50k x 10"
LINEAR_DATASETS = (TINY, "california_housing", WIDE, TALL, "one-hot 50k x 60", "correlated 5k x 50", SQUARE)
TREE_EDGE_CASES = (
    "wide",
    "100 classes",
    "one rare class",
    "few values",
    "mostly constant",
    "sorted",
    "mostly missing",
    "chain",
)
TREE_REGRESSION_DATASETS = ("california_housing", FRIEDMAN)


class NoDataDirectoryError(Exception):
    """A cell needs a public dataset, and the run has no `--data` directory."""


@dataclass(frozen=True, slots=True)
class Dataset:
    name: str
    x: np.ndarray | pd.DataFrame
    """An array, or a pandas frame if a column holds text."""
    t: np.ndarray

    def select_rows(self, rows: slice) -> Dataset:
        return Dataset(self.name, self.x[rows], self.t[rows])

    def split_rows(self) -> tuple[Dataset, Dataset]:
        """Return the first 70% of the rows for training, and the rest for testing."""
        train_count = len(self.t) * 7 // 10
        return self.select_rows(slice(train_count)), self.select_rows(slice(train_count, None))

    def encode_labels(self) -> Dataset:
        """Replace text labels with integers, which every peer accepts."""
        return replace(self, t=pd.factorize(self.t, sort=True)[0]) if self.t.dtype == object else self


@dataclass(frozen=True, slots=True)
class DataSource:
    """The origin of a run's inputs."""

    scratch_directory: Path
    """Where cells write their temporary files."""
    public_directory: Path | None = None
    max_row_count: int | None = None

    def limit_row_count(self, row_count: int) -> int:
        return min(row_count, self.max_row_count or row_count)

    def find_public_file(self, name: str) -> Path:
        if self.public_directory is None:
            raise NoDataDirectoryError(name)
        if path := next(self.public_directory.glob(f"{name}.csv*"), None):
            return path
        raise FileNotFoundError(f"--data {self.public_directory} contains neither {name}.csv nor {name}.csv.gz.")

    def load_dataset(self, name: str) -> Dataset:
        """Return the dataset, shuffled unless its row order is its purpose. A file's last column is the target."""
        return _load_dataset(self, name)


@cache
def _load_dataset(source: DataSource, name: str) -> Dataset:
    if name in _GENERATORS:
        row_count, generate = _GENERATORS[name]
        x, t = generate(source.limit_row_count(row_count))
    else:
        frame = pd.read_csv(source.find_public_file(name))
        x, t = frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()
        x = x.to_numpy(np.float64) if all(dtype.kind in "if" for dtype in x.dtypes) else x
    rows = np.arange(len(t)) if name in ("sorted", "chain") else np.random.default_rng(0).permutation(len(t))
    rows = rows[: source.max_row_count]
    return Dataset(name, x.iloc[rows] if isinstance(x, pd.DataFrame) else np.ascontiguousarray(x[rows]), t[rows])


def convert_features(x: np.ndarray | pd.DataFrame, interface: str) -> object:
    """Return `x` as a user of `interface` holds it. Peers have no `Table`, so for them that is the array."""
    if isinstance(x, pd.DataFrame) or interface in ("NumPy", "Table"):
        return x
    if interface == "float32":
        return x.astype(np.float32)
    frame = pd.DataFrame(x).add_prefix("x")
    match interface:
        case "pandas":
            return frame
        case "Polars":
            return pl.from_pandas(frame)
        case "mappings":
            return frame.to_dict("records")
    raise ValueError(f"interface is {interface!r}; expected NumPy, float32 or one of {INTERFACES}.")


def convert_for_peer(features: object) -> object:
    """Convert a list of mappings, which scikit-learn does not accept, to a frame. The conversion is timed."""
    return pd.DataFrame(features) if isinstance(features, list) else features


def insert_missing_values(x: np.ndarray, fraction: float) -> np.ndarray:
    return np.where(np.random.default_rng(0).random(x.shape) < fraction, np.nan, x)


def _generate_classes(row_count: int, column_count: int = 20, class_count: int = 3, **options: object) -> Arrays:
    informative_count = min(column_count // 2, 30)
    return make_classification(
        row_count, column_count, n_informative=informative_count, n_classes=class_count, random_state=0, **options
    )


def _generate_transformed_classes(transform: Callable[[np.ndarray], np.ndarray], row_count: int) -> Arrays:
    x, t = _generate_classes(row_count)
    return transform(x), t


def _make_mostly_constant(x: np.ndarray) -> np.ndarray:
    return np.hstack([np.where(x > 3, x, 0), np.ones((len(x), 80))])


def _generate_sorted_classes(row_count: int) -> Arrays:
    x, t = _generate_classes(row_count)
    order = np.lexsort((x[:, 0], t))
    return x[order], t[order]


def _generate_classes_with_text(row_count: int) -> tuple[pd.DataFrame, np.ndarray]:
    x, t = _generate_classes(row_count, 10, 2)
    frame = pd.DataFrame(x).add_prefix("n").mask(x > 3)
    return frame.assign(**{name: "c" + frame[name].fillna(0).round().astype(str) for name in ("n0", "n1", "n2")}), t


def _generate_mixed_columns(row_count: int) -> tuple[pd.DataFrame, np.ndarray]:
    random = np.random.default_rng(0)
    frame = pd.DataFrame(insert_missing_values(random.normal(size=(row_count, 6)), 0.05), columns=list("abcdef"))
    for category_count in 2, 5, 12, 40:
        frame[f"text{category_count}"] = [f"k{code}" for code in random.integers(0, category_count, row_count)]
    return frame, (frame["a"].fillna(0) + random.normal(size=row_count) > 0).to_numpy()


def _generate_linear(row_count: int, column_count: int) -> Arrays:
    random = np.random.default_rng(0)
    x = random.normal(size=(row_count, column_count)) + 0.5 * random.normal(size=(row_count, 1))
    informative_count = min(column_count, 10)
    return x, x[:, :informative_count] @ random.normal(size=informative_count) + random.normal(size=row_count)


def _generate_linear_target(
    generate_features: Callable[[np.random.Generator, int], np.ndarray], row_count: int
) -> Arrays:
    random = np.random.default_rng(1)
    x = generate_features(random, row_count)
    return x, x[:, :10] @ (random.normal(size=10) / x[:, :10].std(axis=0)) + random.normal(size=row_count)


def _generate_one_hot_features(random: np.random.Generator, row_count: int) -> np.ndarray:
    return np.hstack([np.eye(10)[random.integers(10, size=row_count)] for _ in range(6)])


def _generate_correlated_features(random: np.random.Generator, row_count: int) -> np.ndarray:
    return random.normal(size=(row_count, 50)).cumsum(axis=1)


# Each synthetic dataset's row count, and its generator, which takes the row count.
_GENERATORS: dict[str, tuple[int, Callable[[int], tuple[np.ndarray | pd.DataFrame, np.ndarray]]]] = {
    "iris": (150, lambda _: load_iris(return_X_y=True)),
    "100k x 20": (100_000, _generate_classes),
    "1M x 20": (1_000_000, _generate_classes),
    "wide": (500, partial(_generate_classes, column_count=5_000)),
    "100 classes": (20_000, partial(_generate_classes, column_count=30, class_count=100)),
    "one rare class": (50_000, partial(_generate_classes, class_count=2, weights=[0.995], flip_y=0.001)),
    "few values": (30_000, partial(_generate_transformed_classes, lambda x: np.clip(np.round(x / 2), -2, 2))),
    "mostly constant": (30_000, partial(_generate_transformed_classes, _make_mostly_constant)),
    "mostly missing": (30_000, partial(_generate_transformed_classes, partial(insert_missing_values, fraction=0.8))),
    "sorted": (30_000, _generate_sorted_classes),
    "chain": (3_000, lambda row_count: (np.arange(float(row_count))[:, None], np.arange(row_count) % 2)),
    "mixed 5k": (5_000, _generate_classes_with_text),
    "mixed 100": (100, _generate_mixed_columns),
    "mixed 50k": (50_000, _generate_mixed_columns),
    FRIEDMAN: (50_000, partial(make_friedman1, noise=1.0, random_state=0)),
    TINY: (100, partial(_generate_linear, column_count=5)),
    WIDE: (100, partial(_generate_linear, column_count=5_000)),
    TALL: (200_000, partial(_generate_linear, column_count=100)),
    "one-hot 50k x 60": (50_000, partial(_generate_linear_target, _generate_one_hot_features)),
    "correlated 5k x 50": (5_000, partial(_generate_linear_target, _generate_correlated_features)),
    SQUARE: (2_000, partial(_generate_linear_target, lambda random, row_count: random.normal(size=(row_count, 600)))),
}
