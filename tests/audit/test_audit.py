"""Audits a task of the test's own, whose cases are known to be weak or strong."""

import json

import pytest

from support import tilegrade
from tilegrade.assignment.folder import BUILT_IN, SETTINGS_FILE

TASK = """
from hypothesis import strategies
from tilegrade.tasks import Check, Finding, Suite, Task

def postage(grams):
    "Costs 1, and 2 from 20 grams."

def judge(case, value):
    return None if value == case.answer else Finding("The price is wrong.", diagnosis="price")

def suite(name, boundary):
    return Suite(
        name=name, function="postage", boundary=[(grams,) for grams in boundary], drawn=0, spares=0,
        strategy=lambda: strategies.tuples(strategies.sampled_from(range(1, 40))),
        answer=lambda grams: 1 + (grams >= 20),
    )

TASK = Task(
    title="Postage",
    functions=[postage],
    checks=[
        Check(id="ends", title="Ends", suites=[suite("ends", [1, 39])], judge=judge),
        Check(id="step", title="Step", suites=[suite("step", [19, 20])], judge=judge),
    ],
)
"""
RIGHT = """\
def postage(grams):
    if grams is None:
        raise ValueError(grams)
    return 1 if grams < 20 else 2

def unused():
    return
"""


def audited(folder, points, solution=RIGHT, *options):
    heading = (BUILT_IN / SETTINGS_FILE).read_text().partition("[parts.")[0]
    part = f'[parts.post]\ntask = "post.py"\n[parts.post.points]\n{points}\n'
    for name, text in {SETTINGS_FILE: heading + part, "post.py": TASK, "own.py": solution}.items():
        (folder / name).write_text(text)
    return tilegrade("audit", "own.py", *options, cwd=folder)


def test_strong_cases_leave_no_survivor(tmp_path):
    run = audited(tmp_path, "ends = 1\nstep = 1", RIGHT, "--json")

    report = json.loads(run.stdout)
    right = [(m["line"], m["reached"]) for m in report["mutants"] if m["fate"] == "still-right"]
    assert run.returncode == 0
    assert report["survivors"] == []
    assert right == [(3, True), (7, False)]
    assert (report["caught"], report["diagnosed"]) == (12, 11)


@pytest.mark.parametrize(
    "points",
    ["ends = 1", "ends = 1\nstep = 0", "ends = 1\nstep = 1\n[parts.post.cases.step]\nboundary = 1"],
    ids=["check left out", "check worth 0", "cases cut"],
)
def test_weak_cases_leave_a_survivor_with_the_call_that_proves_it_wrong(tmp_path, points):
    run = audited(tmp_path, points, RIGHT, "--json")

    calls = {m["after"]: m["call"]["args"] for m in json.loads(run.stdout)["survivors"]}
    assert run.returncode == 1
    assert calls["return 1 if grams <= 20 else 2"] == [20]


def test_text_shows_each_survivor(tmp_path):
    report = audited(tmp_path, "ends = 1").stdout

    assert "SURVIVED  line 4" in report
    assert "+ return 1 if grams < 21 else 2" in report
    assert "postage(20)" in report


@pytest.mark.parametrize(
    ("limit", "reason"), [("40", "does not earn full marks"), ("35", "a wider search")]
)
def test_a_wrong_reference_is_refused(tmp_path, limit, reason):
    run = audited(tmp_path, "ends = 1", RIGHT.replace("20", limit), "--json")

    assert (run.returncode, run.stdout) == (2, "")
    assert reason in run.stderr
