"""A hint names the cause that the file shows, and no other."""

import pytest

from support import PLAIN, plain_with
from tilegrade.model.calls import Call, CallFailure, FailureKind
from tilegrade.model.evidence import Finding
from tilegrade.model.task import Case, Trial
from tilegrade.tasks.counting.judges import explain


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (
            "import pandas as pd\n" + plain_with("pd.DataFrame()"),
            "pd comes from line 1, but pandas",
        ),
        (
            "base = int(input())\n" + plain_with("base + 1"),
            "base comes from line 1, which was left",
        ),
        ("count = 0\n" + plain_with("count += 1"), "global or nonlocal"),
        ("import numpy\n" + PLAIN.replace("return board", "return numpy.matrix(board)"), "tolist"),
        (PLAIN + "def fill(n): return n", "fill is defined at line 9 and again at line 24"),
    ],
    ids=["import", "prompt", "local", "matrix", "two helpers"],
)
def test_hint_names_the_cause(source, words, quick_check):
    assert words in quick_check(source).first_failure.finding.hint


def test_misspelling_is_not_blamed_on_a_main_block_that_is_not_there(quick_check):
    assert "__main__" not in quick_check(plain_with("sied")).first_failure.finding.hint


@pytest.mark.parametrize(("value", "words"), [("str(board)", "a string"), ("plt.gca()", "a plot")])
def test_text_or_plot_of_the_board_is_a_wrong_type(value, words, quick_check):
    source = "import matplotlib.pyplot as plt\n" + PLAIN.replace("return board", f"return {value}")
    finding = quick_check(source).first_failure.finding
    assert finding.diagnosis == "wrong-type"
    assert f"returned {words}," in finding.problem


def test_linear_loop_is_named_where_a_timeout_has_no_frames():
    args = (10**10,)
    trial = Trial(
        Case(args), Call("count_tilings_mod", args), stop=CallFailure(FailureKind.TIMEOUT)
    )
    assert explain(trial, Finding("Too slow."), None, None).diagnosis == "linear-loop"
