"""Decides what student code may do with an object of the tests' own. All else is refused.

Whatever an allowed operation returns is judged by the same rules, so none leads on to a frame,
a module, a file or a test case.
"""

import datetime
import io
import operator
import random
import re
import sys
from collections.abc import Iterator
from enum import Enum
from functools import cache, cmp_to_key, partial
from types import (
    BuiltinFunctionType,
    FunctionType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any
from unittest import TestCase
from unittest.mock import Mock, NonCallableMock

from tilegrade.assignment.pytests.importing import is_course_class
from tilegrade.sandbox.child.boundary.copies import class_name
from tilegrade.sandbox.child.boundary.proxies import OPERATORS

_FUNCTIONS: tuple[type, ...] = (FunctionType, BuiltinFunctionType, MethodType, partial)
_FUNCTIONS += (operator.attrgetter, operator.itemgetter, operator.methodcaller)
_FUNCTIONS += (MethodWrapperType, type(cache(id)), type(cmp_to_key(max)))
# Library classes whose public attributes are all harmless.
_VALUES = (SimpleNamespace, random.Random, re.Match, Enum, tuple, datetime.date)
_ITERATION = frozenset(["__iter__", "__next__", "send", "close"])
_STREAM = frozenset(
    "read read1 readline readlines readinto write writelines seek tell flush close closed "  # noqa: SIM905
    "readable writable seekable isatty truncate getvalue encoding mode name".split()
)
_LABELS = ("__name__", "__qualname__", "__doc__")
_MOCK_CONTROLS = frozenset(
    [*dir(Mock), "return_value", "side_effect", "method_calls", "await_count", "await_args"]
)
# Modules whose functions the sandbox may use its own copies of.
_SHARED_MODULES = ("builtins", "math", "_operator", "operator", "cmath", "statistics")


def may_use(value: object, name: str) -> bool:
    """Whether student code may read that attribute, or call that special method."""
    kind, is_public = type(value), not name.startswith("_")
    if isinstance(value, type):
        is_open = is_course_class(value) and not issubclass(value, TestCase)
        is_member = is_open and issubclass(value, Enum) and name in value.__members__
        is_member |= is_open and is_public and name in vars(value)
        is_maker = name == "__call__" and (is_open or issubclass(value, Exception))
        return is_member or is_maker or name in _LABELS
    if isinstance(value, TestCase | ModuleType):
        return False
    if isinstance(value, NonCallableMock):
        is_control = name in _MOCK_CONTROLS or name.startswith("assert")
        return name in OPERATORS or name == "__class__" or (is_public and not is_control)
    if isinstance(value, _FUNCTIONS):
        is_added = kind is FunctionType and is_public and name in vars(value)
        return name in OPERATORS or name in _LABELS or is_added
    if is_course_class(kind):
        return (
            name in OPERATORS
            or (name == "__init__" and _defines(kind, name))
            or (is_public and (_defines(kind, name) or _inherits(value, name)))
        )
    if _is_stream(value):
        return name in _STREAM or name in OPERATORS
    if isinstance(value, Iterator):
        return name in _ITERATION
    if isinstance(value, _VALUES) or _is_numpy_generator(kind):
        return is_public or name in OPERATORS
    is_error = isinstance(value, BaseException)
    return name in ("__repr__", "__str__", "__hash__") or (is_error and name == "args")


def may_set(value: object, name: str) -> bool:
    """Data may be changed, as in one process. A method may not be replaced."""
    is_data = not name.startswith("_") and not callable(getattr(value, name, None))
    if isinstance(value, type):  # As a decorator does.
        return is_data and is_course_class(value) and not issubclass(value, TestCase)
    return is_data and (is_record(value) or type(value) is FunctionType)


def is_record(value: object) -> bool:
    """Whether it is an ordinary object of the tests', which may be listed and copied."""
    is_own = is_course_class(type(value)) or isinstance(value, SimpleNamespace)
    return is_own and not isinstance(value, TestCase | NonCallableMock)


def is_function(value: object) -> bool:
    return isinstance(value, _FUNCTIONS) and not isinstance(value, NonCallableMock)


def is_understood(value: object) -> bool:
    """False for a library's object that has no rule here, and so cannot be used at all."""
    known = (*_FUNCTIONS, type, TestCase, NonCallableMock, Iterator, BaseException, SimpleNamespace)
    return isinstance(value, known) or is_course_class(type(value)) or _is_stream(value)


def shared_name(value: Any) -> str | None:
    """Where a standard function is, such as "builtins:len" or "builtins:str.upper"."""
    if not callable(value) or type(value).__module__ != "builtins" or type(value) is type:
        return None
    owner = getattr(value, "__objclass__", value)
    module, name = getattr(owner, "__module__", None), getattr(value, "__qualname__", "")
    if module not in _SHARED_MODULES:
        return None
    found: Any = sys.modules[module]
    for part in name.split("."):
        found = getattr(found, part, None)
    return f"{module}:{name}" if found is value else None


def _is_numpy_generator(kind: type) -> bool:
    return class_name(kind) in ("numpy.Generator", "numpy.RandomState")


def _is_stream(value: object) -> bool:
    return isinstance(value, io.IOBase) or type(value).__module__ == "tempfile"


def _defines(kind: type, name: str) -> bool:
    """Whether the name is the course's own, and not one of a library's class that it extends."""
    owner = next((base for base in kind.__mro__ if name in vars(base)), None)
    return owner is None or is_course_class(owner)


def _inherits(value: object, name: str) -> bool:
    if _is_stream(value):
        return name in _STREAM
    return isinstance(value, (*_VALUES, list, dict, set, Exception))
