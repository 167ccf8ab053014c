"""Reading and writing files, and converting users' data to a `Table`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.utils import check_array

from benchmarks.cells import LOWER_BOUND_TARGET, Cell, Comparison
from benchmarks.data import BUNDLED_DATA_DIRECTORY, DataSource, convert_for_peer
from benchmarks.system import write_atomically
from benchmarks.timing import Contender
from foldml import expect, files, table

type FrameGenerator = Callable[[int], pl.DataFrame]

_PUBLIC_FILES = ("adult", "letter", "california_housing", "bike_hourly", "covertype_93k", "mnist_5k", "khan_srbct")


def list_cells(source: DataSource) -> Iterator[Cell]:
    def bind_frame(generate: FrameGenerator, row_count: int) -> Callable[[], pl.DataFrame]:
        return partial(generate, source.limit_row_count(row_count))

    def build_read_cell(
        feature: str,
        data: str,
        compare: Callable[[Path, pl.DataFrame], Comparison],
        generate: FrameGenerator,
        row_count: int,
        target: float = 2.0,
    ) -> Cell:
        path, generate_frame = source.scratch_directory / f"{feature}, {data}", bind_frame(generate, row_count)
        return Cell(feature, data, lambda: compare(path, generate_frame()), "file", target)

    for name in "iris", "penguins", "wine":
        yield Cell("read CSV", name, partial(_compare_read_csv, BUNDLED_DATA_DIRECTORY / f"{name}.csv"), "file")
    for name in _PUBLIC_FILES:
        yield Cell("read CSV", name, lambda name=name: _compare_read_csv(source.find_public_file(name)), "file")
    yield build_read_cell("read CSV", "decimal commas", _compare_decimal_commas, _generate_mixed, 100_000)
    yield build_read_cell("read CSV", "50k distinct times", _compare_generated_csv, _generate_timestamps, 50_000)
    for data, generate, row_count in (
        ("floats", _generate_floats, 520_000),
        ("integers", _generate_integers, 560_000),
        ("mixed", _generate_mixed, 1_000_000),
    ):
        yield build_read_cell("read 100 MB", data, _compare_with_polars, generate, row_count, LOWER_BOUND_TARGET)
    yield build_read_cell("read in chunks", "100k x 21", _compare_read_chunks, _generate_floats, 100_000)
    yield build_read_cell("read Parquet", "mixed", _compare_read_parquet, _generate_mixed, 100_000, 1.0)
    for dtype in "float32", "int64":
        yield Cell("convert", f"100k x 20 {dtype}", partial(_compare_array_conversion, source, dtype))
    for size, row_count in ("150", 150), ("50k", 50_000):
        for content, generate in ("floats", _generate_floats), ("mixed", _generate_mixed):
            data, generate_frame = f"{content} {size}", bind_frame(generate, row_count)
            for interface in "pandas", "Polars", "mappings":
                yield Cell("convert", data, partial(_compare_frame_conversion, generate_frame, interface), interface)
            yield Cell("write CSV", data, partial(_compare_write_csv, source, generate_frame), "Table")


def _generate_floats(row_count: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    return pl.DataFrame(random.normal(size=(row_count, 20)).round(6)).with_columns(y=random.integers(0, 3, row_count))


def _generate_integers(row_count: int) -> pl.DataFrame:
    return pl.DataFrame(np.random.default_rng(0).integers(0, 256, (row_count, 50)))


def _generate_mixed(row_count: int) -> pl.DataFrame:
    """Return numeric columns, and text columns with missing values."""
    random = np.random.default_rng(0)
    categories = pl.Series([None, "north east", "south, far", *(f"category {index}" for index in range(20))])
    texts = {f"text{index}": categories.gather(random.integers(0, len(categories), row_count)) for index in range(4)}
    return _generate_floats(row_count)[:, 14:].with_columns(**texts)


def _generate_timestamps(row_count: int) -> pl.DataFrame:
    hours = pd.date_range("2020", periods=row_count, freq="h").strftime("%Y-%m-%d %H:%M:%S").tolist()
    return _generate_floats(row_count)[:, 14:].with_columns(time=pl.Series(hours))


def _build_polars_reference(path: Path, **dialect: object) -> dict[str, Contender]:
    """Time Polars with a known schema, and without foldml's validation, text encoding and copy into one matrix."""
    read = partial(pl.read_csv, path, null_values="NA" if path.name == "penguins.csv" else None, **dialect)
    return {"Polars alone": Contender(lambda: partial(read, schema=read(infer_schema_length=None).schema))}


def _compare_read_csv(path: Path) -> Comparison:
    peers = {"pandas": partial(pd.read_csv, path)}
    return Comparison(partial(files.read_csv, path), peers, references=_build_polars_reference(path))


def _compare_generated_csv(path: Path, frame: pl.DataFrame) -> Comparison:
    frame.write_csv(path)
    return _compare_read_csv(path)


def _compare_decimal_commas(path: Path, frame: pl.DataFrame) -> Comparison:
    frame.write_csv(path, separator=";", decimal_comma=True)
    peers = {"pandas": partial(pd.read_csv, path, sep=";", decimal=",")}
    references = _build_polars_reference(path, separator=";", decimal_comma=True)
    return Comparison(partial(files.read_csv, path), peers, references=references)


def _compare_with_polars(path: Path, frame: pl.DataFrame) -> Comparison:
    frame.write_csv(path)
    return Comparison(partial(files.read_csv, path), {"Polars": partial(pl.read_csv, path)})


def _compare_read_chunks(path: Path, frame: pl.DataFrame) -> Comparison:
    frame.write_csv(path)
    return Comparison(
        lambda: [len(expect(chunk)[1]) for chunk in files.read_csv_chunks(path, "y")],
        {"pandas": lambda: [len(chunk) for chunk in pd.read_csv(path, chunksize=100_000)]},
        references=_build_polars_reference(path),
    )


def _compare_read_parquet(path: Path, frame: pl.DataFrame) -> Comparison:
    frame.write_parquet(path)
    peers, references = {"pandas": partial(pd.read_parquet, path)}, {"Polars alone": partial(pl.read_parquet, path)}
    return Comparison(partial(files.read_parquet, path), peers, references=references)


def _compare_array_conversion(source: DataSource, dtype: str) -> Comparison:
    x = np.random.default_rng(0).integers(0, 200, (source.limit_row_count(100_000), 20)).astype(dtype)
    return Comparison(partial(table.of, x), {"scikit-learn": partial(check_array, x, dtype=float)})


def _compare_frame_conversion(generate_frame: Callable[[], pl.DataFrame], interface: str) -> Comparison:
    frame = generate_frame()
    x = {"pandas": frame.to_pandas, "Polars": frame.clone, "mappings": frame.to_dicts}[interface]()
    dtype = None if pl.String in frame.dtypes else float

    def convert_with_sklearn() -> np.ndarray:
        return check_array(convert_for_peer(x), dtype=dtype, ensure_all_finite="allow-nan", copy=True)

    return Comparison(partial(table.of, x), {"scikit-learn": convert_with_sklearn})


def _compare_write_csv(source: DataSource, generate_frame: Callable[[], pl.DataFrame]) -> Comparison:
    frame, path = generate_frame(), source.scratch_directory / "output.csv"
    x = expect(table.of(frame))
    content = expect(files.csv_text(x)).encode()
    # pandas neither syncs the file to disk nor replaces it atomically.
    references = {"atomic write alone": partial(write_atomically, path, lambda file: file.write(content))}
    peers = {"pandas": partial(frame.to_pandas().to_csv, path, index=False)}
    return Comparison(partial(files.write_csv, x, path), peers, references=references)
