"""Drives pytest one test at a time. It is configured once for each process, and writes nothing."""

import inspect
import os
import unittest
import warnings
from argparse import ArgumentError
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any
from unittest.mock import patch

import pytest
from _pytest.config import _prepareconfig, default_plugins, essential_plugins, parse_warning_filter
from _pytest.fixtures import FixtureManager, getfixturemarker
from _pytest.runner import SetupState

from tilegrade.assignment.pytests import substitutes
from tilegrade.assignment.pytests.importing import CODE_FOLDER, CourseImporter
from tilegrade.assignment.pytests.process import steady_settings

_PLUGINS = ("python", "unittest", "capture", "skipping", "monkeypatch", "recwarn", "assertion")
_CONFTEST = "course:"
_HYPOTHESIS_SETTINGS = "_hypothesis_internal_use_settings"

# A test's file, its name with its class, and which of its cases it is. Unlike pytest's own ids,
# these are the same whatever the student's code is.
Key = tuple[str, str, int]


@cache
def _config() -> pytest.Config:
    arguments = ["-c", os.devnull, "--rootdir", os.sep, "--noconftest", "-s", "--assert=plain"]
    wanted = (*essential_plugins, *_PLUGINS)
    arguments += [f"-pno:{name}" for name in default_plugins if name not in wanted]
    alone = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "", "PYTEST_PLUGINS": ""}
    with patch.dict(os.environ, alone):
        config = _prepareconfig(arguments, [substitutes])
    config._do_configure()
    return config


class _Fixtures(FixtureManager):
    """pytest searches every attribute of every plugin. That would be most of a student's cost."""

    def pytest_plugin_registered(self, plugin: Any, plugin_name: str) -> None:
        if plugin_name.startswith(_CONFTEST):
            super().pytest_plugin_registered(plugin, plugin_name)
        elif isinstance(plugin, ModuleType) and (found := _only_fixtures(plugin)):
            super().pytest_plugin_registered(found, plugin_name)


@cache
def _only_fixtures(plugin: ModuleType) -> ModuleType | None:
    found = {name: value for name, value in vars(plugin).items() if getfixturemarker(value)}
    vars(holder := ModuleType(plugin.__name__)).update(found)
    return holder if found else None


class _TestFile(pytest.Module):
    imported: Any

    def _getobj(self) -> Any:
        return self.imported


@contextmanager
def collected(importer: CourseImporter, path: str) -> Iterator[dict[Key, Any]]:
    """Imports a test file afresh, and gives its tests. Raises whatever importing it does."""
    config = _config()
    plugins = config.pluginmanager
    with importer.installed(), ExitStack() as stack:
        for folder in reversed(PurePosixPath(path).parents):
            if importer.has(conftest := str(folder / "conftest.py")):
                stack.callback(plugins.unregister, module := importer.import_path(conftest))
                _add_options(module, config)
                plugins.register(module, f"{_CONFTEST}{folder}")
        module = importer.import_path(path)
        session = pytest.Session.from_config(config)
        stack.callback(plugins.unregister, session)
        stack.callback(plugins.unregister, name="funcmanage")
        session._setupstate, session._fixturemanager = SetupState(), _Fixtures(session)
        stack.callback(_tear_down, session)
        file = _TestFile.from_parent(session, path=Path(CODE_FOLDER, path), nodeid=path)
        file.imported = module
        items = list(_items(file))
        config.hook.pytest_collection_modifyitems(session=session, config=config, items=items)
        cases: Counter[str] = Counter()
        by_key = {}
        for item in items:
            name = item.parent.nodeid.partition("::")[2] + "::" + item.originalname
            by_key[path, name.lstrip(":"), cases[name]] = item
            cases[name] += 1
            _steady(item)
        yield by_key


def _add_options(conftest: ModuleType, config: pytest.Config) -> None:
    """The configuration outlasts each import of the file, and refuses an option that it has."""
    if add := vars(conftest).pop("pytest_addoption", None):
        offered = {"parser": config._parser, "pluginmanager": config.pluginmanager}
        with suppress(ValueError, ArgumentError):
            add(*(offered[name] for name in inspect.signature(add).parameters))


def _items(collector: Any) -> Iterator[Any]:
    for node in collector.collect():
        yield from [node] if isinstance(node, pytest.Item) else _items(node)


def _tear_down(session: Any) -> None:
    try:
        session._setupstate.teardown_exact(None)
    except KeyboardInterrupt:
        raise
    except BaseException:  # Every verdict is in, and the student's process may have gone.
        pass


def _steady(item: Any) -> None:
    """A test's own Hypothesis settings may ask for a deadline or a database."""
    for owner, name in ((item.function, _HYPOTHESIS_SETTINGS), (item.cls, "settings")):
        if type(chosen := getattr(owner, name, None)).__module__.startswith("hypothesis"):
            setattr(owner, name, steady_settings(chosen))


class _FirstError(unittest.TestResult):
    def __init__(self) -> None:
        super().__init__()
        self.failfast = True
        self.error: BaseException | None = None

    def addError(self, test: Any, err: Any) -> None:
        self.error = self.error or err[1]

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.addError(test, err)

    def addSkip(self, test: Any, reason: str) -> None:
        self.error = self.error or unittest.SkipTest(reason)


def _call(item: Any) -> BaseException | None:
    if item.cls and issubclass(item.cls, unittest.TestCase):
        item.instance.run(result := _FirstError())
        return result.error
    if inspect.iscoroutinefunction(item.obj):
        arguments = {name: item.funcargs[name] for name in item._fixtureinfo.argnames}
        __import__("asyncio").run(item.obj(**arguments))
    else:
        item.runtest()
    return None


def run_test(item: Any, following: Any = None) -> BaseException | None:
    """What the test raised, if it did not pass. Fixtures that `following` shares are kept."""
    state, error = item.session._setupstate, None
    try:
        item._initrequest()
        state.setup(item)
        with warnings.catch_warnings():
            for mark in item.iter_markers("filterwarnings"):
                for text in mark.args:
                    warnings.filterwarnings(*parse_warning_filter(text, escape=False))
            error = _call(item)
    except BaseException as raised:
        error = raised
    try:
        state.teardown_exact(following)
    except BaseException as raised:
        error = error or raised
    if type(error) is KeyboardInterrupt:  # The user's. A student's arrives as a subclass.
        raise error
    return error
