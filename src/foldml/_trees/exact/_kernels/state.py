"""The arguments, intermediate values and results of the grower's kernels."""

from typing import NamedTuple

from foldml._base.arrays import Codes, Floats, Ints
from foldml._runtime.simd import LANE_COUNT

MISSING_RANK = 0
"""The rank of a missing value. Values rank from 1, and the rank of a category is its code plus 1."""
MAX_RANK = (1 << 31) - 1
"""Greater than the rank of any value."""
NO_GAIN = -1.0
"""The gain of a split candidate that is not allowed."""

MAX_PAIRWISE_SIZE = 32
"""A node of two classes and at most this many rows compares all pairs of rows instead of building a histogram."""
CACHE_WORDS = 1 << 20
"""Approximately the part of the last-level cache that is available to one thread, in 64-bit words."""
WORD_CACHE_SLOTS = 8
"""The number of record words that `ScratchBuffers.word_cache` holds for each row."""
MAX_BINS = 1032
"""The largest histogram: the category limit, one bin for missing values, and padding."""
MAX_QUEUED_SCANS, MAX_QUEUED_SUMS = 12, 1 << 14
"""The scan queue is full once it holds this many scans, or their histograms hold this many sums."""
MIN_GRAM_CLASSES = 16
"""With fewer classes, evaluating each ordering of the categories is faster than choosing one by their Gram matrix."""
IRREGULAR_BINS = -1
"""The `BinLayout.shift` of bins that each hold one rank, at irregular intervals."""
REPLICA_COUNT, MAX_REPLICATED_SUMS = 4, 256
"""A small histogram is replicated, so that consecutive rows in one bin do not form a chain of dependent stores."""
PADDING = 2 * LANE_COUNT
"""The number of entries by which vector loads and stores may overrun the data."""

TASK_START, TASK_STOP, TASK_SUMS = 0, 1, 2
"""The fields of a refinement task: its range in `ScratchBuffers.ranks`, then the histogram sums to its left."""
MAX_REFINEMENT_DEPTH = 16
"""A refinement task covers at most a quarter of its parent's range of ranks, and a rank has 31 bits."""
REFINEMENT_LEVEL_WORDS = 8192
"""The capacity of the task stack for each level of refinement."""


class TrainingData(NamedTuple):
    """The training table with its targets and weights."""

    row_count: int
    column_count: int
    nonconstant_count: int
    nonconstant_columns: Codes
    """The columns that hold more than one value. No other column is sampled or searched."""
    records: Ints
    """The ranks, bit-packed as `records.py` describes."""
    words_per_record: int
    field_offsets: Codes
    field_masks: Ints
    values: Floats
    """The feature matrix, flattened."""
    row_stride: int
    column_stride: int
    category_counts: Codes
    """The number of categories of each column, which is 0 for a numeric column."""
    class_count: int
    """0 for regression."""
    labels: Codes
    targets: Floats
    is_weighted: bool
    has_integer_weights: bool
    weights: Floats


class SplitConstraints(NamedTuple):
    may_split: bool
    min_leaf: int
    max_features: int
    """The number of columns that a node samples. With 0, it searches all columns in order."""


class Frontier(NamedTuple):
    """The unsplit nodes at one depth of one or several trees. Node i holds `rows[offsets[i] : offsets[i + 1]]`.

    Each array with one entry per row ends in `LANE_COUNT` padding entries, which are valid indices.
    """

    node_count: int
    offsets: Ints
    rows: Codes
    multiplicities: Codes
    """The number of times that each row occurs in the bootstrap sample."""
    classes: Codes
    """The class of each row, as an index into the classes that were present in the parent node."""
    seeds: Ints
    is_paired: bool
    """Whether two siblings share each entry of the following arrays. Roots have one entry each."""
    class_counts: Codes
    tree_indices: Codes
    active_fields: Ints
    """Records whose field is 0 for a column that needs no search, because it is constant or excluded from the tree."""


class GrownNodes(NamedTuple):
    """Nodes in level order, with the training statistics that pruning and importances need.

    The roots come first. The children of the branches follow in pairs, in the order of their parents.
    """

    tree_indices: Codes
    split_columns: Codes
    thresholds: Floats
    flags: Codes
    predictions: Floats
    """The class code or the mean that the node predicts as a leaf."""
    weights: Floats
    scaled_impurities: Floats
    """The impurity times the squared weight, which is an integer for Gini impurity."""
    gains: Floats
    """The weight times the impurity decrease."""
    split_category_counts: Codes
    split_categories: Codes
    """The categories of all categorical splits, each as twice its code, plus 1 if it goes right."""


class Node(NamedTuple):
    """The rows of a node, with their weights quantized to integers.

    A regression target becomes a soft label over two classes, low and high. The Gini impurity of soft labels is twice
    their variance, so one split search serves both classification and regression.
    """

    rows: Codes
    multiplicities: Codes
    size: int
    """The number of entries of `rows`."""
    sample_count: int
    """The sum of the multiplicities."""
    class_count: int
    """The number of classes that are present, which is 1 in a pure node."""
    scored_class_count: int
    """The number of classes that the gain sums over. Two classes contribute equally, so one of them is enough."""
    channel_count: int
    """The number of histogram channels to fill. Weights are derived from the classes, and counts are rarely needed."""
    total_weight: int
    has_soft_labels: bool
    """Whether each row has a weight in both of two classes: `ScratchBuffers.weights` and `second_weights`."""
    min_leaf: int
    needs_sample_counts: bool
    """Whether histograms need their count channel, because weights do not show that a child has `min_leaf` rows."""
    min_child_weight: int
    impurity: float
    """On the same scale as a gain."""
    tolerance: float
    """More than twice the rounding error of any gain or upper bound."""


class Scan(NamedTuple):
    """One pass over a column, with its missing values assigned to one side."""

    column: int
    visit_index: int
    """The position of the column in the node's search order. Of equal splits, the one visited first wins."""
    missing_weight: int
    missing_rank: int
    """The rank that the missing values were assigned, below or above all other ranks."""
    missing_right: int
    reserved_weight: int
    """The side of the missing values must weigh more than this, so they are isolated only from a single value."""


class BinLayout(NamedTuple):
    """The location of a histogram, and the mapping from ranks to its bins."""

    offset: int
    """The index of its first bin in `ScratchBuffers.gains`."""
    stride: int
    candidate_count: int
    """Candidate i splits after bin i."""
    base_rank: int
    shift: int
    """The bin of a rank is `(rank - base_rank) >> shift`. With `IRREGULAR_BINS`, see `ScratchBuffers.bin_ranks`."""


class Histogram(NamedTuple):
    """`sums` holds channels of `stride` bins each: one per class, then the weights, then the sample counts."""

    sums: Ints
    gains: Floats
    stride: int


class ScanQueue(NamedTuple):
    """The scans whose gains have been computed, but not yet compared with the best split."""

    scan_count: int
    bin_count: int
    max_gain: float


class BestSplit(NamedTuple):
    """The best split so far. The sums of its left child are in `ScratchBuffers.best_left_sums`."""

    gain: float
    column: int
    visit_index: int
    tie_key: int
    """Of equal splits in one column, the one with the lower key wins."""
    boundary: int
    """For a numeric split, the highest rank that goes left. For a categorical split, the number of categories."""
    flags: int
