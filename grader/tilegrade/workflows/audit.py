"""Grades every mutant of a right solution, and searches further where one keeps full marks."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from tilegrade.audit.findings import Audit, Fate, MutantResult
from tilegrade.audit.mutants import Mutant, mutants_of
from tilegrade.audit.rounds import MARGIN, SECONDS, STAGES, stage, widened, wider_plan
from tilegrade.cases.drawing import draw_plan
from tilegrade.cases.public import PUBLIC_SEED, public_plan
from tilegrade.model.errors import GraderError, InputError
from tilegrade.model.evidence import Outcome
from tilegrade.model.plan import Plan
from tilegrade.model.result import CheckResult
from tilegrade.model.settings import Assignment
from tilegrade.model.source import Source
from tilegrade.reports.terminal import check_text
from tilegrade.scoring.rubric import score_evidence
from tilegrade.workflows.executors import examine_all
from tilegrade.workflows.jobs import Job

# Is told a stage's name, how many of its mutants are done, and how many it has.
Progress = Callable[[str, int, int], None]


class _Round(Struct, frozen=True):
    """One set of cases to grade with."""

    name: str
    assignment: Assignment
    plan: Plan
    workers: int | None

    def grade(self, jobs: Mapping[str, Job]) -> Iterator[tuple[str, list[CheckResult]]]:
        done = examine_all(
            self.assignment, self.plan, jobs.values(), workers=self.workers, require_guards=False
        )
        for key, evidence in done:
            result = score_evidence(self.assignment, evidence, key, None)
            checks = [check for check in result.checks if check.part in jobs[key].parts]
            for check in checks:
                if check.outcome is Outcome.GRADER_ERROR and check.finding:
                    raise GraderError(f"{check.finding.text}\nRun the audit again.")
            yield key, checks

    def checks_of(self, source: Source, parts: Collection[str]) -> list[CheckResult]:
        [(_, checks)] = self.grade({"": Job("", source, tuple(parts))})
        return checks

    def first_losses(
        self, mutants: Sequence[Mutant], reference: Sequence[CheckResult], progress: Progress
    ) -> dict[Mutant, CheckResult]:
        """For each mutant that fails a check which the reference passes, the one to fix first."""
        jobs = {str(i): Job(str(i), each.source, each.parts) for i, each in enumerate(mutants)}
        passed = _passed(reference)
        losses = {}
        for count, (key, checks) in enumerate(self.grade(jobs), start=1):
            failing = passed - _passed(checks)
            if lost := [check for check in checks if (check.part, check.id) in failing]:
                losses[mutants[int(key)]] = _first(lost)
            progress(self.name, count, len(jobs))
        return losses

    def case_count(self, parts: Collection[str]) -> int:
        tests = (it.checks for it in self.assignment.parts if it.has_tests and it.name in parts)
        suites = (suite for part in parts for suite in self.plan.parts[part].values())
        return sum(map(len, tests)) + sum(len(suite.cases) for suite in suites)


def audit(
    source: Source,
    assignment: Assignment,
    *,
    seed: int = PUBLIC_SEED,
    workers: int | None = None,
    progress: Progress = lambda stage, done, total: None,
) -> Audit:
    plan = public_plan(assignment) if seed == PUBLIC_SEED else draw_plan(assignment, seed)
    graded = _Round("Grading mutants", assignment, plan, workers)
    marks = graded.checks_of(source, [part.name for part in assignment.parts])
    _refuse(source, [check for check in marks if check.is_failure], "it does not earn full marks")
    passed = _passed(marks)
    functions = {
        part.name: {*part.tested, *(suite.function for it in checks for suite in it.suites)}
        for part in assignment.parts
        if (checks := [check for check in part.checks if (part.name, check.id) in passed])
    }
    mutants = mutants_of(source, functions)
    tested = {part.name for part in assignment.parts if part.has_tests}

    wider = widened(assignment)
    search = _Round("Searching further", wider, wider_plan(wider, assignment, plan), workers)
    wider_marks = search.checks_of(source, functions)
    wrong = [
        check
        for check in wider_marks
        if (check.part, check.id) in passed and check.outcome is not Outcome.PASSED
    ]
    _refuse(source, wrong, "it earns full marks, but a wider search shows that it is wrong")

    reached = [mutant for mutant in mutants if mutant.parts]
    caught: dict[Mutant, CheckResult] = {}
    for grading, own_marks in (*_stages(graded, source, functions), (graded, marks)):
        uncaught = [mutant for mutant in reached if mutant not in caught]
        caught |= grading.first_losses(uncaught, own_marks, progress)
    uncaught = [mutant for mutant in reached if mutant not in caught]
    survived = search.first_losses(uncaught, wider_marks, progress)

    def judged(mutant: Mutant) -> MutantResult:
        if mutant in caught:
            return MutantResult(mutant, Fate.CAUGHT, caught[mutant])
        is_open = mutant in survived or tested.intersection(mutant.parts)
        fate = Fate.SURVIVED if is_open else Fate.STILL_RIGHT
        return MutantResult(mutant, fate, survived.get(mutant))

    counts = graded.case_count(functions), search.case_count(functions)
    return Audit(source.name, tuple(functions), *counts, tuple(map(judged, mutants)))


def _stages(
    graded: _Round, source: Source, parts: Collection[str]
) -> Iterator[tuple[_Round, list[CheckResult]]]:
    """Those that the solution passes with time to spare, each with the solution's results."""
    for number, checks in enumerate(STAGES, 1):
        strict = replace(graded, assignment=stage(graded.assignment, checks, SECONDS / MARGIN))
        marks = strict.checks_of(source, parts)
        if marks and not any(check.is_failure for check in marks):
            assignment = stage(graded.assignment, checks, SECONDS)
            yield replace(graded, name=f"Small cases, {number} of 2", assignment=assignment), marks


def _passed(checks: Sequence[CheckResult]) -> set[tuple[str, str]]:
    return {(check.part, check.id) for check in checks if check.outcome is Outcome.PASSED}


def _first(failures: Sequence[CheckResult]) -> CheckResult:
    return min(failures, key=lambda check: check.outcome is Outcome.SKIPPED)


def _refuse(source: Source, failures: Sequence[CheckResult], reason: str) -> None:
    if failures:
        raise InputError(
            f"{source.name}: an audit needs a right solution, and {reason}.\n\n"
            f"{check_text(_first(failures))}\n\nCorrect the file, and audit it again."
        )
