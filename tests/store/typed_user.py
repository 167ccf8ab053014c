"""What mypy must infer for a user, with no plugin. An ignore that is not needed is an error too."""

from enum import Enum
from pathlib import Path
from typing import assert_type

from returns.result import Result

from foldml import Distribution, Fitted, expect, store
from foldml.forest import Forest
from foldml.linear import LinearModel
from foldml.logistic import LogisticModel
from foldml.prepare import Pipeline, Preparation
from foldml.selection import Thresholded
from foldml.tree import Tree


class Size(Enum):
    SMALL = 1


def check_types() -> None:
    assert_type(store.save(object(), "m"), Result[Path, str])
    assert_type(store.load("m", store.tree(str)), Result[Tree[str], str])
    assert_type(store.load("m", store.distribution_tree(int)), Result[Tree[Distribution[int]], str])
    assert_type(store.load("m", store.forest(Size)), Result[Forest[Size], str])
    assert_type(store.load("m", store.logistic(bool)), Result[LogisticModel[bool], str])
    assert_type(store.load("m", store.linear()), Result[LinearModel, str])
    assert_type(store.load("m", store.preparation()), Result[Preparation, str])
    assert_type(store.load("m", store.fitted(store.tree(float))), Result[Fitted[Tree[float], float], str])
    assert_type(store.load("m", store.fitted(Size)), Result[Fitted[object, Size], str])
    assert_type(expect(store.load("m", store.fitted(str))).one({}), Result[str, str])

    nested = expect(store.load("m", store.fitted(store.thresholded(store.pipeline(store.forest(Size))))))
    assert_type(nested, Fitted[Thresholded[Pipeline[Forest[Size], Size], Size], Size])
    assert_type(nested.model.inner.model.inner.model, Forest[Size])

    _: Result[Forest[int], str] = store.load("m", store.forest(str))  # type: ignore[arg-type]
    store.load("m", str)  # type: ignore[arg-type]
    store.pipeline(store.preparation())  # type: ignore[arg-type]
    store.fitted(store.fitted(str))  # type: ignore[call-overload]
