"""Hatchling, with a build hook that compiles the kernels into a wheel. An editable install compiles nothing."""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from hatchling import build
from hatchling.build import *  # noqa: F403  # every hook of PEP 517 and PEP 660 but the one below
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PRECOMPILED_DIRECTORY = "foldml/_runtime/precompiled"


def get_requires_for_build_wheel(config_settings=None):
    """Add foldml's own dependencies, which the hook imports. Hatchling's option would add them to editable installs."""
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    return [*build.get_requires_for_build_wheel(config_settings), *project["dependencies"]]


class PrecompileHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self.cache = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        search_path = os.pathsep.join(filter(None, [str(Path(self.root, "src")), os.environ.get("PYTHONPATH")]))
        environment = os.environ | {"PYTHONPATH": search_path, "NUMBA_CACHE_DIR": self.cache.name}
        if subprocess.run([sys.executable, "-B", "-m", "foldml._runtime.precompile"], env=environment).returncode:
            self.app.display_warning("Precompilation failed; foldml will compile the missing kernels on first use.")
        for entry in Path(self.cache.name).rglob("*.kernel"):
            build_data["force_include"][str(entry)] = f"{PRECOMPILED_DIRECTORY}/{entry.name}"

    def finalize(self, version, build_data, artifact_path):
        self.cache.cleanup()
