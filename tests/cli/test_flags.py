"""Messages name parameters as flags on the command line."""

import re
import shlex

import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st

from foldml import prepare, reports
from foldml._base.messages import Alternative, Argument, Message, Parameter, build_message
from foldml.cli._app import app
from foldml.cli._flags import FLAGS, format_message
from foldml.cli._options import split_items
from tests.cli.conftest import write_lines


@pytest.mark.parametrize(
    ("segment", "expected"),
    [
        (Parameter("max_depth"), "--max-depth"),
        (Parameter("n_trees"), "--trees"),
        (Parameter("learning_rate"), "learning_rate"),
        (Argument("max_categories", 64), "max_categories=64"),
        (Argument("skip", 0), "--skip 0"),
        (Argument("l2", 1.0), "--l2 1.0"),
        (Argument("skip"), "--skip"),
        (Argument("header", True), "--header"),
        (Argument("header", False), "--no-header"),
        (Argument("balanced", False), "no --balanced"),
        (Argument("max_depth", None), "no --max-depth"),
        (Argument("z_score", None), "--z-score 0"),
        (Argument("order", prepare.Order.DAY_FIRST), "--date-order day-first"),
        (Argument("kind", reports.Kind.CLASSES), "--kind classes"),
        (Argument("separator", "\t"), "--separator tab"),
        (Argument("separator", ";"), "--separator ';'"),
        (Argument("decimal", ","), "--decimal ','"),
        (Argument("names", [...]), "--names A,B,..."),
        (Argument("text", ["種類", "b"]), "--text 種類,b"),
        (Argument("text", ["a, b"]), "--text '\"a, b\"'"),
        (Argument("text", ["\x1b[2J"]), "--text '\\x1b[2J'"),
        (Argument("missing", ["-999", "a,b", "$x"]), "--missing -999 --missing a,b --missing '$x'"),
        (Argument("missing", ["x" * 1_000]), "--missing"),
        (Alternative("put prepare.drop first", build_message(t"pass {Parameter('drop')}")), "pass --drop"),
        ("n_trees is 'skip=2'", "n_trees is 'skip=2'"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_segment_is_formatted_as_a_flag(segment, expected):
    assert format_message(Message([segment])) == expected


@given(st.lists(st.from_regex(r"[a-c\"'$*][a-c ,\"'$;*\\]{0,6}", fullmatch=True), min_size=1, max_size=3))
def test_list_value_round_trips_through_the_shell_and_the_option_parser(names):
    flag, value = shlex.split(format_message(Message([Argument("text", names)])))
    assert (flag, split_items([value])) == ("--text", names)


def test_flag_table_matches_the_options_of_the_commands():
    commands = typer.main.get_command(app).commands.values()
    flags = {flag for command in commands for param in command.params for flag in param.opts if flag.startswith("--")}
    output_flags = {"--output", "--output-encoding", "--json", "--plot", "--dot"}
    assert set(FLAGS.values()) == flags - output_flags


ROWS = [f"{n}.5,{'ab'[n % 2]}" for n in range(30)]
DATES = [f"2024-01-{n + 1:02},{row}" for n, row in enumerate(ROWS)]
FIT, FIT_IRIS = "fit data.csv -t y -o m.foldml --trees 2", "fit iris.csv -t species -o m.foldml"
FIT_WINE, REGULARIZE = "fit wine.csv -t hue -o m.foldml", "regularize wine.csv -t hue --features ash,proline"

# The command, the lines of data.csv, and the text that the failure or note must contain.
FAILURES = [
    (FIT, ["x,y", *ROWS, "1.5,あ"], "--encoding cp932"),
    (f"{FIT} --encoding klingon", ["x,y"], "--encoding is 'klingon'"),
    (FIT, ["x y", "1 2", "3 4"], "--separator ' ', or --separator ','"),
    (FIT, ["x,y", *ROWS, "1,2,3"], "correct --separator"),
    (f"{FIT} --separator ab", ["x,y"], "--separator is 'ab'"),
    (FIT, ["x;y", "1,500;a"], "--decimal '.' or --decimal ','"),
    (f"{FIT} --decimal x", ["x,y"], "--decimal is 'x'"),
    (FIT, ["x,y", "cm,unit", *ROWS], "--skip 2, --no-header and --names A,B,..."),
    (f"{FIT} --skip -1", ["x,y"], "--skip is -1"),
    (FIT, ["y,x", "a,1", "b,2", "Total,3"], "--footer 1 to exclude it, or --footer 0"),
    (FIT, ROWS, "or --header."),
    (f"{FIT} --names y", ["x,y", *ROWS], "--names has length 1"),
    (FIT, ["x,x,y", "1,2,a"], "--columns A,B,..."),
    (FIT, ["x,y", *ROWS, "007,a"], "--text x if the column contains identifiers, or --numbers x"),
    (f"{FIT} --text x --numbers x", ["x,y"], "both --text and --numbers"),
    (FIT, ["x,y", *ROWS, "inf,a"], "--missing inf"),
    (FIT, ["x,y", *ROWS, "1.5,A"], "--ignore-case"),
    (FIT, ["x,y", *[f"{n},{('1.1', '1.10')[n % 2]}" for n in range(30)]], "--text y"),
    (FIT, ["x,y", *[f"{1 + n % 9}/{1 + n % 7}/2024,{'ab'[n % 2]}" for n in range(30)]], "--date-order month-first"),
    (FIT, ["day,x,y", *DATES, "soon,1.5,a"], "--missing soon"),
    (FIT, ["day,x,y", *DATES, "soon,1.5,a"], "--drop day"),
    (f"{FIT_IRIS} --test-size 2", [], "--test-size is 2"),
    (f"{FIT_IRIS} --seed {2**64}", [], "--seed is"),
    (f"{FIT_IRIS} --trees 0", [], "--trees is 0"),
    (f"{FIT_IRIS} --max-depth -1", [], "--max-depth is -1"),
    (f"{FIT_IRIS} --min-leaf 0", [], "--min-leaf is 0"),
    (f"{FIT_IRIS} --threads 0", [], "--threads is 0"),
    (f"{FIT_IRIS} --model tree --pruning -1", [], "--pruning is -1"),
    (f"{FIT_IRIS} --model logistic --l1 -1", [], "--l1 is -1"),
    (f"{FIT_IRIS} --model logistic --l2 -1", [], "--l2 is -1"),
    (f"{FIT_WINE} --model ridge --alpha -1", [], "--alpha is -1"),
    (f"{FIT_WINE} --balanced", [], "--balanced"),
    ("fit wine.csv -t proline -o m.foldml --model logistic", [], "--kind classes"),
    ("compare iris.csv -t species --no-sklearn --folds 1", [], "--folds is 1"),
    ("regularize iris.csv -t species", [], "foldml compare"),
    (f"{REGULARIZE} --degree 0", [], "--degree is 0"),
    (f"{REGULARIZE} --z-score -1", [], "--z-score is -1"),
    (f"{REGULARIZE} --validation-size 2", [], "--validation-size is 2"),
]
NOTES = [
    (FIT, ["id,x,y", *[f"{n},{row}" for n, row in enumerate(ROWS)]], "--features"),
    (FIT, ["x,y", *ROWS, "-999,a", "-999,b", "-999,a"], "--missing -999"),
    (FIT, ["day,x,y", *DATES], "--time day"),
    (FIT, ["x,y", *[f"{n}.5,{n % 5}" for n in range(60)]], "--kind numbers"),
    (
        "regularize data.csv -t x0 --z-score 0",
        [",".join(f"x{n}" for n in range(33))]
        + [",".join(f"{(row + 2) ** (n + 1) % 1009}.5" for n in range(33)) for row in range(150)],
        "--degree 2",
    ),
]
PYTHON_SYNTAX = re.compile(
    rf"\b(?:{'|'.join(FLAGS)}|by)=|\b(?:{'|'.join(name for name in FLAGS if '_' in name)})\b"
    r"|\b(?:prepare|holdout|reports|files|Kind)\.\w"
)


def assert_names_flag(output, expected):
    assert expected in output, output
    assert PYTHON_SYNTAX.findall(output) == [], output


@pytest.mark.parametrize(("command", "lines", "expected"), FAILURES, ids=[case[2] for case in FAILURES])
def test_failure_names_the_flag_instead_of_the_keyword(run_foldml, command, lines, expected):
    write_lines("data.csv", *lines, encoding="cp932")
    result = run_foldml(command)
    assert (result.exit_code, result.stdout) == (1, "")
    assert_names_flag(result.stderr, expected)


@pytest.mark.parametrize(("command", "lines", "expected"), NOTES, ids=[case[2] for case in NOTES])
def test_note_names_the_flag_in_text_and_json(run_foldml, command, lines, expected):
    write_lines("data.csv", *lines)
    notes = run_foldml(f"{command} --json").parse_json()["notes"]
    assert_names_flag("\n".join(notes), expected)
    text = run_foldml(command).stdout
    assert [note for note in notes if note not in text] == []


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--keep x --name x", "--name"),
        ("--keep x --name x", "--keep"),
        ("-o out.csv --output-encoding klingon", "--output-encoding is 'klingon'"),
        ("-o out.csv --output-encoding ascii --name 花", "pass another --output-encoding"),
    ],
)
def test_predict_failure_names_the_flag(run_foldml, options, expected):
    write_lines("data.csv", "x,y", *ROWS)
    run_foldml(FIT)
    result = run_foldml(f"predict m.foldml data.csv {options}")
    assert result.exit_code == 1
    assert_names_flag(result.stderr, expected)


def test_cell_that_resembles_a_keyword_argument_is_not_rewritten(run_foldml):
    write_lines("max_depth.csv", "n_trees,y", *ROWS, "header=False,a")
    message = run_foldml("depths max_depth.csv -t y").stderr
    assert "'max_depth.csv': line 32 has 'header=False' in the numeric column 'n_trees'" in message
