"""The fitted model."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np
from returns.result import Failure, Result

from foldml._base import checks
from foldml._base.arrays import ArrayValue, Floats, freeze_array
from foldml._base.results import OK

# `LogisticModel` is invariant in its label type. A PEP 695 parameter would be inferred as covariant.
L = TypeVar("L")


@dataclass(frozen=True, eq=False)
class LogisticModel(ArrayValue, Generic[L]):  # noqa: UP046
    """The score of class `k` is `bias[k] + Σ row[j] * weights[j][k]`, in the units of the original columns.

    `losses` holds the mean loss, including the penalty, before each step of the fit.

    >>> model = LogisticModel(("size",), ("large", "small"), np.array([[1.0, -1.0]]), np.array([-2.0, 2.0]))
    >>> model.weights[0].tolist(), model.well_formed
    ([1.0, -1.0], <Success: None>)
    """

    columns: tuple[str, ...]
    classes: tuple[L, ...]
    weights: Floats
    bias: Floats
    losses: tuple[float, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        for name in ("weights", "bias"):
            with suppress(TypeError, ValueError, OverflowError):  # `well_formed` reports a value that does not convert
                object.__setattr__(self, name, freeze_array(np.array(getattr(self, name), np.float64, order="C")))

    @cached_property
    def _weights_by_class(self) -> Floats:
        """The weights as `[class, column]`, which is the layout of the prediction kernels."""
        return freeze_array(np.ascontiguousarray(self.weights.T))

    @cached_property
    def well_formed(self) -> Result[None, str]:
        """A success if the fields have valid types and consistent shapes. A directly constructed model may not."""
        if not (isinstance(self.columns, tuple) and all(isinstance(name, str) for name in self.columns)):
            return checks.report_invalid_value("model.columns", self.columns, "a tuple of str")
        if not (isinstance(self.classes, tuple) and self.classes):
            return checks.report_invalid_value("model.classes", self.classes, "a non-empty tuple")
        return _validate_array("model.weights", self.weights, (len(self.columns), len(self.classes))).bind(
            lambda _: _validate_array("model.bias", self.bias, (len(self.classes),))
        )


def _validate_array(name: str, array: object, shape: tuple[int, ...]) -> Result[None, str]:
    if not isinstance(array, np.ndarray) or array.dtype != np.float64:
        return checks.report_invalid_value(name, array, f"a numeric array of shape {shape}")
    if array.shape != shape:
        return Failure(f"{name} has shape {array.shape}; expected {shape}, to match the model's columns and classes.")
    if not (is_finite := np.isfinite(array)).all():
        return Failure(f"{name} contains {array[~is_finite][0]}; expected finite numbers.")
    return OK
