"""A pytest plugin that runs a course's ordinary tests through pytest-prairielearn-grader.

The student's module, named by $STUDENT_MODULE, becomes a stand-in whose functions are called in
that grader's sandbox. All the tests share one sandbox, which is its fastest way.
"""

import os
import sys
from functools import partial
from types import ModuleType
from typing import Any

import pytest

_sandboxes: list[Any] = []


def _call(name: str, *args: Any, **options: Any) -> Any:
    return _sandboxes[-1].query_function(name, *args, **options)


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return partial(_call, name)


sys.modules[os.environ["STUDENT_MODULE"]] = _StandIn(os.environ["STUDENT_MODULE"])


@pytest.fixture(autouse=True)
def _use_sandbox(module_sandbox: Any) -> None:
    _sandboxes.append(module_sandbox)


def pytest_itemcollected(item: pytest.Item) -> None:
    item.add_marker(pytest.mark.grading_data(name=item.name, points=1))
