"""Published files, compared with their reference values and with pandas."""

import json

import numpy as np
import pandas as pd
import pytest

from foldml import expect, files, table
from tests.support import assert_fails, shared

# The remedy in the failure without options (None if there is no failure), foldml's options, pandas' options, the shape.
MESSY_FILES = {
    "air_quality_semicolon": (
        None,
        {"missing": ["-200"]},
        {"sep": ";", "decimal": ",", "na_values": [-200]},
        (600, 14),
    ),
    "japan_holidays_sjis": ("cp932", {"encoding": "cp932"}, {"encoding": "cp932"}, (1067, 2)),
    "gistemp_title_row": (None, {}, {"skiprows": 1, "na_values": ["***"]}, (137, 19)),
    "worldbank_population": (None, {}, {"skiprows": 4, "usecols": range(62)}, (264, 62)),
    "worldbank_country_metadata": (None, {}, {"usecols": range(5)}, (263, 5)),
    "automobile_question_marks": (
        "header=False",
        {"header": False},
        {"names": [f"x{n}" for n in range(26)], "na_values": ["?"]},
        (201, 26),
    ),
    "drug_use_dash_na": ("text=['age']", {"text": ["age"]}, {"na_values": ["-"]}, (17, 28)),
    "polls_2024_excel": (None, {}, {}, (1700, 18)),
    "ahca_polls_mojibake": ("encoding=", {"encoding": "latin-1"}, {"encoding": "latin-1"}, (15, 7)),
    "imf_gdp_tabs_footer": (
        "latin-1",
        {"encoding": "latin-1", "footer": 2},
        {"encoding": "latin-1", "sep": "\t", "thousands": ",", "nrows": 189},
        (189, 7),
    ),
}


@pytest.mark.parametrize("name", MESSY_FILES)
def test_messy_file_matches_pandas(name):
    remedy, options, pandas_options, shape = MESSY_FILES[name]
    path = shared(f"data/messy/{name}.csv")
    if remedy:
        assert_fails(files.read_csv(path), "line ", remedy)
    frame = pd.read_csv(path, **pandas_options)
    stripped = frame.map(lambda cell: cell.strip() or np.nan if isinstance(cell, str) else cell)
    data = expect(files.read_csv(path, **options))
    assert data.shape == shape
    assert data == expect(table.of(stripped))


@pytest.mark.parametrize("name", ["adult.csv.gz", "bike_hourly.csv", "khan_srbct.csv.gz"])
def test_clean_file_matches_pandas(name):
    path = shared(f"data/bench/{name}")
    assert expect(files.read_csv(path)) == expect(table.of(pd.read_csv(path)))


def test_csv_spectrum_files_match_their_json(read_content):
    paths = sorted(shared("data/messy/csv-spectrum").glob("*.csv"))
    assert len(paths) == 11
    for path in paths:
        rows = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
        expected = [{name: cell or None for name, cell in row.items()} for row in rows]
        assert expect(read_content(path.read_bytes(), text=list(rows[0]))).rows() == expected, path.name
