"""Three small, openly licensed data sets. `data/README.md`, next to the files, lists their sources."""

from functools import cache
from pathlib import Path

from foldml import files, table
from foldml._base.results import expect
from foldml.table import Column, Table

__all__ = ["iris", "penguins", "wine"]


def iris() -> tuple[Table, Column[str]]:
    """Return Fisher's 150 irises: four measurements in centimetres, and the species as labels.

    >>> x, t = iris()
    >>> x.shape, t[0]
    ((150, 4), 'setosa')
    """
    return _load_dataset("iris", "species")


def wine() -> tuple[Table, Column[str]]:
    """Return 178 wines: thirteen measurements on very different scales, and the cultivar as labels.

    >>> x, t = wine()
    >>> x.shape, sorted(set(t))
    ((178, 13), ['1', '2', '3'])
    """
    return _load_dataset("wine", "cultivar")


def penguins() -> tuple[Table, Column[str]]:
    """Return 344 Palmer penguins: numeric and text columns with missing values, and the species as labels.

    >>> x, t = penguins()
    >>> x.shape, x["sex"][:4], t[0]
    ((344, 7), Column(['male', 'female', 'female', None]), 'Adelie')
    """
    return _load_dataset("penguins", "species")


@cache
def _load_dataset(name: str, target: str) -> tuple[Table, Column[str]]:
    package = Path(__file__).parent
    # The data directory is inside the package in a wheel, and next to src/ in a checkout.
    directory = package / "data" if (package / "data").is_dir() else package.parent.parent / "data"
    return expect(files.read_csv(directory / f"{name}.csv").bind(lambda data: table.labels(data, target)))
