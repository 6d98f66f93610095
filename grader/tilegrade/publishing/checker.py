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
from tilegrade.model.files import Files
from tilegrade.model.plan import Plan
from tilegrade.model.settings import Assignment
from tilegrade.publishing.public_task import PACKAGE, public_task
from tilegrade.publishing.public_tests import public_files, public_points
from tilegrade.publishing.wording import python_version

SCRIPTS = PACKAGE / "publishing" / "scripts"
# The assignment is packed as the copy's built-in one, so that it is found from any folder.
ASSIGNMENT_FOLDER = "tilegrade/data/assignment"

# Only what is named is packed, so that a new solver cannot reach students by being overlooked.
_CHECKING = (
    *("*.py", "model/*.py", "assignment/**/*.py", "sandbox/**/*.py", "examine/**/*.py"),
    *("intake/*.py", "scoring/*.py", "reports/*.py", "tasks/__init__.py"),
    *("cases/*.py", "repair/**/*.py"),
    *("workflows/__init__.py", "workflows/check.py"),
)


def checker_files(assignment: Assignment, public: Plan, modules: Iterable[str]) -> Files:
    """`modules` are patterns for what is wanted beyond checking itself. Nothing here is secret."""
    paths = (path for pattern in (*_CHECKING, *modules) for path in PACKAGE.glob(pattern))
    code = {path: path.read_bytes() for path in paths}
    for part in assignment.parts:
        code |= {path: text.encode() for path, text in public_task(part).files.items()}
    return {
        **in_assignment_folder(public_files(assignment) | assignment.starter),
        **{_packed_name(path, assignment): data for path, data in code.items()},
        f"{ASSIGNMENT_FOLDER}/{SETTINGS_FILE}": packed_settings(assignment),
        f"{ASSIGNMENT_FOLDER}/{PUBLIC_PLAN_FILE}": encode_plan(public),
    }


def in_assignment_folder(files: Files) -> Files:
    return {f"{ASSIGNMENT_FOLDER}/{name}": data for name, data in files.items()}


def _packed_name(path: Path, assignment: Assignment) -> str:
    if path.is_relative_to(PACKAGE):
        return f"tilegrade/{path.relative_to(PACKAGE).as_posix()}"
    return f"{ASSIGNMENT_FOLDER}/{path.relative_to(assignment.folder).as_posix()}"


def packed_settings(assignment: Assignment, *, with_hidden_tests: bool = False) -> bytes:
    """The settings written afresh, without the instructor's comments or the parts that are off."""
    parts = {part.name: part.settings for part in assignment.parts}
    settings = replace(assignment.settings, parts=parts, python=python_version(assignment.settings))
    document = msgspec.to_builtins(settings, builtin_types=(datetime,))
    for part in (part for part in assignment.parts if part.has_tests):
        table = document["parts"][part.name]
        table.update(points=str(part.points), cases=None)
        if not with_hidden_tests:  # Each test that is left is worth what it is in grading.
            table.update(points=str(public_points(part)), hidden_tests=None)
    return tomli_w.dumps(_without_none(document)).encode()


def _without_none(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_none(value) if isinstance(value, dict) else value
        for key, value in table.items()
        if value is not None
    }
