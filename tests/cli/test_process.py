"""The command as a subprocess: imports at start-up, standard streams, signals and exit codes."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.cli.conftest import write_lines

pty = pytest.importorskip("pty")

FOLDML_COMMAND = [sys.executable, "-m", "foldml"]


def test_help_imports_no_heavy_module():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *FOLDML_COMMAND[1:], "fit", "-h"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "--target" in result.stdout
    assert "typer" in imported
    assert imported.isdisjoint({"numba", "polars", "scipy", "matplotlib", "sklearn", "pandas"})
    assert imported.isdisjoint(f"foldml.{name}" for name in ("files", "reports", "store", "tree", "forest", "prepare"))


@pytest.mark.parametrize(
    ("arguments", "exit_code", "stdout", "stderr"),
    [("--version", 0, "foldml ", ""), ("show absent.foldml", 1, "", "foldml: Cannot load"), ("fly", 2, "", "Usage")],
)
def test_process_flushes_its_output_and_exits_with_the_right_code(arguments, exit_code, stdout, stderr):
    buffered_environment = os.environ | {"PYTHONUNBUFFERED": ""}
    result = subprocess.run(
        [*FOLDML_COMMAND, *arguments.split()], capture_output=True, text=True, env=buffered_environment
    )
    assert result.returncode == exit_code
    assert stdout in result.stdout
    assert stderr in result.stderr


def test_broken_pipe_exits_without_a_message(run_foldml):
    run_foldml("fit iris.csv -t species -o m.foldml --model tree")
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*FOLDML_COMMAND, "predict", "m.foldml", "iris.csv"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, b"")


@pytest.mark.parametrize(("closed_fd", "line_count"), [(1, 0), (2, 2)])
def test_closed_stream_neither_crashes_nor_redirects_to_the_other_stream(run_foldml, closed_fd, line_count):
    write_lines("old.csv", "colour,y", *["red,a", "blue,b"] * 10)
    write_lines("new.csv", "colour", "green")
    run_foldml("fit old.csv -t y -o m.foldml --model tree")
    command = [*FOLDML_COMMAND, "predict", "m.foldml", "new.csv"]
    result = subprocess.run(command, capture_output=True, preexec_fn=lambda: os.close(closed_fd))
    assert (result.returncode, len(result.stdout.splitlines())) == (0, line_count)


def test_terminal_shows_progress_and_ctrl_c_exits_without_a_traceback(run_foldml):
    write_lines("data.csv", "x,y", *[f"{n * 7919 % 10007}.5,{n % 3}" for n in range(20_000)])
    controller_fd, terminal_fd = pty.openpty()
    command = [*FOLDML_COMMAND, "fit", "data.csv", "-t", "y", "-o", "m.foldml", "--trees", "20000"]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=terminal_fd,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    ) as process:
        os.close(terminal_fd)
        terminal_output = b""
        while b"%" not in terminal_output:
            terminal_output += os.read(controller_fd, 4096)
        process.send_signal(signal.SIGINT)
        with suppress(OSError):  # Linux raises EIO after the other end closes
            while block := os.read(controller_fd, 4096):
                terminal_output += block
        assert (process.wait(), process.stdout.read()) == (130, b"")
    os.close(controller_fd)
    assert b"Traceback" not in terminal_output
    assert not os.path.exists("m.foldml")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_write_error_on_standard_output_is_reported_once(run_foldml):
    run_foldml("fit iris.csv -t species -o m.foldml --model tree")
    with open("/dev/full", "w") as full_device:
        command = [*FOLDML_COMMAND, "show", "m.foldml"]
        result = subprocess.run(command, stdout=full_device, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert result.stderr == "foldml: Cannot write to standard output: No space left on device.\n"


def test_characters_outside_the_output_encoding_are_escaped(run_foldml):
    write_lines("data.csv", "花,y", *["1,a", "2,b"] * 10)
    run_foldml("fit data.csv -t y -o m.foldml --model tree")
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    result = subprocess.run([*FOLDML_COMMAND, "show", "m.foldml"], capture_output=True, env=environment)
    assert result.returncode == 0
    assert rb"\u82b1" in result.stdout
