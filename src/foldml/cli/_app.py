"""The typer application, its exit codes and its process settings."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from inspect import signature
from typing import Annotated, NoReturn
lazy from importlib import metadata

import typer
from typer.core import TyperArgument, TyperCommand

from foldml._base.results import FoldmlError, get_error_message
from foldml._base.text import format_printable
from foldml.cli import _analysis_commands, _install_commands, _model_commands
from foldml.cli._flags import format_message
from foldml.cli._options import Command, flatten_option_groups


class _CompactUsageCommand(TyperCommand):
    def collect_usage_pieces(self, ctx: object) -> list[str]:
        """Omit the hidden arguments, which typer would list in the usage line."""
        arguments = [param for param in self.params if isinstance(param, TyperArgument) and not param.hidden]
        return [*(str(argument.metavar) for argument in arguments), "[OPTIONS]"]


app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _register_commands(panel: str, **commands: Command) -> None:
    for name, command in commands.items():
        has_arguments = bool(signature(command).parameters)
        register = app.command(name, rich_help_panel=panel, no_args_is_help=has_arguments, cls=_CompactUsageCommand)
        register(flatten_option_groups(command))


_register_commands(
    "Fit and use a model",
    fit=_model_commands.run_fit,
    predict=_model_commands.run_predict,
    evaluate=_model_commands.run_evaluate,
    show=_model_commands.run_show,
)
_register_commands(
    "Analyze a table",
    depths=_analysis_commands.run_depths,
    compare=_analysis_commands.run_compare,
    regularize=_analysis_commands.run_regularize,
)
_register_commands("Prepare an installation", compile=_install_commands.run_compile)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"foldml {metadata.version('foldml')}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", metavar="", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Trees, forests and linear models from CSV, Parquet and Excel files.

    Start with: foldml fit data.csv --target y -o model.foldml
    """


def program() -> NoReturn:
    """Run `main` as the entry point of a process. Only this function changes process-wide state.

    The process is short-lived, so it rarely runs the cycle collector, and it skips the interpreter's finalization.
    """
    gc.set_threshold(1_000_000)
    # A stream that the shell has closed is `None`. Its replacement stays open until the process exits, hence no `with`.
    sys.stdout, sys.stderr = (stream or open(os.devnull, "w") for stream in (sys.stdout, sys.stderr))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        main()
    except SystemExit as system_exit:
        atexit._run_exitfuncs()
        with suppress(OSError):  # the interpreter's normal exit reports a failed flush
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(int(system_exit.code or 0))
        raise
    except OSError as error:  # the library returns its own I/O errors as failures, so this one is from standard output
        # The buffered output is discarded, or the flush at exit would fail and report the error again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        _exit_with_error(f"Cannot write to standard output: {error.strerror}.")


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command, and exit with 0 on success, 1 on a failure, 2 on a usage error or 130 on Ctrl-C."""
    try:
        app(arguments, prog_name="foldml")
    except FoldmlError as error:
        _exit_with_error(format_message(get_error_message(error)))
    except MemoryError:
        _exit_with_error("Out of memory; use fewer rows, columns or trees.")
    sys.exit(0)


def _exit_with_error(message: str) -> NoReturn:
    print(f"foldml: {format_printable(message)}", file=sys.stderr)
    sys.exit(1)
