"""Points imported tests at an edited copy of the student's code, which spares importing them."""

import marshal
import sys
from collections.abc import Collection, Iterable, Mapping
from types import FunctionType, ModuleType
from typing import Any

from ..folder import FOLDER


def test_modules(paths: Collection[str]) -> list[ModuleType]:
    files = {FOLDER.home + "/" + path for path in paths}
    modules = [module for module in list(sys.modules.values()) if type(module) is ModuleType]
    return [
        module
        for module in modules
        if str(vars(module).get("__file__")).replace("\\", "/") in files
    ]


def data_in(modules: Iterable[ModuleType], items: Iterable[Any]) -> bytes | None:
    """The tests' variables and parameters. None unless all are plain data."""
    data = [
        value
        for module in modules
        for name, value in vars(module).items()
        if not name.startswith("__")
        and not issubclass(type(value), FunctionType | ModuleType | type)
        if not type(value).__module__.startswith(("_pytest", "hypothesis", "builtin_function"))
    ]
    try:
        return marshal.dumps(
            [data, [item.callspec.params for item in items if hasattr(item, "callspec")]], 2
        )
    except ValueError:
        return None


def definitions(modules: Mapping[str, ModuleType]) -> dict[int, tuple[str, str | None, Any]]:
    """By id: where each of these modules, and each function and class of theirs, is."""
    found: dict[int, tuple[str, str | None, Any]] = {}
    for module_name, module in modules.items():
        found[id(module)] = module_name, None, module
        for name, value in vars(module).items():
            if callable(value):
                found[id(value)] = module_name, name, value
    return found


def rebind(tests: Iterable[ModuleType], old: Mapping[int, tuple[str, str | None, Any]]) -> None:
    for namespace in map(vars, tests):
        for variable, value in namespace.items():
            if id(value) in old:
                module_name, name, _ = old[id(value)]
                __import__(module_name)
                module = sys.modules[module_name]
                namespace[variable] = module if name is None else getattr(module, name, value)
