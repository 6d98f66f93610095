"""Works out what to draw for a picture, for the SVG, PNG and terminal renderers alike."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise

from msgspec import Struct
from msgspec.structs import replace

from tilegrade.model.picture import Picture, Square
from tilegrade.model.text import printable

MAX_LABEL = 6
MAX_SQUARES_NAMED = 8

# Pale enough for dark labels. None is red, which is kept for faults.
PALETTE = ("#bfe3d0", "#bcd7f5", "#fbe7a8", "#dccdf3", "#f9d5b4", "#d9e8ae", "#b5e5ea", "#e2dcd0")
PAPER, INK, FAULT, FAULT_FILL = "#ffffff", "#1f2937", "#c81e1e", "#ffe1de"
DIVIDER = "#1d4ed8"
MAX_LABELLED_SIDE = 32

Run = tuple[int, int, int]  # The line that it lies on, where it starts along that, and its length.


def extent(picture: Picture) -> tuple[int, int]:
    return len(picture.pieces), max(map(len, picture.pieces), default=0)


def label_rows(picture: Picture) -> list[list[str]]:
    return [[_label(text) for text in row] for row in picture.labels or ()]


def _label(text: str) -> str:
    text = " ".join(printable(text).split())
    return text if len(text) <= MAX_LABEL else f"{text[:2]}..{text[4 - MAX_LABEL :]}"


def marked_squares(picture: Picture) -> list[Square]:
    """The marked squares that are in view, counted from the picture's own top left."""
    return _in_view(picture, picture.marked)


def dark_square(picture: Picture) -> Square | None:
    in_view = _in_view(picture, (picture.removed,) if picture.removed else ())
    return in_view[0] if in_view else None


def _in_view(picture: Picture, squares: tuple[Square, ...]) -> list[Square]:
    rows, columns = extent(picture)
    moved = ((row - picture.top, column - picture.left) for row, column in dict.fromkeys(squares))
    return [(row, column) for row, column in moved if 0 <= row < rows and 0 <= column < columns]


def axis_ticks(length: int, least_step: int) -> range:
    """Which rows or columns to number. The step is a power of two."""
    return range(0, length, 1 << (least_step - 1).bit_length())


def cropped(picture: Picture, rows: range, columns: range) -> Picture:
    down, across = slice(rows.start, rows.stop), slice(columns.start, columns.stop)
    return replace(
        picture,
        pieces=tuple(row[across] for row in picture.pieces[down]),
        labels=picture.labels and tuple(row[across] for row in picture.labels[down]),
        top=picture.top + rows.start,
        left=picture.left + columns.start,
    )


def view_text(picture: Picture) -> str:
    rows, columns = extent(picture)
    return (
        f"rows {picture.top} to {picture.top + rows - 1}, "
        f"columns {picture.left} to {picture.left + columns - 1}"
    )


def description(picture: Picture) -> str:
    """What a screen reader says in the picture's place."""
    sentences = [printable(picture.caption).rstrip(".:"), f"It shows {view_text(picture)}"]
    if picture.removed:
        row, column = picture.removed
        sentences.append(f"The {printable(picture.removed_name)} is at row {row}, column {column}")
    if picture.marked:
        named = [
            f"row {row}, column {column}" for row, column in picture.marked[:MAX_SQUARES_NAMED]
        ]
        if len(picture.marked) > len(named):
            named.append(f"and {len(picture.marked) - len(named):,} more")
        sentences.append(f"Marked: {'; '.join(named)}")
    return ". ".join(filter(None, sentences)) + "."


class Layout(Struct, frozen=True):
    """Where everything in a picture goes. Lengths are in pixels."""

    rows: int
    columns: int
    marked: list[Square]
    dark: Square | None
    square: int
    left: int  # This and `top` leave room for the axes.
    top: int
    width: int
    height: int
    stroke: float
    labels: list[list[str]]  # Empty where there are none, or they would be too small to read.
    font: int
    row_ticks: range
    column_ticks: range


def measure(picture: Picture) -> Layout:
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
    return Layout(
        rows=rows,
        columns=columns,
        marked=marked_squares(picture),
        dark=dark_square(picture),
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
    """The runs of squares to fill with each colour. Touching pieces differ if they can."""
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
