"""Resolution of `folds` against the groups or times that an outer holdout or fold left on a table."""

from dataclasses import replace

import numpy as np
from returns.result import Failure, Result, Success

from foldml._base.messages import Parameter, build_message
from foldml._input import Column, GroupKeys, Table, TimeKeys, replace_table
from foldml.holdout import _keys
from foldml.holdout._folds import build_time_folds, validate_fold_type
from foldml.holdout._settings import Folds, Grouped, Shuffled, Stratified, TimeOrdered


def resolve_folds(x: Table, folds: Folds | None, default: Shuffled | Stratified) -> Result[tuple[Table, Folds], str]:
    """Return `x` marked with the groups or times of `folds`, and equivalent folds that name no column.

    `None` selects folds that follow `x.row_keys`, with as many of the `default.k` folds as the keys allow, or `default`
    if there are no keys. The returned folds apply to any table with the same rows.

    >>> from foldml import table
    >>> x = table.of({"patient": list("aabbcc"), "age": range(6)}).unwrap()
    >>> marked, _ = resolve_folds(x, Grouped(groups="patient", k=2), Shuffled()).unwrap()
    >>> marked.group_columns, resolve_folds(marked, None, Shuffled()).unwrap()[1]
    (('patient',), Grouped(groups=Column([0, 0, 1, 1, 2, 2]), k=3, seed=0))
    """
    match folds:
        case None:
            return _follow_row_keys(x, default).map(lambda inner_folds: (x, inner_folds))
        case Grouped(groups=groups):
            return _keys.encode_groups(x, groups).map(
                lambda encoded: (_keys.mark_groups(x, groups, encoded), replace(folds, groups=Column(encoded.codes)))
            )
        case TimeOrdered(times=times, gap=gap):
            return _keys.parse_time_keys(x, times, gap).map(
                lambda keys: (replace_table(x, row_keys=keys), replace(folds, times=Column(keys.values)))
            )
        case _:
            return validate_fold_type(folds).map(lambda _: (x, folds))


def _follow_row_keys(x: Table, default: Shuffled | Stratified) -> Result[Folds, str]:
    match x.row_keys:
        case None:
            return Success(default)
        case GroupKeys(codes):
            if (group_count := len(np.unique(codes))) < 2:
                return _report_too_few_keys("groups", "fewer than 2 groups")
            return Success(Grouped(groups=Column(codes), k=min(default.k, group_count), seed=default.seed))
        case TimeKeys(timestamps, gap):
            timeline = _keys.build_timeline(timestamps)
            for k in range(min(default.k, len(x) - 1), 1, -1):
                if isinstance(build_time_folds(timeline, k, gap), Success):
                    return Success(TimeOrdered(k=k, times=Column(timestamps), gap=gap))
            return _report_too_few_keys("times", f"too few distinct times for 2 folds with a gap of {gap:,}")


def _report_too_few_keys(parameter: str, problem: str) -> Failure[str]:
    return Failure(
        build_message(
            t"The default folds follow the {parameter} of the outer holdout or folds, but these rows have {problem}; "
            t"add data, or pass {Parameter('folds')} explicitly."
        )
    )
