"""Saving and loading. The serialization code raises `FoldmlError`, which becomes a `Failure` only here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from returns.result import Failure, Result, Success

from foldml._base import atomic
from foldml._base.messages import build_message
from foldml._base.paths import FilePath, parse_path
from foldml._base.results import FoldmlError, catch_resource_errors, get_error_message
from foldml._base.text import format_value
from foldml._model.classifier import Fitted
from foldml._model.serialization import to_default_fitted
from foldml.store._envelope import FileContents, read_envelope
from foldml.store._header import encode_file, parse_file
from foldml.store._kinds import Kind, is_valid_kind, matches_kind


@dataclass(frozen=True, slots=True)
class Saved:
    """The contents of a file, as `inspect` returns them. An Enum's members appear as their names."""

    kind: str
    """The Python expression for the kind that loads the file."""
    columns: tuple[str, ...]
    """The columns that new rows must have."""
    classes: tuple[object, ...] | None
    """`None` for a regression model or a preparation."""
    enum: str | None
    """The name of the labels' Enum, if they had one."""
    version: int
    size: int
    """The file's size in bytes."""
    notes: Mapping[str, str]
    """The notes that were passed to `save`."""
    value: object = field(repr=False)
    """The value that was saved."""
    fitted: Fitted[object, object] | None = field(repr=False)
    """The value as a predictor, even if a bare model was saved. `None` for a preparation."""


@catch_resource_errors
def save(model: object, path: FilePath, *, notes: Mapping[str, str] | None = None) -> Result[Path, str]:
    """Write a built-in model, a `Fitted` or a `Preparation`. A failed or killed save leaves the old file intact.

    `notes` is free text, such as the source of the data, which `inspect` returns.

    >>> from foldml import tree
    >>> save(tree.Leaf("a"), "leaf.foldml").unwrap().name
    'leaf.foldml'
    """

    def encode_and_validate() -> bytearray:
        content, contents = encode_file(model, {} if notes is None else notes)
        parse_file(contents, object)  # so that no file is written that `load` would reject
        return content

    return (
        _catch_errors(encode_and_validate)
        .alt(lambda message: build_message(t"Cannot save the model. {message}"))
        .bind(lambda content: atomic.write_file(path, content))
    )


@catch_resource_errors
def load[A](path: FilePath, kind: Kind[A]) -> Result[A, str]:
    """Return the saved value, if the file is valid and holds a value of this `kind`.

    >>> from foldml import store, tree
    >>> path = save(tree.Leaf("a"), "leaf.foldml").unwrap()
    >>> load(path, store.tree(str))
    <Success: Leaf(label='a')>
    """
    if not is_valid_kind(kind):
        return Failure(
            f"kind is {format_value(kind)}; expected a kind such as store.tree(str) or store.fitted(store.linear()), "
            "whose label type is str, int, bool, float, an Enum or object."
        )

    def build_value(contents: FileContents) -> A:
        model, labels, _ = parsed = parse_file(contents, kind.label)
        if not (matches_kind(kind, model.kind_path) and labels.has_type(kind.label, model.classes is None)):
            raise FoldmlError(f"It does not hold the kind {kind}; load it as {parsed.format_kind()}.")
        return cast(A, model.build())  # `kind` carries the type A, and it matches the file

    return _read_file(path, build_value)


@catch_resource_errors
def inspect(path: FilePath) -> Result[Saved, str]:
    """Open a file of any kind, with the same validation as `load`.

    >>> from foldml import tree
    >>> saved = save(tree.Leaf("a"), "leaf.foldml").bind(inspect).unwrap()
    >>> saved.kind, saved.classes, saved.value
    ('store.tree(str)', ('a',), Leaf(label='a'))
    """

    def describe_file(contents: FileContents) -> Saved:
        model, labels, notes = parsed = parse_file(contents, object)
        value = model.build()
        is_bare_model = model.kind_path[0] not in ("fitted", "preparation")
        return Saved(
            kind=parsed.format_kind(),
            columns=model.columns,
            classes=model.classes,
            enum=labels.enum_name,
            version=contents.version,
            size=contents.byte_count,
            notes=notes,
            value=value,
            fitted=to_default_fitted(value) if is_bare_model else value if isinstance(value, Fitted) else None,
        )

    return _read_file(path, describe_file)


def _catch_errors[A](action: Callable[[], A]) -> Result[A, str]:
    try:
        return Success(action())
    except FoldmlError as error:
        return Failure(get_error_message(error))
    except OSError as error:
        return Failure(f"{error.strerror}; expected a model file that exists and is readable.")
    except MemoryError:
        return Failure("There is not enough memory; free some, or use a smaller model.")


def _read_file[A](path: FilePath, decode: Callable[[FileContents], A]) -> Result[A, str]:
    def open_and_decode(parsed_path: Path) -> A:
        with open(parsed_path, "rb") as file:
            return decode(read_envelope(file))

    return parse_path(path).bind(
        lambda parsed_path: _catch_errors(lambda: open_and_decode(parsed_path)).alt(
            lambda message: build_message(t"Cannot load {format_value(str(parsed_path))}. {message}")
        )
    )
