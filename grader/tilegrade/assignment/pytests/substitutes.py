"""Our own versions of some of pytest's fixtures, and of gradescope-utils' decorators.

This module is a pytest plugin. Its temporary files lie where student code sees them. With its
decorators, tests need gradescope-utils installed nowhere.
"""

import logging
import os
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import pytest


def _new_folder(name: str = "", numbered: bool = True) -> Path:
    os.makedirs(tempfile.gettempdir(), exist_ok=True)
    return Path(tempfile.mkdtemp())


@pytest.fixture
def tmp_path() -> Path:
    return _new_folder()


@pytest.fixture(scope="session")
def tmp_path_factory() -> Any:
    return SimpleNamespace(mktemp=_new_folder, getbasetemp=lambda: Path(tempfile.gettempdir()))


@pytest.fixture
def tmpdir() -> Any:
    from _pytest.compat import legacy_path

    return legacy_path(_new_folder())


@pytest.fixture
def caplog(request: Any) -> Any:
    from _pytest import logging as logs

    with logs.catching_logs(logs.LogCaptureHandler()) as handler:
        handler.setFormatter(logging.Formatter(logs.DEFAULT_LOG_FORMAT))
        request.node.stash[logs.caplog_handler_key] = handler
        request.node.stash[logs.caplog_records_key] = {"call": handler.records}
        yield (fixture := pytest.LogCaptureFixture(request.node, _ispytest=True))
        fixture._finalize()


@pytest.fixture
def subtests() -> Any:
    """The first that fails ends the test, which is all or nothing."""
    return SimpleNamespace(test=lambda *message, **values: nullcontext())


def _marking(attribute: str, default: object = None) -> Callable[..., Any]:
    def with_value(value: object = default, *more: object, **options: object) -> Any:
        def mark(test: Any) -> Any:
            setattr(test, attribute, value)
            return test

        return mark

    return with_value


def _leaderboard(*column: object, **options: object) -> Any:
    def mark(test: Any) -> Any:
        def run(self: Any) -> Any:
            return test(self, set_leaderboard_value=lambda value: None)

        run.__name__, run.__doc__ = test.__name__, test.__doc__
        vars(run).update(vars(test))
        return run

    return mark


def gradescope_modules() -> dict[str, ModuleType]:
    package = "gradescope_utils.autograder_utils"
    contents: dict[str, dict[str, Any]] = {
        "gradescope_utils": {},
        package: {},
        f"{package}.decorators": {
            "weight": _marking("__weight__"),
            "number": _marking("__number__"),
            "tags": _marking("__tags__"),
            "visibility": _marking("__visibility__"),
            "hide_errors": _marking("__hide_errors__", default=True),
            "partial_credit": _marking("__partial_credit__"),
            "leaderboard": _leaderboard,
        },
        f"{package}.files": {"check_submitted_files": lambda *paths, **options: []},
        f"{package}.json_test_runner": {"JSONTestRunner": None},
    }
    modules = {name: ModuleType(name) for name in contents}
    for name, module in modules.items():
        vars(module).update(contents[name], __path__=[])
        if parent := modules.get(name.rpartition(".")[0]):
            setattr(parent, name.rpartition(".")[2], module)
    return modules
