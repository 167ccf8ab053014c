from pathlib import Path

from mypy import api

from tests.support import ROOT


def test_types_are_inferred_without_the_returns_plugin():
    script_path, cache_directory = Path(__file__).with_name("typed_user.py"), ROOT / ".mypy_cache" / "user"
    report, errors, status = api.run(["--config-file=", "--strict", f"--cache-dir={cache_directory}", str(script_path)])
    assert status == 0, report + errors
