"""Describes polyominoes for `tilegrade shapes`: their names, notation and symmetries."""

from msgspec import Struct

from tilegrade.mathematics.notation import notation_sort_key, write_notation
from tilegrade.mathematics.polyominoes import (
    Kind,
    Shape,
    equivalents,
    polyominoes,
    shape_rows,
    symmetries,
)
from tilegrade.mathematics.shape_names import name_of, usual_shapes


class ShapeFacts(Struct, frozen=True):
    name: str | None
    common_name: str | None
    notation: str
    orientations: int  # How many different shapes turning it gives.
    symmetries: list[str]
    rows: list[str]
    squares: Shape


def describe(shape: Shape) -> ShapeFacts:
    name, held = name_of(shape), symmetries(shape)
    return ShapeFacts(
        name=name.name if name else None,
        common_name=name.common_name if name else None,
        notation=write_notation(shape),
        orientations=1 if "quarter turn" in held else 2 if "half turn" in held else 4,
        symmetries=held,
        rows=shape_rows(shape),
        squares=shape,
    )


def catalogue(order: int, kind: Kind = "one-sided") -> list[ShapeFacts]:
    """Every polyomino of the order, simplest first. A named one stands its usual way up."""
    usual = set(usual_shapes().values())
    entries = [
        describe(
            min(
                equivalents(shape, kind),
                key=lambda turn: (turn not in usual, notation_sort_key(write_notation(turn))),
            )
        )
        for shape in polyominoes(order, kind)
    ]
    return sorted(entries, key=lambda entry: notation_sort_key(entry.notation))
