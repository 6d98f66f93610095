"""Checks made before `build` writes: the starter earns nothing, and the reference everything."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from importlib.util import cache_from_source
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from tilegrade.assignment.parts import describe_task_error, task_files
from tilegrade.assignment.settings import PACKAGE
from tilegrade.intake.source import read_source
from tilegrade.model.calls import Call
from tilegrade.model.errors import GraderError, InputError
from tilegrade.model.evidence import Outcome
from tilegrade.model.files import Files
from tilegrade.model.plan import Plan
from tilegrade.model.result import CheckResult
from tilegrade.model.settings import Assignment
from tilegrade.model.source import Source
from tilegrade.publishing.checker import ASSIGNMENT_FOLDER
from tilegrade.publishing.examples import JUNK, judge_value
from tilegrade.reports.terminal import check_text
from tilegrade.sandbox.runner import Sandbox
from tilegrade.scoring.rubric import exact_points, rounded
from tilegrade.workflows.check import check_source

_NOTHING_WRITTEN = "Nothing was written."
_IF_IT_PASSES_PYTEST = (
    "If it passes under plain pytest, the test needs something that cannot cross into the "
    "sandbox: change the test."
)


def check_judges(assignment: Assignment, public: Plan) -> None:
    """A judge that raises leaves a student with no score, so each is tried on junk."""
    for part in assignment.parts:
        for check in part.checks:
            for suite, value in product([s for s in check.suites if not s.play], JUNK):
                case = public.parts[part.name][suite.name].cases[0]
                try:
                    judge_value(check, suite, case, value)
                except Exception as error:
                    raise InputError(
                        f"{describe_task_error(error, part.code)}.\nThat is check {check.id}, when "
                        f"{Call(suite.function, case.args)} returns {value!r}. Make its judge "
                        f"return a Finding for any wrong value. {_NOTHING_WRITTEN}"
                    ) from None


def check_starter(assignment: Assignment, kit: Files) -> None:
    if earning := _earning_in_kit(assignment, kit, Path(assignment.settings.file)):
        raise InputError(
            f"{assignment.folder}: the untouched starter earns points, for {', '.join(earning)}. "
            f"Make those checks stricter. {_NOTHING_WRITTEN}"
        )


def check_tests(assignment: Assignment, references: Sequence[Source], public: Plan) -> Decimal:
    """Runs the tests on each solution and on the starter. Gives the starter's score."""
    if not (parts := tuple(part for part in assignment.parts if part.has_tests)):
        return Decimal(0)
    tested, folder = replace(assignment, parts=parts, starter={}), assignment.folder
    homes = dict.fromkeys([folder, *(part.code.parent for part in parts)])
    beside = filter(Path.is_file, (home / assignment.settings.file for home in homes))
    solutions = references or [read_source(path, assignment) for path in beside]
    starter_path = next((folder / name for name in assignment.starter), None)
    starter = read_source(starter_path, assignment) if starter_path else None
    with Sandbox(assignment.settings.limits) as sandbox:
        for solution in solutions:
            checks = check_source(solution, tested, public, sandbox).checks
            _refuse_unusable_tests(checks, folder, is_solution=True)
            failed = [check for check in checks if check.is_failure]
            is_starter = starter and solution.text == starter.text
            if 0 < len(failed) < len(checks) / 2 and not (references or is_starter):
                raise InputError(
                    f"{folder / solution.name}: this solution fails a test, as every student might."
                    f"\n\n{check_text(failed[0])}\n\n{_IF_IT_PASSES_PYTEST} If this file is no "
                    f"solution, name one with --reference. {_NOTHING_WRITTEN}"
                )
        if not starter:
            return Decimal(0)
        result = check_source(starter, tested, public, sandbox)
    _refuse_unusable_tests(result.checks, folder, is_solution=False)
    if result.first_failure is None:
        raise InputError(
            f"{starter_path}: the starter passes every test, so students would get a solution. "
            f"Name another file in `starter`, or make the tests stricter. {_NOTHING_WRITTEN}"
        )
    return result.score or Decimal(0)


def _refuse_unusable_tests(checks: Iterable[CheckResult], folder: Path, is_solution: bool) -> None:
    """A test that cannot be judged would leave every student without a score."""
    from tilegrade.examine.pytests.feedback import NOT_PLAIN

    for check in checks:
        not_plain = is_solution and check.finding and check.finding.diagnosis == NOT_PLAIN
        if check.finding and (not_plain or check.outcome is Outcome.GRADER_ERROR):
            raise InputError(
                f"{folder}: parts.{check.part}: {check.id} cannot be used for grading. "
                f"{check.finding.text} {_NOTHING_WRITTEN}"
            )


