"""Chooses which of a pytest part's files students get, and refuses any that must stay secret."""

import ast
import re
from decimal import Decimal
from pathlib import PurePosixPath

from tilegrade.assignment.course_files import files_for_tests
from tilegrade.assignment.folder import SETTINGS_FILE
from tilegrade.model.errors import InputError
from tilegrade.model.files import Files
from tilegrade.model.settings import Assignment, Part
from tilegrade.sandbox.child.syntax import first_line

_SOLUTION = re.compile(r"(^|[/_])(solutions?|soln|reference|answers?)([/_.]|$)", re.IGNORECASE)
_NOT_VISIBLE = re.compile(rb"""(?m)^[ \t]*@[\w.]*(visibility\(\s*["'](?!visible)|hide_errors)""")


def public_files(assignment: Assignment) -> Files:
    """The given files, the tests that are not hidden, and what those need."""
    files = dict(assignment.given)
    path = assignment.folder / SETTINGS_FILE
    for part in assignment.parts:
        if tests := part.settings.tests:
            files |= files_for_tests(tests, assignment.settings, path, f"parts.{part.name}.tests")
    for part in assignment.parts:
        if (tests := part.settings.tests) and _NOT_VISIBLE.search(files[tests]):
            files[tests] = _without_hidden_tests(files[tests], part)
    return files


def _without_hidden_tests(source: bytes, part: Part) -> bytes:
    """Cuts the tests that gradescope-utils' decorators hide, from a file that students get."""
    hidden = {check.id.partition("[")[0] for check in part.checks if check.hidden}
    tree, lines = ast.parse(source), source.splitlines(keepends=True)
    found = [("", node) for node in tree.body]
    found += [(f"{c.name}::", it) for c in tree.body if type(c) is ast.ClassDef for it in c.body]
    for prefix, node in sorted(found, key=lambda pair: -pair[1].lineno):
        if isinstance(node, ast.FunctionDef) and prefix + node.name in hidden:
            first = first_line(node)
            indent = lines[first - 1][: node.col_offset]
            lines[first - 1 : node.end_lineno] = [indent + b"pass  # A hidden test.\n"]
    return b"".join(lines)


def public_points(part: Part) -> Decimal:
    return sum((part.settings.points[it.id] for it in part.checks if not it.hidden), Decimal(0))


def refuse_secrets(assignment: Assignment) -> None:
    """Stops a build whose kit would hold a solution, or a test that is marked as hidden."""
    tests = {part.settings.tests for part in assignment.parts}
    for name, data in public_files(assignment).items():
        path = assignment.folder / name
        if name.endswith(".py") and _NOT_VISIBLE.search(data):
            raise InputError(
                f"{path}: students get this file, and something that it marks as hidden cannot be "
                "cut out. Move it to a file that hidden_tests names."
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
