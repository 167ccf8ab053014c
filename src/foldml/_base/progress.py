"""The type of a progress callback."""

from collections.abc import Callable

type Progress = Callable[[int, int], None]
"""Called on the caller's thread with the number of completed steps and the total number of steps."""
