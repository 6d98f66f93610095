"""Lists the packages that the kit and the bundle install, as files for pip."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import PurePosixPath

from packaging.requirements import Requirement
from packaging.version import Version

from tilegrade.model.errors import InputError
from tilegrade.model.files import Files
from tilegrade.model.imports import imported_paths
from tilegrade.model.settings import Assignment
from tilegrade.publishing.public_task import public_task
from tilegrade.sandbox.child.plot_stubs import PLOTTING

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
    return names & metadata.packages_distributions().keys() if names else set()


def constraints(required: bytes) -> bytes:
    """Nothing newer than this machine has, so that a later release changes no grade.

    An exact pin would fail where the other machine's Python is too old for that release.
    """
    lines = []
    for requirement in map(Requirement, required.decode().splitlines()):
        with suppress(metadata.PackageNotFoundError):  # It is for another platform or Python.
            version = Version(metadata.version(requirement.name)).public
            if requirement.specifier.contains(version):
                lines.append(f"{requirement.name}<={version}\n")
    return "".join(lines).encode()


def _distributions(imports: set[str], assignment: Assignment) -> set[str]:
    """What to install for these imports, read from this machine: a guess could be malware."""
    imports = imports - sys.stdlib_module_names
    if not imports:
        return set()
    providers = metadata.packages_distributions()
    if unknown := sorted(imports - providers.keys()):
        raise InputError(
            f"{assignment.folder}: this assignment needs `import {unknown[0]}`, but no installed "
            f"package provides it. Install it for {sys.executable}, or do without it."
        )
    # The sandbox follows such a package's own requirements with `packaging`.
    return {"packaging", *(providers[name][0] for name in imports)}
