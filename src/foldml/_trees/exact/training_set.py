"""Validation of the training data, and its conversion to the form that the grower's kernels read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from returns.result import Failure, Result, Success

from foldml import _input, limits
from foldml._base.arrays import Codes, Floats, Ints, freeze_array
from foldml._base.messages import Alternative, Parameter, build_message
from foldml._base.results import OK, collect_results
from foldml._base.text import format_value
from foldml._input import Categories, Column, DateEncoding, EncodedLabels, Features, Labels, Table
from foldml._runtime.parallel import map_parallel
from foldml._trees.exact._kernels.ranks import rank_by_offset, rank_by_sort_order
from foldml._trees.exact._kernels.records import pack_records
from foldml._trees.exact._kernels.state import TrainingData
from foldml._trees.exact.weights import are_exact_integers, balance_weights, normalize_weights
from foldml._trees.packed import PackedTrees, count_categories, mark_valid
from foldml._trees.traversal import flatten_matrix

_RANKING_BLOCK_SIZE = 1 << 17
"""The number of values that are ranked at a time, which bounds the memory of the sort."""
_MAX_SMALL_CLASSES = 1_000
"""With more classes of one or two rows each, every candidate ties and the time of a fit is cubic in the rows."""
_EMPTY_CODES = freeze_array(np.empty(0, np.int32))
_EMPTY_FLOATS = freeze_array(np.empty(0))


@dataclass(frozen=True, slots=True)
class TrainingSet[L]:
    """Validated training data. It may borrow the caller's memory, so no model keeps a reference to it."""

    table: Table
    """The rows of positive weight, with only the categories that occur in them, and with dates as numbers."""
    date_encodings: frozendict[str, DateEncoding]
    skipped_rows: Ints
    """The indices of the rows of weight 0."""
    classes: tuple[L, ...] | None
    data: TrainingData
    has_frequency_weights: bool
    """Whether the weights are the caller's own integers, and can therefore be interpreted as repeat counts."""

    @property
    def unweighted_data(self) -> TrainingData:
        return self.data._replace(is_weighted=False, has_integer_weights=True, weights=_EMPTY_FLOATS)

    def finalize_trees[M](self, packed: PackedTrees[M]) -> PackedTrees[M]:
        """Return trees that were grown on `table` in the form that reads the caller's tables, with dates as text."""
        return mark_valid(replace(packed, date_encodings=self.date_encodings) if self.date_encodings else packed)


