"""The base class through which a pipeline finds the group columns of the folds inside its classifier."""

from abc import ABC, abstractmethod


class WrapperClassifier(ABC):
    """A built-in classifier that wraps another one, and may have folds of its own."""

    __slots__ = ()

    @abstractmethod
    def get_group_names(self) -> tuple[str, ...]:
        """Return the columns that its own folds, or those of the classifier inside it, use as groups."""


def get_group_names(classifier: object) -> tuple[str, ...]:
    return classifier.get_group_names() if isinstance(classifier, WrapperClassifier) else ()
