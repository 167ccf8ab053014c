"""What a model type declares about itself, so that reports and plots can describe it without knowing its classes.

A model is a core model inside zero or more wrappers, such as pipelines and thresholds. A describer has one function
for each part of the description, so that a caller who needs only the classes does not pay for rendering a tree.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum

from returns.result import Result

from foldml._base.arrays import Floats
from foldml._base.results import OK
from foldml._base.text import format_number
from foldml._input import DateEncoding
from foldml._model.classifier import Fitted
from foldml._model.probability import Distribution

IMPURITY_DECREASE = "impurity decrease"
"""The name of the method of `ImpurityDecreases`."""


@dataclass(frozen=True, slots=True)
class NumericColumn:
    """An input column of numbers."""


@dataclass(frozen=True, slots=True)
class CategoricalColumn:
    """An input column of text, with the categories that the model stores."""

    categories: tuple[str, ...]
    is_complete: bool
    """Whether `categories` lists every category of the training data, so that any other value is unseen."""
    exact: bool = False
    """Whether text matches a category only as written, as in a model from a format 1 file."""


@dataclass(frozen=True, slots=True)
class DateColumn:
    """An input column of dates as text."""

    categories: tuple[str, ...] = ()
    """The values that the model stores as text, such as the fill value of an imputation step."""


type ColumnType = NumericColumn | CategoricalColumn | DateColumn
type ColumnTypes = Mapping[str, ColumnType]
"""The type of each input column that a model reads. An unused column has no entry."""


@dataclass(frozen=True, slots=True)
class TreeStructure:
    """The parameters of a single decision tree."""

    root: object
    """A `tree.Tree`, which this layer cannot import."""


class ImpurityDecreases(dict[str, float]):
    """Importances by column name. The type records that they were measured as the decrease in impurity."""


@dataclass(frozen=True, slots=True)
class Importances:
    """The summary of a model that is too large to list, such as an ensemble of trees."""

    by_column: Mapping[str, float]
    method: str = IMPURITY_DECREASE


@dataclass(frozen=True, slots=True)
class Coefficients:
    """The parameters of a model with one linear predictor."""

    intercept: float
    by_column: Mapping[str, float]


@dataclass(frozen=True, slots=True, eq=False)
class ClassWeights:
    """The parameters of a model with one linear predictor per class: `weights[column, class]` and `bias[class]`."""

    columns: tuple[str, ...]
    classes: tuple[object, ...]
    weights: Floats
    bias: Floats


type LearnedParameters = TreeStructure | Importances | Coefficients | ClassWeights


@dataclass(frozen=True, slots=True, kw_only=True)
class CoreDescriber[M]:
    """The description of a model type that predicts directly from its input columns."""

    format_title: Callable[[M], str]
    """Returns a noun phrase, such as "forest of 100 trees"."""
    get_classes: Callable[[Fitted[M, object]], tuple[object, ...] | None]
    """Returns `None` for a regression model. Takes the `Fitted`, whose probability function may list the classes."""
    get_column_types: Callable[[M], ColumnTypes]
    get_parameters: Callable[[M], LearnedParameters | None]
    validate: Callable[[M], Result[object, str]] = lambda _: OK
    """Rejects an ill-formed model, such as one from `dataclasses.replace`. The other functions need a valid one."""


class Scale(Enum):
    """The meaning of a change of 1 in a column whose spread is 1."""

    STANDARD_DEVIATION = "standard deviation"
    INDICATOR = "0 to 1"


@dataclass(frozen=True, slots=True)
class EpochDays:
    """The unit of a column that counts the days from 1970-01-01 to the dates of `column`."""

    column: str
    encoding: DateEncoding


type Unit = Scale | EpochDays


@dataclass(frozen=True, slots=True)
class StepDescription:
    """One preparation step of a wrapper."""

    step: object
    """The `prepare.FittedStep`, which this layer cannot import."""
    title: str
    columns: tuple[str, ...]
    changes_values: bool
    """`False` for a step that only selects columns."""
    units: Mapping[str, Unit] | None = None
    """The units that the step gives to its output columns. `None` if it may change the unit of any column."""


@dataclass(frozen=True, slots=True, kw_only=True)
class WrapperDescription:
    """What one wrapper adds to its inner model."""

    title: str | None = None
    """A phrase that follows the core model's title, such as "with isotonic calibration"."""
    steps: tuple[StepDescription, ...] = ()
    threshold: tuple[object, float] | None = None
    """A class, and the probability from which the wrapper predicts it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class WrapperDescriber[M]:
    """The description of a model type that wraps another fitted model and has the same classes."""

    get_inner: Callable[[M], Fitted[object, object]]
    describe: Callable[[M], WrapperDescription]
    derive_column_types: Callable[[M, ColumnTypes], ColumnTypes] | None = None
    """Maps the inner model's column types to the wrapper's. `None` if the wrapper passes its input on unchanged."""


def resolve_label(label: object) -> object:
    """Return the most probable class of a `Distribution`, and any other label unchanged."""
    return max(label, key=label.__getitem__) if isinstance(label, Distribution) else label


def format_label(label: object) -> str:
    """Format a label as it appears in a data file.

    >>> format_label(1.0), format_label(Distribution(("a", "b"), (0.25, 0.75)))
    ('1', 'b')
    """
    if isinstance(resolved := resolve_label(label), Enum):
        return resolved.name
    return format_number(resolved) if isinstance(resolved, float) else str(resolved)
