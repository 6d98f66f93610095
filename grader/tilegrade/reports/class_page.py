"""What the class page's template is given: who needs attention, and how the class did."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from decimal import Decimal
from statistics import median
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from tilegrade.model.evidence import Outcome
from tilegrade.model.result import CheckResult, Result, Status
from tilegrade.model.settings import Assignment
from tilegrade.reports.feedback_page import Explanation, explain
from tilegrade.reports.page_names import FEEDBACK_FOLDER, page_names
from tilegrade.reports.summary import NEED_A_PERSON, OUTCOME_WORDS, amount

BANDS = 10


class Student(Struct, frozen=True):
    id: str
    name: str
    link: str
    status: str
    score: str  # Empty where there is none.
    is_late: bool
    mistakes: list[int]  # The numbers of their groups, the one to fix first leading.


class Concern(Struct, frozen=True):
    kind: str  # A status, or the kind of a note for staff.
    entries: list[tuple[Student, str]]


class Band(Struct, frozen=True):
    label: str
    count: int


class PassRate(Struct, frozen=True):
    title: str
    passed: int
    tried: int


class Mistake(Struct, frozen=True):
    """The students whose first failure in a part has one cause, and one of them as an example."""

    number: int
    diagnosis: str | None
    outcome: str
    check: CheckResult
    example: Explanation
    shown: Student
    students: list[Student]


def class_values(results: Sequence[Result], assignment: Assignment) -> dict[str, object]:
    names = page_names(result.student for result in results)
    students = [_student(result, names[result.student]) for result in results]
    everyone = list(zip(students, results, strict=True))
    graded = [pair for pair in everyone if pair[1].status is Status.GRADED]
    scores = [result.score for _, result in graded if result.score is not None]
    concerns = _concerns(everyone)
    return {
        "results": results,
        "students": students,
        "max_score": assignment.full_score,
        "graded": len(graded),
        "median": median(scores) if scores else None,
        "mean": round(sum(scores, Decimal(0)) / len(scores), 1) if scores else None,
        "full_marks": sum(score >= assignment.full_score for score in scores),
        "unguarded": sum(not result.guarded for result in results),
        "concerns": concerns,
        "concerned": len({student.id for concern in concerns for student, _ in concern.entries}),
        "resubmitted": [
            (it, result.other_attempts) for it, result in everyone if result.other_attempts
        ],
        "bands": _bands(scores, assignment.full_score),
        "pass_rates": _pass_rates([result for _, result in graded], assignment),
        "mistakes": _mistakes(graded),
    }


def _student(result: Result, page: str) -> Student:
    return Student(
        id=result.student,
        name=result.name,
        link=f"{FEEDBACK_FOLDER}/{quote(page)}",
        status=result.status.value,
        score="" if result.score is None else amount(result.score),
        is_late=result.status is Status.GRADED and result.late_penalty > 0,
        mistakes=[],
    )


def _concerns(everyone: list[tuple[Student, Result]]) -> list[Concern]:
    by_status: dict[Status, list[tuple[Student, str]]] = defaultdict(list)
    by_note: dict[str, list[tuple[Student, str]]] = defaultdict(list)
    for student, result in everyone:
        by_status[result.status].append((student, result.reason))
        for kind, message in {n.kind: n.message for n in result.notes if n.for_staff}.items():
            by_note[kind].append((student, message))
    concerns = [
        *(Concern(status.value, by_status[status]) for status in NEED_A_PERSON),
        *(Concern(*item) for item in sorted(by_note.items(), key=lambda item: len(item[1]))),
        Concern(Status.MISSING.value, by_status[Status.MISSING]),
    ]
    return [concern for concern in concerns if concern.entries]


def _bands(scores: list[Decimal], max_score: Decimal) -> list[Band]:
    """Tenths of the maximum, each holding its lower end, and one more for full marks and above."""
    counts = Counter(min(int(score * BANDS / max_score), BANDS) for score in scores)
    return [Band(amount(max_score * band / BANDS), counts[band]) for band in range(BANDS + 1)]


def _attempted(result: Result) -> list[CheckResult]:
    """Leaves out extra credit that was not tried, or that fell with the rest of the file."""
    required = [check for check in result.checks if not check.extra]
    faults = {check.finding.problem for check in required if check.finding}
    extras = [check for check in result.checks if check.extra]
    fallen = {check.part for check in extras if check.finding and check.finding.problem in faults}
    return required + [
        check
        for check in extras
        if check.outcome is not Outcome.NOT_ATTEMPTED and check.part not in fallen
    ]


def _pass_rates(
    results: list[Result], assignment: Assignment
) -> list[tuple[str, bool, list[PassRate]]]:
    """Extra credit is counted among those who tried it."""
    counts = Counter(
        (check.part, check.id, check.outcome is Outcome.PASSED)
        for result in results
        for check in _attempted(result)
    )
    parts = []
    for part in assignment.parts:
        rates = []
        for check in part.checks:
            passed, failed = counts[part.name, check.id, True], counts[part.name, check.id, False]
            if passed + failed:
                rates.append(PassRate(check.title, passed, passed + failed))
        parts.append((part.task.title, part.extra, rates))
    return parts


def _mistakes(graded: list[tuple[Student, Result]]) -> list[Mistake]:
    groups: dict[object, list[tuple[Student, CheckResult]]] = defaultdict(list)
    for student, result in graded:
        if result.first_failure is None:
            continue
        for check in _first_failure_of_each_part(result):
            if check.outcome is Outcome.NOT_ATTEMPTED:
                cause: object = check.outcome
            else:
                cause = (check.finding and check.finding.diagnosis) or (check.id, check.outcome)
            groups[check.extra, check.part, cause].append((student, check))
    ranked = sorted(groups.values(), key=lambda members: (members[0][1].extra, -len(members)))
    return [_mistake(number, members) for number, members in enumerate(ranked, 1)]


def _first_failure_of_each_part(result: Result) -> list[CheckResult]:
    firsts: dict[str, CheckResult] = {}
    failures = [check for check in _attempted(result) if check.is_failure]
    for check in sorted(failures, key=lambda check: check.outcome is Outcome.SKIPPED):
        firsts.setdefault(check.part, check)
    return list(firsts.values())


def _mistake(number: int, members: list[tuple[Student, CheckResult]]) -> Mistake:
    for student, _ in members:
        student.mistakes.append(number)
    drawn = (pair for pair in members if pair[1].finding and pair[1].finding.pictures)
    shown, check = next(drawn, members[0])
    return Mistake(
        number=number,
        diagnosis=check.finding.diagnosis if check.finding else None,
        outcome=OUTCOME_WORDS[check.outcome],
        check=check,
        example=_abridged(explain(check)),
        shown=shown,
        students=[student for student, _ in members],
    )


def _abridged(explanation: Explanation) -> Explanation:
    """One picture, or else the line that failed, is enough to recognise a mistake by."""
    frames = tuple(replace(frame, values=(), repeats=0) for frame in explanation.frames[-1:])
    return replace(explanation, hint="", figures=explanation.figures[:1], frames=frames)
