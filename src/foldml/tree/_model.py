"""Folds over a `Tree`. Nothing here is recursive, so the depth of a tree is unbounded."""

from collections.abc import Callable
from dataclasses import replace

from foldml._trees.nodes import Branch, Leaf, Tree, are_equal, fold_tree, list_branches
from foldml._trees.splits import CategorySplit, infer_category_domains, is_well_typed


def fold[L, A](model: Tree[L], leaf: Callable[[L], A], branch: Callable[[Branch[L], A, A], A]) -> A:
    """Reduce a tree bottom-up. `leaf` receives a label, and `branch` a node and the values of its two children.

    A `Branch` object that occurs in several positions is reduced once, and its value is used for each.

    >>> from foldml.tree import Split
    >>> fold(Branch(Split("x", 0.5, 0.0), Leaf(1), Leaf(2)), lambda label: label, lambda _, a, b: a + b)
    3
    """
    return fold_tree(model, leaf, branch)


def depth[L](model: Tree[L]) -> int:
    """Return the maximum number of splits on a path from the root to a leaf.

    >>> depth(Leaf("a"))
    0
    """
    return fold(model, lambda _: 0, lambda _, left, right: 1 + max(left, right))


def leaf_count[L](model: Tree[L]) -> int:
    """Return the number of leaves.

    >>> from foldml.tree import Split
    >>> leaf_count(Branch(Split("x", 0.5, 0.0), Leaf("a"), Leaf("b")))
    2
    """
    return fold(model, lambda _: 1, lambda _, left, right: left + right)


def simplify[L](model: Tree[L]) -> Tree[L]:
    """Merge sibling leaves with equal labels until none remain. The predictions do not change.

    >>> from foldml.tree import Split
    >>> simplify(Branch(Split("x", 0.5, 0.4), Leaf("a"), Leaf("a")))
    Leaf(label='a')
    """
    # The remaining splits inherit the categories of the removed ones, which take part in matching new values.
    splits = (branch.split for branch in list_branches(model))
    category_splits = {
        id(split): split for split in splits if isinstance(split, CategorySplit) and is_well_typed(split)
    }
    domains = infer_category_domains(category_splits.values())
    new_splits = {key: replace(split, domain=domains[split.feature]) for key, split in category_splits.items()}

    def merge_children(node: Branch[L], left: Tree[L], right: Tree[L]) -> Tree[L]:
        if isinstance(left, Leaf) and are_equal(left, right):
            return left
        return Branch(new_splits.get(id(node.split), node.split), left, right, node.larger)

    return fold(model, Leaf, merge_children)
