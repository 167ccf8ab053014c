"""A tree as indented text and as Graphviz source."""

import re
from itertools import count

from foldml._trees.formatting import format_feature, label_text, side_text
from foldml._trees.nodes import Branch, Leaf, Tree, generate_lines, is_expandable, require_tree
from foldml._trees.splits import Side

_MAX_LINE_LENGTH = 1_000
"""Graphviz rejects a quoted string of 16 kB, and a label that is wider than 65,535 points."""
_LINE_PATTERN = re.compile(rf".{{1,{_MAX_LINE_LENGTH}}}(?: |$)|.{{{_MAX_LINE_LENGTH}}}")


def render[L](model: Tree[L], digits: int = 4) -> str:
    """Format the tree as indented text. `digits` is from 0 to 30, and any other value means 4.

    >>> from foldml.tree import Split
    >>> print(render(Branch(Split("width", 0.295, 0.0), Leaf("a"), Leaf("b"))), end="")
    width <= 0.2950
      a
    width > 0.2950
      b
    """
    return "\n".join([*generate_lines(model, digits), ""])


def to_dot[L](model: Tree[L], digits: int = 4) -> str:
    """Format the tree as Graphviz source.

    >>> print(to_dot(Leaf("a")), end="")
    digraph tree {
      0 [label="a", shape=box];
    }
    """
    lines, node_ids = ["digraph tree {"], count(1)
    stack = [(0, require_tree(model))]
    merges_subtrees = not is_expandable(model)
    branch_ids: dict[int, int] = {}

    def add_child(child: Tree[L], new_children: list[tuple[int, Tree[L]]]) -> int:
        if id(child) in branch_ids:
            return branch_ids[id(child)]
        new_children.append((child_id := next(node_ids), require_tree(child)))
        if merges_subtrees and isinstance(child, Branch):
            branch_ids[id(child)] = child_id
        return child_id

    while stack:
        node_id, node = stack.pop()
        match node:
            case Leaf(label):
                lines.append(f"  {node_id} [label={_quote_label(label_text(label, digits))}, shape=box];")
            case Branch(split, left, right):
                lines.append(f"  {node_id} [label={_quote_label(format_feature(split))}];")
                children: list[tuple[int, Tree[L]]] = []
                for side, child in ((Side.LEFT, left), (Side.RIGHT, right)):
                    child_id = add_child(child, children)
                    lines.append(f"  {node_id} -> {child_id} [label={_quote_label(side_text(split, side, digits))}];")
                stack += reversed(children)
    return "\n".join([*lines, "}\n"])


def _quote_label(text: str) -> str:
    """Quote `text`. Long text is wrapped, at spaces if possible, and each line is a string that `+` concatenates."""
    lines = [text] if len(text) <= _MAX_LINE_LENGTH else _LINE_PATTERN.findall(text)
    # Graphviz decodes HTML entities even in a plain label.
    escaped = [line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines]
    return '"' + '\\n" + "'.join(escaped) + '"'
