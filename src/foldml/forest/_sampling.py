"""The bootstrap sample and the columns of each tree. Both are determined by one integer, the key of the tree."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from returns.result import Result

from foldml import _input, limits, rng
from foldml._base import checks
from foldml._base.arrays import Bools, Floats, Ints, freeze_array
from foldml._base.results import catch_resource_errors
from foldml._trees.exact import RootSamples, TrainingSet
from foldml.forest._arrays import CopiedArrays, is_vector, is_within
from foldml.forest._kernels import draw_bootstrap_samples, draw_seeds
from foldml.forest._settings import PerSplit, PerTree, Settings

MAX_TOTAL_WEIGHT = 2**31 - 1
_MAX_DRAWS_PER_ROW = 10
"""Integer weights with a greater mean are treated as ratios, because so many draws would give every tree every row."""


@catch_resource_errors
def bootstrap_sample(random: rng.Random, size: int) -> Result[tuple[Ints, rng.Random], str]:
    """Draw `size` row indices with replacement, as `PerTree` does.

    >>> rng.seeded(0).bind(lambda random: bootstrap_sample(random, 4)).unwrap()[0]
    array([2, 3, 0, 2])
    """
    return checks.validate_integer("size", size, 1).bind(lambda row_count: rng.next_ints(random, row_count, row_count))


@catch_resource_errors
def choose_columns(
    random: rng.Random, columns: Sequence[str], count: int
) -> Result[tuple[tuple[str, ...], rng.Random], str]:
    """Shuffle `columns` and return the first `count` in their original order, as `PerTree` does.

    >>> rng.seeded(0).bind(lambda random: choose_columns(random, ["a", "b", "c"], 2)).unwrap()[0]
    ('b', 'c')
    """
    return Result.do(
        (tuple(names[index] for index in np.flatnonzero(column_mask)), next_random)
        for names in _input.parse_column_names(columns)
        for sample_size in checks.validate_integer("count", count, 1)
        for column_mask, next_random in _draw_column_mask(random, len(names), sample_size)
    )


def _draw_column_mask(random: rng.Random, column_count: int, sample_size: int) -> Result[tuple[Bools, rng.Random], str]:
    return rng.permutation(random, column_count).map(lambda drawn: (drawn[0].argsort() < sample_size, drawn[1]))


@dataclass(frozen=True, slots=True, eq=False)
class BootstrapDistribution(CopiedArrays):
    """`draw_count` draws with replacement, in which the probability of a row is proportional to its integer weight."""

    row_count: int
    draw_count: int
    cumulative_weights: Ints
    """Empty if every row has weight 1."""

    @property
    def total_weight(self) -> int:
        return int(self.cumulative_weights[-1]) if len(self.cumulative_weights) else self.row_count

    @property
    def row_probabilities(self) -> Floats:
        """The probability with which one draw selects each row."""
        weights = (
            np.diff(self.cumulative_weights, prepend=0) if len(self.cumulative_weights) else np.ones(self.row_count)
        )
        return weights / self.total_weight

    def is_well_formed(self) -> bool:
        """Return whether `draw_bootstrap_samples` stays within its arrays and within the limits."""
        row_count, draw_count, cumulative = self.row_count, self.draw_count, self.cumulative_weights
        return (
            type(row_count) is type(draw_count) is int
            and 1 <= row_count <= draw_count <= compute_max_draw_count(row_count)
            and is_vector(cumulative, np.int64)
            and len(cumulative) in (0, row_count)
            and is_within(cumulative, 0, MAX_TOTAL_WEIGHT + 1)
            and not np.count_nonzero(cumulative[1:] < cumulative[:-1])
            and self.total_weight > 0
        )

    def find_rows(self, variates: Ints) -> Ints:
        """Map uniform integers below `total_weight` to row indices."""
        return self.cumulative_weights.searchsorted(variates, "right") if len(self.cumulative_weights) else variates


def compute_max_draw_count(row_count: int) -> int:
    return min(_MAX_DRAWS_PER_ROW * row_count, limits.ROWS)


def create_bootstrap_distribution[L](training_set: TrainingSet[L]) -> BootstrapDistribution:
    """Sample by weight. Weighting the drawn rows would have little effect, because full trees end in pure leaves."""
    data = training_set.data
    row_count, cumulative_weights = data.row_count, data.weights.cumsum()
    if not data.is_weighted:
        return BootstrapDistribution(row_count, row_count, np.empty(0, np.int64))
    total_weight = cumulative_weights[-1]
    if not data.has_integer_weights or total_weight > MAX_TOTAL_WEIGHT:
        quantized = np.rint(cumulative_weights / total_weight * MAX_TOTAL_WEIGHT).astype(np.int64)
        return BootstrapDistribution(row_count, row_count, quantized)
    repeats_rows = training_set.has_frequency_weights and total_weight <= compute_max_draw_count(row_count)
    draw_count = int(total_weight) if repeats_rows else row_count
    return BootstrapDistribution(row_count, draw_count, cumulative_weights.astype(np.int64))


@dataclass(frozen=True, slots=True)
class Sampler:
    """Draws the sample of each tree. `settings` has been validated, so no draw fails."""

    settings: Settings
    bootstrap: BootstrapDistribution
    column_count: int

    def generate_keys(self) -> Ints:
        """Return the key of each tree: its SplitMix64 seed, or for `PerTree`, the generator state before its draws."""
        match self.settings.features:
            case PerSplit():
                return draw_seeds(int(self.settings.seed), int(self.settings.n_trees))
            case PerTree(count):
                keys = accumulate(
                    range(self.settings.n_trees - 1),
                    lambda key, _: self._draw_sequentially(key, count)[2],
                    initial=rng.seeded(self.settings.seed).unwrap().state,
                )
                return np.array(list(keys))

    def generate_samples(self) -> Iterator[tuple[Ints, Bools]]:
        return map(self._draw_sample, self.generate_keys().tolist())

    def draw_root_samples(self, keys: Ints) -> RootSamples:
        """Return the samples of several trees in the form that the grower takes."""
        match self.settings.features:
            case PerSplit():
                return self._draw_with_splitmix(keys)
            case PerTree():
                drawn_rows, column_masks = zip(*map(self._draw_sample, keys.tolist()), strict=True)
                distinct_rows, multiplicities = zip(*map(_count_distinct_rows, drawn_rows), strict=True)
                return RootSamples(
                    offsets=np.cumsum([0, *map(len, distinct_rows)]),
                    rows=np.concatenate(distinct_rows, dtype=np.int32),
                    multiplicities=np.concatenate(multiplicities, dtype=np.int32),
                    seeds=keys,
                    column_masks=np.array(column_masks),
                )

    def _draw_sample(self, key: int) -> tuple[Ints, Bools]:
        """Return the rows of one tree, in the order that breaks its ties, and the mask of its columns."""
        match self.settings.features:
            case PerSplit():
                sample = self._draw_with_splitmix(np.array([key]))
                return sample.rows.repeat(sample.multiplicities).astype(np.int64), np.ones(self.column_count, np.bool_)
            case PerTree(count):
                return self._draw_sequentially(key, count)[:2]

    def _draw_with_splitmix(self, keys: Ints) -> RootSamples:
        bootstrap = self.bootstrap
        return RootSamples(
            *draw_bootstrap_samples(
                freeze_array(keys), bootstrap.row_count, bootstrap.cumulative_weights, bootstrap.draw_count
            )
        )

    def _draw_sequentially(self, key: int, sample_size: int) -> tuple[Ints, Bools, int]:
        """Return the rows and the column mask of a `PerTree` tree, and the key of the next tree."""
        variates, random = rng.next_ints(
            rng.Random(key), self.bootstrap.total_weight, self.bootstrap.draw_count
        ).unwrap()
        column_mask, next_random = _draw_column_mask(random, self.column_count, sample_size).unwrap()
        return self.bootstrap.find_rows(variates), column_mask, next_random.state


def _count_distinct_rows(rows: Ints) -> tuple[Ints, Ints]:
    """Return the distinct values of `rows` in the order of their first occurrence, and their multiplicities."""
    positions = np.arange(len(rows))
    first_positions = np.full(rows.max() + 1, len(rows))
    np.minimum.at(first_positions, rows, positions)
    distinct_rows = rows[first_positions[rows] == positions]
    return distinct_rows, np.bincount(rows)[distinct_rows]
