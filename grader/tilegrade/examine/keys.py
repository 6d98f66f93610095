"""Says when stored evidence still holds."""

import hashlib
from functools import cache
from pathlib import Path

from tilegrade.cases.storage import encode_plan
from tilegrade.model.plan import Plan
from tilegrade.model.settings import Assignment, Part

_PACKAGE = Path(__file__).resolve().parent.parent
_ENGINE = ("examine", "sandbox", "mathematics")


def evidence_key(assignment: Assignment, part: Part, plan: Plan) -> str:
    """A digest of all that a verdict depends on, but for the source. Points and dates are not."""
    own = part.settings
    ingredients = (
        _engine_digests(),
        _code_digest(part.code) if part.code.is_dir() else part.code.read_bytes(),
        [check.id for check in part.checks],
        (own.seconds_per_call, own.seconds_per_large_call, own.seconds_in_all),
        assignment.settings.limits,
        assignment.settings.file,
        assignment.settings.python,
        encode_plan(Plan(0, {part.name: plan.parts[part.name]})),
    )
    return hashlib.sha256(repr(ingredients).encode()).hexdigest()


@cache
def _engine_digests() -> list[str]:
    return [_code_digest(_PACKAGE / folder) for folder in _ENGINE]


def _code_digest(folder: Path) -> str:
    code = b"\0".join(path.read_bytes() for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(code).hexdigest()
