"""Finds where a recorded call of any task goes wrong: a loop, a None, or a wrong value's return."""

import ast
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from tilegrade.examine.tracing.slicing import Slicer, StatementFacts, Syntax
from tilegrade.model.calls import FailureKind
from tilegrade.model.evidence import Finding
from tilegrade.model.recording import Aspect, Fault, Invocation, Observation, Recording

_MANY = 100  # Rounds of a loop, or calls within calls.


def general_fault(
    failing: Recording,
    finding: Finding,
    syntax: Syntax,
    others: tuple[Sequence[Recording], Sequence[Recording]] | None = None,
) -> Fault | None:
    """A wrong value is blamed on its `return` only if given `others`: wrong calls, and right."""
    if failing.stop and finding.diagnosis == "endless-recursion":
        return _endless_recursion(failing)
    if failing.stop and failing.stop.kind is FailureKind.TIMEOUT:
        if sum(frame.repeats for frame in finding.frames) > 1000:
            return _endless_recursion(failing)
        return _endless_loop(failing, finding, syntax)
    about_none = "None" in (failing.stop.message if failing.stop else finding.problem)
    if about_none and (fault := _none_returned(failing, syntax)):
        return fault
    call = last_call(failing)
    if failing.stop or not (others and call.returned) or _is_none(call):
        return None
    wrong, right = ([_result(it) for it in group if it.steps] for group in others)
    return Fault(f"is where {call} returns {call.returned.text}.", [_result(failing)], wrong, right)


def _endless_loop(recording: Recording, finding: Finding, syntax: Syntax) -> Fault | None:
    """Of the loops that were still running when the steps ran out, the one with most rounds.

    It must also be one that the graded call was in when it was stopped, far later.
    """
    stopped_at = filter(None, (syntax.at.get(frame.place) for frame in finding.frames))
    unfinished = {loop for statement in stopped_at for loop in statement.loops}
    rounds: Counter[int] = Counter()
    own: dict[Invocation, list[tuple[int, StatementFacts]]] = {
        call: [] for call in recording.steps[-1].invocation.stack()
    }
    for index, step in enumerate(recording.steps):
        if step.invocation in own and not step.resumes and (statement := syntax.at.get(step.place)):
            own[step.invocation].append((index, statement))
    for steps in filter(None, own.values()):
        for loop in (it for it in steps[-1][1].loops if it in unfinished or not finding.frames):
            inside = takewhile(lambda it: loop in it[1].loops, reversed(steps))  # noqa: B023
            if starts := [index for index, _ in inside if recording.steps[index].place == loop]:
                rounds[starts[0]] = len(starts)
    for start, count in rounds.most_common(1):
        if count >= _MANY:
            text = f"starts a loop that had gone round {count // 100 * 100:,} times and not ended."
            return Fault(text, [Observation(recording, start)])
    return None


def _endless_recursion(recording: Recording) -> Fault | None:
    stack = list(recording.steps[-1].invocation.stack())[::-1]
    if len(stack) < _MANY:
        return None
    callers = Counter(recording.steps[it.start - 1].place for it in stack[1:])
    place = callers.most_common(1)[0][0]
    chain = [it for it in stack[1:] if recording.steps[it.start - 1].place == place]
    shown = ", then ".join(map(str, chain[:3]))
    text = f"calls {shown}, and so on. A hundred calls later, it has not reached a base case."
    step = chain[min(2, len(chain) - 1)].start - 1
    return Fault(text, [Observation(recording, step, Aspect.ALL, tuple(chain[0].arguments))])


def _none_returned(recording: Recording, syntax: Syntax) -> Fault | None:
    """Follows a None that was returned, or that a crash met, back to the call that made it."""
    call: Invocation | None = last_call(recording)
    if recording.stop:
        behind = Slicer(recording, syntax).slice(Observation(recording, len(recording.steps) - 1))
        nones = (it for it in reversed(recording.invocations) if it.caller and _is_none(it))
        users = ((it, syntax.at.get(recording.steps[it.start - 1].place)) for it in nones)
        call = next(
            (it for it, by in users if by and by.place in behind and type(by.node) is not ast.Expr),
            None,
        )
    if not (call and _is_none(call)):
        return None
    while True:
        statement = syntax.at.get(recording.steps[call.end].place)
        node, last = statement and statement.node, call.children[-1] if call.children else None
        is_passed_on = isinstance(node, ast.Return) and isinstance(node.value, ast.Call)
        if not (is_passed_on and last and last.end == call.end - 1 and _is_none(last)):
            break
        call = last
    if isinstance(node, ast.Return):
        text = f"is where {call} returns None."
        return Fault(text, [Observation(recording, call.end)])
    text = (
        f"is the last line that {call} runs. The function then ends without reaching a `return`, "
        "so it gives back None."
    )
    return Fault(text, [Observation(recording, call.end, Aspect.PATH)])


def _is_none(call: Invocation) -> bool:
    return call.returned is not None and call.returned.text == "None"


def last_call(recording: Recording) -> Invocation:
    """A test also calls such methods as `__repr__`, to compare and describe what it got."""
    outermost = [it for it in reversed(recording.invocations) if not it.caller]
    return next((it for it in outermost if not it.function.startswith("__")), outermost[0])


def _result(recording: Recording) -> Observation:
    return Observation(recording, last_call(recording).end)
