"""The notice that explains a wait for the compiler in a terminal or notebook. It appears once in a process."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Timer
from time import monotonic

NOTICE = (
    "foldml is compiling its kernels for this CPU. They are cached for later runs; "
    "`foldml compile` compiles them all in advance."
)


class CompileNotice:
    """Prints `NOTICE` when the compilations of this process have together taken `delay_seconds`."""

    def __init__(self, delay_seconds: float) -> None:
        self._remaining_seconds = delay_seconds
        self._is_enabled = True

    def disable(self) -> None:
        self._is_enabled = False

    @contextmanager
    def track_compilation(self) -> Iterator[None]:
        timer, start_time = Timer(max(self._remaining_seconds, 0), self._print_once), monotonic()
        if self._is_enabled and _is_interactive():
            with suppress(RuntimeError):  # no thread can start, so the compilation runs without the notice
                timer.start()
        try:
            yield
        finally:
            timer.cancel()
            self._remaining_seconds -= monotonic() - start_time

    def _print_once(self) -> None:
        if self._is_enabled:
            self.disable()
            print(NOTICE, file=sys.stderr, flush=True)


def _is_interactive() -> bool:
    return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)


COMPILE_NOTICE = CompileNotice(delay_seconds=1.0)
