"""Gathers the checker that the kit, check.html and the bundle each hold, and its requirements."""

import sys
from collections.abc import Iterable
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cache
from importlib import metadata
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
import tomli_w
from msgspec.structs import replace
from packaging.requirements import Requirement

from tilegrade.assignment.folder import SETTINGS_FILE
from tilegrade.assignment.settings import PACKAGE
from tilegrade.cases.storage import PUBLIC_PLAN_FILE, encode_plan
from tilegrade.model.errors import InputError
from tilegrade.model.files import Files
from tilegrade.model.imports import imported_paths
from tilegrade.model.plan import Plan
from tilegrade.model.settings import THIS_PYTHON, Assignment
from tilegrade.publishing.public_code import public_files, public_points, public_task
from tilegrade.reports.templates import FOLDER, REPORT_TEMPLATES
from tilegrade.sandbox.child.plot_stubs import PLOTTING
from tilegrade.sandbox.launch import package_providers

SCRIPTS = PACKAGE / "publishing" / "scripts"
# The assignment is packed as the copy's built-in one, so that it is found from any folder.
ASSIGNMENT_FOLDER = "tilegrade/data/assignment"

_PACKAGES = (
    "charset-normalizer",
    "click",
    "msgspec",
    "nbformat",
    "numpy",
    "psutil",
    "tomli",
    "tzdata",
)
# These hold solvers, so they are packed only as `public_task` cuts them.
_SOLVERS = ("mathematics/*", "tasks/*/*")
# Students have no use for these, and check.html loads sooner without them.
_STAFF_TOOLS = (
    "cli/audit.py",
    "cli/count.py",
    "cli/doctor.py",
    "cli/grade.py",
    "cli/publish.py",
    "cli/results.py",
    "cli/shapes.py",
    "cli/tris*",
    "gradebook/*",
    "intake/lms/*",
    "publishing/*",
    "reports/gradescope.py",
    "review/*",
    "similarity/*",
    "workflows/gradescope.py",
    "workflows/grading/*",
)
_providers = cache(package_providers)  # Each call reads every installed distribution.


def checker_files(assignment: Assignment, public: Plan, *, for_staff: bool = False) -> Files:
    """The package without its solvers, and the assignment. Nothing here is secret."""
    code: dict[Path, bytes] = {}
    for part in assignment.parts:
        code |= {path: text.encode() for path, text in public_task(part).files.items()}
    return {
        **_package_files(_SOLVERS if for_staff else _SOLVERS + _STAFF_TOOLS),
        **in_assignment_folder(public_files(assignment) | assignment.starter),
        **{_packed_name(path, assignment): data for path, data in code.items()},
        f"{ASSIGNMENT_FOLDER}/{SETTINGS_FILE}": packed_settings(assignment),
        f"{ASSIGNMENT_FOLDER}/{PUBLIC_PLAN_FILE}": encode_plan(public),
    }


def _package_files(left_out: tuple[str, ...]) -> Files:
    paths = {path.relative_to(PACKAGE).as_posix(): path for path in PACKAGE.rglob("*.py")}
    return {
        f"tilegrade/{name}": paths[name].read_bytes()
        for name in sorted(paths)
        if not any(fnmatchcase(name, pattern) for pattern in left_out)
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
    settings = replace(
        assignment.settings, parts=parts, python=assignment.settings.python or THIS_PYTHON
    )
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


def page_templates(assignment: Assignment) -> Files:
    """The built-in templates of the feedback page, and the instructor's own."""
    return {
        _packed_name(path, assignment): path.read_bytes()
        for folder in (REPORT_TEMPLATES, assignment.folder / FOLDER)
        for path in sorted(folder.glob("*"))
        if path.suffix in (".html", ".css", ".js") and path.is_file()
    }


def requirements(assignment: Assignment, further: Iterable[str], test_files: Files) -> bytes:
    """Each range is the one that this package declares."""
    declared = {Requirement(line).name: line for line in metadata.requires("tilegrade") or ()}
    names = {*_PACKAGES, *further}
    imports = set(assignment.settings.limits.imports) - set(PLOTTING)
    for part in assignment.parts:
        imports |= {"pytest"} if part.has_tests else public_task(part).packages
    imports |= imported_packages(test_files, assignment)
    names |= _distributions(imports - names, assignment)
    return "".join(f"{declared.get(name, name)}\n" for name in sorted(names)).encode()


def imported_packages(files: Files, assignment: Assignment) -> set[str]:
    """Any other import is of the course's own files or the student's."""
    texts = (data.decode(errors="replace") for name, data in files.items() if name.endswith(".py"))
    paths = {path for text in texts for path in imported_paths(text)}
    own = {PurePosixPath(name).name for name in (*files, assignment.settings.file)}
    names = {path.removesuffix(".py") for path in paths - own} - {"gradescope_utils", *PLOTTING}
    return names & _providers().keys() if names else set()


def _distributions(imports: set[str], assignment: Assignment) -> set[str]:
    """What to install for these imports, read from this machine: a guess could be malware."""
    imports = imports - sys.stdlib_module_names
    if not imports:
        return set()
    providers = _providers()
    if unknown := sorted(imports - providers.keys()):
        raise InputError(
            f"{assignment.folder}: this assignment needs `import {unknown[0]}`, but no installed "
            f"package provides it. Install it for {sys.executable}, or do without it."
        )
    # The sandbox follows such a package's own requirements with these two.
    return {"packaging", "importlib-metadata", *(providers[name][0] for name in imports)}
