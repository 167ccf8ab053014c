"""The totals, impurity and prediction of a node. Its rows are quantized, so that no sum depends on their order."""

import math

from foldml._base.arrays import Codes
from foldml._runtime.jit import inline_subroutine
from foldml._runtime.pointers import advance, load_scalar
from foldml._runtime.simd import (
    LANE_COUNT,
    Vector,
    arange,
    broadcast,
    find_first_true,
    gather,
    load,
    maximum,
    minimum,
    reduce_add,
    reduce_max,
    reduce_min,
    round_to_int64,
    select,
    store,
    to_float64,
    to_int64,
)
from foldml._trees.exact._kernels.histogram import sum_by_index
from foldml._trees.exact._kernels.scratch import ScratchBuffers
from foldml._trees.exact._kernels.state import (
    MAX_PAIRWISE_SIZE,
    Frontier,
    GrownNodes,
    Node,
    SplitConstraints,
    TrainingData,
)

_WEIGHT_BITS = 52
_TARGET_BITS = 60
_MAX_FREQUENCY_WEIGHT = 1 << 29
"""No table has more rows. Above this node weight, rounding a target before weighting it would lose too many bits."""


@inline_subroutine
def _get_exponent(value: float) -> int:
    """Return the smallest e with `value < 2**e`."""
    return math.frexp(value)[1]


@inline_subroutine
def _quantize_weights(
    data: TrainingData, scratch: ScratchBuffers, rows: Codes, multiplicities: Codes, size: int
) -> tuple[int, float]:
    """Fill `scratch.weights` with integers, and return the sample count and the quantization step.

    Each node has its own step, so light rows regain their precision once the heavy rows have been split off.
    """
    sample_counts = broadcast(0)
    for start in range(0, size, LANE_COUNT):
        counts = select(arange(start) < size, to_int64(load(multiplicities, start)), 0)
        store(scratch.weights, start, counts)
        sample_counts = sample_counts + counts
    sample_count = reduce_add(sample_counts)
    if not data.is_weighted:
        return sample_count, 1.0
    scale = 1.0
    if not data.has_integer_weights:
        max_weight = 0.0
        for i in range(size):
            max_weight = maximum(max_weight, load_scalar(data.weights, rows[i]))
        scale = math.ldexp(1.0, _WEIGHT_BITS - _get_exponent(max_weight * sample_count))
    for i in range(size):
        scratch.weights[i] *= maximum(1, round(load_scalar(data.weights, rows[i]) * scale))
    return sample_count, 1.0 / scale


@inline_subroutine
def _summarize_classes(
    data: TrainingData, scratch: ScratchBuffers, classes: Codes, parent_class_count: int, size: int, sample_count: int
) -> tuple[int, int, int, float]:
    """Renumber the classes that are present, and fill `scratch.classes` and `scratch.class_weights`.

    Return the class count, the total weight, the position of the first row of the majority class, and the Gini
    impurity times the squared weight.
    """
    class_sums = scratch.sums
    sum_by_index(class_sums, parent_class_count, classes, scratch.weights, size)
    class_count = total_weight = max_weight = 0
    for parent_class in range(parent_class_count):
        weight = load_scalar(class_sums, parent_class)
        scratch.class_lookup[parent_class], scratch.class_weights[class_count] = class_count, weight
        class_count, total_weight = class_count + (weight > 0), total_weight + weight
        max_weight = maximum(max_weight, weight)
    if class_count == 1:
        return class_count, total_weight, 0, 0.0

    # Each quantized weight has an error of up to half a step, which must not decide a tie.
    tolerance = 0 if data.has_integer_weights else sample_count // 2
    majority_position, lane = 0, LANE_COUNT
    while lane == LANE_COUNT:
        lane = find_first_true(max_weight - tolerance <= gather(class_sums, classes, majority_position, 1))
        majority_position += lane
    for start in range(0, size, LANE_COUNT):
        store(scratch.classes, start, gather(scratch.class_lookup, classes, start, 1))
    scaled_impurity = 0.0
    for class_index in range(class_count):
        weight = load_scalar(scratch.class_weights, class_index)
        scaled_impurity += float(weight) * float(total_weight - weight)
    return class_count, total_weight, majority_position, scaled_impurity


@inline_subroutine
def _quantize_products(weights: Vector[int], values: Vector[float], has_frequency_weights: bool) -> Vector[int]:
    """Round `weights * values`. A frequency weight multiplies after rounding, so that it equals repeating the row."""
    return weights * round_to_int64(values) if has_frequency_weights else round_to_int64(to_float64(weights) * values)


