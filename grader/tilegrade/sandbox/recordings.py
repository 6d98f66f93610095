"""Reads a child's recording. Student code could have written any of it, so nothing is trusted."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from tilegrade.model.recording import Invocation, LineStep, Recording, Rows, Value, Write
from tilegrade.sandbox.replies import Number, Spot, Text


class _Step(Spot, frozen=True):
    call: Number
    resumes: bool


class _Call(Struct, frozen=True):
    function: Text
    caller: Number | None
    start: Number
    arguments: dict[Text, Value]
    returned: Value | None = None


class _Recording(Struct, frozen=True):
    steps: Annotated[list[_Step], Meta(max_length=100_000)]
    calls: list[_Call]
    tables: list[tuple[Number, Rows]]
    writes: list[Write]


def read_recording(text: object) -> Recording:
    """An empty one, if it is not well formed."""
    try:
        return _linked(msgspec.json.decode(str(text), type=_Recording))
    except (msgspec.DecodeError, LookupError, ValueError):
        return Recording((), (), (), ())


def _linked(raw: _Recording) -> Recording:
    calls: list[Invocation] = []
    for it in raw.calls:
        if it.start >= len(raw.steps):  # It was cut off before its first line.
            break
        caller = None if it.caller is None else calls[it.caller]
        calls.append(Invocation(it.function, it.arguments, it.returned, caller, it.start, it.start))
        if caller:
            caller.children.append(calls[-1])
    steps = [LineStep(it.place, calls[it.call], it.resumes) for it in raw.steps]
    for index, step in enumerate(steps):
        step.invocation.end = index
    for call in reversed(calls):
        if call.caller:
            call.caller.end = max(call.caller.end, call.end)
    return Recording(steps, calls, raw.tables, raw.writes)
