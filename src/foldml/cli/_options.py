"""Declaration of typer options. Options that several commands share are declared once, as fields of a dataclass."""

import csv
from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from types import EllipsisType
from typing import TypeAliasType

import typer
from typer.models import OptionInfo

type Command = Callable[..., None]  # type: ignore[explicit-any]  # typer derives the arguments from the signature


def declare_option(panel: str, metavar: str, help_text: str, flag: str | EllipsisType = ...) -> OptionInfo:
    """Return an option that `--help` lists under `panel`. By default, typer derives `flag` from the field name."""
    option: OptionInfo = typer.Option(flag, metavar=metavar, help=help_text, rich_help_panel=panel)
    return option


def split_items(values: Sequence[str] | None) -> list[str]:
    """Return the items of a list option. The option may be repeated, and each of its values is a CSV row.

    >>> split_items(["a, b", '"c, d"'])
    ['a', 'b', 'c, d']
    """
    return [
        item for value in values or () for row in csv.reader(value.splitlines(), skipinitialspace=True) for item in row
    ]


def flatten_option_groups(command: Command) -> Command:
    """Return a wrapper of `command` whose signature replaces each dataclass parameter with its fields."""
    parameters = signature(command).parameters
    group_fields = {
        name: signature(parameter.annotation).parameters
        for name, parameter in parameters.items()
        if isinstance(parameter.annotation, type) and is_dataclass(parameter.annotation)
    }

    @wraps(command)
    def run_command(**arguments: object) -> None:
        groups = {
            name: parameters[name].annotation(**{field: arguments[field] for field in fields})
            for name, fields in group_fields.items()
        }
        command(**{name: groups[name] if name in groups else arguments[name] for name in parameters})

    flat_parameters = [
        field.replace(kind=Parameter.KEYWORD_ONLY, annotation=_resolve_alias(field.annotation))
        for name, parameter in parameters.items()
        for field in (group_fields[name].values() if name in group_fields else [parameter])
    ]
    vars(run_command)["__signature__"] = Signature(flat_parameters)
    run_command.__annotations__ = {parameter.name: parameter.annotation for parameter in flat_parameters}
    return run_command


def _resolve_alias(annotation: object) -> object:
    """Return the value of a `type` alias, because typer does not look for `Annotated` inside one."""
    return annotation.__value__ if isinstance(annotation, TypeAliasType) else annotation
