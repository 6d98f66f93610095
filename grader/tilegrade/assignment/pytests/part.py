"""Loads a part that is made of pytest tests: lists them, and shares its points among them.

The tests are listed once, with placeholders for the student's code.
"""

import inspect
import traceback
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks
from msgspec.structs import replace

from tilegrade.assignment.course_files import (
    files_for_tests,
    hidden_test_files,
    named_file,
    read_given,
)
from tilegrade.assignment.pytests.harness import Key, collected
from tilegrade.assignment.pytests.importing import AbsentModule, CourseImporter, course_path
from tilegrade.assignment.pytests.process import private_process, seed_everything
from tilegrade.assignment.pytests.tested_names import tested_names
from tilegrade.assignment.settings import ALL_TESTS, mistake
from tilegrade.model.files import Files
from tilegrade.model.settings import Part, Settings
from tilegrade.model.task import Check, Task
from tilegrade.model.text import as_title, printable, shorten

MAX_TESTS = 5_000
_MAX_CASE_ID = 40


def _no_judge(*_: object) -> NoReturn:
    raise AssertionError("pytest judges this check")


class CollectedTest(Check, frozen=True, kw_only=True):
    """The check for one test, or for one case of a parametrized test."""

    weight: Decimal
    key: Key


class _Mistake(Exception):
    """Its arguments are a file, and what is wrong there."""


def load_pytest_part(name: str, settings: Settings, path: Path) -> Part:
    own, key = settings.parts[name], f"parts.{name}"
    assert own.tests is not None
    public, files = _read_tests(own.tests, settings, path, f"{key}.tests")
    for secret in hidden_test_files(settings) & files.keys():
        problem = f"students get {public} and what it imports, so {secret} would not stay hidden."
        raise mistake(path, f"{key}.tests", f"{problem} Put shared code in conftest.py.")
    hidden = own.hidden_tests
    if hidden is not None:
        hidden, hidden_files = _read_tests(hidden, settings, path, f"{key}.hidden_tests")
        files = files | hidden_files
    files = read_given(settings, path) | files
    student_files = (settings.file, *settings.other_files)
    try:
        tests = _collect(student_files, public, hidden, tuple(files.items()))
    except _Mistake as error:
        raise mistake(path.parent / error.args[0], "", error.args[1]) from None
    for setting, file in (("tests", public), ("hidden_tests", hidden)):
        if file and not any(test.key[0] == file for test in tests):
            problem = f"{file} has no test to run. Write a function named test_something."
            raise mistake(path, f"{key}.{setting}", problem)
    if not any(test.weight for test in tests):
        problem = f"no test in {public} carries points. Give one a weight above 0."
        raise mistake(path, f"{key}.tests", problem)
    points = _shares(own.points[ALL_TESTS], tests)
    own = replace(own, tests=public, hidden_tests=hidden, points=points)
    tested = tested_names(files, settings.file.removesuffix(".py")).names
    task = Task(title=own.title or as_title(name), functions=(), checks=tests)
    return Part(name, own, task, path.parent / public, tests, files, tested)


def _read_tests(name: str, settings: Settings, path: Path, key: str) -> tuple[str, Files]:
    """The path of a file of tests, and that file with all that it needs."""
    name = named_file(name, path, key)
    if not name.endswith(".py") or not (path.parent / name).is_file() or name == settings.file:
        raise mistake(path, key, f'name one file of tests, such as "test_{settings.file}".')
    return name, files_for_tests(name, settings, path, key)


def _shares(points: Decimal, tests: Sequence[CollectedTest]) -> dict[str, Decimal]:
    """Each test's points. They add up to the part's exactly, even in thirds."""
    all_weight = sum(test.weight for test in tests)
    shares, weight, given_out = {}, Decimal(0), Decimal(0)
    for test in tests:
        weight += test.weight
        so_far = round(points * weight / all_weight, 12)
        shares[test.id], given_out = so_far - given_out, so_far
    return shares


@lru_cache(maxsize=32)
def _collect(
    student_files: tuple[str, ...],
    public: str,
    hidden: str | None,
    contents: tuple[tuple[str, bytes], ...],
) -> tuple[CollectedTest, ...]:
    files = dict(contents)
    tests: dict[str, CollectedTest] = {}
    with private_process(files) as folder:
        importer = CourseImporter(files, folder, student_files, AbsentModule)
        for path in filter(None, (public, hidden)):
            seed_everything(0)
            try:
                with collected(importer, path) as items:
                    _add(tests, items, is_hidden=path == hidden)
            except (_Mistake, KeyboardInterrupt):
                raise
            except BaseException as error:
                raise _Mistake(*_describe(error, path)) from None
    return tuple(tests.values())


