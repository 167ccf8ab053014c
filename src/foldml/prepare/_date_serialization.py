"""Conversion of a fitted dates step to and from its object in a model file's header."""

from foldml._model.date_serialization import read_order, read_time_zone, write_order
from foldml._model.reader import COLUMN_BYTES, Field
from foldml._model.writer import JsonObject
from foldml.prepare._date_parts import Part
from foldml.prepare._dates import DatesRead

# These names belong to the file format, so they are not derived from the enum.
_PARTS_BY_NAME = frozendict(
    days=Part.DAYS,
    year=Part.YEAR,
    quarter=Part.QUARTER,
    month=Part.MONTH,
    day=Part.DAY,
    day_of_year=Part.DAY_OF_YEAR,
    weekday=Part.WEEKDAY,
    hour=Part.HOUR,
    minute=Part.MINUTE,
)
_PART_NAMES = frozendict({part: name for name, part in _PARTS_BY_NAME.items()})


def write_dates_step(step: DatesRead) -> JsonObject:
    return {
        "step": "dates",
        "parts": [[_PART_NAMES[part] for part in column_parts] for column_parts in step.parts],
        "orders": list(map(write_order, step.orders)),
        "time_zones": step.time_zones,
        "aware": step.aware,
    }


def read_dates_step(field: Field, columns: tuple[str, ...]) -> DatesRead:
    def read_optional_items(key: str) -> list[Field]:
        """Return one item for each column, or none for a step that was first saved in format 1."""
        is_present = field.context.version > 1 and field[key].read_values()
        return list(field[key].read_items(len(columns))) if is_present else []

    parts = tuple(
        tuple(part.read_choice(_PARTS_BY_NAME) for part in item.read_items())
        for item in field["parts"].read_items(len(columns))
    )
    for column_name, column_parts in zip(columns, parts, strict=True):
        field.context.reserve_memory(len(column_parts) * (COLUMN_BYTES + len(column_name)))
    orders = tuple(map(read_order, field["orders"].read_items(len(columns))))
    aware = tuple(None if item.is_null else item.read_boolean() for item in read_optional_items("aware"))
    time_zones = tuple(
        read_time_zone(item, bool(aware and aware[index]))
        for index, item in enumerate(read_optional_items("time_zones"))
    )
    return DatesRead(columns, parts, orders, time_zones, aware)
