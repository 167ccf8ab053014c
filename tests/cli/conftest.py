import json
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from foldml.cli import main
from tests.support import ROOT


class CommandResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str

    def parse_json(self):
        assert (self.exit_code, self.stderr) == (0, "")
        return json.loads(self.stdout)


@pytest.fixture
def run_foldml(capsys, tmp_path, monkeypatch):
    """Run a command line in a temporary directory that contains the bundled data sets."""
    shutil.copytree(ROOT / "data", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run_command(command_line):
        with pytest.raises(SystemExit) as system_exit:
            main(shlex.split(command_line))
        return CommandResult(system_exit.value.code, *capsys.readouterr())

    return run_command


def write_lines(name, *lines, encoding="utf-8"):
    Path(name).write_text("\n".join(lines) + "\n", encoding=encoding)
