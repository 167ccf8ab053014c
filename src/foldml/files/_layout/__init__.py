"""Stage 1 of reading CSV: detect the separator, the header, the column names and the footer."""

from foldml.files._layout._detect import Layout, detect_layout
from foldml.files._layout._footer import is_footer_label, reject_footer
from foldml.files._layout._header import format_manual_header_arguments, is_data_value
from foldml.files._layout._quoting import is_plain_token, is_word
from foldml.files._layout._sample import MIN_SAMPLE_ROWS, measure_trimmed_length

__all__ = [
    "MIN_SAMPLE_ROWS",
    "Layout",
    "detect_layout",
    "format_manual_header_arguments",
    "is_data_value",
    "is_footer_label",
    "is_plain_token",
    "is_word",
    "measure_trimmed_length",
    "reject_footer",
]
