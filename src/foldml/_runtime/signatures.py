"""The list of every kernel signature, from which a wheel build and `foldml compile` fill the cache.

Each line of signatures.jsonl holds a kernel's name and its argument types. `make signatures` records the list from
the test suite, and any test that calls a kernel with other types fails.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Literal

from numba import types

SIGNATURES_FILE = Path(__file__).with_suffix(".jsonl")

type EncodedType = str | dict[str, list[EncodedType]]
"""A scalar is `"int64"`, an array `"float64 2 C readonly"`, and a tuple `{"module:Class": [item, ...]}`."""

_PLAIN_TUPLE = "tuple"
_LAYOUTS: frozendict[str, Literal["C", "F", "A"]] = frozendict(C="C", F="F", A="A")


def read_signatures() -> list[str]:
    return SIGNATURES_FILE.read_text(encoding="utf-8").splitlines()


def format_signature(kernel_name: str, argument_types: Sequence[types.Type]) -> str:
    """Return the line for a kernel named `module:function`."""
    return json.dumps([kernel_name, *map(_encode_type, argument_types)])


def parse_signature(line: str) -> tuple[str, tuple[types.Type, ...]]:
    """Return the kernel's name and argument types. This imports the modules of the named tuples among them."""
    kernel_name, *encoded_types = json.loads(line)
    return kernel_name, tuple(map(_decode_type, encoded_types))


def _encode_type(numba_type: types.Type) -> EncodedType:
    match numba_type:
        case types.Array():
            flags = " readonly" * (not numba_type.mutable) + " unaligned" * (not numba_type.aligned)
            return f"{numba_type.dtype} {numba_type.ndim} {numba_type.layout}{flags}"
        case types.NamedTuple() | types.NamedUniTuple():
            record_type = numba_type.instance_class
            return {f"{record_type.__module__}:{record_type.__qualname__}": list(map(_encode_type, numba_type.types))}
        case types.Tuple() | types.UniTuple():
            return {_PLAIN_TUPLE: list(map(_encode_type, numba_type.types))}
        case _:
            return str(numba_type)


def _decode_type(encoded: EncodedType) -> types.Type:
    if isinstance(encoded, dict):
        [(class_name, items)] = encoded.items()
        record_type = None if class_name == _PLAIN_TUPLE else resolve_name(class_name)
        tuple_type: types.Type = types.BaseTuple.from_types(list(map(_decode_type, items)), record_type)  # type: ignore[no-untyped-call]  # numba does not annotate it
        return tuple_type
    name, *array_fields = encoded.split()
    scalar_type: types.Type = types.boolean if name == "bool" else getattr(types, name)
    if not array_fields:
        return scalar_type
    dimension_count, layout, *flags = array_fields
    return types.Array(
        scalar_type, int(dimension_count), _LAYOUTS[layout], "readonly" in flags, aligned="unaligned" not in flags
    )