def prepare_classification[L](
    x: Features, t: Labels[L], weights: Labels[float] | None, balanced: bool, thread_count: int = 1
) -> Result[TrainingSet[L], str]:
    def prepare_labels(table: Table, labels: EncodedLabels[L]) -> Result[TrainingSet[L], str]:
        if len(labels.classes) > (max_class_count := max(_MAX_SMALL_CLASSES, len(table) // 2)):
            return _report_too_many_classes(len(labels.classes), len(table), max_class_count)
        normalized = normalize_weights(labels.weights)
        row_weights = balance_weights(labels.codes, normalized) if balanced else normalized
        is_unscaled = row_weights is labels.weights
        return _build_training_set(
            table, labels.classes, labels.codes, _EMPTY_FLOATS, row_weights, is_unscaled, thread_count
        )

    return _input.parse_classification_data(x, t, weights).bind(lambda parsed: prepare_labels(*parsed))


def prepare_regression(
    x: Features, t: Labels[float], weights: Labels[float] | None, thread_count: int = 1
) -> Result[TrainingSet[float], str]:
    def prepare_targets(table: Table, targets: Column[float]) -> Result[TrainingSet[float], str]:
        row_weights = normalize_weights(targets.weights)
        is_unscaled = row_weights is targets.weights
        return _build_training_set(table, None, _EMPTY_CODES, targets.array, row_weights, is_unscaled, thread_count)

    return _input.parse_regression_data(x, t, weights).bind(lambda parsed: prepare_targets(*parsed))


def _build_training_set[L](
    table: Table,
    classes: tuple[L, ...] | None,
    labels: Codes,
    targets: Floats,
    weights: Floats | None,
    has_unscaled_weights: bool,
    thread_count: int,
) -> Result[TrainingSet[L], str]:
    skipped_rows = np.empty(0, np.int64)
    if weights is not None and (rows := _input.find_weighted_rows(weights)) is not None:
        skipped_rows = np.delete(np.arange(len(table)), rows)
        table, weights = table.take(rows), weights[rows]
        if classes is None:
            targets = targets[rows]
        else:
            present_codes, new_codes = np.unique(labels[rows], return_inverse=True)
            classes, labels = tuple(classes[code] for code in present_codes), new_codes.astype(np.int32)

    def encode_table(x: Table, date_encodings: frozendict[str, DateEncoding]) -> TrainingSet[L]:
        category_counts = count_categories(x.categories)
        ranks = _compute_ranks(x.values, category_counts, thread_count)
        max_ranks = ranks.max(axis=1)
        records, words_per_record, field_offsets, field_masks = pack_records(ranks, freeze_array(max_ranks))
        nonconstant_columns = np.flatnonzero(ranks.min(axis=1) < max_ranks).astype(np.int32)
        values, row_stride, column_stride = flatten_matrix(x.values)
        data = TrainingData(
            row_count=len(x),
            column_count=len(x.columns),
            nonconstant_count=len(nonconstant_columns),
            nonconstant_columns=freeze_array(nonconstant_columns),
            # Nodes access the records at random, so they benefit from huge pages, which only NumPy requests.
            records=freeze_array(records.copy()),
            words_per_record=words_per_record,
            field_offsets=freeze_array(field_offsets),
            field_masks=freeze_array(field_masks),
            values=values,
            row_stride=row_stride,
            column_stride=column_stride,
            category_counts=category_counts,
            class_count=len(classes or ()),
            labels=freeze_array(labels),
            targets=freeze_array(targets),
            is_weighted=weights is not None,
            has_integer_weights=weights is None or are_exact_integers(weights),
            weights=_EMPTY_FLOATS if weights is None else freeze_array(weights),
        )
        has_frequency_weights = has_unscaled_weights and data.has_integer_weights
        return TrainingSet(x, date_encodings, skipped_rows, classes, data, has_frequency_weights)

    return _encode_text_columns(table).map(lambda encoded: encode_table(_mark_empty_columns(encoded[0]), encoded[1]))


def _encode_text_columns(x: Table) -> Result[tuple[Table, frozendict[str, DateEncoding]], str]:
    """Convert the date columns to numbers, and return their encodings. Every other text column stays categorical."""
    if not x.has_text:
        return Success((x, frozendict()))
    return _remove_unused_categories(x).bind(
        lambda used: Result.do(
            (encoded, frozendict({used.columns[index]: encoding for index, encoding in encodings.items()}))
            for encodings in _detect_date_columns(used)
            for encoded in _encode_date_columns(used, encodings)
            for _ in _validate_category_counts(encoded)
        )
    )


def _remove_unused_categories(x: Table) -> Result[Table, str]:
    """Keep only the categories that occur in `x`, so that a model does not depend on held-out rows."""

    def find_used_categories(column: int) -> Categories:
        if (categories := x.categories[column]) is None:
            return None
        used_codes = np.bincount(np.fmax(x.values[:, column], -1).astype(np.intp) + 1)[1:].nonzero()[0]
        return tuple(categories[code] for code in used_codes.tolist())

    categories = tuple(map(find_used_categories, range(len(x.columns))))
    if categories == x.categories:
        return Success(x)
    values = _input.encode_features(x, x.columns, categories, exact=True)
    return values.map(lambda recoded: _input.replace_table(x, values=recoded, categories=categories))


def _detect_date_columns(x: Table) -> Result[dict[int, DateEncoding], str]:
    indices = [index for index, categories in enumerate(x.categories) if categories]
    return collect_results(_input.detect_date_encoding(x, index) for index in indices).map(
        lambda encodings: {
            index: encoding for index, encoding in zip(indices, encodings, strict=True) if encoding is not None
        }
    )


def _encode_date_columns(x: Table, encodings: Mapping[int, DateEncoding]) -> Result[Table, str]:
    def replace_columns(columns: tuple[Floats, ...]) -> Table:
        values = x.values.copy("K")
        values.T[list(encodings)] = columns
        categories = tuple(None if index in encodings else names for index, names in enumerate(x.categories))
        return _input.wrap_table(x.columns, values, categories)

    if not encodings:
        return Success(x)
    return collect_results(_input.encode_dates(x, *item) for item in encodings.items()).map(replace_columns)


def _validate_category_counts(x: Table) -> Result[None, str]:
    for name, categories in zip(x.columns, x.categories, strict=True):
        if categories and len(categories) > limits.CATEGORIES:
            return _report_too_many_categories(name, len(categories))
    return OK


def _mark_empty_columns(x: Table) -> Table:
    """Give each column without values the categories `()`, with which it accepts any type in prediction."""
    candidates = np.flatnonzero(np.isnan(x.values[0]) & np.isnan(x.values[-1])).tolist()
    if not (empty_columns := {index for index in candidates if np.isnan(x.values[:, index]).all()}):
        return x
    categories = tuple(() if index in empty_columns else names for index, names in enumerate(x.categories))
    return _input.replace_table(x, categories=categories)


def _compute_ranks(values: Floats, category_counts: Codes, thread_count: int) -> Codes:
    """Return the rank of each value within its column, indexed by `[column, row]`."""
    row_count, column_count = values.shape
    block_columns = max(1, _RANKING_BLOCK_SIZE // row_count)

    def rank_block(start: int) -> Codes:
        block = freeze_array(np.ascontiguousarray(values[:, start : start + block_columns].T))
        ranks, is_ranked = rank_by_offset(block, category_counts[start : start + block_columns])
        if not is_ranked.all():
            unranked = freeze_array(np.fmax(block[~is_ranked], -np.inf))  # NumPy's fast sort does not handle NaN
            ranks[~is_ranked] = rank_by_sort_order(unranked, freeze_array(np.argsort(unranked, axis=1)))
        return ranks

    blocks = list(map_parallel(rank_block, range(0, column_count, block_columns), thread_count))
    return freeze_array(blocks[0] if len(blocks) == 1 else np.concatenate(blocks))


def _report_too_many_classes(class_count: int, row_count: int, max_class_count: int) -> Failure[str]:
    remedy = Alternative("use fit_regression", build_message(t"set {Parameter('kind')} to numbers"))
    return Failure(
        build_message(
            t"The labels have {class_count:,} classes in {row_count:,} rows; expected at most {max_class_count:,}. "
            t"If the target is continuous, {remedy}; otherwise merge the rare classes."
        )
    )


def _report_too_many_categories(column: str, category_count: int) -> Failure[str]:
    remedy = Alternative(
        "table.drop; if it holds dates, use prepare.dates; otherwise pool the rare categories with prepare.one_hot",
        build_message(t"{Parameter('drop')}"),
    )
    return Failure(
        build_message(
            t"Column {format_value(column)} has {category_count:,} categories, which exceeds the limit of "
            t"{limits.CATEGORIES:,}. If it is an identifier, remove it with {remedy}."
        )
    )
