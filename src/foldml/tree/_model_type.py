"""The `ModelType` of a tree."""

from foldml import tree
from foldml._base.results import expect
from foldml._base.text import format_count
from foldml._model.classifier import Fitted
from foldml._model.description import ColumnTypes, CoreDescriber, TreeStructure, format_label, resolve_label
from foldml._model.protocol import ModelType, ProbabilityCodec
from foldml._trees.constants import LEAF
from foldml._trees.description import describe_columns
from foldml._trees.packing import pack_tree
from foldml.tree import Branch, Leaf, Tree
from foldml.tree._serialization import read_leaf_probabilities, read_tree, write_leaf_probabilities, write_tree


def _to_fitted(model: Tree[object]) -> Fitted[Tree[object], object]:
    return Fitted(model, expect(pack_tree(model)).columns, tree.predict, tree.predict_one)


def _format_title(model: Tree[object]) -> str:
    return f"tree of depth {tree.depth(model):,} with {format_count(tree.leaf_count(model), 'leaf', 'leaves')}"


def _get_classes(fitted: Fitted[Tree[object], object]) -> tuple[object, ...] | None:
    # A shallow tree can have classes that label no leaf. Only its probabilities list those.
    probabilities = fitted.probabilities({name: [] for name in fitted.columns}).value_or(None)
    if probabilities is not None:
        return probabilities.classes
    packed = expect(pack_tree(fitted.model))
    if packed.labels is None:
        return None
    labels = [packed.labels[int(code)] for code in set(packed.node_values[packed.split_columns == LEAF].tolist())]
    if isinstance(labels[0], float):
        return None
    labels_by_name = {format_label(label): label for label in labels}
    return tuple(resolve_label(labels_by_name[name]) for name in sorted(labels_by_name))


def _get_column_types(model: Tree[object]) -> ColumnTypes:
    """A tree that was built by hand knows only the categories of its splits, so no column counts as complete."""
    return describe_columns(expect(pack_tree(model)).without_unused_columns, is_complete=False)


MODEL_TYPE = ModelType[Tree[object]](
    python_types=(Leaf, Branch),
    to_fitted=_to_fitted,
    write=write_tree,
    read=read_tree,
    describer=CoreDescriber(
        format_title=_format_title,
        get_classes=_get_classes,
        get_column_types=_get_column_types,
        get_parameters=TreeStructure,
        validate=pack_tree,
    ),
    probability_codec=ProbabilityCodec(write_leaf_probabilities, read_leaf_probabilities),
)
