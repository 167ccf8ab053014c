"""The `foldml` command."""

from foldml.cli._app import main, program

__all__ = ["main", "program"]
