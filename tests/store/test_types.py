from pathlib import Path

from mypy import api

from tests.support import ROOT


def test_kind_carries_its_type_without_the_returns_plugin():
    user, cache = Path(__file__).with_name("typed_user.py"), ROOT / ".mypy_cache" / "user"
    report, errors, status = api.run(["--config-file=", "--strict", f"--cache-dir={cache}", str(user)])
    assert status == 0, report + errors
