"""The keyword arguments through which a scikit-learn estimator receives weights and groups."""

from collections.abc import Iterator
from inspect import Parameter, signature

from returns.result import Failure, Result, Success
lazy from sklearn import get_config
lazy from sklearn.pipeline import Pipeline
lazy from sklearn.utils.metadata_routing import get_routing_for_object

from foldml._base.arrays import AnyArray, Floats
from foldml._base.text import format_type
from foldml._input import GroupKeys, RowKeys


def build_fit_arguments(
    estimator: object, weights: Floats | None, row_keys: RowKeys | None
) -> Result[dict[str, AnyArray], str]:
    """Return copies of the weights and groups by keyword. With metadata routing, `estimator` is set to request weights.

    The groups are those of an outer holdout or fold, and are passed only to an estimator whose splitter needs them.
    """
    has_routing = get_config()["enable_metadata_routing"]
    groups: dict[str, AnyArray] = {}
    if isinstance(row_keys, GroupKeys):
        groups = {keyword: row_keys.values.copy() for keyword in _find_group_keywords(estimator, has_routing)}
    if weights is None:
        return Success(groups)
    keywords = _find_weight_keywords(estimator)
    if has_routing:
        keywords = keywords.map(lambda _: _request_weights(estimator))
    return keywords.map(lambda names: groups | {name: weights.copy() for name in names})


def iterate_components(estimator: object) -> Iterator[object]:
    """Yield `estimator` and each of its parameter values, including those of nested estimators."""
    yield estimator
    yield from getattr(estimator, "get_params", dict)().values()


def _find_group_keywords(estimator: object, has_routing: bool) -> list[str]:
    if has_routing:
        return ["groups"] * bool(get_routing_for_object(estimator).consumes("fit", ["groups"]))
    if isinstance(estimator, Pipeline):
        return [f"{name}__{key}" for name, step in estimator.steps for key in _find_group_keywords(step, False)]
    splitter = getattr(estimator, "cv", None)
    return ["groups"] * bool(
        hasattr(splitter, "split") and get_routing_for_object(splitter).consumes("split", ["groups"])
    )


def _request_weights(estimator: object) -> list[str]:
    """Request weights in each `fit` and `score` that has made no choice, and return the names that are requested."""
    keywords = {"sample_weight"}
    for component in iterate_components(estimator):
        for method in "fit", "score":
            if (set_request := getattr(component, f"set_{method}_request", None)) is None:
                continue
            routing = get_routing_for_object(component)
            if (method_request := getattr(getattr(routing, "_self_request", routing), method, None)) is None:
                continue
            request = method_request.requests.get("sample_weight", False)
            if request is None:
                set_request(sample_weight=True)
            elif isinstance(request, str) and request.isidentifier():  # an alias
                keywords.add(request)
    routing = get_routing_for_object(estimator)
    return sorted(routing.consumes("fit", keywords)) if hasattr(routing, "route_params") else ["sample_weight"]


def _find_weight_keywords(estimator: object) -> Result[list[str], str]:
    """Return the keywords through which `estimator.fit` takes weights without metadata routing.

    A pipeline has one for its last step, which must support weights, and one for each earlier step that does.
    """
    if isinstance(estimator, Pipeline):
        *transformers, (last_name, last_step) = estimator.steps
        transformer_keywords = [
            f"{name}__sample_weight" for name, step in transformers if "sample_weight" in _get_fit_parameters(step)
        ]
        return _find_weight_keywords(last_step).map(
            lambda keywords: [*transformer_keywords, *(f"{last_name}__{keyword}" for keyword in keywords)]
        )
    parameters = _get_fit_parameters(estimator)
    has_var_keyword = any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters.values())
    if "sample_weight" in parameters or has_var_keyword:
        return Success(["sample_weight"])
    return Failure(
        f"t has weights, but {format_type(type(estimator))}.fit has no sample_weight parameter; "
        "pass unweighted labels, or use an estimator that supports weights."
    )


def _get_fit_parameters(estimator: object) -> dict[str, Parameter]:
    fit = getattr(estimator, "fit", None)
    return dict(signature(fit).parameters) if callable(fit) else {}
