"""The input columns of packed trees, for the description of a model."""

from foldml._model.description import CategoricalColumn, ColumnType, ColumnTypes, DateColumn, NumericColumn
from foldml._trees.packed import PackedTrees


def describe_columns[L](packed: PackedTrees[L], is_complete: bool) -> ColumnTypes:
    """Return the type of each column. A column without training values accepts any type, and so has no entry."""

    def describe_column(name: str, categories: tuple[str, ...] | None) -> ColumnType:
        if categories is not None:
            return CategoricalColumn(categories, is_complete, packed.exact_categories)
        return DateColumn() if name in packed.date_encodings else NumericColumn()

    return {
        name: describe_column(name, categories)
        for name, categories in zip(packed.columns, packed.categories, strict=True)
        if categories != ()
    }
