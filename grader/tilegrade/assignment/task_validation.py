"""Validates a task, and wraps its callbacks so that a mistake in one cannot change a grade."""

from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any

from msgspec.structs import replace

from tilegrade.assignment.settings import did_you_mean
from tilegrade.model.errors import InputError
from tilegrade.model.evidence import Finding
from tilegrade.model.task import Ask, Case, Check, Suite, Task, Trial, Trials, plain_copy

Judge = Callable[[Case, Any], Finding | None]


def check_task(task: Task, code: Path) -> None:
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


def with_checked_callbacks(task: Task) -> Task:
    """The same task, whose callbacks get copies to work on and have their results checked."""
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
