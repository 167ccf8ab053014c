"""The generator against OpenJDK's `java.util.Random`."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldml import expect, rng
from tests.support import assert_fails, golden

JAVA_OUTPUTS = golden("java_random.json")["seeds"]
parametrize_seeds = pytest.mark.parametrize("java", JAVA_OUTPUTS, ids=[str(java["seed"]) for java in JAVA_OUTPUTS])


@parametrize_seeds
def test_draws_match_java(java):
    for bound, expected in java["next_int"].items():
        random = initial_state = expect(rng.seeded(java["seed"]))
        values, final_state = expect(rng.next_ints(initial_state, int(bound), len(expected)))
        assert values.tolist() == expected
        for expected_value in expected:
            value, random = expect(rng.next_int(random, int(bound)))
            assert value == expected_value
        assert random == final_state


@parametrize_seeds
def test_shuffles_match_java(java):
    random, size = expect(rng.seeded(java["seed"])), len(java["shuffle"])
    assert expect(rng.permutation(random, size))[0].tolist() == java["shuffle"]
    assert list(expect(rng.shuffle(random, range(size)))[0]) == java["shuffle"]


@given(st.integers(-(2**63), 2**63 - 1), st.lists(st.text(max_size=1), max_size=20))
def test_shuffle_is_a_deterministic_permutation(seed, items):
    random, original = expect(rng.seeded(seed)), list(items)
    shuffled, next_state = expect(rng.shuffle(random, items))
    assert sorted(shuffled) == sorted(items) and items == original
    assert expect(rng.shuffle(random, items)) == (shuffled, next_state)
    assert (next_state == random) == (len(items) < 2)


def test_invalid_arguments_fail():
    random = expect(rng.seeded(0))
    for seed in (2**63, 1.0, True, "1", None):
        assert_fails(rng.seeded(seed), f"seed is {seed!r}")
    for bound in (0, -1, 2**31, 1.5):
        assert_fails(rng.next_int(random, bound), f"bound is {bound}")
    assert_fails(rng.next_ints(random, 2, -1), "count is -1")
    assert_fails(rng.permutation(random, 10**12), "size is")
    assert_fails(rng.shuffle(random, {1, 2}), "items is {1, 2}", "list or tuple")
    assert_fails(rng.next_int(0, 2), "random is 0")
    assert_fails(rng.next_int(rng.Random(-1), 2), "random.state is -1")
