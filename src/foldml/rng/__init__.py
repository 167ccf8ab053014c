"""`java.util.Random` as pure functions from a state to a value and the next state."""

from foldml.rng._random import Random, next_int, next_ints, permutation, seeded, shuffle

__all__ = ["Random", "next_int", "next_ints", "permutation", "seeded", "shuffle"]
