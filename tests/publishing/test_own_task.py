import ast
import re
import shutil
import sys

import pytest

from building import check_in_kit, edit, extract, run
from support import ROOT, script, tilegrade
from tilegrade.assignment.folder import load_assignment
from tilegrade.cases.drawing import public_plan
from tilegrade.model.errors import InputError
from tilegrade.publishing.checker import requirements
from tilegrade.publishing.handout import handout_files
from tilegrade.publishing.leaks import refuse_leaks
from tilegrade.publishing.public_code import public_task
from tilegrade.workflows.build import build
from tilegrade.workflows.check import check_source

RIGHT = """
def hanoi(n, source="A", target="C"):
    if n == 0:
        return []
    (spare,) = set("ABC") - {source, target}
    return hanoi(n - 1, source, spare) + [(source, target)] + hanoi(n - 1, spare, target)
"""
SQUARES = '''"""To solve it, add odd_numbers."""
from tilegrade.tasks import *

def square(n):
    """Return n squared."""
    return n * n  # For trying it out.

def by_odd_numbers(n):
    return sum(range(1, 2 * n, 2))

def solve(n):
    return shortcut(n)

shortcut = lambda n: by_odd_numbers(n)

def judge(case, value):
    return None if value == case.answer else Finding("That is not the square.")

SUITE = Suite(name="few", function="square", boundary=[(3,), (12,)], answer=solve)
CHECK = Check(id="one-disc", title="Squares", suites=[SUITE], judge=judge)
TASK = Task(title="Squares", functions=[square], checks=[CHECK])
'''


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(ROOT / "examples/hanoi", tmp_path / "hanoi")


def with_task(folder, text):
    (folder / "hanoi.py").write_text(text)
    settings = folder / "assignment.toml"
    settings.write_text(settings.read_text().partition("moves-the-tower")[0])
    return load_assignment(folder)


def look_for_leaks(assignment):
    refuse_leaks(assignment.parts[0], public_plan(assignment).parts["hanoi"])


def test_hanoi_gets_a_handout_a_starter_feedback_and_shrinking(folder, tmp_path):
    (folder / "solution.py").write_text(RIGHT)
    edit(
        folder / "assignment.toml",
        {"[limits]": "[parts.hanoi.cases]\nany-pegs.drawn = 1\n[limits]"},
    )
    out = tmp_path / "out"

    built = tilegrade("build", "--out", out, "--reference", "solution.py", cwd=folder)

    assert "The reference earns 100 of 100" in built.stdout, built.stderr
    handout = (out / "handout.md").read_text(encoding="utf-8")
    assert ">>> hanoi(2, 'A', 'C')" in handout
    assert "triomino" not in handout
    kit = extract(out / "student-kit.zip", tmp_path / "kit")
    assert "def hanoi(n, source='A', target='C'):" in (kit / "PA3.py").read_text()
    assert not any("spare,)" in path.read_text(encoding="utf-8") for path in kit.rglob("*.py"))

    (kit / "PA3.py").write_text(RIGHT.replace("[(source, target)]", "[(source, target)][:n < 9]"))
    result = check_in_kit(kit)
    assert result["score"] == 75
    assert "A smaller call fails too: hanoi(9, " in result["checks"][2]["message"]
    assert "any-pegs" in run(sys.executable, "-m", "pytest", "-q", cwd=kit).stdout


def test_the_kit_has_the_answers_but_not_the_code_that_finds_them(folder, tmp_path):
    build(with_task(folder, SQUARES), tmp_path / "out", None)
    kit = extract(tmp_path / "out/student-kit.zip", tmp_path / "kit")
    (kit / "PA3.py").write_text("def square(n):\n    return n ** 2\n")

    packed = (kit / "tilegrade/data/assignment/hanoi.py").read_text()

    assert not re.search(r"odd_numbers|solve|n \* n|trying", packed)
    assert check_in_kit(kit)["score"] == 10


@pytest.mark.parametrize(
    ("expected", "answer", "more", "solver"),
    [
        ("solve(*case.args)", "solve", "", "solve"),
        ("solve(*case.args)", "lambda n: solve(n)", "", "solve"),
        ("shortcut(*case.args)", "shortcut", "", "shortcut"),
        ("by_odd_numbers(*case.args)", "solve", "", "by_odd_numbers"),
        ("by_odd_numbers(*case.args)", "None", "", "by_odd_numbers"),
        ("right(case)", "None", "def right(case): return case.args[0] ** 2", "right"),
        ("power(*case.args, 2)", "None", "def power(n, k): return k < 1 or n * power(n, k - 1)", "power"),
        ("Maths(case).work()", "None", "class Maths:\n def __init__(s, c): s.c = c\n def work(s): return s.c.args[0] ** 2", "work"),
        ("case.answer if value != 7 else kept(7)", "solve", "import functools\n@functools.cache\ndef kept(n): return n * n", "kept"),
    ],
)  # fmt: skip
def test_a_solver_that_a_judge_can_reach_stops_the_build(folder, expected, answer, more, solver):
    text = SQUARES.replace("case.answer", f"({expected})").replace(
        "answer=solve", f"answer={answer}"
    )
    assignment = with_task(folder, text + more)

    with pytest.raises(InputError, match=rf"hanoi\.py: line \d+: .*(would get|So does) {solver},"):
        look_for_leaks(assignment)


