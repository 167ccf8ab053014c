from datetime import UTC, datetime
from itertools import product

import pandas as pd
import pytest

from foldml import expect, prepare, store
from foldml._base.messages import Alternative, Argument
from foldml.prepare import Order, Part
from tests.support import assert_fails


def format_epoch_days(days):
    return f"{datetime.fromtimestamp(round(days * 86_400), UTC):%Y-%m-%d %H:%M}"


def parse_dates(cells, **options):
    step = prepare.dates(["d"], parts=[Part.DAYS], **options)
    return prepare.fit_apply([step], {"d": cells}).map(lambda result: list(map(format_epoch_days, result[1]["d.days"])))


@pytest.mark.parametrize(
    "text",
    [
        *("2024-01-31", "2024/1/31", "2024.01.31", " 2024-1-31 ", "20240131", 20240131, "1/31/2024", "31.01.2024"),
        *("1/31/24", "31 Jan 2024", "31-JAN-24", "31jan2024", "Jan. 31, 2024", "Wednesday, January 31st, 2024"),
        *(
            "2024年1月31日",
            "２０２４年１月３１日（水）",
            "令和6年1月31日",
            "R6.1.31",
            "2024-Jan-31",
            "1/31/2024 12:00 AM",
        ),
    ],
)
def test_date_formats_parse(text):
    assert expect(parse_dates([text])) == ["2024-01-31 00:00"]


@pytest.mark.parametrize(
    "text",
    [
        *("2024-01-31T13:05:00", "2024-01-31T22:05+09:00", "2024/1/31 13:05", "1/31/2024 1:05:00 PM"),
        *(
            "Jan 31, 2024 at 1:05 p.m.",
            "2024/1/31T13:05",
            "Wed, 31 Jan 2024 13:05:00 GMT",
            "2024年1月31日(水) 13時5分",
            "2024-01-31 08:05:00.000 -0500",
        ),
    ],
)
def test_timestamp_formats_parse(text):
    assert expect(parse_dates([text])) == ["2024-01-31 13:05"]


def test_order_is_detected_from_the_column_or_set_by_the_option():
    assert expect(parse_dates(["1/2/2024", "13/2/2024"]))[0] == "2024-02-01 00:00"
    assert expect(parse_dates(["1/2/2024", "2/13/2024"]))[0] == "2024-01-02 00:00"
    assert expect(parse_dates(["10/11/12"], order=Order.YEAR_FIRST)) == ["2010-11-12 00:00"]
    assert_fails(parse_dates(["1/1/2024", "1/2/2024"]), "row 1", "order=prepare.Order.DAY_FIRST", "MONTH_FIRST")
    assert_fails(parse_dates(["13/2/2024", "2/13/2024"]), "row 1", "different field order")
    assert_fails(parse_dates(["13/2/2024"], order=Order.MONTH_FIRST), "not month/day/year")
    fitted = expect(prepare.fit([prepare.dates()], {"d": ["2024-01-01"]}))
    assert_fails(prepare.apply_one(fitted, {"d": "1/2/2024"}), "ambiguous", "order=")


@pytest.mark.parametrize("text", ["2023-02-29", "soon", "1/31/2024 25:00", "1/31/2024 13:00 pm", "31 Foo 2024", 2024])
def test_invalid_dates_fail(text):
    assert_fails(parse_dates([text]), "row 0", "not a date")


def test_parts_match_pandas():
    times = pd.Series([*pd.date_range("1960-12-25", periods=60, freq="1234567min", tz="Asia/Tokyo"), pd.NaT])
    x = expect(prepare.fit_apply([prepare.dates(parts=list(Part))], pd.DataFrame({"t": times})))[1].to_pandas()
    for part in set(Part) - {Part.DAYS}:
        assert x[f"t.{part.value}"].equals(
            getattr(times.dt, part.value.replace("weekday", "day_of_week")).astype(float)
        )
    assert x["t.days"][:-1].tolist() == pytest.approx([timestamp.timestamp() / 86_400 for timestamp in times[:-1]])


def test_date_columns_are_detected_and_an_invalid_cell_fails():
    x = {"d": ["2024-01-01", "2024-01-02", None], "pet": ["may", "cat", "dog"], "n": [20240101] * 3}
    outputs = ("d.days", "d.year", "d.month", "d.day", "d.weekday", "pet", "n")
    assert expect(prepare.fit([prepare.dates()], x)).outputs == outputs
    assert "d.hour" in expect(prepare.fit([prepare.dates()], {"d": ["2024-01-01 09:00"]})).outputs
    assert_fails(
        prepare.fit([prepare.dates()], {"d": ["2024-01-01", "2024-01-02", "tbd"]}), "row 2: 'tbd' is not a date"
    )


