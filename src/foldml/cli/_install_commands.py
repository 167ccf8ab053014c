"""The commands that maintain an installation. typer prints their docstrings as help."""

from foldml import expect
from foldml._base.text import format_count
from foldml.cli._output import show_progress_bar
lazy from foldml._runtime import precompile


def run_compile() -> None:
    """Compile every kernel that the cache lacks, so that no later run waits for the compiler.

    Example: foldml compile
    """
    with show_progress_bar("Compiling") as progress:
        count = expect(precompile.compile_all_kernels(progress))
    print(f"Compiled {format_count(count, 'kernel')}." if count else "The kernel cache is complete.", flush=True)
