"""The options of the CSV readers, and their validation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NoReturn, TypedDict

from foldml import _input
from foldml._base import checks
from foldml._base.messages import Parameter
from foldml._base.results import FoldmlError, expect
from foldml._base.text import format_value, format_values
from foldml.files._errors import build_error

EXPECTED_ENCODING = "the name of a text codec, such as 'utf-8' or 'cp932'"
_EXPECTED_SEPARATOR = (
    "one ASCII character such as ';' or '\\t', other than a letter, digit, sign, point, double quote or line break"
)


class CsvOptions(TypedDict, total=False):
    """The keyword arguments of `read_csv`, which `read_csv_chunks` also accepts."""

    encoding: str
    separator: str | None
    decimal: Literal[".", ","] | None
    skip: int | None
    footer: int | None
    header: bool | None
    names: Sequence[str] | None
    columns: Sequence[str] | None
    kinds: Mapping[str, _input.Categories] | None
    text: Sequence[str]
    numbers: Sequence[str]
    missing: Sequence[str] | Mapping[str, Sequence[str]]
    ignore_case: bool
    empty_rows: bool


@dataclass(frozen=True, kw_only=True, slots=True)
class Options:
    """`CsvOptions` with defaults. The constructor raises `FoldmlError` if an option is invalid."""

    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    skip: int | None = None
    footer: int | None = None
    header: bool | None = None
    names: Sequence[str] | None = None
    columns: Sequence[str] | None = None
    kinds: Mapping[str, _input.Categories] | None = None
    text: Sequence[str] = ()
    numbers: Sequence[str] = ()
    missing: Sequence[str] | Mapping[str, Sequence[str]] = ()
    ignore_case: bool = False
    empty_rows: bool = False
    target: str | None = None
    """A column that must exist and be numeric."""
    has_formula_guards: bool = True
    """Whether the apostrophe of a cell such as `'=1` is a guard to remove. In a spreadsheet it is part of the text."""

    def __post_init__(self) -> None:
        if not is_text_encoding(self.encoding):
            _raise_invalid_value("encoding", self.encoding, EXPECTED_ENCODING)
        if not (self.separator is None or _is_separator(self.separator)):
            _raise_invalid_value("separator", self.separator, _EXPECTED_SEPARATOR)
        if not isinstance(self.decimal, str | None) or self.decimal not in (None, ".", ","):
            _raise_invalid_value("decimal", self.decimal, "'.' or ','")
        for option, line_count in (("skip", self.skip), ("footer", self.footer)):
            if line_count is not None:
                expect(checks.validate_integer(option, line_count, 0, 2**31))
        flags = (("header", self.header), ("ignore_case", self.ignore_case), ("empty_rows", self.empty_rows))
        for option, flag in flags:
            if flag is not None:
                expect(checks.validate_boolean(option, flag))
        for option, names in (("names", self.names), ("columns", self.columns)):
            if names is not None:
                _validate_strings(option, names)
                expect(_input.parse_column_names(names))
        _validate_strings("text", self.text)
        _validate_strings("numbers", self.numbers)
        if conflicts := sorted(set(self.text).intersection(self.numbers)):
            raise build_error(
                t"the column {format_values(conflicts)} is in both {Parameter('text')} and {Parameter('numbers')}; "
                t"remove it from one of them."
            )
        self._validate_mappings()

    def _validate_mappings(self) -> None:
        for markers in self.missing.values() if isinstance(self.missing, Mapping) else [self.missing]:
            _validate_strings("missing", markers)
        if isinstance(self.missing, Mapping):
            _validate_strings("missing", list(self.missing))
        if self.kinds is None:
            return
        if not isinstance(self.kinds, Mapping):
            _raise_invalid_value("kinds", self.kinds, "a mapping, such as {'age': None, 'sex': ()}")
        _validate_strings("kinds", list(self.kinds))
        for categories in self.kinds.values():
            _validate_strings("kinds", () if categories is None else categories)

    @property
    def selected_columns(self) -> tuple[str, ...] | None:
        """The columns to read, or `None` for all."""
        if self.columns is None and self.kinds is None:
            return None
        return tuple(dict.fromkeys([*(self.kinds or ()), *(self.columns or ())]))

    @property
    def required_columns(self) -> tuple[str, ...]:
        """The columns that any option names, which the file must have."""
        with_markers = self.missing if isinstance(self.missing, Mapping) else ()
        target = () if self.target is None else (self.target,)
        return tuple(dict.fromkeys([*(self.selected_columns or ()), *self.text, *self.numbers, *with_markers, *target]))

    def is_declared_numeric(self, column_name: str) -> bool:
        is_numeric_kind = self.kinds is not None and self.kinds.get(column_name, ()) is None
        return is_numeric_kind or column_name in self.numbers or column_name == self.target

    def is_declared_text(self, column_name: str) -> bool:
        return column_name in self.text or (self.kinds is not None and self.kinds.get(column_name) is not None)

    def get_missing_markers(self, column_name: str) -> Sequence[str]:
        if not self.missing:
            return ()
        return self.missing.get(column_name, ()) if isinstance(self.missing, Mapping) else self.missing


def is_text_encoding(encoding: str) -> bool:
    try:
        "a".encode(encoding)
    except LookupError, TypeError, ValueError:
        return False
    return True


def _is_separator(value: object) -> bool:
    if not isinstance(value, str) or len(value) != 1:
        return False
    return value.isascii() and not value.isalnum() and value not in '"\r\n.+-'


def _validate_strings(option: str, values: object) -> None:
    if not (_input.is_sequence(values) and all(isinstance(value, str) for value in values)):
        raise build_error(t"{Parameter(option)} has {format_value(values)}; expected a list of str, such as ['a'].")


def _raise_invalid_value(option: str, value: object, expected: str) -> NoReturn:
    raise FoldmlError(checks.report_invalid_value(option, value, expected).failure())
