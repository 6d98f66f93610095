"""The counting and Tris parts, through the sandbox."""

import subprocess
import sys

import pytest

from support import ROOT, SUBMISSIONS, script
from tilegrade.assignment.folder import BUILT_IN, load_assignment
from tilegrade.cases.drawing import draw_plan
from tilegrade.examine.submission import examine
from tilegrade.mathematics import tris_proof
from tilegrade.model.calls import CallFailed, CallFailure, FailureKind
from tilegrade.model.evidence import Outcome
from tilegrade.sandbox.runner import Sandbox
from tilegrade.scoring.rubric import score_evidence
from tilegrade.tasks.tris import games

COUNTING = SUBMISSIONS / "counting"
REFERENCE = (ROOT / "reference" / "PA2.py").read_text()
STRATEGY = (ROOT / "reference" / "tris.py").read_text()
MOD_CHECKS = {"mod-short-strips", "mod-empty-strip", "mod-long-strips", "mod-huge-strips"}


@pytest.fixture(scope="module")
def grade():
    text = load_assignment(BUILT_IN).text.replace('credit = "off"', 'credit = "extra"')
    text = text.replace("seconds_per_call = 0.5", "seconds_per_call = 0.25")  # Hangs end sooner.
    assignment = load_assignment(BUILT_IN, text)
    plan = draw_plan(assignment, seed=7)
    with Sandbox(assignment.settings.limits) as sandbox:

        def grade(code, part):
            (evidence,) = examine(script(code), assignment, plan, sandbox, [part])
            assert evidence.is_complete, evidence
            return evidence

        yield grade


def lost(evidence):
    return {v.check: v for v in evidence.verdicts if v.outcome is not Outcome.PASSED}


def first_fault(evidence):
    findings = (v.finding for v in lost(evidence).values() if v.outcome is not Outcome.SKIPPED)
    return next(finding for finding in findings if finding.diagnosis != "missing-function")


def test_the_reference_scores_110_of_100():
    assignment, source = load_assignment(BUILT_IN), script(REFERENCE)
    with Sandbox(assignment.settings.limits) as sandbox:
        evidence = examine(source, assignment, draw_plan(assignment, seed=1), sandbox)
    result = score_evidence(assignment, evidence, "staff", source)
    assert (result.score, result.max_score) == (110, 100)


@pytest.mark.parametrize("path", sorted(COUNTING.glob("right/*.py")), ids=lambda path: path.stem)
def test_memoised_recursion_earns_full_marks(grade, path):
    assert not lost(grade(path.read_text(), "counting"))


def test_a_lower_recursion_limit_costs_a_memoised_recursion_nothing(grade):
    code = (COUNTING / "right" / "cache_for_each_call.py").read_text()
    as_on_windows = "import ctypes; ctypes.pythonapi.Py_SetRecursionLimit(1000); return full(N)"
    evidence = grade(code.replace("return full(N)", as_on_windows), "counting")
    assert not lost(evidence)
    judged = [[v.cases for v in e.verdicts] for e in (evidence, grade(REFERENCE, "counting"))]
    assert judged[0] < judged[1]


@pytest.mark.parametrize("path", sorted(COUNTING.glob("wrong/*.py")), ids=lambda path: path.stem)
def test_each_mistake_gets_its_diagnosis(grade, path):
    finding = first_fault(grade(path.read_text(), "counting"))
    assert finding.diagnosis == path.name.partition(".")[0]
    is_the_tutorials = "paired" in path.name or "tutorial" in path.name
    assert len(finding.pictures) == 2 * is_the_tutorials


def changed(function, body):
    return f"{REFERENCE}\nright = {function}\ndef {function}(n):\n    {body}\n    return right(n)\n"


@pytest.mark.parametrize(
    ("function", "body", "checks"),
    [
        ("count_tilings", "if n == 0: return 0", {"empty-strip"}),
        ("count_tilings", "if n == 1: return [][n]", {"short-strips", "empty-strip"}),
        ("count_tilings", "if n == 3000: return 5", {"long-strips"}),
        ("count_tilings", "while True: pass", {"short-strips", "empty-strip", "long-strips"}),
        ("count_tilings", "if n > 500: return count_tilings(n)", {"long-strips"}),
        ("count_tilings_mod", "while True: pass", MOD_CHECKS),
        ("count_tilings_mod", "while n == 0: pass", {"mod-empty-strip"}),
        ("count_tilings_mod", "if n == 10**18: return 5", {"mod-huge-strips"}),
        ("count_tilings_mod", "return float(right(n))", set()),
    ],
)
def test_a_fault_costs_only_its_own_checks(grade, function, body, checks):
    assert set(lost(grade(changed(function, body), "counting"))) == checks


@pytest.mark.parametrize("body", ["if n == 9: return 5", "if n == 400: return 5", "return n * n"])
def test_no_cause_is_named_without_evidence(grade, body):
    assert first_fault(grade(changed("count_tilings", body), "counting")).diagnosis is None


def test_a_hang_in_part_2_costs_nothing_in_part_1(grade):
    code = changed("count_tilings", "while True: pass") + "print(count_tilings(5))\n"
    assert not lost(grade(code, "tiling"))


def test_the_reference_strategy_passes_every_step(grade):
    assert not lost(grade(STRATEGY, "tris"))


@pytest.mark.parametrize(
    ("sample", "passed"),
    [
        ("off_the_edge", []),
        ("left_wall", ["legal-moves"]),
        ("at_random", ["legal-moves"]),
        ("tropels_only", ["legal-moves", "only-tropels"]),
    ],
)
def test_tris_credit_comes_in_steps(grade, sample, passed):
    evidence = grade((SUBMISSIONS / "tris" / f"{sample}.py").read_text(), "tris")
    assert [v.check for v in evidence.verdicts if v.outcome is Outcome.PASSED] == passed


def test_undecided_goes_to_the_ta(grade, monkeypatch):
    monkeypatch.setattr(
        games, "verify", lambda strategy, game, _: tris_proof.verify(strategy, game, 100)
    )
    evidence = grade((SUBMISSIONS / "tris" / "greedy.py").read_text(), "tris")
    assert list(lost(evidence)) == ["every-sequence"]
    assert [(note.kind, note.for_staff) for note in evidence.notes] == [("undecided", True)]


def test_running_out_of_time_is_undecided():
    def ask(calls):
        raise CallFailed(calls[0], CallFailure(FailureKind.BUDGET))

    finding = games.play_every_sequence(None, ask)
    assert finding.undecided and "time" in finding.problem


def test_the_tasks_load_without_a_solver_or_a_slow_library():
    code = "import sys, tilegrade.tasks.counting, tilegrade.tasks.tris; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert {name for name in loaded if name.startswith("tilegrade.mathematics.")} == {
        "tilegrade.mathematics.tris",
        "tilegrade.mathematics.tris_proof",
    }
    assert not loaded & {"hypothesis", "gmpy2", "numpy"}
