"""Saved files that are truncated, mutated or edited."""

import math
import pickle
import random
import struct
from functools import reduce
from operator import getitem

import numpy as np
import pytest
from returns.result import Success

from foldml import expect, limits, store
from foldml.tree import Leaf
from tests.store import layout
from tests.store.models import run_predictions
from tests.store.test_compatibility import SAVED_DIRECTORY
from tests.support import assert_fails

KINDS = ["tree_by_hand", "tree_distributions", "fitted_tree", "forest", "forest_numbers", "fitted_linear"]
KINDS += ["nested_pipeline", "thresholded", "v2/fitted_forest_dates", "v2/fitted_tree", "v2/nested_pipeline"]
SLICES = (slice(1, None), slice(None, None, -1))


def read_saved_file(name):
    return (SAVED_DIRECTORY / f"{name if '/' in name else f'v1/{name}'}.foldml").read_bytes()


@pytest.fixture
def inspect(tmp_path):
    with (tmp_path / "damaged.foldml").open("wb", buffering=0) as file:

        def inspect_bytes(content):
            file.seek(0)
            file.truncate(file.write(content))
            return store.inspect(file.name)

        yield inspect_bytes


def assert_rejected_or_usable(result):
    """An edit with a valid checksum may produce another valid model, which must then predict without NaN or fail."""
    if not isinstance(result, Success):
        assert_fails(result, "Cannot load", "damaged.foldml")
        assert result.failure().isprintable()
        return False
    for outcome in run_predictions(result.unwrap().value).values():
        assert not any(isinstance(prediction, float) and math.isnan(prediction) for prediction in outcome.value_or([]))
    return True


def test_every_truncation_and_every_flipped_bit_is_a_failure(inspect):
    content = read_saved_file("thresholded")
    for index in range(len(content)):
        assert_fails(inspect(content[:index]), "truncated")
        assert_fails(
            inspect(content[:index] + bytes([content[index] ^ 1 << index % 8]) + content[index + 1 :]), "Cannot load"
        )
    assert_fails(inspect(content + b"\n"), "altered")
    assert_fails(inspect(content[:-20] + b"\xff" + content[-19:]), "altered", "checksum")


@pytest.mark.parametrize("name", KINDS)
def test_mutated_bytes_with_a_valid_checksum_fail_or_load_a_usable_model(name, inspect):
    content, generator = read_saved_file(name), random.Random(0)
    array_offset, load_outcomes = 32 + struct.unpack_from("<Q", content, 16)[0], set()
    for iteration in range(300):
        changed = bytearray(content)
        index = generator.randrange(array_offset if iteration % 3 else 12, len(content))
        changed[index] = generator.choice(
            [changed[index] ^ 1 << generator.randrange(8), generator.randrange(256), 0x7F]
        )
        load_outcomes.add(assert_rejected_or_usable(inspect(layout.update_checksum(bytes(changed)))))
    assert load_outcomes == {True, False}


def list_paths(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 2 if path[-1] != "steps" else 9)):
            yield (*path, key)
            yield from list_paths(value[key], (*path, key))


def edit_field(name, path, change):
    header = layout.decode_header(read_saved_file(name))
    parent = reduce(getitem, path[:-1], header)
    parent[path[-1]] = change(parent[path[-1]])
    return layout.encode_header(header, version=2 if name.startswith("v2/") else 1)


