"""Excel and OpenDocument workbooks. A sheet is read by the layout and conversion stages of the CSV reader."""

from foldml.files._excel._read import read_excel

__all__ = ["read_excel"]
