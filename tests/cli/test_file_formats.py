"""Excel and Parquet input, and the format of the output file."""

import gzip
import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from foldml import expect, files

FIT = "fit {} -t species -o m.foldml --model tree"


@pytest.fixture
def iris(run_foldml):
    """Write the data set in every input format, and fit a model to it."""
    frame = pd.read_csv("iris.csv")
    frame.to_excel("iris.xlsx", index=False, engine="openpyxl")
    Path("iris.xlsx").rename("iris.XLSX")
    frame.to_parquet("iris.parquet")
    frame.to_parquet("parts", partition_cols=["species"])
    assert run_foldml(FIT.format("iris.csv")).exit_code == 0
    return frame


@pytest.mark.parametrize("path", ["iris.XLSX", "iris.parquet", "parts"])
def test_commands_give_the_same_output_as_for_csv(run_foldml, iris, path):
    for command in (FIT, "predict m.foldml {} -p", "evaluate m.foldml {} -t species", "depths {} -t species"):
        expected = run_foldml(f"{command.format('iris.csv')} --json").parse_json()
        assert run_foldml(f"{command.format(path)} --json").parse_json() == expected


def test_sheet_option(run_foldml, iris):
    workbook = openpyxl.load_workbook("iris.XLSX")
    workbook.create_sheet("My notes", 0).append(["note"])
    workbook.save("two.xlsx")
    assert "--sheet 'My notes'" in run_foldml("predict m.foldml two.xlsx").stderr
    assert run_foldml("predict m.foldml two.xlsx --sheet Sheet1") == run_foldml("predict m.foldml iris.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("iris.csv --sheet a", "--sheet does not apply to CSV"),
        ("iris.XLSX --separator ';'", "--separator does not apply to Excel"),
        ("parts --skip 1", "--skip does not apply to Parquet"),
        ("parts -o parts/out.parquet", "inside the input directory"),
    ],
)
def test_inapplicable_option_fails(run_foldml, iris, arguments, message):
    result = run_foldml(f"predict m.foldml {arguments}")
    assert (result.exit_code, message in result.stderr) == (1, True), result.stderr


def test_dropped_parquet_column_may_have_any_type_and_an_index_may_have_a_role(run_foldml, iris):
    iris.assign(tags=[[1, 2]] * 150, order=range(1_000, 850, -1)).set_index("order").to_parquet("a.parquet", index=True)
    assert "unsupported type" in run_foldml(FIT.format("a.parquet")).stderr
    assert "did you mean 'tags'" in run_foldml(FIT.format("a.parquet --drop tag")).stderr
    result = run_foldml(FIT.format("a.parquet --drop tags --weights order"))
    assert (result.exit_code, result.stderr) == (0, "")
    assert run_foldml("predict m.foldml a.parquet --keep order").stdout.startswith("order,prediction\n1000,")


@pytest.mark.parametrize("name", ["new.csv", "new.xlsx", "new.parquet"])
def test_missing_model_column_is_not_reported_as_a_typo_of_the_command(run_foldml, iris, name):
    column = iris.columns[3]
    write = {"new.csv": files.write_csv, "new.xlsx": files.write_excel, "new.parquet": files.write_parquet}[name]
    expect(write(iris.rename(columns={column: f"{column}s"}), name))
    for command in (f"predict m.foldml {name}", f"evaluate m.foldml {name} -t species"):
        assert f"rename '{column}s' to '{column}'" in run_foldml(command).stderr
    expect(write(iris, name))
    assert "did you mean 'species'" in run_foldml(f"evaluate m.foldml {name} -t specie").stderr


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.XLSX", lambda name: pd.read_excel(name, engine="openpyxl")),
        ("out.parquet", pd.read_parquet),
        ("out.csv.gz", lambda name: pd.read_csv(gzip.GzipFile(name))),
        ("out.tsv", pd.read_table),
        ("out.json", lambda name: pd.DataFrame(json.loads(Path(name).read_text()))),
        ("out", pd.read_csv),
    ],
)
def test_output_format_follows_the_extension(run_foldml, iris, name, read):
    assert run_foldml(f"predict m.foldml iris.csv -p -o {name}") == (0, "", "")
    assert read(name).to_dict("records") == run_foldml("predict m.foldml iris.csv -p --json").parse_json()


@pytest.mark.parametrize(
    ("command", "exit_code", "message"),
    [
        ("predict absent absent -o out.xls", 1, "'.xls' is not a supported output format"),
        ("predict absent absent -o out.csv --json", 2, "--json conflicts"),
        ("predict absent absent -o out.xlsx --output-encoding cp932", 2, "--output-encoding applies only"),
        ("predict absent absent -o out.csv --output-encoding klingon", 1, "'klingon'"),
        ("fit absent -t y -o out.xlsx", 1, "a model, not a table"),
    ],
)
def test_invalid_output_is_rejected_before_any_input_is_read(run_foldml, command, exit_code, message):
    result = run_foldml(command)
    assert (result.exit_code, message in result.stderr) == (exit_code, True), result.stderr
