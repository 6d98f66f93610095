"""Lists the tests in a part's files, with no student's code, and weighs them."""

import inspect
import traceback
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from pathlib import Path
from typing import Any

from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks
from msgspec import Struct

from tilegrade.assignment.pytests.harness import Key, collected
from tilegrade.assignment.pytests.importing import CourseImporter, course_path
from tilegrade.assignment.pytests.placeholder import AbsentModule
from tilegrade.assignment.pytests.process import private_process, seed_everything
from tilegrade.model.errors import InputError
from tilegrade.model.settings import PartSettings, Settings
from tilegrade.model.text import printable, shorten

MAX_TESTS = 5_000
_MAX_CASE_ID = 40


class CollectedTest(Struct, frozen=True):
    """One test, or one case of a parametrized test."""

    id: str
    title: str
    weight: Decimal
    hidden: bool
    key: Key


class _Mistake(Exception):
    """Its arguments are a file, and what is wrong there."""


def collect_tests(
    folder: Path, settings: Settings, part: PartSettings, files: Mapping[str, bytes]
) -> tuple[CollectedTest, ...]:
    """`files` holds the tests and all that they need. `folder` is only for messages."""
    try:
        written = (settings.file, *settings.other_files)
        return _collect(written, part.tests, part.hidden_tests, tuple(files.items()))
    except _Mistake as mistake:
        raise InputError(f"{folder / mistake.args[0]}: {mistake.args[1]}") from None


@lru_cache(maxsize=32)
def _collect(
    written: tuple[str, ...],
    public: str,
    hidden: str | None,
    contents: tuple[tuple[str, bytes], ...],
) -> tuple[CollectedTest, ...]:
    files = dict(contents)
    tests: dict[str, CollectedTest] = {}
    with private_process(files) as folder:
        importer = CourseImporter(files, folder, written, AbsentModule)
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
        _require_fixtures(item, key)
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
        title = f"{_title(item)} {suffix}".strip()
        weight = _weight(item, key, cases[name])
        tests[stem + suffix] = CollectedTest(stem + suffix, title, weight, hidden, key)


def _is_skipped(item: Any) -> bool:
    marks = ("__unittest_skip__", "__unittest_expecting_failure__")
    by_unittest = any(
        getattr(it, mark, False) for it in (item.cls, item.function) for mark in marks
    )
    return bool(by_unittest or evaluate_skip_marks(item) or evaluate_xfail_marks(item))


def _require_fixtures(item: Any, key: Key) -> None:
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
    own = [
        mark
        for mark in getattr(getattr(item, "callspec", None), "marks", ())
        if mark.name == "points"
    ]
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
