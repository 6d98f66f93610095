"""Decides whether a given strategy survives every sequence of pieces.

If every board that the strategy can reach leads only to such boards, whichever piece comes, then
by induction on the number of pieces it never loses.
"""

from collections.abc import Callable, Sequence
from random import Random
from typing import Literal, NamedTuple

from tilegrade.mathematics.tris import EMPTY, TRIS, Board, Game, Move

MAX_BOARDS = 20_000
REPEATS = 3  # How many more times a proof asks about each position.

_SPOT_CHECKS = 100  # Positions that are asked again when there is no proof.
_BEAM = 16  # How many of the fullest boards the hunt for a loss follows.

Verdict = Literal["proved", "lost", "illegal", "inconsistent", "undecided"]
Position = tuple[Board, int]  # A board, and the piece to play.
Strategy = Callable[[Sequence[Position]], Sequence[object]]  # Answers many positions at once.


class Ruling(NamedTuple):
    """What `verify` found: a proof, or a sequence of pieces that shows the fault."""

    verdict: Verdict
    boards: int  # How many were reached. In a proof, the size of the closed set.
    height: int  # Of the tallest of them.
    pieces: Sequence[int] = ()  # A sequence that ends at the fault.
    moves: Sequence[Move] = ()  # Its legal moves.
    position: Position | None = None  # Where the fault is.
    answers: Sequence[object] = ()  # What the strategy said there.
    is_shortest: bool = True


def verify(strategy: Strategy, game: Game = TRIS, max_boards: int = MAX_BOARDS) -> Ruling:
    """Searches breadth first, so that the first fault found has the shortest sequence."""
    search = _Search(strategy, game)
    frontier = [EMPTY]
    while frontier and not search.fault and len(search.parents) <= max_boards:
        frontier = search.expand(frontier)
    if not frontier and not search.fault:
        return search.contradiction(list(search.answers) * REPEATS) or search.ruling("proved")

    # A weak strategy can take more pieces to lose than a full search can follow.
    is_shortest = search.fault is not None
    for _ in range(max_boards // 4 // _BEAM):
        if frontier and not search.fault:
            frontier = search.expand(sorted(frontier, key=int.bit_count)[-_BEAM:])
    doubts = list(search.answers)[:_SPOT_CHECKS]
    if not search.fault:
        return search.contradiction(doubts) or search.ruling("undecided")
    fault = search.fault._replace(is_shortest=is_shortest)
    if fault.verdict == "illegal":
        return fault
    return search.contradiction(doubts + search.path(fault.position)) or fault


class _Search:
    """Follows the strategy from the empty board, and remembers how it reached each board."""

    def __init__(self, strategy: Strategy, game: Game) -> None:
        self.strategy = strategy
        self.game = game
        self.parents: dict[Board, Position | None] = {EMPTY: None}
        self.answers: dict[Position, Move] = {}
        self.fault: Ruling | None = None

    def expand(self, boards: list[Board]) -> list[Board]:
        """The new boards that are one piece on from these. It stops at a fault."""
        positions = [(board, piece) for board in boards for piece in self.game.pieces]
        fresh = []
        for position, answer in zip(positions, self.strategy(positions), strict=True):
            move = self.game.as_move(position[1], answer)
            if move is None:
                self.fault = self.ruling("illegal", position, answer)
                break
            self.answers[position] = move
            after = self.game.drop(*position, move)
            if after is None:
                self.fault = self.ruling("lost", position, move)
                break
            if after not in self.parents:
                self.parents[after] = position
                fresh.append(after)
        return fresh

    def contradiction(self, positions: list[Position]) -> Ruling | None:
        """Asks again in another order, to expose chance, or memory of earlier calls."""
        Random(0).shuffle(positions)
        changed = [
            (len(self.path(position)), position, answer)
            for position, answer in zip(positions, self.strategy(positions), strict=True)
            if self.game.as_move(position[1], answer) != self.answers[position]
        ]
        if not changed:
            return None
        _, position, answer = min(changed, key=lambda change: change[:2])
        return self.ruling("inconsistent", position, self.answers[position], answer)

    def path(self, position: Position | None) -> list[Position]:
        positions = []
        while position:
            positions.append(position)
            position = self.parents[position[0]]
        return positions[::-1]

    def ruling(
        self, verdict: Verdict, position: Position | None = None, *answers: object
    ) -> Ruling:
        path = self.path(position)
        return Ruling(
            verdict,
            len(self.parents),
            self.game.stack_height(max(self.parents)),
            [piece for _, piece in path],
            [self.answers[step] for step in path if step in self.answers],
            position,
            answers,
        )
