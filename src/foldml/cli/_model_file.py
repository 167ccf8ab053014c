"""Saving and loading a model, with what the commands store in the notes of its file."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from foldml import Fitted, FoldmlError, expect
from foldml._base.text import format_value
lazy from foldml import reports, store

_MISSING_MARKER_KEY_PREFIX = "foldml.missing."
"""Each value of `--missing` is a note whose key is this prefix and an index."""
_SUMMARY_KEY = "foldml.summary"
"""The note that holds the `reports.TrainingSummary` as JSON."""


class LoadedModel(NamedTuple):
    fitted: Fitted[object, object]
    missing_markers: list[str]
    """The missing-value markers of the training file."""
    summary_text: str

    def parse_summary(self) -> reports.TrainingSummary:
        """`reports.describe` validates the values."""
        try:
            return reports.TrainingSummary(**json.loads(self.summary_text))
        except ValueError, TypeError, RecursionError:
            raise FoldmlError(
                f"The model's note {_SUMMARY_KEY!r} is {format_value(self.summary_text)}; expected the JSON object "
                "that foldml fit writes. Fit the model again."
            ) from None


def save_model(report: reports.Fit, path: Path, missing_markers: Sequence[str]) -> Path:
    notes = {f"{_MISSING_MARKER_KEY_PREFIX}{index}": marker for index, marker in enumerate(missing_markers)}
    if (summary := report.summary) != reports.TrainingSummary():
        notes[_SUMMARY_KEY] = json.dumps({"spreads": dict(summary.spreads), "node_rows": dict(summary.node_rows)})
    return expect(store.save(report.fitted, path, notes=notes))


def load_model(path: Path) -> LoadedModel:
    contents = expect(store.inspect(path))
    if contents.fitted is None:
        raise FoldmlError(
            f"{format_value(str(path))} contains preparation steps but no model; save a fitted pipeline instead."
        )
    markers = [marker for key, marker in contents.notes.items() if key.startswith(_MISSING_MARKER_KEY_PREFIX)]
    return LoadedModel(contents.fitted, markers, contents.notes.get(_SUMMARY_KEY, "{}"))
