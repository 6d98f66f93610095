"""Loads each part's task, and checks both the task and the part's settings against it."""

import hashlib
import importlib
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from msgspec.structs import replace

from tilegrade.assignment.settings import BUILT_IN_TASKS, did_you_mean, find_task, mistake
from tilegrade.model.errors import InputError
from tilegrade.model.evidence import Finding
from tilegrade.model.settings import Assignment, Part, PartSettings, Settings
from tilegrade.model.task import Ask, Case, Check, Suite, Task, Trial, Trials, plain_copy

Judge = Callable[[Case, Any], Finding | None]


def load_parts(settings: Settings, path: Path) -> tuple[Part, ...]:
    parts = tuple(
        load_part(name, part, path) if part.tests is None else _load_tests(name, settings, path)
        for name, part in settings.parts.items()
        if part.credit != "off" and not part.by_hand
    )
    if not any(part.points for part in parts if not part.extra):
        kind = " automatic" if any(it.by_hand for it in settings.parts.values()) else ""
        problem = f'no{kind} points are required. Give a part credit = "required".'
        raise mistake(path, "parts", problem)
    return parts


def _load_tests(name: str, settings: Settings, path: Path) -> Part:
    from tilegrade.assignment.pytests.part import load_pytest_part

    return load_pytest_part(name, settings, path)


def load_part(name: str, settings: PartSettings, path: Path) -> Part:
    code = find_task(name, settings.task, path)
    task = _load_task(code)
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
    return Part(name, settings, replace(task, title=settings.title or task.title), code, checks)


def _load_task(code: Path) -> Task:
    task = getattr(import_task(code), "TASK", None)
    if not isinstance(task, Task):
        raise InputError(f"{code}: it has no task. End it with TASK = Task(...).")
    _check_task(task, code)
    return _with_checked_callbacks(task)


def _check_task(task: Task, code: Path) -> None:
    """Names the first field that is not of the kind that it should be."""

    def need(is_met: object, problem: str) -> None:
        if not is_met:
            raise InputError(f"{code}: {problem}")

    need(_is_list(task.functions, FunctionType), "give functions= a list of the stubs themselves.")
    need(_is_list(task.checks, Check), "give checks= a list of Checks.")
    earlier: list[str] = []
    for check in task.checks:
        where = f"check {check.id}:"
        need(check.id not in earlier, f"{where} two checks share this id. Give each its own.")
        need(check.suites and _is_list(check.suites, Suite), f"{where} give suites= a list.")
        need(callable(check.judge), f"{where} give judge= a function, without calling it.")
        need(
            _is_list(check.requires, str) and set(check.requires) <= set(earlier),
            f"{where} give requires= a list of ids, of checks that come before it.",
        )
        earlier.append(check.id)
    names = [function.__name__ for function in task.functions]
    suites = {suite for check in task.checks for suite in check.suites}
    need(len({suite.name for suite in suites}) == len(suites), "give each suite its own name.")
    for suite in suites:
        where = f"suite {suite.name}:"
        need(isinstance(suite.function, str), f"{where} give function= a stub's name, in quotes.")
        if suite.function not in names:
            problem = f"{suite.function} is not among the task's functions."
            raise InputError(f"{code}: {where} {problem} {did_you_mean(suite.function, names)}")
        need(
            suite.strategy is None or callable(suite.strategy),
            f"{where} give strategy= a function that returns the strategy, without calling it.",
        )


def _is_list(value: object, kind: type) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(item, kind) for item in value)


def _with_checked_callbacks(task: Task) -> Task:
    """Its callbacks get copies and have their results checked, so a slip cannot change a grade."""
    # Checks that share a judge go on sharing one, so that each case is judged once.
    judges = {id(check.judge): _checked_judge(check.judge) for check in task.checks}

    def explain(trial: Trial, finding: Finding, trials: Trials, ask: Ask) -> Finding:
        assert task.explain
        call = replace(trial.call, args=plain_copy(trial.call.args))
        copy = replace(trial, case=trial.case.copy(), call=call)
        better = task.explain(copy, finding, trials, ask)
        return better if isinstance(better, Finding) else finding

    checks = [replace(check, judge=judges[id(check.judge)]) for check in task.checks]
    return replace(task, checks=checks, explain=explain if task.explain else None)


def _checked_judge(judge: Judge) -> Judge:
    def checked(case: Case, value: Any) -> Finding | None:
        finding = judge(case.copy(), plain_copy(value))
        # A judge that answered True or False would pass every wrong answer, and fail the right.
        if finding is not None and not isinstance(finding, Finding):
            raise TypeError(
                f"a judge returned a {type(finding).__name__}, and must return None for a "
                "right answer or a Finding for a wrong one"
            )
        return finding

    return checked


def is_built_in(code: Path) -> bool:
    return code.parent == BUILT_IN_TASKS


def module_name(code: Path) -> str:
    """The name under which a task's file or folder is in `sys.modules`."""
    if is_built_in(code):
        return f"tilegrade.tasks.{code.name}"
    return f"tilegrade_task_{zlib.crc32(bytes(code)):08x}"


def import_task(code: Path, submodule: str = "") -> ModuleType:
    """Runs a task's file or folder afresh, or one more module of a folder that has been run."""
    name = module_name(code)
    if is_built_in(code):
        return importlib.import_module(f"{name}.{submodule}".rstrip("."))
    # Cached bytecode would litter the instructor's folder, and can miss a quick edit.
    was_off, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return importlib.import_module(f"{name}.{submodule}") if submodule else _run(code, name)
    except Exception as error:
        raise InputError(f"{describe_task_error(error, code)}. Correct the task.") from None
    finally:
        sys.dont_write_bytecode = was_off


def _run(code: Path, name: str) -> ModuleType:
    for loaded in [other for other in sys.modules if other.partition(".")[0] == name]:
        del sys.modules[loaded]
    importlib.invalidate_caches()
    module = sys.modules[name] = ModuleType(name)
    if code.is_dir():
        module.__path__, module.__package__ = [str(code)], name
        code /= "__init__.py"
    module.__file__ = str(code)
    exec(compile(code.read_bytes(), code, "exec"), vars(module))
    return module


def code_digest(*folders: Path) -> str:
    """A digest of the Python files in these folders."""
    paths = (path for folder in folders for path in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in paths)).hexdigest()[:32]


def task_files(assignment: Assignment) -> list[str]:
    """The instructor's own files that grading needs, by their paths from the assignment folder."""
    named = {*assignment.given, *assignment.starter}.union(*(it.files for it in assignment.parts))
    for code in (part.code for part in assignment.parts if not is_built_in(part.code)):
        named.update(file.relative_to(assignment.folder).as_posix() for file in files_of(code))
    return sorted(named)


def files_of(code: Path) -> list[Path]:
    """A task's file, or its folder's code and data, without caches or hidden files."""
    if not code.is_dir():
        return [code]
    return sorted(
        file
        for file in code.rglob("*")
        if file.is_file()
        if file.suffix == ".py"
        or not any(name.startswith((".", "__")) for name in file.relative_to(code).parts)
    )


def describe_task_error(error: BaseException, code: Path) -> str:
    """The task's own file and line, and what was raised there."""
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(code)]
    where = f"{own[-1].filename}: line {own[-1].lineno}" if own else code
    return f"{where}: {type(error).__name__}: {error}"
