import csv
import io
import re
from pathlib import Path

import pandas as pd
import pytest

from foldml import datasets, expect, files, prepare, store, tree
from tests.cli.conftest import write_lines
from tests.support import golden


def parse_csv(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def test_depths_prints_the_golden_tree(run_foldml):
    result = run_foldml("depths iris.csv --target species")
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.endswith(golden("iris.seed0.json")["format_tree_depth2"])


def test_analysis_commands_print_json_and_save_plots(run_foldml):
    pytest.importorskip("matplotlib")
    report = run_foldml("compare penguins.csv -t species --no-sklearn --folds 3 --json --plot compare.svg").parse_json()
    assert [len(model["folds"]["scores"]) for model in report["models"]] == [3] * 4
    assert Path(report["plot_file"]).read_bytes().startswith(b"<?xml")
    assert len(run_foldml("depths wine.csv -t cultivar --max-depth 2 --json").parse_json()["depths"]) == 3


@pytest.mark.parametrize("features", ["hue,ash", "hue ash", "hue --features ash", "'hue, ash'"])
def test_features_accept_commas_spaces_and_repetition(run_foldml, features):
    report = run_foldml(f"regularize wine.csv -t alcohol --features {features} --json").parse_json()
    assert report["terms"] == ["hue", "ash", "hue^2", "hue ash", "ash^2"]


@pytest.mark.parametrize("model", ["forest", "tree", "logistic"])
def test_classifier_commands_match_the_python_api(run_foldml, model):
    fit = run_foldml(f"fit penguins.csv -t species -o m.foldml --model {model} --json").parse_json()
    assert (fit["kind"], fit["model_file"]) == ("classes", "m.foldml")
    assert fit["held_out"]["scores"]["accuracy"] > 0.9
    fitted, data = expect(store.load("m.foldml", store.fitted(str))), expect(files.read_csv("penguins.csv"))
    header, *predictions = parse_csv(run_foldml("predict m.foldml penguins.csv --probabilities").stdout)
    assert header == ["prediction", "probability_Adelie", "probability_Chinstrap", "probability_Gentoo"]
    assert [row[0] for row in predictions] == list(expect(fitted(data)))
    assert [list(map(float, row[1:])) for row in predictions] == expect(fitted.probabilities(data)).values.tolist()
    assert run_foldml("evaluate m.foldml penguins.csv -t species --json").parse_json()["scores"]["accuracy"] > 0.98
    assert run_foldml("show m.foldml --json").parse_json()["columns"]["sex"] != "numbers"


@pytest.mark.parametrize("model", ["forest", "tree", "linear"])
def test_regressor_commands_predict_numbers(run_foldml, model):
    assert "body_mass_g, numbers" in run_foldml(f"fit penguins.csv -t body_mass_g -o m.foldml --model {model}").stdout
    predictions = run_foldml("predict m.foldml penguins.csv --json").parse_json()
    assert len(predictions) == 344
    assert all(2500 < row["prediction"] < 6500 for row in predictions)
    assert run_foldml("evaluate m.foldml penguins.csv -t body_mass_g --json").parse_json()["scores"]["r2"] > 0.85
    assert "no probabilities" in run_foldml("predict m.foldml penguins.csv -p").stderr


def test_predict_reads_columns_with_the_training_types(run_foldml):
    write_lines("train.csv", "size,note,y", *["7,x,low", "07,x,zero", "big,x,high", "huge,x,high", "vast,x,high"] * 4)
    assert run_foldml("fit train.csv -t y -o m.foldml --model tree --text size").exit_code == 0
    write_lines("new.csv", "id,unused,note,size", "001,1,x,07", "002,2,x,7", "003,oops,,", "1e3,4,x,7")
    predictions = parse_csv(run_foldml("predict m.foldml new.csv --keep id").stdout)
    assert predictions == [["id", "prediction"], ["001", "zero"], ["002", "low"], ["003", "high"], ["1e3", "low"]]


@pytest.mark.parametrize("model", ["forest", "logistic"])
def test_unseen_category_is_reported_in_a_note(run_foldml, model):
    run_foldml(f"fit penguins.csv -t species --features island -o m.foldml --model {model}")
    write_lines("new.csv", "island,species", "Dream,Adelie", "Drem,Adelie")
    result = run_foldml("predict m.foldml new.csv")
    assert (result.exit_code, len(parse_csv(result.stdout)), result.stderr) == (
        0,
        3,
        "Note: The model never saw 'Drem' in column 'island'.\n",
    )
    assert result.stderr in run_foldml("evaluate m.foldml new.csv -t species").stdout


def test_invalid_cell_in_a_dropped_column_is_ignored(run_foldml):
    write_lines("data.csv", "x,unused,y", *[f"{n}.5,{n},{n % 2}" for n in range(30)], "1.5,oops,1")
    assert run_foldml("depths data.csv -t y").exit_code == 1
    assert run_foldml("depths data.csv -t y --drop unused --json").parse_json()["features"] == ["x"]


def test_parquet_and_csv_give_the_same_report(run_foldml):
    expect(files.read_csv("penguins.csv")).to_polars().write_parquet("penguins.parquet")
    assert run_foldml("depths penguins.parquet -t species") == run_foldml("depths penguins.csv -t species")


def test_model_without_a_pipeline_predicts_and_exports(run_foldml):
    x, t = datasets.iris()
    expect(store.save(expect(tree.fit(x, [label == "setosa" for label in t])), "bare.foldml"))
    assert parse_csv(run_foldml("predict bare.foldml iris.csv").stdout)[1::149] == [["True"], ["False"]]
    assert run_foldml("show bare.foldml --dot tree.dot").exit_code == 0
    assert Path("tree.dot").read_text().startswith("digraph")


def test_distribution_tree_predicts_its_most_probable_class(run_foldml):
    expect(
        store.save(expect(tree.fit_distribution(*datasets.iris(), tree.Settings(max_depth=2))), "distribution.foldml")
    )
    assert (
        run_foldml("evaluate distribution.foldml iris.csv -t species --json").parse_json()["scores"]["accuracy"] == 0.96
    )


def test_names_and_labels_are_escaped(run_foldml):
    labels = ["=1+1", "[red]", "<b>$x$", '""""', "\x1b[2J"]
    write_lines("markup.csv", "@x[/bold],=y", *[f"{n % 5}.5,{labels[n % 5]}" for n in range(50)])
    fit = run_foldml("fit markup.csv --target==y -o m.foldml --model tree")
    assert all(text in fit.stdout for text in ("=1+1", "[red]", "<b>$x$", "@x[/bold]", "\\x1b[2J"))
    assert "\x1b" not in fit.stdout + run_foldml("show m.foldml").stdout + run_foldml("show m.foldml --json").stdout
    predictions = parse_csv(run_foldml("predict m.foldml markup.csv --keep @x[/bold]").stdout)
    assert predictions[:2] == [["'@x[/bold]", "prediction"], ["0.5", "'=1+1"]]
    assert run_foldml("predict m.foldml markup.csv --json").parse_json()[3] == {"prediction": '"'}


DATA_LINES = [f"{n}.5,{'ab'[n % 2]}" for n in range(30)]


@pytest.mark.parametrize(
    ("lines", "flag"),
    [
        (["x,y", *DATA_LINES, "oops,a"], "--missing oops"),
        (["x,y", *DATA_LINES, "it's=1,a"], "--missing 'it'\"'\"'s=1'"),
        (['"x, z",y', *DATA_LINES, *DATA_LINES, "oops,a"], "--text '\"x, z\"'"),
        (["x,y", *DATA_LINES, "1.5,A"], "--ignore-case"),
        (["w x y", *[f"1 {line.replace(',', ' ')}" for line in DATA_LINES]], "--separator ' '"),
        (["x;y", *[f"{n + 1},500;{'ab'[n % 2]}" for n in range(30)]], "--decimal ','"),
        (["x,y", *[f"{1 + n % 9}/{1 + n % 7}/2024,{'ab'[n % 2]}" for n in range(30)]], "--date-order day-first"),
        (["x,y", *DATA_LINES, "1.5,あ"], "--encoding cp932"),
    ],
)
def test_suggested_flag_resolves_the_failure_verbatim(run_foldml, lines, flag):
    write_lines("data.csv", *lines, encoding="cp932")
    result = run_foldml("depths data.csv -t y")
    assert (result.exit_code, result.stdout) == (1, "")
    assert flag in result.stderr
    assert run_foldml(f"depths data.csv -t y {flag}").exit_code == 0


def test_every_csv_option_has_a_flag(run_foldml):
    flags = set(re.findall(r"--[\w-]+", run_foldml("predict --help").stdout))
    internal_options = {"--kinds", "--empty-rows"}
    assert {f"--{name.replace('_', '-')}" for name in files.CsvOptions.__annotations__} - flags == internal_options


@pytest.mark.parametrize(
    ("command_line", "exit_code", "fragment"),
    [
        ("depths nope.csv -t y", 1, "nope.csv"),
        ("depths iris.csv -t specie", 1, "did you mean 'species'"),
        ("depths iris.csv -t species --test-size 1", 1, "--test-size is 1"),
        ("depths iris.csv -t species --plot out.doc", 1, ".png"),
        ("depths iris.csv wine.csv -t species", 2, "wine.csv"),
        ("compare iris.csv -t species --folds 1", 1, "--folds is 1"),
        ("regularize iris.csv -t species", 1, "foldml compare"),
        ("regularize wine.csv -t hue --alphas 1,x", 2, "--alphas"),
        ("fit iris.csv -t species -o m.foldml --trees 0", 1, "--trees is 0"),
        ("fit iris.csv -t species -o m.foldml --alpha 1", 2, "--alpha"),
        ("fit iris.csv -t petal_width -o m.foldml --balanced", 1, "--balanced"),
        ("fit iris.csv -t species -o no/m.foldml", 1, "existing directory"),
        ("fit iris.csv -t species -o ./iris.csv", 1, "already an input or output"),
        ("fit iris.csv -t species -o m.png --plot m.png", 1, "already an input or output"),
        ("predict iris.csv iris.csv", 1, "not a foldml model"),
    ],
)
def test_invalid_input_fails_and_writes_nothing(run_foldml, command_line, exit_code, fragment):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run_foldml(command_line)
    assert (result.exit_code, result.stdout) == (exit_code, "")
    assert fragment in result.stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_input_is_not_overwritten_through_a_link(run_foldml):
    run_foldml("fit iris.csv -t species -o m.foldml --model tree")
    Path("soft.csv").symlink_to("iris.csv")
    Path("hard.csv").hardlink_to("iris.csv")
    for output in ("soft.csv", "hard.csv", "m.foldml"):
        assert "already an input or output" in run_foldml(f"predict m.foldml iris.csv -o {output}").stderr


def test_failed_prediction_keeps_the_old_output(run_foldml):
    run_foldml("fit iris.csv -t species -o m.foldml")
    write_lines("out.csv", "old")
    assert "'sepal_length'" in run_foldml("predict m.foldml wine.csv -o out.csv").stderr
    assert Path("out.csv").read_text() == "old\n"


def test_file_with_only_preparation_steps_is_rejected(run_foldml):
    expect(store.save(expect(prepare.fit([prepare.impute()], {"x": [1]})), "steps.foldml"))
    assert "no model" in run_foldml("show steps.foldml").stderr


def test_predict_uses_the_missing_markers_of_fit(run_foldml):
    Path("air.csv").write_text("x,y\n" + "-200,unknown\n1,low\n9,high\n" * 20)
    Path("new.csv").write_text("id,x\na,-200\nb,\nc,1\n")
    assert run_foldml("fit air.csv -t y --missing -200 -o air.foldml").exit_code == 0
    assert run_foldml("predict air.foldml new.csv").stdout.split() == ["prediction", "unknown", "unknown", "low"]


def test_kept_boolean_column_stays_boolean(run_foldml):
    write_lines("data.csv", "paid,y", *["TRUE,a", "FALSE,b"] * 5)
    run_foldml("fit data.csv -t y -o m.foldml")
    assert parse_csv(run_foldml("predict m.foldml data.csv --keep paid").stdout)[1:3] == [["true", "a"], ["false", "b"]]
    assert run_foldml("predict m.foldml data.csv --keep paid --json").parse_json()[0]["paid"] is True


@pytest.mark.parametrize("repeat_count", [1, 3_000])
@pytest.mark.parametrize(
    ("header", "lines", "options"),
    [
        (["x0,x1"], [",", "1.5,u", " , ", "", ",", "9.5,v"], ""),
        (["x0;x1"], [";", "1,5;u", '"";""', ";;", "9,5;v"], ""),
        (["x0"], ["", "1.5", '""', "", "9.5"], ""),
        ([], [",", "1.5,u", ",", ",", "9.5,v"], "--no-header"),
    ],
)
def test_empty_rows_keep_predictions_aligned(run_foldml, header, lines, options, repeat_count):
    write_lines("data.csv", "x0,y", *["1,low", "9,high", ",unknown"] * 3)
    run_foldml("fit data.csv -t y -o m.foldml --model tree --test-size 0")
    write_lines("new.csv", *header, *lines * repeat_count, lines[0], "")
    result = run_foldml(f"predict m.foldml new.csv {options}")
    assert result.stdout.split() == ["prediction", *["unknown", "low", "unknown", "unknown", "high"] * repeat_count], (
        result.stderr
    )


def test_error_after_empty_rows_names_the_correct_line(run_foldml):
    run_foldml("fit iris.csv -t species -o m.foldml --model tree --features petal_width")
    write_lines("new.csv", "id,petal_width", "a,1.5", ",", ",", "b,1.5", "c,wide", "d,2.5")
    assert "line 6 " in run_foldml("predict m.foldml new.csv").stderr


@pytest.mark.parametrize("model", ["logistic", "linear", "ridge --alpha 1", "lasso --alpha 1"])
def test_threads_reaches_the_settings_of_linear_models(run_foldml, model):
    command = f"fit wine.csv -t {'cultivar' if model == 'logistic' else 'hue'} -o m.foldml --model {model}"
    assert run_foldml(f"{command} --threads 1").exit_code == 0
    assert "--threads is 0" in run_foldml(f"{command} --threads 0").stderr


def test_show_ranks_the_effects_that_fit_saved(run_foldml):
    run_foldml("fit penguins.csv -t sex --model logistic -o model.foldml --json").parse_json()
    shown = run_foldml("show model.foldml --json").parse_json()
    coefficient = shown["log_odds"]["coefficients"]["body_mass_g"]
    assert shown["spreads"]["body_mass_g"] == pytest.approx(804, abs=1)
    assert shown["effects"]["body_mass_g"] == pytest.approx(coefficient * shown["spreads"]["body_mass_g"])
    assert "log-odds of male against female" in run_foldml("show model.foldml").stdout


@pytest.mark.parametrize("note", ["{", "[1]", '{"other": 1}', '{"spreads": {"x": "wide"}}'])
def test_invalid_summary_note_fails(run_foldml, note):
    expect(store.save(tree.Leaf("a"), "model.foldml", notes={"foldml.summary": note}))
    result = run_foldml("show model.foldml")
    assert (result.exit_code, "summary" in result.stderr) == (1, True)


def test_evaluate_counts_the_rows_of_the_training_file(run_foldml):
    write_lines("train.csv", "day,x,y", "2024-01-01,1,a", "2024-01-02,2,a", "2024-01-03,3,b")
    write_lines("new.csv", "y,x,day", "b,3,2024/01/03", "b,4,2024/01/04")
    run_foldml("fit train.csv -t y --test-size 0 -o model.foldml --json").parse_json()
    report = run_foldml("evaluate model.foldml new.csv -t y --train train.csv --json").parse_json()
    assert (report["duplicate_rows"], report["baseline"]["accuracy"]) == (1, 0)
    assert "pass --train to" in run_foldml("evaluate model.foldml new.csv -t y").stdout


def test_time_zone_and_group_columns_from_fit_to_predict(run_foldml):
    rows = (f"2024-01-{day:02}T00:00+09:00,p{day % 7},{'a' if day <= 15 else 'b'}" for day in range(1, 31))
    write_lines("train.csv", "at,patient,y", *rows)
    write_lines("new.csv", "at", "2024-01-15T02:00Z", "2024-01-15T04:00Z")
    run_foldml("fit train.csv -t y --group patient --model tree -o model.foldml --json").parse_json()
    assert run_foldml("predict model.foldml new.csv").stdout.split() == ["prediction", "a", "b"]
    assert "at <= 2024-01-15 12:00+09:00" in run_foldml("show model.foldml --dot tree.dot").stdout
    assert "2024-01-15 12:00+09:00" in Path("tree.dot").read_text()


@pytest.mark.parametrize("model", ["ridge", "lasso"])
def test_threads_reaches_the_tuning_of_alpha(run_foldml, model):
    command = f"fit wine.csv -t alcohol --model {model} -o model.foldml"
    assert run_foldml(f"{command} --threads 1").exit_code == 0
    assert "--threads is 0" in run_foldml(f"{command} --threads 0").stderr


@pytest.mark.parametrize("model", ["forest", "tree"])
def test_column_without_training_values_accepts_any_type(run_foldml, model):
    write_lines("train.csv", "x,blank,y", *(f"{number},,{number}.5" for number in range(30)))
    run_foldml(f"fit train.csv -t y --features x,blank --model {model} -o model.foldml --json").parse_json()
    write_lines("new.csv", "x,blank", "3,", "3,text", "3,7")
    first, *others = run_foldml("predict model.foldml new.csv --json").parse_json()
    assert others == [first, first]
    assert run_foldml("show model.foldml --json").parse_json()["columns"]["blank"] == "unused"
    assert "--drop blank" in run_foldml("fit train.csv -t y --features x,blank --model ridge -o model.foldml").stderr


def test_bare_tree_reads_parquet_timestamps_in_another_time_zone(run_foldml):
    times = pd.date_range("2024-01-01", periods=20, freq="h", tz="Asia/Tokyo")
    labels = ["a"] * 10 + ["b"] * 10
    expect(store.save(expect(tree.classifier()(pd.DataFrame({"at": times}), labels)), "model.foldml"))
    expect(files.write_parquet(pd.DataFrame({"at": times, "y": labels}), "train.parquet"))
    expect(files.write_parquet(pd.DataFrame({"at": times.tz_convert("UTC"), "y": labels}), "new.parquet"))
    report = run_foldml("evaluate model.foldml new.parquet -t y --train train.parquet --json").parse_json()
    assert (report["scores"]["accuracy"], report["duplicate_rows"]) == (1, 20)
