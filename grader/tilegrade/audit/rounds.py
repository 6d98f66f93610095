"""Copies of the assignment for an audit's rounds of grading: quick ones first, a wider one last.

Most mutants fail the first small cases. Far more cases tell a wrong survivor from a right one.
"""

from collections import Counter
from decimal import Decimal

from msgspec.structs import replace

from tilegrade.cases.drawing import draw_plan
from tilegrade.model.plan import Plan
from tilegrade.model.settings import Assignment, Part, SuiteSettings
from tilegrade.model.task import Suite

SECONDS = 0.1  # For a call on a small case. Many mutants never end.
MARGIN = 4  # The solution itself must be this many times as quick, or the stage is left out.
STAGES = (2, None)  # How many checks of each function a stage has. Never one with large cases.
WIDENING = 10  # Times as many cases as a suite has,
LARGE_WIDENING = 2  # or this many times as many as it draws, where each call is slow.
MAX_DRAWN = 2_000
PATIENCE = 4  # A mutant that is merely near a time limit is not wrong.


def widened(assignment: Assignment) -> Assignment:
    """With every check and boundary case of each task, even those that the settings leave out."""
    parts = tuple(map(_widened_part, assignment.parts))
    settings = replace(assignment.settings, parts={part.name: part.settings for part in parts})
    return replace(assignment, settings=settings, parts=parts)


def _widened_part(part: Part) -> Part:
    settings = part.settings
    # A check on how the code is written says nothing of right answers, unless it carries points.
    checks = tuple(
        check for check in part.task.checks if not check.judge_code or settings.points.get(check.id)
    )
    suites = {suite for check in checks for suite in check.suites}
    wider = replace(
        settings,
        points={check.id: Decimal(1) for check in checks},
        cases={suite.name: SuiteSettings(drawn=_drawn(suite, part)) for suite in suites},
        seconds_per_call=settings.seconds_per_call * PATIENCE,
        seconds_per_large_call=settings.seconds_per_large_call * PATIENCE,
        seconds_in_all=settings.seconds_in_all * PATIENCE * WIDENING,
    )
    return replace(part, settings=wider, checks=checks)


def _drawn(suite: Suite, part: Part) -> int:
    asked = part.settings.cases.get(suite.name, SuiteSettings()).drawn or 0
    drawn = max(suite.drawn, asked)
    if suite.large:
        return max(asked, min(MAX_DRAWN, max(drawn, 1) * LARGE_WIDENING))
    return max(asked, min(MAX_DRAWN, (len(suite.boundary) + drawn) * WIDENING))


def wider_plan(wider: Assignment, graded: Assignment, plan: Plan) -> Plan:
    """Without the large cases of `plan`, which a mutant passes before it comes to these."""
    drawn = draw_plan(wider, plan.seed + 1)
    parts = {name: dict(suites) for name, suites in drawn.parts.items()}
    for part, narrow in zip(wider.parts, graded.parts, strict=True):
        ungraded = [check for check in part.checks if not narrow.settings.points.get(check.id)]
        for suite in part.suites:
            if suite.large and not any(check.sees(suite) for check in ungraded):
                own, passed = parts[part.name][suite.name], plan.parts[part.name][suite.name].cases
                new = tuple(case for case in own.cases if case not in passed)
                parts[part.name][suite.name] = replace(own, cases=new or own.cases[:1])
    return replace(drawn, parts=parts)


def stage(assignment: Assignment, checks: int | None, seconds: float) -> Assignment:
    """With only each function's first small checks, and that time limit."""
    parts = tuple(_stage_of(part, checks, seconds) for part in assignment.parts)
    return replace(assignment, parts=tuple(part for part in parts if part.checks))


def _stage_of(part: Part, most: int | None, seconds: float) -> Part:
    own, kept, taken = part.settings, [], Counter[str]()
    for check in part.checks:
        if own.points[check.id] and not any(it.large or it.play for it in check.suites):
            function = check.suites[0].function if check.suites else check.id
            taken[function] += 1
            if most is None or taken[function] <= most:
                kept.append(check)
    per_call = min(own.seconds_per_call, seconds)
    per_test = min(own.seconds_per_test, seconds)
    settings = replace(own, seconds_per_call=per_call, seconds_per_test=per_test)
    return replace(part, settings=settings, checks=tuple(kept))
