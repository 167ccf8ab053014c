from foldml._base.arrays import Floats

TILE_ROWS: int
TILE_COLUMNS: int

def transpose_tile(
    values: Floats,
    row_starts: tuple[int, ...],
    prefetch_starts: tuple[int, ...],
    origin: Floats,
    j: int,
    block: Floats,
    i: int,
) -> None: ...
