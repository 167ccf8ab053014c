"""The apostrophe that stops a spreadsheet from evaluating text as a formula."""

import re

# Text that already looks guarded, such as '=1, gets a second apostrophe. This makes the guard reversible.
_requires_guard = re.compile(
    r"'*+(?![+-](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?\Z)(?:[\t\r]|[\s\0]*+[=+\-@＝＋－＠])"
).match


def add_formula_guard(text: str) -> str:
    """Prefix `'` to `text` if it starts like a formula and is not a signed number."""
    return "'" + text if _requires_guard(text) else text


def remove_formula_guard(cell: str) -> str:
    """Invert `add_formula_guard`. Any other leading apostrophe, as in `'tis`, is kept."""
    return cell[1:] if cell.startswith("'") and _requires_guard(cell) else cell
