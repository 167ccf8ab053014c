"""Conversion of a `DateEncoding` to and from its object in a model file's header."""

from foldml._base.text import format_value
from foldml._input import DateEncoding, Order, find_time_zone
from foldml._model.reader import Field
from foldml._model.writer import JsonObject

# These names belong to the file format, so they are not derived from the enum.
_ORDERS_BY_NAME = frozendict(dmy=Order.DAY_FIRST, mdy=Order.MONTH_FIRST, ymd=Order.YEAR_FIRST)
_ORDER_NAMES = frozendict({order: name for name, order in _ORDERS_BY_NAME.items()})


def write_date_encoding(encoding: DateEncoding) -> JsonObject:
    return {"order": write_order(encoding.order), "time_zone": encoding.time_zone, "aware": encoding.is_aware}


def read_date_encoding(field: Field) -> DateEncoding:
    is_aware = None if field["aware"].is_null else field["aware"].read_boolean()
    return DateEncoding(read_order(field["order"]), read_time_zone(field["time_zone"], bool(is_aware)), is_aware)


def write_order(order: Order | None) -> str | None:
    return None if order is None else _ORDER_NAMES[order]


def read_order(field: Field) -> Order | None:
    return None if field.is_null else field.read_choice(_ORDERS_BY_NAME)


def read_time_zone(field: Field, is_aware: bool) -> str | None:
    if field.is_null:
        return None
    field.require(is_aware, "be null for dates without a time zone")
    if find_time_zone(name := field.read_text()) is None:
        raise field.build_error(f"be a UTC offset or a name in the time zone database, not {format_value(name)}")
    return name
