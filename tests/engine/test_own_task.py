"""A toy task, whose calls depend on earlier answers, needs no change to the engine."""

import pytest

from support import script, tilegrade
from tilegrade.assignment.folder import load_assignment
from tilegrade.cases.drawing import draw_plan
from tilegrade.cases.storage import listed_calls
from tilegrade.model.errors import InputError
from tilegrade.model.result import Status
from tilegrade.workflows.check import check_source

TASK = """
from hypothesis import strategies as st
from tilegrade.tasks import Call, Check, Finding, Suite, Task

def guess(low, high): "Guess a number in this range."
def double(n): "Twice n."

def play(case, ask):
    (secret,), low, high = case.args, 0, 100
    for turn in range(1, 20):
        (said,) = ask([Call("guess", (low, high))])
        if said == secret:
            return turn
        low, high = (said + 1, high) if said < secret else (low, said - 1)

GAMES = Suite(name="games", function="guess", boundary=[(0,), (100,)], play=play,
              strategy=lambda: st.tuples(st.integers(0, 100)), drawn=5)
NUMBERS = Suite(name="numbers", function="double", boundary=[(10**30,)], answer=lambda n: 2 * n,
                strategy=lambda: st.tuples(st.integers(10, 10**6)), drawn=1)

TASK = Task(title="Toy", functions=[guess, double], checks=[
    Check(id="quick", title="Few turns", suites=[GAMES],
          judge=lambda case, turns: None if turns and turns <= 7 else Finding("Too many turns.")),
    Check(id="doubles", title="Doubles", suites=[NUMBERS],
          judge=lambda case, value: None if value + 0 == case.answer else Finding("Not double.")),
])
"""
SETTINGS = """
course = "C"
title = "T"
dates = { zone = "UTC", due = 2028-01-01 00:00:00, late_until = 2028-01-01 00:00:00, late_penalty_percent = 0 }
[parts.toy]
task = "toy.py"
points = { quick = 6, doubles = 4 }
"""
BISECT = "def guess(low, high): return (low + high) // 2\n"
DOUBLE = "def double(n): return 2 * n\n"


def toy(folder, task=TASK):
    (folder / "toy.py").write_text(task)
    (folder / "assignment.toml").write_text(SETTINGS)
    return load_assignment(folder)


@pytest.fixture(scope="module")
def check(tmp_path_factory, sandbox):
    assignment = toy(tmp_path_factory.mktemp("toy"))
    plan = draw_plan(assignment, 5)
    assert {call.function for call in listed_calls(assignment, plan)} == {"double"}
    return lambda text: check_source(script(text), assignment, plan, sandbox)


def test_calls_may_depend_on_earlier_answers(check):
    assert check(BISECT + DOUBLE).score == 10
    assert check("def guess(low, high): return low\n" + DOUBLE).score == 4


def test_stop_in_a_game_names_the_call_that_stopped(check):
    failure = check("def guess(low, high): return 50 // (high == 100)\n" + DOUBLE).first_failure
    assert failure.call.args == (0, 49)


def test_shrinking_shows_a_smaller_call_and_keeps_the_plans(check):
    failure = check(BISECT + "def double(n): return n").first_failure
    shown = int(failure.finding.problem.partition("double(")[2].partition(")")[0])
    assert 10 <= shown < failure.call.args[0]


def test_a_judge_that_crashes_is_never_a_students_zero(check):
    result = check(BISECT + "def double(n): return None")
    assert (result.status, result.score) == (Status.GRADER_ERROR, None)
    assert "toy.py: line" in result.reason


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("TASK =", "JOB =", "it has no task"),
        ('function="guess"', 'function="gues"', "Did you mean guess"),
        ("def play", "1 / 0\ndef play", r"toy.py: line 8: ZeroDivisionError"),
        ("[(0,), (100,)]", "[0, 100]", "must be a tuple"),
    ],
)
def test_mistake_in_a_task_is_named(old, new, message, tmp_path):
    with pytest.raises(InputError, match=message):
        draw_plan(toy(tmp_path, TASK.replace(old, new)), 1)


def test_show_passes_on_arguments_that_are_not_integers(tmp_path):
    drawn = """
from msgspec.structs import replace
from tilegrade.tasks import Picture, Show
TASK = replace(TASK, show=Show(function="guess", draw=lambda case, value: (Picture(repr(value), ((0,),)), None)))
"""
    toy(tmp_path, TASK + drawn)
    (tmp_path / "PA2.py").write_text("def guess(low, high): return [low, high]\n")

    run = tilegrade("show", "PA2.py", "[1, 2.5]", "word", cwd=tmp_path, check=True)

    assert "[[1, 2.5], 'word']" in run.stdout
