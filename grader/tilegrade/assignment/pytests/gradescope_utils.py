"""The decorators of the gradescope-utils package, so that tests need it installed nowhere."""

from collections.abc import Callable
from types import ModuleType
from typing import Any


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
