"""Computes the key under which evidence is stored. While it stays the same, nothing is rerun."""

import hashlib
from functools import cache

from tilegrade.assignment.settings import PACKAGE
from tilegrade.assignment.task_code import code_digest
from tilegrade.cases.storage import encode_plan
from tilegrade.model.files import digest_of
from tilegrade.model.plan import Plan
from tilegrade.model.settings import Assignment, Part

_ENGINE = "assignment examine intake/starter_detection.py kinds mathematics model sandbox"


def evidence_key(assignment: Assignment, part: Part, plan: Plan) -> str:
    """A digest of all that a verdict depends on, but for the source. Points and dates are not."""
    own = part.settings
    ingredients = (
        engine_digest(),
        [digest_of(assignment.given), digest_of(assignment.starter)],
        part.key(plan),
        own.forbid,
        [check.id for check in part.checks],
        (own.seconds_per_call, own.seconds_per_large_call, own.seconds_in_all),
        own.seconds_per_test,
        assignment.settings.limits,
        (assignment.settings.file, *assignment.settings.other_files),
        assignment.settings.python,
        encode_plan(Plan(0, {part.name: plan.parts[part.name]})),
    )
    return hashlib.sha256(repr(ingredients).encode()).hexdigest()


@cache
def engine_digest() -> str:
    """Of the code that decides a verdict."""
    return code_digest(*(PACKAGE / name for name in _ENGINE.split()))
