"""Copies the parts of this package that check one assignment, for the kit and the bundle."""

from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
import tomli_w
from msgspec.structs import replace

from tilegrade.assignment.folder import SETTINGS_FILE
from tilegrade.cases.public import PUBLIC_PLAN_FILE
from tilegrade.cases.storage import encode_plan
from tilegrade.model.plan import Plan
from tilegrade.model.settings import Assignment
from tilegrade.publishing.archive import Files
from tilegrade.publishing.public_task import PACKAGE, public_task
from tilegrade.publishing.wording import python_version

SCRIPTS = PACKAGE / "publishing" / "scripts"
# The assignment is packed as the copy's built-in one, so that it is found from any folder.
ASSIGNMENT_FOLDER = "tilegrade/data/assignment"

# Only what is named is packed, so that a new solver cannot reach students by being overlooked.
_CHECKING = (
    *("*.py", "model/*.py", "assignment/*.py", "sandbox/**/*.py", "examine/*.py"),
    *("intake/*.py", "scoring/*.py", "reports/*.py", "tasks/__init__.py"),
    *("cases/*.py", "repair/**/*.py"),
    *("workflows/__init__.py", "workflows/check.py"),
)


def checker_files(assignment: Assignment, public: Plan, modules: Iterable[str]) -> Files:
    """`modules` are patterns for what is wanted beyond checking itself."""
    paths = (path for pattern in (*_CHECKING, *modules) for path in PACKAGE.glob(pattern))
    code = {path: path.read_bytes() for path in paths}
    for part in assignment.parts:
        code |= {path: text.encode() for path, text in public_task(part).files.items()}
    return {
        **{_packed_name(path, assignment): data for path, data in code.items()},
        f"{ASSIGNMENT_FOLDER}/{SETTINGS_FILE}": public_settings(assignment).encode(),
        f"{ASSIGNMENT_FOLDER}/{PUBLIC_PLAN_FILE}": encode_plan(public),
    }


def _packed_name(path: Path, assignment: Assignment) -> str:
    if path.is_relative_to(PACKAGE):
        return f"tilegrade/{path.relative_to(PACKAGE).as_posix()}"
    return f"{ASSIGNMENT_FOLDER}/{path.relative_to(assignment.folder).as_posix()}"


def public_settings(assignment: Assignment) -> str:
    """The settings written afresh, without the instructor's comments or the parts that are off."""
    parts = {part.name: part.settings for part in assignment.parts}
    settings = replace(assignment.settings, parts=parts, python=python_version(assignment.settings))
    return tomli_w.dumps(_without_none(msgspec.to_builtins(settings, builtin_types=(datetime,))))


def _without_none(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_none(value) if isinstance(value, dict) else value
        for key, value in table.items()
        if value is not None
    }
