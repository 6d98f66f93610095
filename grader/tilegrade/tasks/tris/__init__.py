"""Part 3: a strategy for Tris, with credit in steps up to a proof that it never loses."""

from __future__ import annotations

from itertools import cycle, islice, product
from typing import TYPE_CHECKING

from tilegrade.mathematics.tris import TRIS
from tilegrade.tasks import Args, Ask, Case, Check, Finding, Suite, Task

from .games import play_every_sequence, play_pieces

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

OPENING_LENGTH = 4  # Too few pieces to reach the top, so only an illegal move can fail.
REPEATING_LENGTH = 300
RANDOM_LENGTH = 1000


def tris_move(rows: tuple[str, ...], piece: int) -> tuple[int, int]:
    """Return (orientation, column) for the next piece in a game of Tris.

    The board is 8 wide and 15 high. `rows` holds its occupied rows from the
    bottom up, such as ("###..##.", "#......."). `column` is where the piece's
    leftmost square goes, from 0. The orientations are:

        piece 1:  0 #   1 ###      piece 2:  0 ##   1 ##   2 .#   3 #.
                    #                          #.     .#     ##     ##
                    #

    The same rows and piece must always get the same move. If you compute a
    table, do it in the first call and keep it: code outside a function gets
    less time.
    """
    raise NotImplementedError


def _play_opening(case: Case, ask: Ask) -> Finding | None:
    return play_pieces(map(int, case.args[0]), ask, f"the pieces {case.args[0]}")


def _play_repeating(case: Case, ask: Ask) -> Finding | None:
    pieces = islice(cycle(map(int, case.args[0])), REPEATING_LENGTH)
    return play_pieces(pieces, ask, f"the sequence {case.args[0]}, repeated")


def _play_random(case: Case, ask: Ask) -> Finding | None:
    pieces = islice(TRIS.random_pieces(case.args[0]), RANDOM_LENGTH)
    return play_pieces(pieces, ask, f"the random game with seed {case.args[0]}")


def _mixed_sequences() -> SearchStrategy[Args]:
    from hypothesis import strategies

    sequences = strategies.lists(strategies.sampled_from("12"), min_size=4, max_size=8).map("".join)
    return strategies.tuples(sequences.filter(lambda sequence: len(set(sequence)) == 2))


def _seeds() -> SearchStrategy[Args]:
    from hypothesis import strategies

    return strategies.tuples(strategies.sampled_from(range(2, 10**9)))


def _verdict(_: Case, finding: Finding | None) -> Finding | None:
    return finding


def _step(check_id: str, title: str, suite: Suite, *requires: str) -> Check:
    return Check(id=check_id, title=title, suites=(suite,), judge=_verdict, requires=requires)


# Only boards from a strategy's own play are asked about, since a table of those is a fair answer.
_OPENINGS = Suite(
    name="openings",
    function="tris_move",
    boundary=[("".join(pieces),) for pieces in product("12", repeat=OPENING_LENGTH)],
    play=_play_opening,
)
_TROPELS, _TREEBS = (
    Suite(name=name, function="tris_move", boundary=[(piece,)], play=_play_repeating, size=1)
    for name, piece in (("tropels", "1"), ("treebs", "2"))
)
_REPEATING = Suite(
    name="repeating",
    function="tris_move",
    boundary=[("12",), ("122",), ("112",)],
    strategy=_mixed_sequences,
    drawn=3,
    spares=0,
    play=_play_repeating,
    size=2,
)
_RANDOM = Suite(
    name="random",
    function="tris_move",
    boundary=[(1,)],
    strategy=_seeds,
    drawn=2,
    spares=0,
    play=_play_random,
    size=3,
)
_EVERY = Suite(name="every", function="tris_move", boundary=[()], play=play_every_sequence, size=4)

TASK = Task(
    title="Tris",
    functions=(tris_move,),
    checks=(
        _step("legal-moves", f"The first {OPENING_LENGTH} moves are always legal", _OPENINGS),
        _step("only-tropels", f"It survives {REPEATING_LENGTH} Tropels", _TROPELS),
        _step("only-treebs", f"It survives {REPEATING_LENGTH} Treebs", _TREEBS),
        _step("repeating-sequences", "It survives sequences that repeat", _REPEATING),
        _step("random-games", f"It survives random games of {RANDOM_LENGTH:,} pieces", _RANDOM),
        _step("every-sequence", "It survives every sequence", _EVERY, "random-games"),
    ),
)