def test_invalid_options_fail():
    x = {"d": ["2024-01-01"]}
    assert_fails(prepare.fit([prepare.dates(order="dmy")], x), "order is 'dmy'", "DAY_FIRST")
    assert_fails(prepare.fit([prepare.dates(parts=["year"])], x), "parts is", "Part.MONTH")


def test_batch_parsing_of_times_matches_single_record_parsing():
    days = ["2024-02-29", "1500-01-02", "31/12/1999", "Jan 5, 2021 at", "2024年1月2日", "20240105"]
    times = ["0:00", "9:05", "12:30", "13:07:59", "23:59:59.1234567", "01:02:03,5", "24:00", "9:60", "1:2", "10:30.5"]
    suffixes = ["", " pm", "AM", "\ta.m.", "Z", "+09:00", " -0330", ":1", " ｐｍ"]
    step = prepare.dates(["d"], parts=list(Part), order=Order.DAY_FIRST)
    fitted = expect(prepare.fit([step], {"d": [None]}))  # without training dates, both naive and aware ones are valid
    texts = list(map("".join, product(days, " T", times, suffixes)))
    expected = {text: fitted.steps[0].on_record({"d": text}) for text in texts}
    # One full-width character disables the batch kernel for the whole column.
    batch = [text for text in texts if expected[text] and "ｐ" not in text]
    assert 200 < len(batch) < len(texts) - 200
    assert expect(prepare.apply(fitted, {"d": batch})).rows() == [expected[text] for text in batch]
    for text in set(texts) - set(batch):
        result = prepare.apply(fitted, {"d": [batch[0], text]})
        if expected[text]:
            assert expect(result).rows()[1] == expected[text]
        else:
            assert_fails(result, "row 1", "is not a date")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1/2/2024"], [Argument("date_order", Order.DAY_FIRST), Argument("date_order", Order.MONTH_FIRST)]),
        (["2024-01-01", "tbd"], [Argument("missing", ["tbd"]), Argument("drop", ["d"])]),
    ],
)
def test_failures_name_command_line_arguments_as_data(cells, expected):
    (remedy,) = (segment for segment in parse_dates(cells).failure().segments if isinstance(segment, Alternative))
    assert [segment for segment in remedy.command_line.segments if isinstance(segment, Argument)] == expected


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/St_Johns", "UTC"])
@pytest.mark.parametrize("new_zone", ["UTC", "Asia/Kathmandu", "America/New_York"])
def test_new_values_are_converted_to_the_training_time_zone(zone, new_zone, tmp_path):
    times = pd.Series([*pd.date_range("2023-12-25", periods=400, freq="1234min", tz=zone), pd.NaT])
    # The training rows are all in winter, so only the zone's name gives the summer offset.
    fitted = expect(prepare.fit([prepare.dates(parts=list(Part))], {"t": times[:5]}))
    loaded = expect(store.load(expect(store.save(fitted, tmp_path / "model")), store.preparation()))
    expected = expect(prepare.apply(fitted, {"t": times}))
    assert list(expected["t.hour"])[:-1] == times.dt.hour.tolist()[:-1]
    converted = times.dt.tz_convert(new_zone)
    assert loaded == fitted
    assert expect(prepare.apply(loaded, {"t": converted})) == expected
    assert [expect(prepare.apply_one(loaded, {"t": time})) for time in converted] == expected.rows()


def test_training_values_with_several_offsets_keep_their_local_time():
    x = {"t": ["2024-01-01T10:00+01:00", "2024-01-01T10:00+09:00"]}
    assert list(expect(prepare.fit_apply([prepare.dates()], x))[1]["t.hour"]) == [10, 10]


@pytest.mark.parametrize(
    ("training", "new", "words"),
    [
        ("2024-01-01T10:00", "2024-01-01T10:00Z", "training dates had none"),
        ("2024-01-01T10:00+09:00", "2024-01-01T10:00", "training dates had +09:00"),
        ("2024-01-01T10:00+09:00", "9999-12-31T23:00Z", "outside the years 1 to 9999"),
    ],
)
def test_value_that_cannot_be_converted_fails(training, new, words):
    fitted = expect(prepare.fit([prepare.dates()], {"t": [training]}))
    assert_fails(prepare.apply(fitted, {"t": [new]}), words)
    assert_fails(prepare.apply_one(fitted, {"t": new}), words)


def test_step_without_time_zones_reads_values_as_written(tmp_path):
    fitted = prepare.Preparation(("t",), (prepare.DatesRead(("t",), ((Part.HOUR,),), (None,)),), ("t.hour",))
    loaded = expect(store.load(expect(store.save(fitted, tmp_path / "model")), store.preparation()))
    assert loaded == fitted
    assert list(expect(prepare.apply(loaded, {"t": ["2024-01-01T10:00+09:00", "2024-01-01T11:00"]}))["t.hour"]) == [
        10,
        11,
    ]
