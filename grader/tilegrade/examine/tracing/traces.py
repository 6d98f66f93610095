"""Names the lines where a failing call goes wrong, from recordings of it and of others."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from math import sqrt

from tilegrade.examine.loading import Loader
from tilegrade.examine.tracing.slicing import Link, Slicer, Syntax
from tilegrade.model.calls import FailureKind
from tilegrade.model.evidence import (
    MAX_SUSPECT_LINES,
    Outcome,
    SuspectLine,
    Trace,
    Verdict,
)
from tilegrade.model.plan import Plan
from tilegrade.model.recording import Fault, Observation, Recording
from tilegrade.model.settings import Part
from tilegrade.model.source import Place

OTHER_CASES = 10  # Recorded beside a failing one, to tell the lines that right calls also run.
_MAX_OBSERVATIONS = 80
_DECAY = 0.82  # Of a line's score, for each link between it and the fault.
_WORTH_NAMING = 0.4  # Of the best score.


def trace_failures(
    loader: Loader, part: Part, plan: Plan, verdicts: Sequence[Verdict]
) -> tuple[Trace, ...]:
    """Never raises. Lines move no score, so a failure to find them must not cost one either."""
    shown = {check.id for check in part.checks if not check.hidden}
    traces: list[Trace] = []
    with suppress(Exception):
        traces.extend(part.traces(loader, plan, [it for it in verdicts if it.check in shown]))
    return tuple(traces)


def general_trace(verdict: Verdict, fault: Fault, syntax: Syntax) -> Trace:
    return Trace((verdict.check,), suspect_lines(fault, f"It {fault.text}", syntax))


def fails_alike(recording: Recording, verdict: Verdict) -> bool:
    """Whether it ended as the graded call did. A long call may only have run out of steps."""
    if not recording.steps:
        return False
    if recording.stop and recording.stop.kind is FailureKind.TIMEOUT:
        is_recursion = verdict.finding and verdict.finding.diagnosis == "endless-recursion"
        return bool(is_recursion) or verdict.outcome in (Outcome.TIMED_OUT, Outcome.OUT_OF_MEMORY)
    return (recording.stop is None) == (verdict.outcome is Outcome.FAILED)


def suspect_lines(fault: Fault, reason: str, syntax: Syntax) -> tuple[SuspectLine, ...]:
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
