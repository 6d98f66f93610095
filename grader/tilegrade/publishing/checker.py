"""Copies the parts of this package that check one assignment, for the kit and the bundle."""

import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path, PurePosixPath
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

# Much in these folders is started or loaded by name, where no import shows it.
_LOADED_BY_NAME = ("assignment/**/*.py", "sandbox/**/*.py", "tasks/__init__.py")
# These hold solvers, so they are packed only as `public_task` cuts them, whoever imports them.
_SOLVERS = re.compile(r"mathematics/|tasks/\w+/")
_IMPORT = re.compile(r"from tilegrade\.?([\w.]*) import (\([^)]*\)|.*)")
_NOT_PACKED = "# Not packed for students."  # Ends an import that is not to be followed.


def package_files(*entry_points: str) -> Files:
    """The modules that match these patterns, and all that they import, even lazily."""
    patterns = (*entry_points, *_LOADED_BY_NAME)
    waiting = [path.relative_to(PACKAGE).as_posix() for it in patterns for path in PACKAGE.glob(it)]
    files: Files = {}
    for name in waiting:  # Grows as it goes.
        if name not in files and not _SOLVERS.match(name) and (PACKAGE / name).is_file():
            files[name] = (PACKAGE / name).read_bytes()
            waiting += (str(folder / "__init__.py") for folder in PurePosixPath(name).parents)
            waiting += _imported_files(files[name].decode())
    return {f"tilegrade/{name}": files[name] for name in sorted(files)}


def _imported_files(text: str) -> Iterator[str]:
    """Every file that an import could mean. Parsing all the modules would slow `build` by half."""
    for package, names in _IMPORT.findall(text):
        if _NOT_PACKED not in names:
            for module in (package, *(f"{package}.{name}" for name in re.findall(r"\w+", names))):
                path = module.strip(".").replace(".", "/")
                if path.islower():  # Otherwise it names a class or a constant.
                    yield from (f"{path}.py", f"{path}/__init__.py")


def checker_files(assignment: Assignment, public: Plan, *entry_points: str) -> Files:
    """The package as these modules need it, with the assignment. Nothing here is secret."""
    code: dict[Path, bytes] = {}
    for part in assignment.parts:
        code |= {path: text.encode() for path, text in public_task(part).files.items()}
    return {
        **package_files(*entry_points),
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
