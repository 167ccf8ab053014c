import io
import sys
import threading

import pytest

from foldml._runtime import compile_notice
from foldml._runtime.compile_notice import NOTICE, CompileNotice


class Terminal(io.StringIO):
    def isatty(self):
        return True


def wait_for_timers():
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.join(30)


@pytest.mark.parametrize(
    ("stream_type", "is_notebook", "expected"),
    [(Terminal, False, f"{NOTICE}\n"), (io.StringIO, True, f"{NOTICE}\n"), (io.StringIO, False, "")],
)
def test_notice_appears_once_in_a_terminal_or_notebook(stream_type, is_notebook, expected, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := stream_type())
    if is_notebook:
        monkeypatch.setitem(sys.modules, "ipykernel", sys)
    notice = CompileNotice(delay_seconds=0)
    for _ in range(2):
        with notice.track_compilation():
            wait_for_timers()
    assert stream.getvalue() == expected


def test_delay_is_counted_over_all_compilations(monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    clock = iter([0, 1_000, 2_000, 2_001])
    monkeypatch.setattr(compile_notice, "monotonic", clock.__next__)
    notice = CompileNotice(delay_seconds=1_000)
    with notice.track_compilation():
        assert stream.getvalue() == ""
    with notice.track_compilation():
        wait_for_timers()
    assert stream.getvalue() == f"{NOTICE}\n"
