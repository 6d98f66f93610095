"""Loads each part's task, by name or from a file, and holds the settings against it."""

import importlib
import os
import sys
from pathlib import Path
from types import ModuleType

from tilegrade.assignment.settings import did_you_mean, mistake
from tilegrade.assignment.task_rules import check_task, guarded_task
from tilegrade.model.errors import InputError
from tilegrade.model.settings import Part, PartSettings, Settings
from tilegrade.model.task import Task

_BUILT_IN_TASKS = Path(__file__).resolve().parent.parent / "tasks"


def load_parts(settings: Settings, path: Path) -> tuple[Part, ...]:
    parts = tuple(
        load_part(name, part, path) for name, part in settings.parts.items() if part.credit != "off"
    )
    if not any(part.points for part in parts if not part.extra):
        raise mistake(path, "parts", 'no points are required. Give a part credit = "required".')
    return parts


def load_part(name: str, settings: PartSettings, path: Path) -> Part:
    task, code = _load_task(settings.task or name, path, f"parts.{name}.task")
    suites = {suite.name for check in task.checks for suite in check.suites}
    for table, given, known, noun in (
        ("points", settings.points, [check.id for check in task.checks], "check"),
        ("cases", settings.cases, sorted(suites), "set of cases"),
    ):
        for key in given:
            if key not in known:
                problem = f"there is no such {noun}. {did_you_mean(key, known)}"
                raise mistake(path, f"parts.{name}.{table}.{key}", problem)
    if not settings.points:
        raise mistake(path, f"parts.{name}.points", 'list a check, or set credit = "off".')
    checks = tuple(check for check in task.checks if check.id in settings.points)
    return Part(name, settings, task, code, checks)


def _load_task(name: str, path: Path, key: str) -> tuple[Task, Path]:
    if name.endswith(".py"):
        code = path.parent / name
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise mistake(path, key, "a task's file must be inside the assignment folder.")
        if not code.is_file():
            raise mistake(path, key, f"{code} does not exist. Put the task's file there.")
        module = _run_file(code)
    else:
        code = _BUILT_IN_TASKS / name
        built_in = sorted(entry for entry in os.listdir(_BUILT_IN_TASKS) if entry.isalpha())
        if name not in built_in:
            problem = f"{name!r} is neither a .py file nor built in. {did_you_mean(name, built_in)}"
            raise mistake(path, key, problem)
        module = importlib.import_module(f"tilegrade.tasks.{name}")
    task = getattr(module, "TASK", None)
    if not isinstance(task, Task):
        raise InputError(f"{code}: it has no task. End it with TASK = Task(...).")
    check_task(task, code)
    return guarded_task(task), code


def _run_file(code: Path) -> ModuleType:
    module = ModuleType(f"tilegrade_task_{code.stem}")
    module.__file__ = str(code)
    sys.modules[module.__name__] = module  # Dataclasses look their module up here.
    try:
        exec(compile(code.read_bytes(), code, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"{describe_task_error(error, code)}. Correct the task.") from None
    return module


def describe_task_error(error: BaseException, code: Path) -> str:
    """The task's own file and line, and what was raised there."""
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(code)]
    where = f"{own[-1].filename}: line {own[-1].lineno}" if own else code
    return f"{where}: {type(error).__name__}: {error}"
