"""Stores a plan as JSON, keeping tuples and large integers."""

import json
from typing import Any

import msgspec

from tilegrade.model.calls import Call
from tilegrade.model.errors import InputError
from tilegrade.model.plan import Confirmable, Plan, SuitePlan
from tilegrade.model.settings import Assignment
from tilegrade.model.task import Case
from tilegrade.sandbox.child.values import from_json, to_json

PLAN_FORMAT = 1
PUBLIC_PLAN_FILE = "public-plan.json"


def encode_plan(plan: Plan) -> bytes:
    parts = {
        part: {
            name: {
                "recipe": suite.recipe,
                "cases": [_case_as_json(case) for case in suite.cases],
                "spares": [_case_as_json(case) for case in suite.spares],
                **({"strategy": suite.strategy} if suite.strategy else {}),
                # A public plan is kept beside the code, and would go stale with every edit.
                **({"code": suite.code} if suite.code and plan.seed else {}),
            }
            for name, suite in suites.items()
        }
        for part, suites in plan.parts.items()
    }
    document = {"format": PLAN_FORMAT, "seed": plan.seed, "parts": parts}
    if plan.confirmable:
        document["confirmable"] = msgspec.to_builtins(plan.confirmable)
    return json.dumps(document, separators=(",", ":")).encode() + b"\n"


def decode_plan(data: bytes) -> Plan:
    try:
        document = json.loads(data)
        if document["format"] != PLAN_FORMAT:
            raise InputError("the stored cases are from a newer tilegrade. Upgrade this one.")
        parts = {
            part: {name: _suite(suite) for name, suite in suites.items()}
            for part, suites in document["parts"].items()
        }
        confirmable = msgspec.convert(document.get("confirmable", {}), dict[str, Confirmable])
        return Plan(msgspec.convert(document["seed"], int), parts, confirmable)
    except (ValueError, TypeError, LookupError, AttributeError, msgspec.ValidationError):
        raise InputError("the stored cases are damaged. Get a fresh copy.") from None


def listed_calls(assignment: Assignment, plan: Plan) -> list[Call]:
    """Every call that a right submission receives, in order, but for those of played cases."""
    return [
        Call(suite.function, case.args)
        for part in assignment.parts
        for suite in part.suites
        if not suite.play
        for case in plan.parts[part.name][suite.name].cases
    ]


def as_stored(case: Case) -> Case:
    """The case as a regrade will read it. Raises TypeError if it is not plain data."""
    return _cases([_case_as_json(case)])[0]


def _case_as_json(case: Case) -> list[Any]:
    args = to_json(list(case.args), built_in_types_only=True)  # No others can be sent to a sandbox.
    return [args] if case.answer is None else [args, to_json(case.answer)]


def _suite(document: dict[str, Any]) -> SuitePlan:
    cases, spares = _cases(document["cases"]), _cases(document["spares"])
    digests = (document.get(key, "") for key in ("strategy", "code"))
    return SuitePlan(document["recipe"], cases, spares, *digests)


def _cases(documents: list[Any]) -> tuple[Case, ...]:
    return tuple(
        Case(tuple(from_json(args, _refuse)), *(from_json(value, _refuse) for value in answer))
        for args, *answer in documents
    )


def _refuse(type_name: str, text: str) -> None:
    raise TypeError(
        f"a case or answer holds {text}. Use numbers, text, None, lists, tuples, sets and dicts"
    )
