"""What the SVG and PNG of a picture share: its measures, colours and piece outlines."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from msgspec import Struct

from tilegrade.model.picture import Picture, Square
from tilegrade.reports.squares import axis_ticks, extent, label_rows

# Pale enough for dark labels. None is red, which is kept for faults.
PALETTE = ("#bfe3d0", "#bcd7f5", "#fbe7a8", "#dccdf3", "#f9d5b4", "#d9e8ae", "#b5e5ea", "#e2dcd0")
PAPER, INK, FAULT, FAULT_FILL = "#ffffff", "#1f2937", "#c81e1e", "#ffe1de"
DIVIDER = "#1d4ed8"
MAX_LABELLED_SIDE = 32

Run = tuple[int, int, int]  # The line that it lies on, where it starts along that, and its length.


class Measures(Struct, frozen=True):
    """In pixels. `left` and `top` leave room for the axes."""

    square: int
    left: int
    top: int
    width: int
    height: int
    stroke: float
    labels: list[list[str]]  # Empty where there are none, or they would be too small to read.
    font: int
    row_ticks: range
    column_ticks: range


def measure(picture: Picture) -> Measures:
    rows, columns = extent(picture)
    side = max(rows, columns)
    square = 56 if side <= 2 else 48 if side <= 4 else 40 if side <= 8 else max(4, 1024 // side)
    if 8 < side <= MAX_LABELLED_SIDE:
        square = 32
    labels = label_rows(picture) if side <= MAX_LABELLED_SIDE else []
    longest = max((len(label) for row in labels for label in row), default=1)
    left = 12 + 8 * len(str(picture.top + rows - 1)) if picture.axes else 2
    top = 22 if picture.axes else 2
    step = -(-32 // square)
    return Measures(
        square=square,
        left=left,
        top=top,
        width=left + columns * square + 2,
        height=top + rows * square + 2,
        stroke=min(2, square / 6),
        labels=labels,
        font=int(min(square * 0.4, square * 1.2 / max(longest, 1))),
        row_ticks=axis_ticks(rows if picture.axes else 0, step),
        column_ticks=axis_ticks(columns if picture.axes else 0, step),
    )


def fills(picture: Picture) -> dict[str, list[Run]]:
    """The stretches of each row, by colour. Touching pieces differ where the palette allows."""
    colours = _colours(picture)
    runs = defaultdict(list)
    for row, pieces in enumerate(picture.pieces):
        column = 0
        for piece, squares in groupby(pieces):
            length = len(list(squares))
            if piece is not None:
                runs[PALETTE[colours[piece]]].append((row, column, length))
            column += length
    return runs


def _colours(picture: Picture) -> dict[int, int]:
    earlier: dict[int, list[int]] = {
        piece: [] for row in picture.pieces for piece in row if piece is not None
    }
    if picture.steady:
        return {piece: piece % len(PALETTE) for piece in earlier}
    order = {piece: index for index, piece in enumerate(earlier)}
    for line in (*picture.pieces, *zip(*picture.pieces, strict=False)):
        for one, other in pairwise(line):
            if one != other and one is not None and other is not None:
                if order[one] < order[other]:
                    one, other = other, one
                earlier[one].append(other)
    colours: dict[int, int] = {}
    for piece, neighbours in earlier.items():
        taken = {colours[neighbour] for neighbour in neighbours}
        choices = [(order[piece] + step) % len(PALETTE) for step in range(len(PALETTE))]
        colours[piece] = next((choice for choice in choices if choice not in taken), choices[0])
    return colours


def walls(picture: Picture) -> tuple[list[Run], list[Run]]:
    """The outlines between pieces: those that run across, and those that run down."""
    return list(_between(picture.pieces)), list(_between(zip(*picture.pieces, strict=False)))


def _between(lines: Iterable[tuple[int | None, ...]]) -> Iterator[Run]:
    for index, (before, after) in enumerate(pairwise(lines), 1):
        start = 0
        for is_wall, edges in groupby(a != b for a, b in zip(before, after, strict=False)):
            length = len(list(edges))
            if is_wall:
                yield index, start, length
            start += length


def dashes(picture: Picture) -> Iterator[tuple[float, float, float, float]]:
    """The dashes of the dividing lines: each one's first row and column, then its last."""
    for (row, column), (last_row, last_column) in picture.dividers:
        down, across = last_row - row, last_column - column
        row, column = row - picture.top, column - picture.left
        count = min(2 * max(abs(down), abs(across)), 32)
        for dash in range(count):
            start, end = (dash + 0.2) / count, (dash + 0.8) / count
            yield (
                row + start * down,
                column + start * across,
                row + end * down,
                column + end * across,
            )


def corner(square: Square, measures: Measures) -> tuple[int, int]:
    """The pixel at the top left of one of the picture's own squares."""
    row, column = square
    return measures.left + column * measures.square, measures.top + row * measures.square
