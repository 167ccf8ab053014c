import pickle

import pytest

from foldml import FoldmlError, expect, forest, prepare, tree
from foldml._base import checks
from foldml._base.messages import Alternative, Argument, Parameter, build_message, join_messages
from foldml._base.results import get_error_message


@pytest.mark.parametrize(
    ("segment", "expected"),
    [
        (Parameter("max_depth"), "max_depth"),
        (Argument("missing", ["?"]), "missing=['?']"),
        (Argument("skip"), "skip=..."),
        (Argument("text", [...]), "text=[...]"),
        (Argument("order", prepare.Order.DAY_FIRST), "order=prepare.Order.DAY_FIRST"),
        (Alternative("call drop", "use --drop"), "call drop"),
    ],
)
def test_segment_has_its_python_form(segment, expected):
    assert build_message(t"{segment}") == expected


def test_interpolations_are_formatted_as_in_an_f_string():
    count, name = 12345, "a\n"
    assert build_message(t"{count:,} {name!r} {{}}") == f"{count:,} {name!r} {{}}"


def test_segments_survive_nesting_joining_pickling_and_expect():
    inner = join_messages(" or ", [Parameter("l1"), build_message(t"{Argument('l2', 1)}")])
    message = pickle.loads(pickle.dumps(build_message(t"Fold 1: {inner}.")))
    assert message.segments == ("Fold 1: ", Parameter("l1"), " or ", Argument("l2", 1), ".")
    with pytest.raises(FoldmlError) as raised:
        expect(tree.fit([[1]], [1], tree.Settings(max_depth=-1)))
    assert get_error_message(raised.value).segments[0] == Parameter("max_depth")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (forest.Settings(), "settings has type forest.Settings; expected an instance of tree.Settings."),
        (3, "settings is 3; expected an instance of tree.Settings."),
        (
            tree.Settings,
            "settings is the class tree.Settings; expected an instance of tree.Settings, such as tree.Settings(...).",
        ),
    ],
)
def test_type_failure_distinguishes_the_actual_and_expected_types(value, expected):
    assert checks.validate_type("settings", value, tree.Settings).failure() == expected
