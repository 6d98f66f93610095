"""Describes a function by its source and all that it uses, so that an edit to it is noticed."""

import ast
import inspect
import sys
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from types import CodeType, FunctionType

from tilegrade.model.plan import stable_repr
from tilegrade.sandbox.child.syntax import all_code, first_line

_PLAIN = (int, float, str, bytes, range, set, frozenset, type(None))


def fingerprint(function: object) -> list[str]:
    """The same in every process and version of Python, until the code or its constants change."""
    return list(_describe(function, set()))


def _describe(value: object, seen: set[int]) -> Iterator[str]:
    if isinstance(value, _PLAIN):
        yield stable_repr(value)
    elif id(value) not in seen:
        seen.add(id(value))
        if isinstance(value, FunctionType) and not _is_library(value):
            yield _source(value.__code__)
        elif type(value).__module__.startswith("hypothesis"):
            yield repr(value)  # A strategy that is kept in a variable.
        for used in _used_by(value):
            yield from _describe(used, seen)


def _used_by(value: object) -> Iterator[object]:
    if isinstance(value, list | tuple):
        yield from value
    elif isinstance(value, dict):
        yield from (*value.keys(), *value.values())
    elif isinstance(value, partial):
        yield from (value.func, *value.args, *value.keywords.values())
    elif isinstance(value, FunctionType) and not _is_library(value):
        yield from (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
        yield from (cell.cell_contents for cell in value.__closure__ or ())
        names = sorted({name for code in all_code(value.__code__) for name in code.co_names})
        for found in (value.__globals__[name] for name in names if name in value.__globals__):
            yield found
            if inspect.ismodule(found) and found.__package__ == value.__globals__["__package__"]:
                yield from (vars(found)[name] for name in names if name in vars(found))
    elif isinstance(value, FunctionType):  # A decorator's wrapper, such as `composite` makes.
        enclosed = (cell.cell_contents for cell in value.__closure__ or ())
        yield from (inner for inner in enclosed if isinstance(inner, FunctionType))
    elif isinstance(value, type):
        yield from (method for method in vars(value).values() if isinstance(method, FunctionType))
    elif not inspect.ismodule(value):  # A cached function, a method, or a lazy strategy.
        for name in ("__wrapped__", "__func__", "function"):
            yield from filter(callable, [getattr(value, name, None)])


def _is_library(function: FunctionType) -> bool:
    package = str(function.__globals__.get("__name__")).partition(".")[0]
    return package in sys.stdlib_module_names or package.startswith(("hypothesis", "numpy"))


def _source(code: CodeType) -> str:
    """Each function that starts on the code's first line: several lambdas may share it."""
    path = Path(code.co_filename)
    text = path.read_bytes() if path.is_file() else b""
    return _functions_by_line(text).get(code.co_firstlineno, code.co_name)


@lru_cache(maxsize=16)
def _functions_by_line(text: bytes) -> dict[int, str]:
    lines = text.removeprefix(b"\xef\xbb\xbf").splitlines()
    found: dict[int, str] = {}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first = first_line(node)
            written = lines[first - 1 : node.end_lineno]
            written[-1] = written[-1][: node.end_col_offset]
            written[0] = written[0][node.col_offset :]
            found[first] = found.get(first, "") + repr(written)
    return found
