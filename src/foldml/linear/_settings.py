"""The settings that select least squares, ridge or lasso."""

from dataclasses import dataclass, field, replace

from returns.result import Result

from foldml._base import checks


@dataclass(frozen=True, kw_only=True, slots=True)
class AnySettings:
    """The base class of all `Settings`, which mypy infers as the item type of a list of different ones."""

    threads: int | None = field(default=None, compare=False, repr=False)
    """The number of threads for the fit, or `None` for every available CPU. It changes no result."""


@dataclass(frozen=True, kw_only=True, slots=True)
class LeastSquares(AnySettings):
    """Minimize ‖t − Xw‖²."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Ridge(AnySettings):
    """Minimize ‖t − Xw‖² + alpha·‖w‖²."""

    alpha: float = 1.0


@dataclass(frozen=True, kw_only=True, slots=True)
class Lasso(AnySettings):
    """Minimize ½‖t − Xw‖² + alpha·‖w‖₁. scikit-learn's alpha is this one divided by the number of rows."""

    alpha: float = 1.0


Settings = LeastSquares | Ridge | Lasso  # not a `type` statement, which `isinstance` would reject


def validate_settings(settings: Settings) -> Result[Settings, str]:
    """Return `settings` with alpha as a positive float, or `LeastSquares()` if alpha is 0."""
    if not isinstance(settings, Ridge | Lasso):
        return checks.validate_type("settings", settings, LeastSquares, Ridge, Lasso).map(lambda _: settings)
    return checks.validate_number("alpha", settings.alpha, 0).map(
        lambda alpha: replace(settings, alpha=alpha) if alpha else LeastSquares(threads=settings.threads)
    )
