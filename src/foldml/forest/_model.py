"""`Forest`: packed trees, with the data from which their samples can be drawn again."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from returns.result import Result, Success

from foldml import _input, limits
from foldml._base import checks
from foldml._base.arrays import AnyArray, ArrayValue, Floats, Ints
from foldml._base.messages import build_message
from foldml._base.results import OK, expect, require
from foldml._base.text import format_value
from foldml._model.description import ImpurityDecreases
from foldml._trees.constants import LEAF
from foldml._trees.nodes import Tree
from foldml._trees.packed import PackedTrees
from foldml._trees.unpacking import unpack_trees
from foldml._trees.validation import validate_packed_trees
from foldml.forest._arrays import are_ascending_indices, is_vector
from foldml.forest._ensemble import Ensemble, build_ensemble
from foldml.forest._leaves import NO_IMPURE_LEAVES, ImpureLeaves, find_violated_requirement
from foldml.forest._sampling import BootstrapDistribution, Sampler
from foldml.forest._settings import PerSplit, Settings, validate_settings
from foldml.table import Column

MAX_LEAF_MAGNITUDE = 2 * limits.TARGET_SIZE
"""A mean may round to a value above the largest target. With this bound, sums over the trees stay finite."""


@dataclass(frozen=True, slots=True)
class Sample:
    """The training data of one tree: its row indices, including repeats, and the columns that it could split on."""

    rows: Column[int]
    columns: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Forest[L](ArrayValue):
    """A fitted random forest, as `forest.fit` and `forest.fit_regression` return it.

    One that was built by hand or by `dataclasses.replace` is validated on first use. If it is ill-formed, functions
    return a `Failure` and properties raise `FoldmlError`.
    """

    settings: Settings
    classes: tuple[L, ...] | None
    """`None` for regression."""
    packed: PackedTrees[float]
    """The trees as arrays. In classification, the value of a leaf is an index into `classes`."""
    shares: Floats
    """The importances, in the order of `columns`."""
    lottery: BootstrapDistribution
    """The distribution from which the rows of each tree were drawn."""
    skipped: Ints
    """The indices of the training rows of weight 0, which no tree drew."""
    fingerprint: int
    """A checksum of the training labels, with which `out_of_bag_score` detects other rows."""
    impure_leaves: ImpureLeaves = NO_IMPURE_LEAVES
    """The class counts of the leaves that hold several classes. Any other leaf has probability 1 for its label."""

    @property
    def columns(self) -> tuple[str, ...]:
        expect(self._validation)
        return self.packed.columns

    @property
    def categories(self) -> tuple[tuple[str, ...] | None, ...]:
        """The categories that each column held in training, or `None` for a numeric column."""
        expect(self._validation)
        return self.packed.categories

    @property
    def importances(self) -> Mapping[str, float]:
        """The mean of the importances of the trees, each on its own sample, normalized to sum to 1."""
        return ImpurityDecreases(zip(self.columns, self.shares.tolist(), strict=True))

    @cached_property
    def trees(self) -> tuple[Tree[L], ...]:
        """The trees as `Leaf | Branch` values, which are built on first use."""
        expect(self._validation)
        return tuple(unpack_trees(self.packed.replace_labels(self.classes)))

    @property
    def samples(self) -> tuple[Sample, ...]:
        """The rows and columns of each tree, drawn again from the seed."""
        row_indices = self.kept_rows()
        return tuple(
            Sample(Column(row_indices[rows]), tuple(self.columns[index] for index in np.flatnonzero(column_mask)))
            for rows, column_mask in Sampler(self.settings, self.lottery, len(self.columns)).generate_samples()
        )

    def kept_rows(self) -> Ints:
        """Return the indices of the training rows of positive weight, from which the trees drew their samples."""
        expect(self._validation)
        return np.delete(np.arange(self.lottery.row_count + len(self.skipped)), self.skipped)

    @cached_property
    def _validation(self) -> Result[None, str]:
        return _validate_fields(self).alt(lambda message: build_message(t"The forest is ill-formed. {message}"))

    @cached_property
    def _probability_ensemble(self) -> Ensemble:
        return build_ensemble(self.packed, self.impure_leaves, len(self.classes or ()))

    @cached_property
    def _label_ensemble(self) -> Ensemble:
        if predicts_most_probable_class(self):
            return self._probability_ensemble
        return build_ensemble(self.packed, NO_IMPURE_LEAVES, len(self.classes or ()))

    def __repr__(self) -> str:
        if not is_valid_forest(self):
            return "Forest(ill-formed)"
        target = "numbers" if self.classes is None else f"{len(self.classes):,} classes"
        size = f"{self.packed.tree_count:,} trees, {self.packed.node_count:,} nodes"
        return f"Forest({size}, {len(self.columns):,} columns, {target})"


def predicts_most_probable_class[L](model: Forest[L]) -> bool:
    """Return whether the labels of a valid forest follow its probabilities. The vote of `PerTree` may not."""
    return isinstance(model.settings.features, PerSplit) or not len(model.impure_leaves.indices)


def get_label_ensemble[L](model: Forest[L]) -> Ensemble:
    """Return the trees with which a valid forest predicts classes or numbers."""
    return model._label_ensemble


def get_probability_ensemble[L](model: Forest[L]) -> Ensemble:
    return model._probability_ensemble


def mark_forest_valid[L](model: Forest[L]) -> Forest[L]:
    """Skip the validation of a forest that was just fitted, or read from a validated file."""
    vars(model)["_validation"] = OK
    return model


def is_valid_forest(model: object) -> bool:
    return isinstance(model, Forest) and type(model._validation) is Success


def validate_forest[L](model: Forest[L]) -> Result[None, str]:
    """Accept a `Forest` whose fields the kernels can read without bounds checks."""
    return model._validation if isinstance(model, Forest) else checks.validate_type("model", model, Forest)


def _validate_fields[L](model: Forest[L]) -> Result[None, str]:
    packed, lottery, shares, skipped = model.packed, model.lottery, model.shares, model.skipped
    return Result.do(
        None
        for _ in validate_settings(model.settings)
        for class_count in _count_classes(model.classes)
        for _ in validate_packed_trees(packed, class_count or None, MAX_LEAF_MAGNITUDE)
        for _ in require(len(packed.columns) > 0, "packed has no columns; expected at least one.")
        for _ in require(
            packed.tree_count == model.settings.n_trees,
            f"n_trees is {model.settings.n_trees:,}; expected {packed.tree_count:,}, the number of trees in packed.",
        )
        for _ in _validate_impure_leaves(model.impure_leaves, packed, class_count)
        for _ in require(
            is_vector(shares, np.float64) and len(shares) == len(packed.columns) and bool(np.isfinite(shares).all()),
            f"shares is {format_value(shares)}; expected a float64 array with one finite number for each column.",
        )
        for _ in require(
            isinstance(lottery, BootstrapDistribution) and lottery.is_well_formed(),
            f"lottery is {format_value(lottery)}; expected the bootstrap distribution of a fitted forest.",
        )
        for _ in require(
            is_vector(skipped, np.int64) and are_ascending_indices(skipped, lottery.row_count + len(skipped)),
            f"skipped is {format_value(skipped)}; expected an int64 array of ascending indices of training rows.",
        )
        for _ in checks.validate_integer("fingerprint", model.fingerprint, 0, 2**32 - 1)
    )


def _count_classes[L](classes: tuple[L, ...] | None) -> Result[int, str]:
    if classes is None:
        return Success(0)
    if not isinstance(classes, tuple) or not classes:
        return checks.report_invalid_value("classes", classes, "a non-empty tuple, or None for regression")
    return _input.encode_labels(list(classes), name="classes").bind(
        lambda encoded: (
            Success(len(classes))
            if len(encoded.classes) == len(classes)
            else checks.report_invalid_value("classes", classes, "distinct labels")
        )
    )


def _validate_impure_leaves(leaves: ImpureLeaves, packed: PackedTrees[float], class_count: int) -> Result[None, str]:
    if not isinstance(leaves, ImpureLeaves):
        return checks.report_invalid_value("impure_leaves", leaves, "the impure_leaves of a fitted forest")
    leaf_labels = packed.node_values.compress(packed.split_columns == LEAF)
    requirement = find_violated_requirement(leaves, leaf_labels, class_count)
    return require(requirement is None, f"impure_leaves must {requirement}.")


def compute_fingerprint(targets: AnyArray) -> int:
    return zlib.crc32(np.ascontiguousarray(targets, "<f8").data)