@pytest.mark.parametrize("name", KINDS)
def test_any_value_in_any_field_fails_or_loads_a_usable_model(name, inspect):
    replacements = [
        None,
        True,
        -1,
        0,
        1,
        10**30,
        0.5,
        math.nan,
        "",
        "age",
        [],
        [[]],
        {},
        np.zeros(0, np.uint8),
        np.ones(3),
    ]
    changes = [lambda _, replacement=replacement: replacement for replacement in replacements]
    changes += [lambda old, part=part: old[part] if isinstance(old, list | np.ndarray) else old for part in SLICES]
    generator, paths = random.Random(0), list(list_paths(layout.decode_header(read_saved_file(name))))
    for path in paths:
        for change in generator.sample(changes, min(len(changes), 1_000 // len(paths))):
            assert_rejected_or_usable(inspect(edit_field(name, path, change)))


def set_item(index, number, dtype=None):
    def change(array):
        array = array.astype(dtype or array.dtype)
        array[index] = number
        return array

    return change


def replace_with_bytes(*numbers):
    return lambda _: np.array(numbers, np.uint8)


@pytest.mark.parametrize(
    ("name", "field_path", "change", "words"),
    [
        # The hand-built tree is: a split on text, a leaf, a split on numbers, two leaves.
        (
            "tree_by_hand",
            "nodes.splits",
            replace_with_bytes(0, 2, 1, 0, 0),
            "follows its parent",
        ),  # node 1 is its own child
        ("tree_by_hand", "nodes.splits", replace_with_bytes(2, 0, 0, 0, 1), "follows its parent"),
        (
            "tree_by_hand",
            "nodes.splits",
            replace_with_bytes(2, 1, 1, 0, 0),
            "follows its parent",
        ),  # children past the end
        ("tree_by_hand", "nodes.splits", replace_with_bytes(2, 0, 3, 0, 0), "below 3"),
        ("tree_by_hand", "nodes.splits", replace_with_bytes(2, 0, 2, 0, 0), "member_counts"),
        ("tree_by_hand", "nodes.splits", lambda old: old.astype(float), "uint8"),
        ("tree_by_hand", "nodes.sizes", replace_with_bytes(4), "odd"),
        ("tree_by_hand", "nodes.sizes", replace_with_bytes(0), "odd"),
        ("tree_by_hand", "nodes.sizes", set_item(0, 2**30 - 1, np.uint32), "1,073,741,823 numbers"),
        ("tree_by_hand", "nodes.leaves", set_item(0, 3), "below 3"),
        ("tree_by_hand", "nodes.sides", set_item(0, 8), "below 8"),
        ("tree_by_hand", "nodes.members", set_item(-1, 6), "categories of each split"),
        ("tree_by_hand", "nodes.members", set_item(0, 200), "categories of each split"),
        ("tree_by_hand", "nodes.members", replace_with_bytes(0, 1, 4), "categories of each split"),
        ("tree_by_hand", "nodes.member_counts", replace_with_bytes(4), "below 4"),
        ("tree_by_hand", "nodes.member_counts", replace_with_bytes(0), "not hold 0"),
        ("tree_by_hand", "nodes.categories", lambda _: [None, []], "member_counts"),
        ("tree_by_hand", "nodes.categories", lambda _: [None, ["a", "a", "b"]], "distinct"),
        ("tree_by_hand", "nodes.thresholds", set_item(1, math.nan), "finite"),
        ("tree_by_hand", "classes", lambda _: [0, 0, 1], "distinct"),
        ("forest", "nodes.leaves", set_item(0, 2), "below 2"),
        ("forest", "nodes.sizes", lambda old: old + np.array([2, 254, 0], np.uint8), "follows its parent"),
        ("forest", "trees", lambda _: 4, "4 numbers"),
        ("forest", "skipped_rows", set_item(0, 39), "in order"),
        ("forest", "skipped_rows", set_item(-1, 40), "indices of training rows"),
        ("forest", "tickets", lambda old: old[1:], "one weight for each row"),
        ("forest", "tickets", lambda old: old * 0, "total from 1"),
        ("forest", "draws", lambda _: 10**6, "draws"),
        ("forest_numbers", "nodes.leaves", set_item(0, 1e308), "at most"),
        ("fitted_tree", "probabilities.nodes", set_item(0, 0), "leaves"),
        ("fitted_tree", "probabilities.codes", set_item(0, 2), "below 2"),
        ("fitted_tree", "probabilities.shares", lambda old: old / 2, "sum to 1"),
        ("fitted_linear", "probabilities", lambda _: True, "false"),
        ("fitted_linear", "model.coefficients", lambda old: old[1:], "2 numbers"),
        ("logistic", "weights", lambda old: old[1:], "6 numbers"),
        ("logistic", "bias", set_item(0, math.inf), "finite"),
        ("preparation", "steps", lambda old: old[::-1], "columns before it"),
        ("preparation", "steps", lambda old: old[:-1], "output columns of the steps"),
        ("thresholded", "model.threshold", lambda _: 1.5, "from 0 to 1"),
        ("thresholded", "model.inner.probabilities", lambda _: False, "two classes"),
        ("linear", "kind", lambda _: "os", "one of"),
    ],
)
def test_invariants_of_kernels_and_steps_are_validated(name, field_path, change, words, inspect):
    assert isinstance(inspect(edit_field(name, ("value", *field_path.split(".")), lambda old: old)), Success)
    assert_fails(inspect(edit_field(name, ("value", *field_path.split(".")), change)), words)


def test_duplicate_column_name_is_rejected(inspect):
    assert_fails(inspect(edit_field("tree_by_hand", ("column_lists", 0), lambda _: ["色", "色"])), "distinct")


@pytest.mark.parametrize(("field", "number"), [("offset", 2**40), ("offset", 4), ("offset", -8), ("count", 2**40)])
def test_array_must_lie_within_the_file(field, number, inspect):
    reference = {"type": "float64", "offset": 0, "count": 2, field: number}
    assert_fails(inspect(edit_field("linear", ("value", "coefficients"), lambda _: reference)), "coefficients")


def test_newer_format_version_requests_a_newer_release(inspect):
    assert_fails(inspect(layout.assemble_file(b"anything", version=3)), "version 3", "newer foldml")


@pytest.mark.parametrize("content", [b"a,b\n1,2\n", pickle.dumps(Leaf("a")), bytes(100)])
def test_other_file_types_are_identified(content, inspect):
    assert_fails(inspect(content), "not a foldml model file")


@pytest.mark.parametrize("header", [b"", b"{", b"\xff", b"9" * 5_000, b"[]", b'"' + b'\\"' * 200_000])
def test_header_that_is_not_an_object_is_rejected(header, inspect):
    assert_fails(inspect(layout.assemble_file(header)), "header")


def test_nesting_is_limited(inspect):
    def nest_thresholds(times):
        def wrap(inner, _):
            return {**inner, "model": {**inner["model"], "inner": inner}}

        return edit_field("thresholded", ("value",), lambda old: reduce(wrap, range(times), old))

    assert assert_rejected_or_usable(inspect(nest_thresholds(limits.MODEL_NESTING - 2)))
    assert_fails(inspect(nest_thresholds(limits.MODEL_NESTING - 1)), "nests more than the limit of 32")
    assert_fails(inspect(layout.assemble_file(b"[" * 1_000_000)), "nests more than")
    assert (
        expect(inspect(edit_field("leaf", ("labels", "values"), lambda _: ['\\"' + "[" * 500]))).classes[0][-1] == "["
    )


def test_declared_sizes_are_checked_before_reading(inspect):
    for sizes in ((limits.MODEL_HEADER_BYTES + 8, 0), (8, limits.MODEL_FILE_BYTES), (2**64 - 1, 2**64 - 1)):
        assert_fails(inspect(layout.MAGIC + struct.pack("<IIQQ", 0, 1, *sizes)), "above the limit")


def test_small_file_cannot_expand_to_a_huge_model(inspect):
    def encode_preparation(columns, *steps):
        value = {"kind": "preparation", "columns": 0, "steps": [{"columns": 0, **s} for s in steps], "outputs": 0}
        labels = {"enum": None, "values": []}
        return layout.encode_header({"labels": labels, "column_lists": [columns], "notes": [], "value": value})

    long_names = [f"{n:01000}" for n in range(400)] + ["x" * 100_000]
    assert_fails(
        inspect(encode_preparation(long_names, {"step": "polynomial", "degree": 2})), "expand beyond the limit"
    )
    assert_fails(inspect(encode_preparation(1_000, {"step": "polynomial", "degree": 32})), "limit of 100,000")
    one_hot = {"step": "one_hot", "categories": [list(map(str, range(20_000)))], "pooled": [False]}
    assert_fails(inspect(encode_preparation(["x" * 100_000], one_hot)), "expand beyond the limit")
    repeated_steps = [{"step": "flag_gaps"}, {"step": "keep"}] * 10_000
    assert_fails(inspect(encode_preparation(["x" * 1_000_000], *repeated_steps)), "expand beyond the limit")

    def add_large_category_splits(nodes, count=100_000):
        ones = np.ones(count, np.uint8)
        return nodes | {
            "categories": [None, list(map(str, range(count)))],
            "sizes": np.array([2 * count + 1], np.uint32),
            "splits": np.concatenate([2 * ones, np.zeros(count + 1, np.uint8)]),
            **dict.fromkeys(["thresholds", "impurities"], np.zeros(count)),
            **dict.fromkeys(["sides", "member_counts", "members"], ones),
        }

    assert_fails(inspect(edit_field("tree_by_hand", ("value", "nodes"), add_large_category_splits)), "expand beyond")
