"""The suites. Each module defines `list_cells(source: DataSource) -> Iterator[Cell]` and is named in `cells.SUITES`.

Suites use only foldml's public API, so that `--baseline` can run them against another checkout.
"""
