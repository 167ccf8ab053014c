"""The options that all analyses share, and the summary of the data that each report starts with."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import Enum

from foldml import holdout, prepare
from foldml._base.text import format_count, format_printable
from foldml.reports._report import Lines, format_names


class Kind(Enum):
    """The type of the target: class labels for classification, or numbers for regression."""

    CLASSES = "classes"
    NUMBERS = "numbers"


@dataclass(frozen=True, slots=True, kw_only=True)
class Setup:
    """The feature columns and the holdout of an analysis. By default, the features are selected automatically."""

    features: Sequence[str] | None = None
    """The feature columns. If they are named here, none is excluded for resembling an identifier."""
    drop: Sequence[str] = ()
    kind: Kind | None = None
    date_order: prepare.Order | None = None
    weights: str | None = None
    """The name of the column of row weights."""
    test_size: float = 0.3
    seed: int = 0
    by: holdout.By = holdout.AtRandom()
    """A column that `ByGroup` names is never a feature, and the fitted model does not need it."""


@dataclass(frozen=True, slots=True)
class Subject:
    """The target of a report, its feature columns, and the row count of each subset."""

    target: str
    classes: tuple[str, ...] | None
    """`None` for a numeric target."""
    features: tuple[str, ...]
    train_rows: int
    test_rows: int
    validation_rows: int = 0

    @property
    def kind(self) -> Kind:
        return Kind.NUMBERS if self.classes is None else Kind.CLASSES


def format_target_type(classes: Sequence[object] | None) -> str:
    if classes is None:
        return "numbers"
    return f"{format_count(len(classes), 'class', 'classes')} ({format_names(classes, 6)})"


def format_subject(subject: Subject) -> Lines:
    row_counts = {"train": subject.train_rows, "validate": subject.validation_rows, "test": subject.test_rows}
    return [
        f"Target: {format_printable(subject.target)}, {format_target_type(subject.classes)}",
        f"Features: {format_names(subject.features)}",
        "Rows: " + ", ".join(f"{count:,} to {purpose}" for purpose, count in row_counts.items() if count),
    ]


def serialize_subject(subject: Subject) -> dict[str, object]:
    return {"kind": subject.kind.value, **asdict(subject)}
