"""An instructor's slip in a task never changes a case or a grade."""

import json
import shutil
import subprocess
import sys

import pytest

from support import PLAIN, SUBMISSIONS, script, tilegrade
from tilegrade.assignment.folder import load_assignment
from tilegrade.cases.drawing import draw_plan
from tilegrade.cases.storage import decode_plan, encode_plan
from tilegrade.model.errors import InputError
from tilegrade.publishing.new_folder import write_folder
from tilegrade.workflows.check import check_source

SETTINGS = """
course = "C"
title = "T"
dates = { zone = "UTC", due = 2028-01-01 00:00:00, late_until = 2028-01-01 00:00:00, late_penalty_percent = 0 }
[parts.own]
task = "own.py"
points = { first = 6, second = 4 }
"""
TASK = """
from decimal import Decimal
from fractions import Fraction
from tilegrade.tasks import *

def f(xs): "Sorts."
def solve(xs): return sorted(xs)
def judge(case, value): return None if value == case.answer else Finding("Wrong.")
{code}
SUITE = Suite(name="s", function="f", boundary={boundary}, answer={answer}, {suite})
TASK = Task(title="T", functions=[f], {task} checks=[
    Check(id="first", title="A", suites=[SUITE], judge={first}),
    Check(id="second", title="B", suites=[SUITE], judge=judge),
])
"""
SORTS, ECHOES = "def f(xs): return sorted(xs)", "def f(xs): return xs"


@pytest.fixture
def own(tmp_path):
    def load(**changes):
        usual = {"boundary": "[([3, 1, 2],)]", "answer": "solve", "first": "judge"}
        blanks = dict.fromkeys(("code", "suite", "task"), "")
        (tmp_path / "own.py").write_text(TASK.format(**blanks | usual | changes))
        (tmp_path / "assignment.toml").write_text(SETTINGS)
        return load_assignment(tmp_path)

    return load


def cases(plan):
    return plan.parts["own"]["s"].cases


def test_an_answer_that_sorts_in_place_leaves_the_case_alone(own, sandbox):
    assignment = own(answer="lambda xs: xs.sort() or xs")
    plan = draw_plan(assignment, 1)

    assert cases(draw_plan(assignment, 1, plan))[0].args == ([3, 1, 2],)
    assert check_source(script(ECHOES), assignment, plan, sandbox).score == 0


@pytest.mark.parametrize(
    "slip",
    [
        {"first": "lambda c, v: (judge(c, v), c.args[0].sort(), c.answer.clear(), v.sort())[0]"},
        {"suite": "study=lambda cases, values: cases[0].args[0].sort() or values"},
        {"suite": "play=lambda c, ask: (ask([Call('f', c.args)])[0], c.args[0].sort())[0]"},
        {"task": "explain=lambda trial, *_: trial.case.args[0].sort(),"},
    ],
    ids=["judge", "study", "play", "explain"],
)
def test_a_callback_that_changes_its_case_changes_only_a_copy(own, sandbox, slip):
    assignment = own(**slip)
    plan = draw_plan(assignment, 1)
    stored = encode_plan(plan)

    results = [check_source(script(t), assignment, plan, sandbox) for t in (SORTS, ECHOES, "")]

    assert [result.score for result in results] == [10, 0, 0]
    assert results[1].first_failure.finding.problem == "Wrong."
    assert encode_plan(plan) == stored


def test_a_corrected_answer_reaches_the_stored_cases(own):
    stored = decode_plan(encode_plan(draw_plan(own(answer="lambda xs: xs"), 1)))

    assert cases(draw_plan(own(), 1, stored))[0].answer == [1, 2, 3]


@pytest.mark.parametrize(
    "code",
    [
        "def lists(): return st.tuples(st.lists(st.integers(0, 7), min_size=1))",
        "MOST = 7\nlists = lambda: st.tuples(st.lists(st.integers(0, MOST), min_size=1))",
        "ITEM = st.integers(0, 7)\ndef lists(): return st.tuples(st.lists(ITEM, min_size=1))",
        "@st.composite\ndef lists(draw): return (draw(st.lists(st.integers(0, 7), min_size=1)),)",
        "@st.composite\ndef item(draw): return draw(st.integers(0, 7))\n"
        "def lists(): return st.tuples(st.lists(item(), min_size=1))",
    ],
)
def test_cases_are_drawn_again_only_when_the_strategy_changes(own, code):
    def draw(code, earlier=None):
        code = f"from hypothesis import strategies as st\n{code}"
        return draw_plan(own(code=code, suite="strategy=lists, drawn=5, spares=0"), 1, earlier)

    marked = decode_plan(encode_plan(draw(code)).replace(b"[[3,1,2]]", b"[[3,2,1]]"))

    kept = draw(f"# A comment.\nUNUSED = 1\n{code}", marked)
    redrawn = draw(code.replace("7", "5"), marked)

    assert ([3, 2, 1],) in [case.args for case in cases(kept)]
    assert ([3, 2, 1],) not in [case.args for case in cases(redrawn)]