def _add(tests: dict[str, CollectedTest], items: dict[Key, Any], is_hidden: bool) -> None:
    kept = {key: item for key, item in items.items() if not _is_skipped(item)}
    cases = Counter(key[1] for key in kept)
    earlier = {test.id.partition("[")[0] for test in tests.values()}
    for key, item in kept.items():
        path, name, number = key
        if len(tests) >= MAX_TESTS:
            raise _Mistake(path, f"a part may have {MAX_TESTS:,} tests. Loop inside a test.")
        _require_supported(item, key)
        function = item.function
        hides = getattr(function, "__visibility__", "visible") != "visible"
        hidden = is_hidden or hides or hasattr(function, "__hide_errors__")
        case = printable(item.name.removeprefix(item.originalname)[1:-1])
        if hasattr(item, "callspec") and (hidden or not 0 < len(case) <= _MAX_CASE_ID):
            case = str(number + 1)
        stem = f"hidden::{name}" if name in earlier else name
        if f"{stem}[{case}]" in tests:
            case += f" #{number + 1}"
        suffix = f"[{case}]" if case else ""
        tests[stem + suffix] = CollectedTest(
            id=stem + suffix,
            title=f"{_title(item)} {suffix}".strip(),
            suites=(),
            judge=_no_judge,
            hidden=hidden,
            weight=_weight(item, key, cases[name]),
            key=key,
        )


def _is_skipped(item: Any) -> bool:
    marks = ("__unittest_skip__", "__unittest_expecting_failure__")
    by_unittest = any(
        getattr(it, mark, False) for it in (item.cls, item.function) for mark in marks
    )
    return bool(by_unittest or evaluate_skip_marks(item) or evaluate_xfail_marks(item))


def _require_supported(item: Any, key: Key) -> None:
    known = {*item._fixtureinfo.name2fixturedefs, "request"}
    if unknown := [name for name in item.fixturenames if name not in known]:
        problem = f"{key[1]} asks for the fixture {unknown[0]}, and there is none here."
        raise _Mistake(key[0], f"{problem} Define it in this file, or in conftest.py.")
    if hasattr(item.function, "__partial_credit__"):
        problem = f"{key[1]} uses @partial_credit, but a test either passes or fails."
        raise _Mistake(key[0], f"{problem} Split it into tests with @weight.")


def _title(item: Any) -> str:
    is_machine = item.originalname == "runTest"  # As a stateful test of Hypothesis is called.
    name = item.parent.name if is_machine else item.originalname
    first = inspect.cleandoc(item.function.__doc__ or "").partition("\n")[0].strip()
    words = name.removeprefix("test").removeprefix("Test").replace("_", " ").strip()
    words = words if words[:1].isalpha() else f"Test {words}".strip()
    return shorten(printable(first or words[0].upper() + words[1:]), 120)


def _weight(item: Any, key: Key, cases: int) -> Decimal:
    """A mark on one case is that case's alone. Any other is shared among the cases."""
    case_marks = item.callspec.marks if hasattr(item, "callspec") else ()
    own = [mark for mark in case_marks if mark.name == "points"]
    mark = own[0] if own else item.get_closest_marker("points")
    given = (
        [*mark.args, *mark.kwargs.values()] if mark else [getattr(item.function, "__weight__", 1)]
    )
    try:
        weight = Decimal(str(given[0])) if len(given) == 1 else Decimal(-1)
    except InvalidOperation:
        weight = Decimal(-1)
    if not weight.is_finite() or weight < 0:
        raise _Mistake(key[0], f"the points of {key[1]} must be one number, 0 or more.")
    return weight if own else weight / cases


def _describe(error: BaseException, path: str) -> tuple[str, str]:
    """The course's own file, and the line and the error there."""
    frames = [(it.filename, it.lineno) for it in traceback.extract_tb(error.__traceback__)]
    said = str(error)
    if isinstance(error, SyntaxError):
        frames, said = [(error.filename or "", error.lineno)], error.msg
    own = [(found, line) for file, line in frames if (found := course_path(file))]
    path, line = own[-1] if own else (path, None)
    where = f"line {line}: " if line else ""
    remedy = "Correct the tests."
    if isinstance(error, ModuleNotFoundError):
        remedy = (
            "Install it, or put it beside the tests. If students write it, name it in the setting "
            "`file` or `other_files`. If they get it from you, list it in `given`."
        )
    return path, f"{where}{type(error).__name__}: {printable(said).rstrip('.')}. {remedy}"
