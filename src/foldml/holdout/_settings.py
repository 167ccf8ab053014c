"""The strategies for choosing the rows of a holdout and of cross-validation folds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from foldml import _input
from foldml._input import Labels

type Keys = str | Labels[object]
"""The name of a feature column, or one value for each row."""


def _freeze_series(value: object) -> object:
    """Convert a list, array or series to a hashable `Column`. An invalid value is kept, and reported on use."""
    return _input.column(value).value_or(value)  # type: ignore[arg-type]  # `column` validates any object


@dataclass(frozen=True, slots=True)
class AtRandom:
    """Hold out the last rows of a random permutation."""


@dataclass(frozen=True, slots=True)
class ByClass:
    """Hold out a stratified random sample, in which each class has the same proportion as in the data.

    A class of two or more rows is in both sets, and one of three or more in all three, if the sets are large enough.
    """


@dataclass(frozen=True, slots=True)
class ByGroup:
    """Hold out entire groups at random, so that no patient or customer is in both the training and the test set.

    A column that `groups` names stays in the tables, but no model or step learns from it.
    """

    groups: Keys

    def __post_init__(self) -> None:
        object.__setattr__(self, "groups", _freeze_series(self.groups))


@dataclass(frozen=True, slots=True, kw_only=True)
class ByTime:
    """Hold out the latest rows, and leave the `gap` rows before them unused.

    Without `times`, the rows are taken to be in chronological order.
    """

    times: Keys | None = None
    gap: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "times", _freeze_series(self.times))


By = AtRandom | ByClass | ByGroup | ByTime  # not a `type` statement, whose alias `isinstance` would reject


@dataclass(frozen=True, slots=True, kw_only=True)
class Shuffled:
    """Split a random permutation of the `n` rows into `k` contiguous folds. The first `n mod k` get one more row."""

    k: int = 5
    seed: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Stratified:
    """Shuffle the rows of each class, and assign them to the `k` folds round-robin."""

    k: int = 5
    seed: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Grouped:
    """Assign each group, largest first, to the fold with the fewest rows. `seed` orders groups of equal size.

    No model or step learns from a column that `groups` names.
    """

    groups: Keys
    k: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "groups", _freeze_series(self.groups))


@dataclass(frozen=True, slots=True, kw_only=True)
class TimeOrdered:
    """Split the rows into `k + 1` consecutive periods, and test on each of the last `k`.

    A fold trains on all the rows before its test period, except the last `gap` of them.
    """

    k: int = 5
    times: Keys | None = None
    gap: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "times", _freeze_series(self.times))


@dataclass(frozen=True, slots=True)
class Given:
    """Use the caller's (training indices, test indices) pairs, such as scikit-learn's `splitter.split(x)`."""

    pairs: Iterable[tuple[Labels[int], Labels[int]]]

    def __post_init__(self) -> None:
        if isinstance(self.pairs, Iterator):
            object.__setattr__(self, "pairs", tuple(self.pairs))
        if _input.is_sequence(pairs := self.pairs) and all(map(_input.is_sequence, pairs)):
            object.__setattr__(self, "pairs", tuple(tuple(map(_freeze_series, pair)) for pair in self.pairs))


Folds = Shuffled | Stratified | Grouped | TimeOrdered | Given  # not a `type` statement, for the same reason as `By`