@inline_subroutine
def _summarize_targets(
    data: TrainingData, scratch: ScratchBuffers, rows: Codes, size: int
) -> tuple[int, int, float, float, float]:
    """Divide the weight of each row between a low and a high class, by the position of its target in the node's range.

    Return the total weight, the number of quantization steps per unit of weight, the range of targets that those steps
    cover, the mean, and the variance times the squared weight.
    """
    first_target = data.targets[rows[0]]
    minima, maxima, weight_sums = broadcast(first_target), broadcast(first_target), broadcast(0)
    for start in range(0, size, LANE_COUNT):
        targets = select(arange(start) < size, gather(data.targets, rows, start, 1), first_target)
        store(scratch.targets, start, targets)
        minima, maxima = minimum(minima, targets), maximum(maxima, targets)
        weight_sums = weight_sums + load(scratch.weights, start)
    low, high, total_weight = reduce_min(minima), reduce_max(maxima), reduce_add(weight_sums)
    if low == high:
        return total_weight, 1, 0.0, first_target, 0.0

    # Scaling by a power of two is exact, so integer and dyadic targets keep their ties.
    scale = math.ldexp(1.0, _get_exponent(high - low))
    resolution = 1 << (_TARGET_BITS - _get_exponent(float(total_weight)))
    has_frequency_weights = data.has_integer_weights and total_weight <= _MAX_FREQUENCY_WEIGHT
    step_count = math.ceil((high - low) / scale * resolution)
    high_sums = squares = broadcast(0)
    for start in range(0, size, LANE_COUNT):
        normalized = (load(scratch.targets, start) - low) / scale
        high_weights = _quantize_products(load(scratch.weights, start), normalized * resolution, has_frequency_weights)
        store(scratch.targets, start, normalized)
        store(scratch.second_weights, start, high_weights)
        high_sums = high_sums + high_weights
    high_weight = reduce_add(high_sums)
    normalized_mean = high_weight / (total_weight * resolution)
    for start in range(0, size, LANE_COUNT):
        weights, deviations = load(scratch.weights, start), load(scratch.targets, start) - normalized_mean
        squares = squares + _quantize_products(weights, deviations * deviations * resolution, has_frequency_weights)
        store(scratch.weights, start, weights * step_count - load(scratch.second_weights, start))
    scratch.class_weights[0], scratch.class_weights[1] = total_weight * step_count - high_weight, high_weight
    mean = minimum(maximum((low * total_weight + high_weight / resolution * scale) / total_weight, low), high)
    scaled_variance = reduce_add(squares) / resolution * total_weight * scale * scale
    return total_weight, step_count, scale * step_count / resolution, mean, scaled_variance


@inline_subroutine
def _convert_to_soft_labels(scratch: ScratchBuffers, size: int) -> None:
    """Move the weights of the rows of the second class to `scratch.second_weights`."""
    for start in range(0, size, LANE_COUNT):
        weights = load(scratch.weights, start)
        second_weights = select(load(scratch.classes, start) > 0, weights, 0)
        store(scratch.second_weights, start, second_weights)
        store(scratch.weights, start, weights - second_weights)


@inline_subroutine
def summarize_node(
    data: TrainingData,
    scratch: ScratchBuffers,
    constraints: SplitConstraints,
    frontier: Frontier,
    level: GrownNodes,
    i: int,
) -> tuple[Node, float]:
    """Write the prediction, weight and impurity of node i to `level`, and load its rows into `scratch`.

    Return the node, and the factor that converts its gains to weight times impurity decrease.
    """
    offset, size = frontier.offsets[i], frontier.offsets[i + 1] - frontier.offsets[i]
    rows, multiplicities = advance(frontier.rows, offset), advance(frontier.multiplicities, offset)
    sample_count, weight_step = _quantize_weights(data, scratch, rows, multiplicities, size)
    if data.class_count:
        classes = advance(frontier.classes, offset)
        parent_class_count = load_scalar(frontier.class_counts, i >> frontier.is_paired)
        class_count, weight, majority_position, scaled_impurity = _summarize_classes(
            data, scratch, classes, parent_class_count, size, sample_count
        )
        prediction, steps_per_weight = float(data.labels[rows[majority_position]]), 1
        gain_scale = 2.0 if class_count == 2 else 1.0
    else:
        weight, steps_per_weight, target_range, prediction, scaled_impurity = _summarize_targets(
            data, scratch, rows, size
        )
        class_count, gain_scale = 2 if target_range else 1, target_range * target_range
    level.predictions[i], level.weights[i] = prediction, weight * weight_step
    level.scaled_impurities[i] = scaled_impurity * weight_step * weight_step

    scored_class_count = 1 if class_count == 2 else class_count
    for class_index in range(scored_class_count if class_count > 1 else 0):
        scratch.class_fractions[class_index] = load_scalar(scratch.class_weights, class_index) / (
            weight * steps_per_weight
        )
    has_soft_labels = data.class_count == 0 or (class_count == 2 and size <= MAX_PAIRWISE_SIZE)
    if has_soft_labels and data.class_count:
        _convert_to_soft_labels(scratch, size)
    needs_sample_counts = data.is_weighted and constraints.min_leaf > 1
    node = Node(
        rows=rows,
        multiplicities=multiplicities,
        size=size,
        sample_count=sample_count,
        class_count=class_count,
        scored_class_count=scored_class_count,
        channel_count=class_count + 2 * needs_sample_counts,
        total_weight=weight * steps_per_weight,
        has_soft_labels=has_soft_labels,
        min_leaf=constraints.min_leaf,
        needs_sample_counts=needs_sample_counts,
        min_child_weight=1 if data.is_weighted else minimum(constraints.min_leaf, sample_count) * steps_per_weight,
        impurity=scaled_impurity / (float(weight) * weight * gain_scale) if scaled_impurity else 0.0,
        tolerance=(32 + class_count) * 2.0**-50,
    )
    return node, weight * weight_step * gain_scale
