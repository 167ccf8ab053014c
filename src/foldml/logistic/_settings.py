"""The settings of the two solvers."""

from dataclasses import dataclass, field

from returns.result import Result

from foldml import limits
from foldml._base import checks


@dataclass(frozen=True, kw_only=True, slots=True)
class Settings:
    """Minimize Σ −log p + ½·l2·‖W‖² + l1·‖W‖₁, where W are the weights of the scaled columns.

    A column with two distinct values is scaled by its range, and any other by its standard deviation.
    `balanced` rescales the row weights so that each class has the same total weight.

    >>> Settings(l2=0.0, l1=2.0)
    Settings(l2=0.0, l1=2.0, balanced=False)
    """

    l2: float = 1.0
    l1: float = 0.0
    balanced: bool = False
    threads: int | None = field(default=None, compare=False, repr=False)
    """The number of threads for the fit, or `None` for every available CPU. It changes no result."""


@dataclass(frozen=True, kw_only=True, slots=True)
class GradientDescent:
    """Batch gradient descent from zero weights on the unscaled columns, with no penalty.

    >>> GradientDescent(epochs=100)
    GradientDescent(learning_rate=1.0, epochs=100, balanced=False)
    """

    learning_rate: float = 1.0
    epochs: int = 5000
    balanced: bool = False
    threads: int | None = field(default=None, compare=False, repr=False)
    """The number of threads for the fit, or `None` for every available CPU. It changes no result."""


def validate_settings(settings: Settings | GradientDescent) -> Result[Settings | GradientDescent, str]:
    """Return `settings` with each field validated and converted to a built-in type."""
    return checks.validate_type("settings", settings, Settings, GradientDescent).bind(
        lambda _: _validate_fields(settings)
    )


def _validate_fields(settings: Settings | GradientDescent) -> Result[Settings | GradientDescent, str]:
    match settings:
        case Settings():
            return Result.do(
                Settings(l2=l2, l1=l1, balanced=balanced)
                for l2 in checks.validate_number("l2", settings.l2, 0)
                for l1 in checks.validate_number("l1", settings.l1, 0)
                for balanced in checks.validate_boolean("balanced", settings.balanced)
            )
        case GradientDescent():
            return Result.do(
                GradientDescent(learning_rate=learning_rate, epochs=epochs, balanced=balanced)
                for learning_rate in checks.validate_number("learning_rate", settings.learning_rate, 0, strict=True)
                for epochs in checks.validate_integer("epochs", settings.epochs, 0, limits.EPOCHS)
                for balanced in checks.validate_boolean("balanced", settings.balanced)
            )
