"""Writes docs/api.md from the public names' signatures and docstrings: `make api`."""

import ast
import dataclasses
import enum
import inspect
import textwrap
from collections.abc import Iterator
from pathlib import Path

from tests import public

PAGE = Path(__file__).with_suffix(".md")
_INTRODUCTION = """# API reference

Generated from the docstrings, whose examples run in CI. `R[A]` is short for `Result[A, str]` on this page.
"""


class _ResultAbbreviator(ast.NodeTransformer):
    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if ast.unparse(node.value) == "Result" and ast.unparse(node.slice.elts[1]) == "str":
            return ast.Subscript(ast.Name("R"), node.slice.elts[0])
        return node


def _parse_definition(value: object) -> ast.FunctionDef | ast.ClassDef:
    return _ResultAbbreviator().visit(ast.parse(textwrap.dedent(inspect.getsource(value)))).body[0]


def _format_signature(function: ast.FunctionDef) -> str:
    return f"{function.name}({ast.unparse(function.args)}) -> {ast.unparse(function.returns)}"


def _format_members(definition: ast.ClassDef) -> Iterator[str]:
    for node in definition.body:
        if isinstance(node, ast.AnnAssign | ast.Assign) and not ast.unparse(node).startswith("_"):
            yield ast.unparse(node)
        elif isinstance(node, ast.FunctionDef) and (node.name == "__call__" or not node.name.startswith("_")):
            is_property = any(
                ast.unparse(decorator) in ("property", "cached_property") for decorator in node.decorator_list
            )
            yield f"{node.name}: {ast.unparse(node.returns)}" if is_property else _format_signature(node)


def _format_entry(name: str, value: object) -> str:
    node = _parse_definition(value)
    lines = [_format_signature(node)] if isinstance(node, ast.FunctionDef) else list(_format_members(node))
    prose, prompt, example = (ast.get_docstring(node) or "").partition(">>>")
    code = "\n\n".join(filter(None, ["\n".join(lines), prompt + example]))
    return "\n\n".join(filter(None, [f"### {name}", prose.strip(), code and f"```text\n{code}\n```"]))


def _format_section(module: str, documented_ids: set[int]) -> Iterator[str]:
    undocumented = {
        name: value for name, value in public.get_members(module).items() if id(value) not in documented_ids
    }
    documented_ids.update(map(id, undocumented.values()))
    defined = {
        name: value
        for name, value in undocumented.items()
        if inspect.isfunction(value)
        or isinstance(value, enum.EnumType)
        or (inspect.isclass(value) and dataclasses.is_dataclass(value))
    }
    yield f"## {module}"
    if others := [f"`{name}`" for name in undocumented if name not in defined]:
        yield f"Also: {', '.join(others)}."
    yield from (_format_entry(f"{module.rpartition('.')[2]}.{name}", value) for name, value in defined.items())


def render_page() -> str:
    documented_ids: set[int] = set()
    contents = " · ".join(f"[{module}](#{module.replace('.', '')})" for module in public.MODULES)
    return (
        "\n\n".join(
            [
                _INTRODUCTION + "\n" + contents,
                *(part for module in public.MODULES for part in _format_section(module, documented_ids)),
            ]
        )
        + "\n"
    )


if __name__ == "__main__":
    PAGE.write_text(render_page(), encoding="utf-8")
