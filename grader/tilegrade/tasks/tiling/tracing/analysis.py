"""Collects the mistakes and the right steps that are found in one recorded call."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tilegrade.tasks import Aspect, Invocation, Observation, Recording, Rows, Square, joined

from ..regions import Region
from .parameters import Reading, asked_in


class Mistake(NamedTuple):
    time: int  # The step at which it was sure.
    text: str  # Follows "line 3 ".
    seen: Sequence[Observation]
    marked: Sequence[Square] = ()
    outline: Region | None = None
    dot: Square | None = None
    within: Invocation | None = None  # The call whose own board it is about, if calls have those.


class Analysis:
    def __init__(self, recording: Recording, reading: Reading | None) -> None:
        self.recording, self.reading = recording, reading
        n, row, column = asked_in(recording)
        self.board, self.hole = Region(0, 0, 2**n, 2**n), (row, column)
        self.is_tiled = not recording.stop and bool(recording.value.tiled)
        self.mistakes: list[Mistake] = []
        self.right: list[Observation] = []

    def at(self, step: int, about: Aspect = Aspect.ALL, *parameters: str) -> Observation:
        return Observation(self.recording, step, about, parameters)

    def passing(self, call: Invocation, parameters: Iterable[str]) -> Observation:
        return self.at(call.start - 1, Aspect.ALL, *dict.fromkeys(parameters))

    def line(self, step: int) -> str:
        return str(self.recording.steps[step].place)

    @property
    def first_mistake(self) -> Mistake | None:
        return min(self.mistakes, key=lambda mistake: mistake.time, default=None)


def misfit_squares(rows: Rows, hole: Square) -> set[Square]:
    """Those, but for the hole, whose ID does not make exactly one L."""
    pieces: dict[str, list[Square]] = {}
    for square in Region(0, 0, len(rows), len(rows[0])).squares():
        if square != hole:
            pieces.setdefault(rows[square[0]][square[1]], []).append(square)
    return {square for piece in pieces.values() if not is_l(piece) for square in piece}


def wrong_squares(rows: Rows, hole: Square) -> set[Square]:
    """The misfits, and all with the hole's ID if it is not alone."""
    squares = Region(0, 0, len(rows), len(rows[0])).squares()
    alike = {(r, c) for r, c in squares if rows[r][c] == rows[hole[0]][hole[1]]}
    return misfit_squares(rows, hole) | (alike if len(alike) > 1 else set())


def is_l(squares: Iterable[Square]) -> bool:
    squares = list(squares)
    spans = [max(along) - min(along) for along in zip(*squares, strict=True)]
    return len(squares) == 3 and spans == [1, 1]


def commonest(rows: Rows) -> str:
    return Counter(label for row in rows for label in row).most_common(1)[0][0]


def listed(squares: Iterable[Square]) -> str:
    return joined(sorted(squares))
