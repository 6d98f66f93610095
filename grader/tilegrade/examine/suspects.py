"""Ranks the lines behind a fault: one that feeds wrong steps, and few right ones, comes first."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from math import sqrt

from tilegrade.examine.slicing import Link, Slicer, Syntax
from tilegrade.model.evidence import SuspectLine
from tilegrade.model.recording import Fault, Observation
from tilegrade.model.source import Place

MAX_LINES = 3
_MAX_OBSERVATIONS = 80
_DECAY = 0.82  # Of a line's score, for each link between it and the fault.
_WORTH_NAMING = 0.4  # Of the best score.


def suspect_lines(fault: Fault, reason: str, syntax: Syntax) -> tuple[SuspectLine, ...]:
    """The fault's own line, with `reason`, is always among them."""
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
    chosen = {own, *others[: MAX_LINES - 1]}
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
