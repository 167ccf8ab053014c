"""Kinds: values that state what a file must hold, and that carry its type to mypy."""

from dataclasses import dataclass
from enum import Enum
from functools import reduce
from typing import overload

from foldml._base.text import format_printable, format_value
lazy from foldml._model.classifier import Fitted
lazy from foldml._model.probability import Distribution
lazy from foldml.forest import Forest
lazy from foldml.linear import LinearModel
lazy from foldml.logistic import LogisticModel
lazy from foldml.prepare import Pipeline, Preparation
lazy from foldml.selection import Thresholded
lazy from foldml.tree import Tree

_KINDS_WITHOUT_LABEL_TYPE = ("linear", "preparation")


@dataclass(frozen=True, repr=False)
class Kind[M]:
    """What `load` expects, and therefore the type that it returns. A kind prints as the call that creates it.

    >>> fitted(pipeline(forest(str)))
    store.fitted(store.pipeline(store.forest(str)))
    """

    shape: tuple[str, ...]
    """The names of those calls, outermost first."""
    label: type

    def __repr__(self) -> str:
        return format_kind(
            self.shape,
            format_printable(self.label.__name__) if isinstance(self.label, type) else format_value(self.label),
        )


@dataclass(frozen=True, repr=False)
class ModelKind[M, L](Kind[M]):
    """The kind of a model that predicts `L`, which `fitted`, `pipeline` and `thresholded` can wrap.

    >>> isinstance(tree(str), ModelKind), isinstance(preparation(), ModelKind)
    (True, False)
    """


def format_kind(shape: tuple[str, ...], label: str) -> str:
    argument = "" if shape[-1] in _KINDS_WITHOUT_LABEL_TYPE else label
    return reduce(lambda inner, name: f"store.{name}({inner})", reversed(shape), argument)


def is_valid_kind(kind: object) -> bool:
    if not (isinstance(kind, Kind) and isinstance(kind.shape, tuple) and kind.shape and isinstance(kind.label, type)):
        return False
    return issubclass(kind.label, Enum) or kind.label in (str, int, bool, float, object)


def matches_kind(kind: Kind[object], shape: tuple[str, ...]) -> bool:
    if kind.shape[-1] != "any_model":
        return kind.shape == shape
    wrapper_count = len(kind.shape) - 1
    if shape[:wrapper_count] != kind.shape[:-1] or shape[wrapper_count] in ("fitted", "preparation"):
        return False
    return shape[-1] != "distribution_tree" or kind.label is object


def tree[L](label: type[L]) -> ModelKind[Tree[L], L]:
    """Return the kind of a tree whose leaves are `str`, `int`, `bool`, an `Enum`, or `float` for numbers.

    >>> tree(str)
    store.tree(str)
    """
    return ModelKind(("tree",), label)


def distribution_tree[L](label: type[L]) -> ModelKind[Tree[Distribution[L]], Distribution[L]]:
    """Return the kind of a tree from `tree.fit_distribution`.

    >>> distribution_tree(bool)
    store.distribution_tree(bool)
    """
    return ModelKind(("distribution_tree",), label)


def forest[L](label: type[L]) -> ModelKind[Forest[L], L]:
    """Return the kind of a forest. A regression forest is `forest(float)`.

    >>> forest(float)
    store.forest(float)
    """
    return ModelKind(("forest",), label)


def logistic[L](label: type[L]) -> ModelKind[LogisticModel[L], L]:
    """Return the kind of a logistic model.

    >>> logistic(int)
    store.logistic(int)
    """
    return ModelKind(("logistic",), label)


def linear() -> ModelKind[LinearModel, float]:
    """Return the kind of a least-squares, ridge or lasso model.

    >>> linear()
    store.linear()
    """
    return ModelKind(("linear",), float)


def any_model[L](label: type[L]) -> ModelKind[object, L]:
    """Return the kind of any model with this label type. `object` accepts every type, and loads Enum members as names.

    >>> pipeline(any_model(str))
    store.pipeline(store.any_model(str))
    """
    return ModelKind(("any_model",), label)


def _wrap_kind(name: str, inner: object) -> tuple[tuple[str, ...], type]:
    """Return the shape and label type of a wrapper. An `inner` that is not a `ModelKind` is taken as a label type."""
    if isinstance(inner, ModelKind):
        return (name, *inner.shape), inner.label
    return (name, "any_model"), inner  # type: ignore[return-value]  # `load` rejects a value that is not a type


def pipeline[M, L](inner: ModelKind[M, L]) -> ModelKind[Pipeline[M, L], L]:
    """Return the kind of a `Pipeline`. A fit by `prepare.pipeline` has the kind `fitted(pipeline(...))`.

    >>> pipeline(linear())
    store.pipeline(store.linear())
    """
    return ModelKind(*_wrap_kind("pipeline", inner))


def thresholded[M, L](inner: ModelKind[M, L]) -> ModelKind[Thresholded[M, L], L]:
    """Return the kind of a `Thresholded`. `selection.with_threshold` returns the kind `fitted(thresholded(...))`.

    >>> thresholded(logistic(bool))
    store.thresholded(store.logistic(bool))
    """
    return ModelKind(*_wrap_kind("thresholded", inner))


@overload
def fitted[M, L](model: ModelKind[M, L]) -> Kind[Fitted[M, L]]: ...
@overload
def fitted[L](model: type[L]) -> Kind[Fitted[object, L]]: ...
def fitted(model: object) -> Kind[object]:
    """Return the kind of a `Fitted` that holds this kind of model, or any model with this label type.

    >>> fitted(tree(str)), fitted(str)
    (store.fitted(store.tree(str)), store.fitted(store.any_model(str)))
    """
    return Kind(*_wrap_kind("fitted", model))


def preparation() -> Kind[Preparation]:
    """Return the kind of the fitted steps from `prepare.fit`.

    >>> preparation()
    store.preparation()
    """
    return Kind(("preparation",), object)
