"""A broken executor or a lack of memory is a `Failure` from every public function."""

import os
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from returns.result import Success

from foldml import Fitted, datasets, forest, linear, metrics, of_model, selection, tree
from foldml._base.results import catch_resource_errors
from tests import public
from tests.support import assert_fails

X, T = datasets.iris()
CALLS = {
    "forest": lambda executor: forest.fit(X, T, executor=executor),
    "chunks": lambda executor: linear.fit_chunks([(X, X["petal_width"])], executor=executor),
    "cross_validate": lambda executor: selection.cross_validate(tree.classifier(), X, T, executor=executor),
    "search": lambda executor: selection.search(tree.classifier, [tree.Settings()], X, T, executor=executor),
}


class CancellingExecutor(Executor):
    def submit(self, *_):
        future = Future()
        future.cancel()
        return future


def create_stopped_executor():
    with ThreadPoolExecutor(1) as executor:
        return executor


def exit_worker(*_):
    os._exit(1)


def exhaust_memory(*_):
    raise MemoryError


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    ("create_executor", "cause"), [(create_stopped_executor, "after shutdown"), (CancellingExecutor, "CancelledError")]
)
def test_executor_error_is_a_failure(name, create_executor, cause):
    assert_fails(CALLS[name](create_executor()), "The executor failed", cause)


def test_lost_worker_and_unpicklable_classifier_are_failures():
    with ProcessPoolExecutor(1) as executor:
        assert_fails(selection.cross_validate(lambda x, t: None, X, T, executor=executor), "executor failed", "pickle")
        assert_fails(selection.cross_validate(exit_worker, X, T, executor=executor), "BrokenProcessPool")


def test_exception_from_a_user_function_propagates_through_an_executor():
    with ThreadPoolExecutor(1) as executor, pytest.raises(ZeroDivisionError):
        selection.cross_validate(lambda x, t: 1 / 0, X, T, executor=executor)


def test_memory_error_is_a_failure():
    fitted = Fitted(None, X.columns, exhaust_memory, exhaust_memory, exhaust_memory)
    with ThreadPoolExecutor(1) as executor:
        results = [
            of_model(exhaust_memory, lambda model, x: Success([]))(X, T),
            selection.cross_validate(exhaust_memory, X, T, executor=executor),
            metrics.score(exhaust_memory, X, T),
            fitted(X),
            fitted.one(X.rows()[0]),
            fitted.probabilities(X),
        ]
    for result in results:
        assert_fails(result, "not enough memory")


def test_every_public_function_that_returns_a_result_catches_resource_errors():
    wrapper_code = catch_resource_errors(print).__code__
    unguarded = [
        name
        for name, function in public.get_functions().items()
        if str(function.__annotations__["return"]).startswith("returns.result.Result")
        and function.__code__ is not wrapper_code
    ]
    assert unguarded == []
