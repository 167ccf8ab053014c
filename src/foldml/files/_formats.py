"""The file format that a file name declares."""

from enum import Enum
from pathlib import Path

from returns.result import Failure, Result, Success

from foldml._base.messages import Alternative, build_message
from foldml._base.paths import FilePath, parse_path
from foldml._base.text import format_value


class FileFormat(Enum):
    """Each value is the name of the format in a message."""

    CSV = "CSV"
    PARQUET = "Parquet"
    EXCEL = "Excel"
    READ_ONLY_WORKBOOK = "workbook"
    UNSUPPORTED = "unsupported"


_GZIP_EXTENSIONS = (".gz", ".gzip")
_TAB_EXTENSIONS = (".tsv", ".tab")
_EXTENSIONS = frozendict(
    {
        FileFormat.CSV: (".csv", ".txt", *_TAB_EXTENSIONS),
        FileFormat.PARQUET: (".parquet", ".pq", ".parq"),
        FileFormat.EXCEL: (".xlsx",),
        FileFormat.READ_ONLY_WORKBOOK: (".xlsm", ".xls", ".xlsb", ".xltx", ".xltm", ".ods"),
        FileFormat.UNSUPPORTED: (
            *(".zip", ".bz2", ".xz", ".lzma", ".zst", ".zstd", ".lz4", ".br", ".snappy", ".7z", ".rar", ".tar", ".tgz"),
            *(".json", ".jsonl", ".ndjson", ".xml", ".html", ".htm", ".yaml", ".yml", ".toml", ".md", ".arff"),
            *(".arrow", ".feather", ".ipc", ".orc", ".avro", ".h5", ".hdf5", ".npy", ".npz", ".pkl", ".pickle"),
            *(".db", ".sqlite", ".duckdb", ".dta", ".sav", ".rds", ".mat", ".numbers", ".foldml"),
            *(".pdf", ".png", ".svg", ".jpg", ".jpeg", ".doc", ".docx"),
        ),
    }
)
_FORMATS = frozendict({extension: key for key, extensions in _EXTENSIONS.items() for extension in extensions})
_WRITERS = frozendict(
    {FileFormat.CSV: "write_csv", FileFormat.PARQUET: "write_parquet", FileFormat.EXCEL: "write_excel"}
)


def has_gzip_extension(path: Path) -> bool:
    return path.suffix.lower() in _GZIP_EXTENSIONS


def has_tab_extension(path: Path) -> bool:
    return _get_content_extension(path) in _TAB_EXTENSIONS


def _get_content_extension(path: Path) -> str:
    return Path(path.stem if has_gzip_extension(path) else path.name).suffix.lower()


def get_declared_format(path: Path) -> FileFormat | None:
    """Return the format that the extension of `path` names, or `None` if it names none.

    >>> [get_declared_format(Path(name)) for name in ("a.CSV.gz", "a.xlsx.gz", "a.out")]
    [<FileFormat.CSV: 'CSV'>, <FileFormat.UNSUPPORTED: 'unsupported'>, None]
    """
    file_format = _FORMATS.get(_get_content_extension(path))
    if not has_gzip_extension(path):
        return file_format
    return FileFormat.CSV if file_format in (FileFormat.CSV, None) else FileFormat.UNSUPPORTED


def resolve_output_format(path: Path, default: FileFormat) -> Result[FileFormat, str]:
    """Return the declared format of `path`, or else `default`. Fail if it cannot be written."""
    if (file_format := get_declared_format(path) or default) in _WRITERS:
        return Success(file_format)
    extension = (Path(path.stem).suffix if has_gzip_extension(path) else "") + path.suffix
    return Failure(
        f"Cannot write {format_value(str(path))}: {format_value(extension)} is not a supported output format; "
        "expected .csv, .tsv, .csv.gz, .tsv.gz, .parquet or .xlsx."
    )


def parse_output_path(path: FilePath, file_format: FileFormat) -> Result[Path, str]:
    """Return `path` unless its extension declares a format other than `file_format`."""

    def validate_format(output_path: Path, declared_format: FileFormat) -> Result[Path, str]:
        if declared_format is file_format:
            return Success(output_path)
        remedy = Alternative(f"use files.{_WRITERS[declared_format]}, or change", "change")
        return Failure(
            build_message(
                t"Cannot write {format_value(str(output_path))}: the extension means {declared_format.value}, not "
                t"{file_format.value}; {remedy} the extension to {_EXTENSIONS[file_format][0]}."
            )
        )

    return parse_path(path).bind(
        lambda output_path: resolve_output_format(output_path, file_format).bind(
            lambda declared_format: validate_format(output_path, declared_format)
        )
    )
