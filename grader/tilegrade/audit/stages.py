"""Cheaper gradings that come first, since most mutants fail the first small cases."""

from collections import Counter

from msgspec.structs import replace

from tilegrade.model.settings import Assignment, Part

SECONDS = 0.1  # For a call on a small case. Many mutants never end.
MARGIN = 4  # The solution itself must be this many times as quick, or the stage is left out.
STAGES = (2, None)  # How many checks of each function a stage has. Never one with large cases.


def stage(assignment: Assignment, checks: int | None, seconds: float) -> Assignment:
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
