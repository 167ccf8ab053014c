"""The top level of a model file's header: its labels, column lists, notes and the saved value."""

import sys
from collections.abc import Mapping
from typing import NamedTuple

from foldml._base.results import FoldmlError
from foldml._base.text import format_value
from foldml._model import serialization
from foldml._model.classifier import Fitted
from foldml._model.protocol import ParsedModel
from foldml._model.reader import Field, ReadContext, read_column_list
from foldml._model.writer import JsonObject, Writer, encode_column_list
from foldml.store._envelope import FileContents, encode_envelope, parse_header
from foldml.store._kinds import format_kind
from foldml.store._labels import StoredLabels, read_labels, write_labels
lazy from foldml.prepare import Preparation
lazy from foldml.prepare._serialization import read_preparation, write_preparation


class ParsedFile(NamedTuple):
    model: ParsedModel[object]
    labels: StoredLabels
    notes: dict[str, str]

    def format_kind(self) -> str:
        """Return the Python expression for the kind that loads this file."""
        return format_kind(self.model.kind_path, self.labels.get_type_name(self.model.classes is None))


def encode_file(value: object, notes: Mapping[str, str]) -> tuple[bytearray, FileContents]:
    if not isinstance(notes, Mapping) or not all(isinstance(text, str) for pair in notes.items() for text in pair):
        raise FoldmlError(f"notes is {format_value(notes)}; expected a mapping of str to str.")
    writer = Writer()
    try:
        encoded_value = _write_value(value, writer)
        header: JsonObject = {
            "labels": write_labels(label for _, label in writer.labels),
            "column_lists": list(map(encode_column_list, writer.column_lists)),
            "notes": list(map(list, notes.items())),
            "value": encoded_value,
        }
        return encode_envelope(header, writer.arrays)
    except FoldmlError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        # A dataclass constructor accepts any value, so a model that was built by hand may hold anything.
        raise FoldmlError(
            f"One of its fields is ill-formed ({format_value(error)}); save a model as fit returns it."
        ) from None


def parse_file(contents: FileContents, label_type: type) -> ParsedFile:
    """Validate every field of a file, without constructing its model."""
    header = Field(parse_header(contents.header), ReadContext(contents.version, contents.arrays))
    labels = read_labels(header["labels"])
    header.context.labels = labels.convert_to(label_type)
    header.context.column_lists = tuple(map(read_column_list, header["column_lists"].read_items()))
    pairs = (pair.read_items(2) for pair in header["notes"].read_items())
    notes = {name.read_text(): text.read_text() for name, text in pairs}
    return ParsedFile(_read_value(header["value"]), labels, notes)


def _write_value(value: object, writer: Writer) -> JsonObject:
    if type(value) is Fitted:
        return serialization.write_fitted(value, writer)
    # No `Preparation` exists before its package is imported, and saving another model should not import it.
    if "foldml.prepare" in sys.modules and type(value) is Preparation:
        return write_preparation(value, writer)
    return serialization.write_model(value, writer)


def _read_value(field: Field) -> ParsedModel[object]:
    match field["kind"].value:
        case "fitted":
            parsed = serialization.read_fitted(field)
            return ParsedModel(("fitted", *parsed.kind_path), parsed.build, parsed.columns, parsed.classes)
        case "preparation":
            preparation = read_preparation(field)
            return ParsedModel(("preparation",), lambda: preparation, preparation.columns, None)
        case _:
            return serialization.read_model(field)
