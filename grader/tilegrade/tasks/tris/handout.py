"""The Tris section's pieces and worked move, from the rules that the grader plays by."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from tilegrade.mathematics.notation import write_notation
from tilegrade.mathematics.polyominoes import shape_of
from tilegrade.mathematics.tris import EMPTY, TREEB, TRIS, TROPEL, Piece, picture_of
from tilegrade.tasks import Picture, Suite

_PIECES = (1, 1, 2)
_MOVES = ((1, 0), (1, 3), (3, 6))  # Two flat Tropels, then a Treeb in the gap.


def variables(suites: list[Suite]) -> dict[str, Any]:
    return {
        "width": TRIS.width,
        "height": TRIS.height,
        "tropel": _piece(TROPEL),
        "treeb": _piece(TREEB),
        "move": _worked_move(),
    }


def _piece(piece: Piece) -> dict[str, Any]:
    turns = [drawing.split() for drawing in piece.orientations]
    squares = [(r, c) for r, row in enumerate(turns[0]) for c, at in enumerate(row) if at == "#"]
    return {
        "notation": write_notation(shape_of(squares)),
        "orientations": [_picture(rows, f"Orientation {turn}") for turn, rows in enumerate(turns)],
    }


def _worked_move() -> dict[str, Any]:
    before = after = landed = EMPTY
    for piece, move in zip(_PIECES, _MOVES, strict=True):
        landed = TRIS.landing(after, piece, move)
        before, after = after, TRIS.drop(after, piece, move) or EMPTY
    if after.bit_count() != before.bit_count() + 3 - TRIS.width:
        raise ValueError("the handout's move does not fill a row.")
    height = TRIS.stack_height(before | landed)
    return {
        "rows": TRIS.rows(before),
        "piece": _PIECES[-1],
        "answer": _MOVES[-1],
        "left": TRIS.rows(after),
        "pictures": [
            _picture(TRIS.draw({"@": landed, "#": before}, height), "The piece lands."),
            _picture(TRIS.draw({"@": after}, height), "The full row vanishes."),
        ],
    }


def _picture(rows: Sequence[str], caption: str) -> Picture:
    """Marked as `tris_move` sees a board. The piece that landed keeps a colour of its own."""
    labels = tuple(tuple(row.replace("@", "#")) for row in rows)
    return replace(picture_of(rows, caption), labels=labels, steady=True)
