"""Files that earlier releases saved. Never change or remove one: add a directory for each new version of the format."""

import json
from pathlib import Path

import pytest

from foldml import expect, store
from tests.store import layout
from tests.store.models import HAND_BUILT, UNEVEN_DISTRIBUTIONS, build_examples, collect_predictions

SAVED_DIRECTORY = Path(__file__).with_name("saved")
FILES = sorted(SAVED_DIRECTORY.glob("*/*.foldml"))
ARRAYS = ("splits", "thresholds", "sides", "member_counts", "members", "leaves")


def to_approximate(value):
    """Sums may round differently on another processor."""
    if isinstance(value, dict):
        return {key: to_approximate(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(to_approximate, value))
    return pytest.approx(value, rel=1e-12, abs=1e-12) if isinstance(value, float) else value


def test_current_version_has_a_saved_file_of_each_kind():
    assert {file.stem for file in FILES if file.parent.name == f"v{store.VERSION}"} == set(build_examples())


@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_released_file_loads_completely_with_the_same_predictions(file, tmp_path):
    loaded = expect(store.load(file, build_examples()[file.stem][1]))
    expected = json.loads(file.with_suffix(".json").read_text(encoding="utf-8"))
    assert json.loads(json.dumps(collect_predictions(loaded))) == to_approximate(expected)
    saved_again = expect(store.save(loaded, tmp_path / "again"))
    reloaded = expect(store.load(saved_again, build_examples()[file.stem][1]))
    assert reloaded == loaded and collect_predictions(reloaded) == collect_predictions(loaded)
    if file.parent.name == f"v{store.VERSION}":  # no field was lost
        assert saved_again.read_bytes() == file.read_bytes()


def test_released_files_equal_the_hand_built_trees():
    assert expect(store.load(SAVED_DIRECTORY / "v1/tree_by_hand.foldml", store.tree(int))) == HAND_BUILT
    assert (
        expect(store.load(SAVED_DIRECTORY / "v1/tree_distributions_by_hand.foldml", store.distribution_tree(str)))
        == UNEVEN_DISTRIBUTIONS
    )


def test_documented_layout_is_sufficient_to_predict_with_a_forest():
    file = SAVED_DIRECTORY / "v1/forest_numbers.foldml"
    header, row = layout.decode_header(file.read_bytes()), {"幅": 2.0, "age": 5.0, "色": "青"}
    nodes = header["value"]["nodes"]
    columns, numbers = header["column_lists"][nodes["columns"]], {name: iter(nodes[name].tolist()) for name in ARRAYS}
    predictions = []
    for size in nodes["sizes"].tolist():
        steps, branches = [], 0
        for split in (next(numbers["splits"]) for _ in range(size)):
            if split == 0:
                steps.append(next(numbers["leaves"]))
                continue
            cell, threshold, sides = row[columns[split - 1]], next(numbers["thresholds"]), next(numbers["sides"])
            if (categories := nodes["categories"][split - 1]) is None:
                right = cell > threshold
            else:
                members = [next(numbers["members"]) for _ in range(next(numbers["member_counts"]))]
                right = {categories[member // 2]: member % 2 for member in members}.get(cell, sides // 4)
            steps.append(2 * branches + 1 + right)
            branches += 1
        step = steps[0]
        while isinstance(step, int):
            step = steps[step]
        predictions.append(step)
    assert expect(expect(store.inspect(file)).fitted.one(row)) == pytest.approx(sum(predictions) / 3)
