"""Reads what tests might use from the assignment's folder, and keeps each survey of it."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from tilegrade.assignment.course_files import MAX_FILES, MAX_MB, SEED_FILE, named_file
from tilegrade.assignment.folder import SETTINGS_FILE
from tilegrade.assignment.settings import PACKAGE, mistake
from tilegrade.assignment.task_code import code_digest
from tilegrade.intake.own_files import NOT_OWN_FOLDERS, Mentions
from tilegrade.intake.source import read_source
from tilegrade.kinds.tests.listing import Listing
from tilegrade.model.errors import GraderError, InputError
from tilegrade.model.files import Files, cache_folder, digest_of, write_file
from tilegrade.model.imports import imported_paths
from tilegrade.model.settings import Assignment, PartSettings
from tilegrade.model.source import Source

if TYPE_CHECKING:
    from tilegrade.kinds.tests.part import PytestPart

_MOST_ENTRIES, _MOST_SURVEYS = 20_000, 200
_OTHER_FOLDERS = {"gradebook.sqlite", "gradescope.zip", "pyvenv.cfg", SETTINGS_FILE}  # By a file.


def listings_of(assignment: Assignment, names: Sequence[str]) -> dict[str, tuple[Listing, Files]]:
    """Each with the files that it names. A survey takes a second, so it is kept."""
    parts = {name: _with_paths(assignment, name) for name in names}
    solutions = _read_solutions(assignment, parts.values())
    files = _candidates(assignment, list(parts.values()), solutions)
    settings = assignment.settings
    installed = [
        (path, os.stat(path).st_mtime) for path in sys.path[1:] if path.endswith("packages")
    ]
    ingredients = [
        [(name, part.tests, part.hidden_tests) for name, part in parts.items()],
        (settings.file, settings.other_files, settings.limits, sys.version, installed),
        [(solution.text, digest_of(solution.files)) for solution in solutions],
        [digest_of(group) for group in (files, assignment.given, assignment.starter)],
        code_digest(PACKAGE / "kinds" / "tests", PACKAGE / "sandbox" / "child" / "testing"),
    ]
    kept = cache_folder() / "surveys" / digest_of({"": repr(ingredients).encode()})
    try:
        listings = msgspec.json.decode(kept.read_bytes(), type=dict[str, Listing])
    except (OSError, msgspec.DecodeError):
        from tilegrade.kinds.tests.survey import survey

        listings = survey(assignment, parts, files, solutions)
        _keep(kept, msgspec.json.encode(listings))
    return {
        name: (listing, {path: files[path] for path in (*listing.public, *listing.hidden)})
        for name, listing in listings.items()
    }


def _keep(path: Path, data: bytes) -> None:
    with suppress(OSError, GraderError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        write_file(path, data)
        for old in sorted(path.parent.iterdir(), key=os.path.getmtime)[:-_MOST_SURVEYS]:
            old.unlink()


def _with_paths(assignment: Assignment, name: str) -> PartSettings:
    """With the usual form of each path, once it is known to be a file of tests."""
    part, file = assignment.settings.parts[name], assignment.settings.file
    paths = {}
    for key in filter(lambda key: getattr(part, key) is not None, ("tests", "hidden_tests")):
        where = assignment.folder / SETTINGS_FILE, f"parts.{name}.{key}"
        path = paths[key] = named_file(getattr(part, key), *where)
        if not path.endswith(".py") or not (assignment.folder / path).is_file() or path == file:
            raise mistake(*where, f'name one file of tests, such as "test_{file}".')
    return replace(part, **paths)


def _homes(parts: Iterable[PartSettings]) -> list[PurePosixPath]:
    """The folders in which a solution may lie."""
    homes = (PurePosixPath((part.tests or "").replace("\\", "/")).parent for part in parts)
    return list(dict.fromkeys([PurePosixPath(), *homes]))


def _read_solutions(assignment: Assignment, parts: Iterable[PartSettings]) -> list[Source]:
    """Those that --reference names, or else the student's file where it lies beside the tests."""
    if assignment.references:
        return [read_source(path, assignment) for path in assignment.references]
    solutions = []
    for path in (assignment.folder / home / assignment.settings.file for home in _homes(parts)):
        with suppress(InputError):  # Then it is no solution.
            solutions += [read_source(path, assignment)] if path.is_file() else []
    return solutions


def solutions_for(assignment: Assignment, parts: Sequence["PytestPart"]) -> list[Source]:
    """With the files of the folder that the survey found to be the solution's own."""
    paths = {
        name: assignment.folder / name for part in parts for name in part.listing.solutions_own
    }
    own = {name: path.read_bytes() for name, path in paths.items() if path.exists()}
    solutions = _read_solutions(assignment, [part.settings for part in parts])
    return [replace(solution, files=own | solution.files) for solution in solutions]


def _candidates(
    assignment: Assignment, parts: list[PartSettings], solutions: list[Source]
) -> Files:
    """As much of the folder as a run may hold. What the tests' text mentions comes first."""
    folder, settings = assignment.folder, assignment.settings
    written = {settings.file, *settings.other_files}
    written |= {module.path for solution in solutions for module in solution.modules}
    never = {str(home / name) for home in _homes(parts) for name in written}
    never |= {SETTINGS_FILE, SEED_FILE, *assignment.starter, *assignment.given}
    never |= {Path(os.path.relpath(path, folder)).as_posix() for path in assignment.references}
    tests = [path for part in parts for path in (part.tests, part.hidden_tests) if path]
    above = (str(home / "conftest.py") for path in tests for home in PurePosixPath(path).parents)
    needed = list(dict.fromkeys([*tests, *(path for path in above if (folder / path).is_file())]))
    code = "\n".join((folder / path).read_text(errors="replace") for path in needed)
    mentions, imported = Mentions(code), tuple(imported_paths(code))

    def priority(path: str) -> tuple[bool, bool, bool, int, str]:
        is_named = path.endswith(imported) or mentions.names(path)
        return path not in needed, not is_named, not mentions.covers(path), path.count("/"), path

    files: Files = {}
    room = MAX_MB << 20
    for path in sorted({*_walk(folder), *needed} - never, key=priority)[:MAX_FILES]:
        with suppress(OSError):
            if (size := (folder / path).stat().st_size) <= room:
                files[path], room = (folder / path).read_bytes(), room - size
        if path not in files and (path in needed or mentions.names(path)):
            problem = f"it cannot be read, or the tests' files come to over {MAX_MB} MB."
            raise mistake(folder / path, "", f"{problem} Make it readable, or use less data.")
    return files


def _walk(folder: Path) -> Iterator[str]:
    """Nearest first, without what a tool or tilegrade itself has made."""
    waiting, seen = [""], 0
    for prefix in waiting:  # Grows as it goes.
        with suppress(OSError):
            entries = list(os.scandir(folder / prefix))
            seen += len(entries)
            is_other = any(entry.name in _OTHER_FOLDERS for entry in entries)
            if prefix and (seen > _MOST_ENTRIES or is_other):
                continue
            for entry in entries:
                if entry.is_file() and entry.name not in _OTHER_FOLDERS:
                    yield prefix + entry.name
                elif not (entry.name.startswith((".", "__")) or entry.name in NOT_OWN_FOLDERS):
                    waiting.append(f"{prefix}{entry.name}/")
