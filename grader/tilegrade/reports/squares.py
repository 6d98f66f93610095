"""Reads a picture for any renderer: its size, labels, special squares and text alternative."""

from msgspec.structs import replace

from tilegrade.model.picture import Picture, Square
from tilegrade.model.text import printable

MAX_LABEL = 6
MAX_SQUARES_NAMED = 8


def extent(picture: Picture) -> tuple[int, int]:
    return len(picture.pieces), max(map(len, picture.pieces), default=0)


def label_rows(picture: Picture) -> list[list[str]]:
    return [[_label(text) for text in row] for row in picture.labels or ()]


def _label(text: str) -> str:
    text = " ".join(printable(text).split())
    return text if len(text) <= MAX_LABEL else f"{text[:2]}..{text[4 - MAX_LABEL :]}"


def marked_squares(picture: Picture) -> list[Square]:
    """Those in view, counted from the picture's own top left."""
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
