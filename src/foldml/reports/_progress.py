"""Progress reporting for a job of several stages."""

from foldml import Progress

_TICKS_PER_STAGE = 100


def build_stage_progress(progress: Progress | None, stage_index: int, stage_count: int) -> Progress:
    """Return a callback that scales the progress of one stage into that stage's range of the overall `progress`."""

    def report_progress(done: int, total: int) -> None:
        if progress is not None:
            stage_ticks = _TICKS_PER_STAGE * done // max(total, 1)
            progress(stage_index * _TICKS_PER_STAGE + stage_ticks, stage_count * _TICKS_PER_STAGE)

    return report_progress
