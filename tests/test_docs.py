"""Every example in the README and the manual runs, and passes `mypy --strict` as a user would run it."""

import gzip
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from docs import api
from tests.support import ROOT, shared, user_mypy

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def extract_code_blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def list_pages_with_examples(language):
    return [pytest.param(page, id=page.name) for page in PAGES if extract_code_blocks(page, language)]


def run_command(command, directory):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    process = subprocess.run(command, cwd=directory, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr


@pytest.mark.parametrize("page", list_pages_with_examples("python"))
def test_python_examples_run(page, tmp_path):
    (tmp_path / "example.py").write_text("\n".join(extract_code_blocks(page, "python")), encoding="utf-8")
    run_command([sys.executable, "example.py"], tmp_path)


@pytest.mark.parametrize("page", list_pages_with_examples("sh"))
def test_shell_examples_run(page, tmp_path):
    """Setup commands are in `console` blocks instead."""
    shutil.copytree(ROOT / "data", tmp_path / "data")
    run_command(["bash", "-euo", "pipefail", "-c", "\n".join(extract_code_blocks(page, "sh"))], tmp_path)


def test_python_examples_pass_mypy(tmp_path):
    sources = {f"page_{page.stem.replace('-', '_')}": "\n".join(extract_code_blocks(page, "python")) for page in PAGES}
    assert user_mypy(sources, tmp_path) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_api_reference_is_current():
    assert api.PAGE.read_text(encoding="utf-8") == api.render_page(), "run `make api`"


def test_guide_examples_reach_their_scores_on_the_real_files(tmp_path):
    (tmp_path / "adult.csv").write_bytes(gzip.decompress(shared("data/bench/adult.csv.gz").read_bytes()))
    shutil.copy(shared("data/bench/bike_hourly.csv"), tmp_path)
    checks = [
        "assert expect(metrics.score(model, split.x_test, split.t_test, metrics.recall(RICH))) > 0.8",
        "assert expect(metrics.score(best.fitted, past.x_test, past.t_test, metrics.r2)) > 0.8",
    ]
    run_command(
        [sys.executable, "-c", "\n".join([*extract_code_blocks(ROOT / "docs" / "guide.md", "python"), *checks])],
        tmp_path,
    )
