"""A classifier's settings as scikit-learn's flat parameters.

A built-in classifier is a frozen dataclass with a `settings` field, and a pipeline is one with a `classifier` field.
"""

from dataclasses import fields, is_dataclass, replace


def get_parameters(classifier: object) -> dict[str, object]:
    """Return `settings` and each of its fields, by name. A plain function has no parameters."""
    values = _get_field_values(classifier)
    if "settings" in values:
        return {"settings": values["settings"], **_get_field_values(values["settings"])}
    return get_parameters(values["classifier"]) if "classifier" in values else {}


def replace_parameter[A](classifier: A, name: str, value: object) -> A:
    """Return a copy of `classifier` in which the parameter `name`, a key of `get_parameters`, is `value`."""
    values = _get_field_values(classifier)
    if "settings" in values:
        settings = value if name == "settings" else _replace_field(values["settings"], name, value)
        return _replace_field(classifier, "settings", settings)
    return _replace_field(classifier, "classifier", replace_parameter(values["classifier"], name, value))


def _get_field_values(instance: object) -> dict[str, object]:
    if is_dataclass(instance) and not isinstance(instance, type):
        return {field.name: getattr(instance, field.name) for field in fields(instance)}
    return {}


def _replace_field[A](instance: A, name: str, value: object) -> A:
    assert is_dataclass(instance) and not isinstance(instance, type)
    return replace(instance, **{name: value})