def check_packed_tasks(assignment: Assignment, kit: Files, reference: Path, public: Plan) -> None:
    """An instructor's task is cut down for the kit and the bundle, and must still judge alike."""
    if not task_files(assignment):
        return
    whole = check_source(read_source(reference, assignment), assignment, public)
    hidden = {(part.name, it.id) for part in assignment.parts for it in part.checks if it.hidden}
    earning = [it.id for it in whole.checks if it.points and (it.part, it.id) not in hidden]
    if _earning_in_kit(assignment, kit, reference.resolve()) != earning:
        remedy = "Make the task's judges depend on nothing but the case, its answer and the value."
        if any(part.has_tests for part in assignment.parts):
            remedy = "Make sure that no test depends on the hidden tests, or on chance."
        raise InputError(
            f"{reference}: it scores differently in the student kit. {remedy} {_NOTHING_WRITTEN}"
        )


def _earning_in_kit(assignment: Assignment, kit: Files, work: Path) -> list[str]:
    """Runs the packed checker itself, so that the kit's task and templates are tried too."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        _unpack(kit | {"tilegrade/requirements.txt": b""}, folder)  # This Python has them all.
        command = ["check", str(work), "--json", "--html", "feedback.html"]
        checked = subprocess.run(
            [sys.executable, "-m", "tilegrade", *command],
            cwd=folder,
            env={**os.environ, "PYTHONIOENCODING": "utf-8", "PYTHONSAFEPATH": ""},
            capture_output=True,
            encoding="utf-8",
        )
    if checked.returncode not in (0, 1) or not checked.stdout:
        cause = checked.stderr.replace(str(folder / ASSIGNMENT_FOLDER), str(assignment.folder))
        kind = InputError if checked.returncode == 2 else GraderError
        cause = cause.strip().removeprefix("Error: ")
        raise kind(f"{cause}\nThat is from a trial of the student kit. {_NOTHING_WRITTEN}")
    return [check["id"] for check in json.loads(checked.stdout)["checks"] if check["points"]]


def _unpack(kit: Files, folder: Path) -> None:
    """An unchanged module of ours gets its bytecode too: compiling is most of a trial's time."""
    for name, data in kit.items():
        path, original = folder / name, PACKAGE.parent / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        with suppress(OSError):
            if path.suffix == ".py" and original.read_bytes() == data:
                shutil.copystat(original, path)
                (path.parent / "__pycache__").mkdir(exist_ok=True)
                shutil.copyfile(cache_from_source(str(original)), cache_from_source(str(path)))


def check_references(
    assignment: Assignment, sources: Sequence[Source], plans: Sequence[Plan]
) -> tuple[Decimal | None, tuple[str, ...]]:
    """Their score together, and the extra credit left untried. Each may solve some of the parts."""
    if not sources:
        return None, ()
    with Sandbox(assignment.settings.limits) as sandbox:
        for plan in plans:
            results = [check_source(source, assignment, plan, sandbox) for source in sources]
            for result in results:
                if result.score is None:
                    raise GraderError(f"{result.reason} {_NOTHING_WRITTEN}")
            rows = zip(*(result.checks for result in results), strict=True)
            best = [
                max(zip(row, sources, strict=True), key=lambda it: _merit(it[0])) for row in rows
            ]
            for check, source in best:
                if check.is_failure:
                    remedy = "Correct the reference, or loosen the limits."
                    if any(it.has_tests and it.name == check.part for it in assignment.parts):
                        remedy += f" {_IF_IT_PASSES_PYTEST}"
                    raise InputError(
                        f"{source.name}: the reference must earn full marks, and does not.\n\n"
                        f"{check_text(check)}\n\n{remedy} {_NOTHING_WRITTEN}"
                    )
    score = rounded(exact_points(assignment, (check for check, _ in best)))
    untried = {check.part for check, _ in best if check.outcome is not Outcome.PASSED}
    return score, tuple(part.task.title for part in assignment.parts if part.name in untried)


def _merit(check: CheckResult) -> tuple[bool, bool]:
    """A pass, then a real attempt, then a file that does not have the function."""
    is_absent = check.outcome is Outcome.NOT_ATTEMPTED or (
        check.finding is not None and check.finding.diagnosis == "missing-function"
    )
    return check.outcome is Outcome.PASSED, not is_absent