def test_sets_of_strings_give_one_plan_in_every_process(own, tmp_path):
    own(boundary="[({'ant', 'bee', 'cat', 'dog'},), ({'eel', 'fox', 'ant'},)]", answer="set")
    code = (
        "from tilegrade.assignment.folder import *; from tilegrade.cases.drawing import *;"
        "from tilegrade.cases.storage import *; print(encode_plan(public_plan(load_assignment())))"
    )

    command = [sys.executable, "-c", code]
    plans = {
        subprocess.check_output(command, cwd=tmp_path, env={"PYTHONHASHSEED": seed})
        for seed in "123"
    }

    assert len(plans) == 1


@pytest.mark.parametrize(
    ("returned", "answer"),
    [
        ("numpy.array([[1, 2], [3, 4]])", "[[1, 2], [3, 4]]"),
        ("[numpy.arange(2) / 2, numpy.array(7)]", "[[0.0, 0.5], 7]"),
        ("{'p': Fraction(1, 3**50)}", "{'p': Fraction(1, 3**50)}"),
        ("Decimal('0.10')", "Decimal('0.10')"),
    ],
)
def test_arrays_and_exact_numbers_reach_the_judge(own, sandbox, returned, answer):
    same_type = f"lambda c, v: None if repr(v) == repr({answer}) else Finding('Type.')"
    assignment = own(answer=f"lambda xs: {answer}", first=same_type)
    imports = "import numpy\nfrom fractions import Fraction\nfrom decimal import Decimal\n"

    result = check_source(
        script(f"{imports}def f(xs): return {returned}"), assignment, None, sandbox
    )

    assert result.score == 10


def test_a_decimal_that_cannot_be_compared_is_a_wrong_answer(own, sandbox):
    text = "from decimal import Decimal\ndef f(xs): return Decimal('sNaN')"

    assert check_source(script(text), own(answer="len"), None, sandbox).score == 0


def test_an_argument_that_cannot_be_sent_is_refused(own):
    with pytest.raises(InputError, match="Correct the suite s"):
        draw_plan(own(boundary="[([Fraction(1, 2)],)]"), 1)


def test_the_default_number_of_cases_catches_a_rare_bug_on_every_seed(own):
    strategy = "strategy=lambda: st.tuples(st.lists(st.integers(-50, 50), max_size=8))"
    assignment = own(code="from hypothesis import strategies as st", suite=strategy)

    def shows_it(xs):  # Such as a search that goes wrong when the largest item comes twice.
        return len(xs) > 3 and xs.count(max(xs)) > 1

    for seed in range(4):
        assert any(shows_it(*case.args) for case in cases(draw_plan(assignment, seed)))


@pytest.mark.parametrize(
    "board",
    [
        "dict(enumerate(board))",
        "{r: dict(enumerate(row)) for r, row in reversed(list(enumerate(board)))}",
        "{(r, c): cell for r, row in enumerate(board) for c, cell in enumerate(row)}",
    ],
)
def test_a_tiling_in_a_dict_loses_only_the_return_type(quick_check, board):
    text = PLAIN.replace("def triominoes", "def lists") + (
        f"\ndef triominoes(n, r=0, c=0):\n    board = lists(n, r, c)\n    return {board}\n"
    )

    result = quick_check(text)

    assert (result.score, result.first_failure.id) == (95, "return-type")


@pytest.mark.parametrize("stop", ["while True: pass", "1 / 0"])
def test_a_hang_with_default_arguments_costs_what_a_crash_does(quick_check, stop):
    text = PLAIN.replace("def triominoes", "def full") + (
        f"\ndef triominoes(n, r=0, c=None):\n    if c is None:\n        {stop}\n    return full(n, r, c)\n"
    )

    assert quick_check(text).score == 95


@pytest.mark.parametrize(
    "stop",
    [
        "raise RecursionError",
        "raise RecursionError('maximum recursion depth exceeded')",
        "(_ for _ in ()).throw(RecursionError('maximum recursion depth exceeded'))",
    ],
)
def test_a_recursion_error_raised_on_purpose_does_not_earn_long_strips(quick_check, stop):
    right = (SUBMISSIONS / "counting/right/memo_dictionary.py").read_text()
    text = right.replace("count_tilings(", "honest(") + (
        f"\ndef dive(depth):\n    if depth:\n        return dive(depth - 1)\n    {stop}\n"
        "def count_tilings(n):\n    return honest(n) if n < 150 else dive(250)\n"
    )

    outcomes = {check.id: check.outcome.value for check in quick_check(text).checks}

    assert (outcomes["short-strips"], outcomes["long-strips"]) == ("passed", "crashed")


def test_a_replayed_check_uses_the_courses_templates(tmp_path):
    write_folder(tmp_path / "course")
    (tmp_path / "course/templates/feedback.html").write_text("Our own page")
    (tmp_path / "class").mkdir()
    work = shutil.copy(SUBMISSIONS / "wrong/no-return.py", tmp_path / "class/ada.py")
    graded = tilegrade(
        "grade", "class", "--out", "out", "--assignment", "course", "--json", cwd=tmp_path
    )
    assert json.loads(graded.stdout)["results"]

    tilegrade("check", work, "--results", "out", "--html", "page.html", cwd=tmp_path)

    assert (tmp_path / "page.html").read_text() == "Our own page"
