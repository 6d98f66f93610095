"""Computes the key under which evidence is stored. While it stays the same, nothing is rerun."""

import hashlib
from functools import cache
from pathlib import Path

from tilegrade.assignment.parts import code_digest, files_of
from tilegrade.assignment.settings import PACKAGE, TASK_SETTINGS_FILE
from tilegrade.cases.storage import encode_plan
from tilegrade.model.plan import Plan
from tilegrade.model.settings import Assignment, Part

_ENGINE = ("assignment", "examine", "repair", "sandbox", "mathematics", "model")


def evidence_key(assignment: Assignment, part: Part, plan: Plan) -> str:
    """A digest of all that a verdict depends on, but for the source. Points and dates are not."""
    own = part.settings
    ingredients = (
        _engine_digests(),
        [_digests(files) for files in (part.files, assignment.given, assignment.starter)],
        plan.seed if part.has_tests else _task_digests(part.code),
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
def _engine_digests() -> list[str]:
    return [code_digest(PACKAGE / folder) for folder in _ENGINE]


def _task_digests(code: Path) -> list[tuple[str, str]]:
    """A judge may read data beside it. The handout and the default points move no verdict."""
    files = (file for file in files_of(code) if file.name not in ("handout.md", TASK_SETTINGS_FILE))
    return _digests({file.relative_to(code).as_posix(): file.read_bytes() for file in files})


def _digests(files: dict[str, bytes]) -> list[tuple[str, str]]:
    return [(name, hashlib.sha256(data).hexdigest()) for name, data in sorted(files.items())]
