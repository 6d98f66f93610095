"""Chooses which of a pytest part's files students get, and refuses any that must stay secret."""

import re
from decimal import Decimal
from pathlib import PurePosixPath

from tilegrade.assignment.course_files import files_for_tests
from tilegrade.assignment.folder import SETTINGS_FILE
from tilegrade.model.errors import InputError
from tilegrade.model.settings import Assignment, Part
from tilegrade.publishing.archive import Files

_SOLUTION = re.compile(r"(^|[/_])(solutions?|soln|reference|answers?)([/_.]|$)", re.IGNORECASE)
_NOT_VISIBLE = re.compile(rb"""(?m)^[ \t]*@[\w.]*visibility\(\s*["'](?!visible)""")


def public_files(assignment: Assignment) -> Files:
    """The given files, the tests that are not hidden, and what those need."""
    files = dict(assignment.given)
    path = assignment.folder / SETTINGS_FILE
    for part in assignment.parts:
        if tests := part.settings.tests:
            files |= files_for_tests(tests, assignment.settings, path, f"parts.{part.name}.tests")
    return files


def public_points(part: Part) -> Decimal:
    return sum((part.settings.points[it.id] for it in part.checks if not it.hidden), Decimal(0))


def refuse_secrets(assignment: Assignment) -> None:
    """Stops a build whose kit would hold a solution, or a test that is marked as hidden."""
    tests = {part.settings.tests for part in assignment.parts}
    for name, data in public_files(assignment).items():
        path = assignment.folder / name
        if name in tests and (mark := _NOT_VISIBLE.search(data)):
            line = data.count(b"\n", 0, mark.start()) + 1
            raise InputError(
                f"{path}: line {line}: this test is not to be seen, but students get this whole "
                "file. Move the test to a file of its own, and name that in hidden_tests."
            )
        is_imported = name not in (*tests, *assignment.given) and name.endswith(".py")
        if is_imported and _looks_like_solution(name, data, assignment):
            raise InputError(
                f"{path}: the tests import this, so students would get it, and it looks like a "
                "solution. Move the tests that need it to hidden_tests. If students may read it, "
                "list it in `given`."
            )


def _looks_like_solution(name: str, data: bytes, assignment: Assignment) -> bool:
    defined = {it.decode() for it in re.findall(rb"(?m)^(?:def|class) +(\w+)", data)}
    is_fixture_file = PurePosixPath(name).name == "conftest.py"
    solves = not is_fixture_file and not defined.isdisjoint(assignment.graded_names)
    return solves or bool(_SOLUTION.search(name))
