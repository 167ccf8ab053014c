"""The instruction set that kernels are compiled for.

It is the x86-64 microarchitecture level, or the baseline of any other architecture, and never the exact CPU model.
Code that is compiled on one machine therefore loads on every machine of the same level.
"""

from collections.abc import Set
from itertools import takewhile

_X86_64_LEVELS = frozendict(
    {
        "x86-64": "",
        "x86-64-v2": "cx16 sahf popcnt sse3 ssse3 sse4.1 sse4.2",
        "x86-64-v3": "avx avx2 bmi bmi2 f16c fma lzcnt movbe xsave",
        "x86-64-v4": "avx512f avx512bw avx512cd avx512dq avx512vl",
    }
)
"""LLVM's name for each level, and the features that it adds to the level before it."""


def select_cpu_target(triple: str, features: Set[str]) -> str:
    """Return LLVM's name for the highest level that a CPU with these `features` can run.

    >>> select_cpu_target("x86_64-unknown-linux-gnu", {"avx2"}), select_cpu_target("arm64-apple-darwin", {"neon"})
    ('x86-64', 'generic')
    """
    if not triple.startswith("x86_64"):
        return "generic"
    return list(takewhile(lambda level: features >= set(_X86_64_LEVELS[level].split()), _X86_64_LEVELS))[-1]