@pytest.mark.parametrize(
    ("helper", "expected"),
    [
        ("def order(xs):\n    xs.sort()", "order(xs := list(case.args[0])) or xs"),
        ("def order(xs):\n    yield from sorted(xs)", "list(order(*case.args))"),
    ],
    ids=["in place", "generator"],
)
def test_a_solver_that_returns_no_answer_itself_stops_the_build(folder, helper, expected):
    text = SQUARES.replace("[(3,), (12,)], answer=solve", "[([2, 1],), ([1, 3, 2],)]")
    assignment = with_task(folder, text.replace("case.answer", f"({expected})") + helper)

    with pytest.raises(InputError, match="students would get order,"):
        look_for_leaks(assignment)


def test_helpers_that_solve_nothing_may_stay(folder):
    helpers = """
def stored(case): return case.answer
def tidy(value): return value
def endless(n):
    while n > 0: pass
def double(n): return 2 * n if n else endless(n)
"""
    text = SQUARES.replace("value == case.answer", "tidy(value) == tidy(stored(case)) != double(3)")

    look_for_leaks(with_task(folder, text + helpers))


def test_a_local_variable_does_not_keep_the_solver_that_shares_its_name(folder):
    text = SQUARES.replace("value == case.answer", "[solve for solve in [value]] == [case.answer]")

    (packed,) = public_task(with_task(folder, text).parts[0]).files.values()

    assert "shortcut" not in packed


def test_only_a_suites_answer_is_cut(folder):
    text = SQUARES.replace(
        '"That is not the square."', '"Not {answer}.".format(answer=case.answer)'
    )
    text = text.replace("SUITE = Suite(", "def suite(**keys): return Suite(**keys)\nSUITE = suite(")

    (packed,) = public_task(with_task(folder, text).parts[0]).files.values()

    assert "format(answer=case.answer)" in packed
    assert "solve" not in packed
    assert packed.count("\n") == text.count("\n")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('function="square"', "function=square", "a stub's name, in quotes"),
        ('function="square"', 'function="sqaure"', "Did you mean square"),
        ("suites=[SUITE]", "suites=SUITE", "give suites= a list"),
        ("functions=[square]", 'functions=["square"]', "the stubs themselves"),
        ("checks=[CHECK]", "checks=CHECK", "a list of Checks"),
        ("checks=[CHECK]", "checks=[CHECK, CHECK]", "two checks share this id"),
        ("judge=judge", 'judge=judge, requires="one-disc"', "give requires= a list"),
        ("answer=solve", "strategy=[1]", "a function that returns the strategy"),
        ("judge=judge", "judge=lambda case, value: value == case.answer", "returned a bool"),
        ('Finding("That is not the square.")', '"Wrong."', "returned a str"),
        ("value == case.answer", "value - case.answer == 0", r"line 17: .*\n.*returns None"),
    ],
)
def test_a_slip_in_a_task_is_named(folder, tmp_path, old, new, message):
    with pytest.raises(InputError, match=rf"hanoi\.py: .*{message}"):
        build(with_task(folder, SQUARES.replace(old, new)), tmp_path / "out", None)


def test_a_judge_that_answers_true_or_false_gives_no_score(folder):
    text = SQUARES.replace("judge=judge", "judge=lambda case, value: value == case.answer")
    wrong = script("def square(n):\n    return n + 1\n")

    assert check_source(wrong, with_task(folder, text)).score is None


def test_a_judge_that_calls_a_stub_stops_the_build(folder):
    assignment = with_task(folder, SQUARES.replace("case.answer", "square(*case.args)"))

    with pytest.raises(InputError, match="this calls square, whose body is left out"):
        look_for_leaks(assignment)


def test_a_task_that_judges_differently_once_packed_stops_the_build(folder, tmp_path):
    roundabout = SQUARES.replace("case.answer", "TASK.functions[0](*case.args)")
    (folder / "right.py").write_text("def square(n):\n    return n ** 2\n")

    with pytest.raises(InputError, match="it scores differently in the student kit"):
        build(
            load_assignment(with_task(folder, roundabout).folder, references=[folder / "right.py"]),
            tmp_path / "out",
            None,
        )


def test_a_tasks_own_imports_are_installed_but_not_hypothesis(folder):
    assert b"hypothesis" not in requirements(load_assignment(folder), ())
    assert b"pyyaml" in requirements(with_task(folder, SQUARES + "import yaml"), ()).lower()


@pytest.mark.parametrize(
    ("old", "new", "line_with", "cause"),
    [
        ('("B", "C")] %}', '("C", "B")] %}', "{{ example(", "the example of hanoi.* is wrong"),
        ("{{ starter() }}", "{{ startre() }}", "{{ startre", "'startre' is undefined"),
    ],
)
def test_a_mistake_in_a_tasks_handout_is_named_by_its_line(folder, old, new, line_with, cause):
    edit(folder / "hanoi.py", {old: new})
    line = (folder / "hanoi.py").read_text(encoding="utf-8").partition(line_with)[0].count("\n") + 1

    with pytest.raises(InputError, match=rf"hanoi\.py: line {line}: .*{cause}"):
        handout_files(load_assignment(folder))


def test_the_task_in_the_manual_builds(folder, tmp_path):
    manual = (ROOT / "docs/tasks.md").read_text(encoding="utf-8")
    task, table = re.findall(r"```(?:python|toml)\n(.*?)```", manual, re.DOTALL)[:2]
    (folder / "largest.py").write_text(task)
    with (folder / "assignment.toml").open("a") as settings:
        settings.write(table)

    build(load_assignment(folder), tmp_path / "out", None)

    starter = extract(tmp_path / "out/student-kit.zip", tmp_path / "kit") / "PA3.py"
    assert [stub.name for stub in ast.parse(starter.read_text()).body] == ["hanoi", "largest"]
