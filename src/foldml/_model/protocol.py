"""The protocol through which model files, reports, plots and the command line use any model type."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from returns.result import Result

from foldml._input import Table
from foldml._model.classifier import Fitted
from foldml._model.description import CoreDescriber, WrapperDescriber
from foldml._model.probability import Probabilities
from foldml._model.reader import Field
from foldml._model.writer import JsonObject, Writer


class ParsedModel[M](NamedTuple):
    """A validated model of a file. Construction is deferred, so that `save` can validate its output cheaply."""

    kind_path: tuple[str, ...]
    """The kinds of the model and of the models inside it, outermost first."""
    build: Callable[[], M]
    columns: tuple[str, ...]
    classes: tuple[object, ...] | None
    """`None` for a regression model."""
    has_probabilities: bool = False


class ParsedProbabilities[M](NamedTuple):
    """A validated probability function of a file, and the classes that it returns."""

    predict: Callable[[M, Table], Result[Probabilities[object], str]]
    classes: tuple[object, ...]


class ProbabilityCodec[M](NamedTuple):
    """Serialization of a probability function that holds data of its own, as that of a tree classifier does."""

    write: Callable[[object, Writer], JsonObject | None]
    """Returns `None` for any other function."""
    read: Callable[[Field, Field, ParsedModel[M]], ParsedProbabilities[M]]
    """Takes the function's field, the model's field and the parsed model."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelType[M]:
    """Everything that the rest of foldml needs to know about one type of model."""

    python_types: tuple[type, ...]
    """The classes of its values. An instance of a subclass can be described, but not saved."""
    to_fitted: Callable[[M], Fitted[M, object]]
    """Attaches the input columns and the functions for batch prediction, single-row prediction and probabilities."""
    write: Callable[[M, Writer], JsonObject]
    read: Callable[[Field], ParsedModel[M]]
    describer: CoreDescriber[M] | WrapperDescriber[M]
    probability_codec: ProbabilityCodec[M] | None = None
    predicts_argmax: Callable[[M], bool] | None = None
    """Whether a model predicts the most probable class wherever that is unique, given that any inner model does.

    A caller who has the probabilities can then skip the prediction for all rows without a tie.
    """
