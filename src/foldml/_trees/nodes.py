"""`Tree = Leaf | Branch`. Nothing here is recursive, so the depth of a tree is unbounded.

A tree that was built by hand may use one `Branch` in several positions, and so have exponentially many paths.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from foldml._base.text import escape_html, format_value
from foldml._trees.formatting import DEFAULT_DIGITS, format_feature, label_text, side_text
from foldml._trees.splits import CategorySplit, Side, Split

MAX_REPEATED_SIZE = 100_000
"""The number of branches and categories that copying the shared subtrees of a tree may add to it."""
_MAX_HASHED_NODES = 10_000
_MAX_HTML_LINES = 200
_CHILDREN_VISITED = sentinel("_CHILDREN_VISITED")


class _Node:
    """Adds the slot in which a root caches its packed form, which batch prediction would otherwise rebuild."""

    __slots__ = ("_packed",)


@dataclass(frozen=True, slots=True)
class Leaf[L](_Node):
    """A terminal node. Its `label` is a class, a number or a `Distribution`."""

    label: L

    def __hash__(self) -> int:
        return _hash_safely(self.label)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.label,)


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Branch[L](_Node):
    """A split and its subtrees. Missing values and categories that the split never saw go to the `larger` side.

    >>> Branch(Split("width", 0.5, 0.0), Leaf("a"), Leaf("b")).left
    Leaf(label='a')
    """

    split: Split | CategorySplit
    left: Tree[L]
    right: Tree[L]
    larger: Side = Side.LEFT

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Branch):
            return NotImplemented
        stack: list[tuple[object, object]] = [(self, other)]
        compared_pairs: set[tuple[int, int]] = set()
        while stack:
            first, second = stack.pop()
            if not (isinstance(first, Branch) and isinstance(second, Branch)):
                if not are_equal(first, second):
                    return False
            elif first is not second and (pair := (id(first), id(second))) not in compared_pairs:
                if not are_equal((first.split, first.larger), (second.split, second.larger)):
                    return False
                compared_pairs.add(pair)
                stack += (first.right, second.right), (first.left, second.left)
        return True

    def __hash__(self) -> int:
        return hash(tuple(map(_hash_node, islice(_iterate_preorder(self), _MAX_HASHED_NODES))))

    def __reduce__(self) -> tuple[object, ...]:
        return _rebuild_tree, (_flatten_tree(self),)

    def __repr__(self) -> str:
        return "".join(_generate_repr_fragments(self))

    def _repr_html_(self) -> str:
        lines = list(map(escape_html, islice(generate_lines(self, DEFAULT_DIGITS), _MAX_HTML_LINES + 1)))
        return "<pre>" + "\n".join(lines if len(lines) <= _MAX_HTML_LINES else [*lines[:-1], "..."]) + "</pre>"


type Tree[L] = Leaf[L] | Branch[L]
type _FlatNode[L] = Leaf[L] | tuple[Split | CategorySplit, Side] | int | list[Tree[L]]
"""A leaf, a branch without its children, the index of a branch that occurs again, or an ill-typed child in a list."""


def require_tree[L](node: Tree[L]) -> Tree[L]:
    """Return `node` or raise `TypeError`, for the functions that return no `Result`."""
    if not isinstance(node, Leaf | Branch):
        raise TypeError(f"Expected a Leaf or a Branch, but got {format_value(node)}; unwrap a Result with expect().")
    return node


def are_equal(first: object, second: object) -> bool:
    """Return `first == second`, or `False` where that has no truth value, as for nodes that hold arrays."""
    try:
        return first is second or bool(first == second)
    except TypeError, ValueError:
        return False


def _hash_safely(value: object) -> int:
    try:
        return hash(value)
    except TypeError, ValueError:
        return 0


def _hash_node[L](node: Tree[L]) -> int:
    if isinstance(node, Branch):  # the category sets are omitted, because a `set` equals a `frozenset` but has no hash
        return _hash_safely((getattr(node.split, "feature", None), getattr(node.split, "threshold", None)))
    return _hash_safely(node)


def _iterate_preorder[L](model: Tree[L]) -> Iterator[Tree[L]]:
    """Yield the node at each position, which for shared subtrees is more than any caller can consume."""
    stack = [model]
    while stack:
        yield (node := stack.pop())
        if isinstance(node, Branch):
            stack += node.right, node.left


def _iterate_postorder[L](model: Tree[L]) -> Iterator[Tree[L]]:
    """Yield each branch after its right and then its left subtree. A branch that occurs again is not descended into."""
    stack: list[Tree[L] | _CHILDREN_VISITED] = [model]
    ancestors: list[Branch[L]] = []
    visited: set[int] = set()
    while stack:
        if (node := stack.pop()) is _CHILDREN_VISITED:
            yield ancestors.pop()
        elif isinstance(node, Branch) and id(node) not in visited:
            visited.add(id(node))
            ancestors.append(node)
            stack += _CHILDREN_VISITED, node.left, node.right
        else:
            yield node


def fold_tree[L, A](model: Tree[L], leaf: Callable[[L], A], branch: Callable[[Branch[L], A, A], A]) -> A:
    """Reduce `model` bottom-up, and call `branch` once for each distinct `Branch` object."""
    values: list[A] = []
    branch_values: dict[int, A] = {}
    for node in _iterate_postorder(model):
        match node:
            case Leaf():
                values.append(leaf(node.label))
            case Branch():
                if (key := id(node)) not in branch_values:
                    branch_values[key] = branch(node, values.pop(), values.pop())
                values.append(branch_values[key])
            case _:
                require_tree(node)
    return values[0]


def list_branches[L](model: Tree[L]) -> list[Branch[L]]:
    """Return each distinct `Branch` object once."""
    return list({id(node): node for node in _iterate_postorder(model) if isinstance(node, Branch)}.values())


def is_expandable[L](model: Tree[L]) -> bool:
    """Return whether copying the shared subtrees of `model` would add at most `MAX_REPEATED_SIZE`."""
    if isinstance(model, Branch) and hasattr(model, "_packed"):
        return True
    visited: set[int] = set()
    repeated_size = 0
    for node in _iterate_preorder(model):
        if isinstance(node, Branch):
            if id(node) in visited and (repeated_size := repeated_size + _measure_size(node)) > MAX_REPEATED_SIZE:
                return False
            visited.add(id(node))
    return True


def _measure_size[L](branch: Branch[L]) -> int:
    match branch.split:
        case CategorySplit(_, frozenset(left), frozenset(right)):
            return 1 + len(left) + len(right)
        case _:
            return 1


def generate_lines[L](model: Tree[L], digits: int) -> Iterator[str]:
    """Yield the lines of the tree as indented text, without line terminators."""
    stack: list[tuple[int, Tree[L] | str]] = [(0, require_tree(model))]
    refers_back, line_count = not is_expandable(model), 0
    first_lines: dict[int, int] = {}
    while stack:
        depth, item = stack.pop()
        match item:
            case str():
                line_count += 1
                yield f"{'  ' * depth}{item}"
            case Leaf(label):
                stack.append((depth, label_text(label, digits)))
            case Branch() if refers_back and first_lines.setdefault(id(item), line_count + 1) <= line_count:
                stack.append((depth, f"(the subtree at line {first_lines[id(item)]})"))
            case Branch(split, left, right):
                name = format_feature(split)
                for side, child in ((Side.RIGHT, right), (Side.LEFT, left)):
                    stack += (depth + 1, require_tree(child)), (depth, f"{name} {side_text(split, side, digits)}")


def _flatten_tree[L](model: Tree[L]) -> list[_FlatNode[L]]:
    branch_indices: dict[int, int] = {}

    def flatten_node(node: Tree[L]) -> _FlatNode[L]:
        if not isinstance(node, Branch):
            return node if isinstance(node, Leaf) else [node]
        if id(node) in branch_indices:
            return branch_indices[id(node)]
        branch_indices[id(node)] = len(branch_indices)
        return node.split, node.larger

    return list(map(flatten_node, _iterate_postorder(model)))


def _rebuild_tree[L](postorder: Sequence[_FlatNode[L]]) -> Tree[L]:
    """Invert `_flatten_tree`."""
    stack: list[Tree[L]] = []
    branches: list[Branch[L]] = []
    for item in postorder:
        if isinstance(item, Leaf):
            stack.append(item)
        elif isinstance(item, tuple):
            branches.append(Branch(item[0], stack.pop(), stack.pop(), item[1]))
            stack.append(branches[-1])
        else:
            stack.append(branches[item] if isinstance(item, int) else item[0])
    return stack[0]


def _generate_repr_fragments[L](model: Branch[L]) -> Iterator[str]:
    stack: list[Branch[L] | str] = [model]
    abbreviates = not is_expandable(model)
    visited: set[int] = set()
    while stack:
        if isinstance(item := stack.pop(), str):
            yield item
        elif abbreviates and id(item) in visited:
            yield "..."
        else:
            visited.add(id(item))
            yield f"Branch(split={item.split!r}, left="
            left, right = (child if isinstance(child, Branch) else repr(child) for child in (item.left, item.right))
            stack += ")" if item.larger is Side.LEFT else f", larger={item.larger!r})", right, ", right=", left
