"""Loads a part that is made of pytest tests, and shares its points among them."""

from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from tilegrade.assignment.course_files import (
    files_for_tests,
    hidden_test_files,
    named_file,
    read_given,
)
from tilegrade.assignment.pytests.collecting import CollectedTest, collect_tests
from tilegrade.assignment.pytests.tested_names import tested_names
from tilegrade.assignment.settings import ALL_TESTS, mistake
from tilegrade.model.files import Files
from tilegrade.model.settings import Part, PartSettings, Settings
from tilegrade.model.task import Check, Task
from tilegrade.model.text import as_title


def load_pytest_part(name: str, settings: Settings, path: Path) -> Part:
    own, key = settings.parts[name], f"parts.{name}"
    assert own.tests is not None
    tests = _test_file(own.tests, settings, path, f"{key}.tests")
    files = files_for_tests(tests, settings, path, f"{key}.tests")
    for secret in hidden_test_files(settings) & files.keys():
        problem = f"students get {tests} and what it imports, so {secret} would not stay hidden."
        raise mistake(path, f"{key}.tests", f"{problem} Put shared code in conftest.py.")
    own = replace(own, tests=tests)
    hidden_files: Files = {}
    if own.hidden_tests is not None:
        hidden = _test_file(own.hidden_tests, settings, path, f"{key}.hidden_tests")
        hidden_files = files_for_tests(hidden, settings, path, f"{key}.hidden_tests")
        own = replace(own, hidden_tests=hidden)
    files = read_given(settings, path) | files | hidden_files
    collected = collect_tests(path.parent, settings, own, files)
    for setting, file in (("tests", own.tests), ("hidden_tests", own.hidden_tests)):
        if file and not any(test.key[0] == file for test in collected):
            problem = f"{file} has no test to run. Write a function named test_something."
            raise mistake(path, f"{key}.{setting}", problem)
    own = replace(own, points=_shares(own, collected, path, key))
    checks = tuple(
        Check(id=test.id, title=test.title, suites=(), judge=_no_judge, hidden=test.hidden)
        for test in collected
    )
    tested = tested_names(files, settings.file.removesuffix(".py")).names
    task = Task(title=own.title or as_title(name), functions=(), checks=checks)
    return Part(name, own, task, path.parent / tests, checks, files, tested)


def _test_file(name: str, settings: Settings, path: Path, key: str) -> str:
    name = named_file(name, path, key)
    if not name.endswith(".py") or not (path.parent / name).is_file() or name == settings.file:
        raise mistake(path, key, f'name one file of tests, such as "test_{settings.file}".')
    return name


def _shares(
    own: PartSettings, tests: Sequence[CollectedTest], path: Path, key: str
) -> dict[str, Decimal]:
    """Each test's points. They add up to the part's exactly, even in thirds."""
    if not (all_weight := sum(test.weight for test in tests)):
        problem = f"no test in {own.tests} carries points. Give one a weight above 0."
        raise mistake(path, f"{key}.tests", problem)
    shares, weight, given_out = {}, Decimal(0), Decimal(0)
    for test in tests:
        weight += test.weight
        so_far = round(own.points[ALL_TESTS] * weight / all_weight, 12)
        shares[test.id], given_out = so_far - given_out, so_far
    return shares


def _no_judge(*_: object) -> NoReturn:
    raise AssertionError("pytest judges this check")
