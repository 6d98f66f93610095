"""Runs a part's failing calls again under a recorder, and names the lines where they go wrong."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from math import sqrt

from msgspec.structs import replace

from tilegrade.examine.caller import Caller
from tilegrade.examine.loading import Loader
from tilegrade.examine.tracing.faults import general_fault, last_call
from tilegrade.examine.tracing.recorder import FEW_STEPS, MAX_STEPS, STEPS_IN_ALL, Recorder
from tilegrade.examine.tracing.slicing import Link, Slicer, Syntax
from tilegrade.model.calls import Call, FailureKind
from tilegrade.model.evidence import (
    MAX_SUSPECT_LINES,
    RAN_AND_FAILED,
    Outcome,
    SuspectLine,
    Trace,
    Verdict,
)
from tilegrade.model.picture import Moment, Replay
from tilegrade.model.plan import Plan
from tilegrade.model.recording import Fault, Observation, Recording
from tilegrade.model.settings import Part
from tilegrade.model.source import Place

_OTHER_CASES = 10  # Recorded beside a failing one, to tell the lines that right calls also run.
_MAX_MOMENTS = 60
_MAX_OBSERVATIONS = 80
_DECAY = 0.82  # Of a line's score, for each link between it and the fault.
_WORTH_NAMING = 0.4  # Of the best score.


def trace_failures(
    loader: Loader, part: Part, plan: Plan, verdicts: Sequence[Verdict]
) -> tuple[Trace, ...]:
    """Never raises. Lines move no score, so a failure to find them must not cost one either."""
    traces: list[Trace] = []
    with suppress(Exception):
        traces.extend(traces_of(loader, part, plan, verdicts))
    return tuple(traces)


def traces_of(
    loader: Loader, part: Part, plan: Plan, verdicts: Sequence[Verdict]
) -> Iterator[Trace]:
    shown = {check.id for check in part.checks if not check.hidden}
    verdicts = [verdict for verdict in verdicts if verdict.check in shown]
    failed = [verdict for verdict in verdicts if verdict.outcome in RAN_AND_FAILED]
    syntax = Syntax(loader.source)
    if part.has_tests:
        passed = [verdict for verdict in verdicts if verdict.outcome is Outcome.PASSED]
        yield from _of_tests(loader, part, plan.seed, failed, passed, syntax)
    elif failed := [verdict for verdict in failed if verdict.call]:
        with Caller(loader, part) as caller:
            caller.load_error(part.suites[0].function)
            caller.switch_to(loader.without_demos())
            yield from _of_calls(Recorder(caller, plan.parts[part.name]), failed, syntax)


def _general_trace(verdict: Verdict, fault: Fault, syntax: Syntax) -> Trace:
    return Trace((verdict.check,), _suspect_lines(fault, f"It {fault.text}", syntax))


def _of_tests(
    loader: Loader,
    part: Part,
    seed: int,
    failed: Sequence[Verdict],
    passed: Sequence[Verdict],
    syntax: Syntax,
) -> Iterator[Trace]:
    from tilegrade.examine.pytests.session import PytestSession  # It imports pytest.

    recordings, room = {}, MAX_STEPS
    with PytestSession(loader, part, seed) as session:
        tests = {test.id: test for test in session.tests}
        for verdict in (*failed[:_OTHER_CASES], *passed[:_OTHER_CASES]):
            recording = session.record(tests[verdict.check], room)
            if not recording.steps and verdict.outcome is Outcome.TIMED_OUT:
                break  # It ran into a limit that steps do not count, which is slow.
            recordings[verdict.check] = recording
            if sum(len(it.steps) for it in recordings.values()) > STEPS_IN_ALL:
                room = FEW_STEPS
    wrong, right = (
        [it for v in group if (it := recordings.get(v.check)) and it.steps and not it.stop]
        for group in (failed, passed)
    )
    for verdict in failed:
        failing, finding = recordings.get(verdict.check), verdict.finding
        if failing and finding and _fails_alike(failing, verdict):
            # A test may fail on something other than what its last call returned.
            said = rf"\b{re.escape(last_call(failing).function)}\(.*\) returned "
            others = [it for it in wrong if it is not failing], right
            is_about_it = failing.stop or re.search(said, finding.problem)
            if is_about_it and (fault := general_fault(failing, finding, syntax, others)):
                yield _general_trace(verdict, fault, syntax)


def _of_calls(recorder: Recorder, failed: Sequence[Verdict], syntax: Syntax) -> Iterator[Trace]:
    """The task traces the first failure. Later checks that fail in the same way share that."""
    first, trace = failed[0], recorder.part.task.trace
    assert first.call
    fault = None
    if trace and _fails_alike(recorder.record(first.call), first):
        fault = trace(first.call, recorder.record)
    if fault:
        recording, step = fault.seen[0].recording, fault.seen[0].step
        yield Trace(
            tuple(verdict.check for verdict in failed if _kind(verdict) == _kind(first)),
            _suspect_lines(fault, "This is where the call first goes wrong.", syntax),
            f"In {recording.call}, {recording.steps[step].place} {fault.text}",
            fault.replay and _shortened(fault.replay),
        )
        failed = [verdict for verdict in failed if _kind(verdict) != _kind(first)]
    for verdict in failed:
        if fault := _general(recorder, verdict, syntax):
            yield _general_trace(verdict, fault, syntax)


def _kind(verdict: Verdict) -> tuple[Outcome, bool]:
    diagnosis = verdict.finding and verdict.finding.diagnosis
    return verdict.outcome, diagnosis in ("wrong-type", "wrong-default", "state-between-calls")


def _shortened(replay: Replay) -> Replay:
    """The moments before the last few become one."""
    early, late = replay.moments[:-_MAX_MOMENTS], replay.moments[-_MAX_MOMENTS:]
    if not early:
        return replay
    board = {(row, column): label for moment in early for row, column, label in moment.writes}
    text = f"is the last of {len(early)} earlier steps, which leave the board like this."
    first = Moment(early[-1].place, text, tuple((*at, label) for at, label in board.items()))
    return replace(replay, moments=(first, *late))


def _fails_alike(recording: Recording, verdict: Verdict) -> bool:
    """Whether it ended as the graded call did. A long call may only have run out of steps."""
    if not recording.steps:
        return False
    if recording.stop and recording.stop.kind is FailureKind.TIMEOUT:
        is_recursion = verdict.finding and verdict.finding.diagnosis == "endless-recursion"
        return bool(is_recursion) or verdict.outcome in (Outcome.TIMED_OUT, Outcome.OUT_OF_MEMORY)
    return (recording.stop is None) == (verdict.outcome is Outcome.FAILED)


def _general(recorder: Recorder, verdict: Verdict, syntax: Syntax) -> Fault | None:
    def is_wrong(recording: Recording) -> bool:
        assert recording.call
        return check.judge(recorder.case_of(recording.call).case, recording.value) is not None

    assert verdict.call and verdict.finding
    check = next(it for it in recorder.part.checks if it.id == verdict.check)
    failing = recorder.record(verdict.call)
    if not _fails_alike(failing, verdict):
        return None
    if not failing.stop and (any(suite.play for suite in check.suites) or not is_wrong(failing)):
        return None
    # A task with a `trace` knows better than to blame the return of a whole structure.
    if failing.stop or recorder.part.task.trace:
        return general_fault(failing, verdict.finding, syntax)
    small = (suite for suite in check.suites if not suite.large)
    calls = (Call(it.function, case.args) for it in small for case in recorder.plans[it.name].cases)
    others = [it for it in map(recorder.record, islice(calls, _OTHER_CASES)) if not it.stop]
    wrong = [it for it in others if it is not failing and is_wrong(it)]
    right = [it for it in others if not is_wrong(it)]
    return general_fault(failing, verdict.finding, syntax, (wrong, right))


def _suspect_lines(fault: Fault, reason: str, syntax: Syntax) -> tuple[SuspectLine, ...]:
    """Ranks the lines behind a fault: one that feeds wrong steps, and few right ones, comes first.

    The fault's own line, with `reason`, is always among them.
    """
    slicer = cache(lambda recording: Slicer(recording, syntax))

    def counts(observations: Iterable[Observation]) -> Counter[Place]:
        return Counter(place for it in observations for place in slicer(it.recording).slice(it))

    links: dict[Place, tuple[Link, Place]] = {}
    for rank, seen in enumerate(fault.seen):
        behind = slicer(seen.recording).slice(seen)
        for place, link in behind.items():
            link = link._replace(distance=link.distance + min(rank, 1) + rank / 100)
            if place not in links or link < links[place][0]:
                links[place] = link, next(iter(behind))
    wrong, right = counts(_some(fault.wrong)), counts(_some(fault.right))
    # The Ochiai coefficient, but for a constant factor.
    scores = {
        place: (1 + wrong[place]) / sqrt(1 + wrong[place] + right[place]) * _DECAY**link.distance
        for place, (link, _) in links.items()
    }
    own, least = next(iter(links)), _WORTH_NAMING * max(scores.values())
    ranked = sorted(scores, key=lambda place: -scores[place])
    others = [place for place in ranked if place != own and scores[place] >= least]
    chosen = {own, *others[: MAX_SUSPECT_LINES - 1]}
    return tuple(
        SuspectLine(place, "trace", reason if place == own else _how(place, *links[place], syntax))
        for place in ranked
        if place in chosen
    )


def _some(observations: Sequence[Observation]) -> Sequence[Observation]:
    return observations[:: len(observations) // _MAX_OBSERVATIONS + 1]


def _how(place: Place, link: Link, fed: Place, syntax: Syntax) -> str:
    if place == fed:
        return "It takes part in the same step."
    if link.name:
        return f"It gives `{link.name}` a value that {fed} depends on."
    if syntax.is_branch(place):
        return f"It decides what runs on the way to {fed}."
    return f"What it does leads to {fed}."
