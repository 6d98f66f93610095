"""Drawings as data: a picture, and a replay of a call. `reports/` renders them."""

from typing import Any

from msgspec import Struct

from tilegrade.model.source import Place

Square = tuple[int, int]

# Stored gradebooks, and the templates that `init` copied into older folders, use these names.
FORMER_NAMES = {"dark": "removed", "dark_name": "removed_name", "has_dark": "has_removed"}


class Picture(Struct, frozen=True, omit_defaults=True, rename=FORMER_NAMES):
    """A rectangle of squares, perhaps a window on a larger board.

    Neighbours with the same number in `pieces` share one outline and one colour. None is an
    empty square. `marked`, `dark` and `dividers` use the whole board's rows and columns.
    """

    caption: str  # Also the start of the text alternative.
    pieces: tuple[tuple[int | None, ...], ...]
    labels: tuple[tuple[str, ...], ...] | None = None  # Text to write in each square.
    marked: tuple[Square, ...] = ()  # The squares at fault.
    dark: Square | None = None  # One square that stands out from the rest.
    top: int = 0
    left: int = 0
    axes: bool = True  # Whether to number the rows and columns.
    steady: bool = False  # A piece's number alone sets its colour, as in a series of pictures.
    # Dashed lines, each from the top left corner of one square to that of another.
    dividers: tuple[tuple[Square, Square], ...] = ()
    dark_name: str = "dark square"  # What the key calls `dark`.

    @property
    def extent(self) -> tuple[int, int]:
        """How many rows and columns are in view."""
        return len(self.pieces), max(map(len, self.pieces), default=0)

    @property
    def marked_in_view(self) -> list[Square]:
        return self._in_view(*self.marked)

    @property
    def dark_in_view(self) -> Square | None:
        return next(iter(self._in_view(self.dark)), None) if self.dark else None

    def _in_view(self, *squares: Square) -> list[Square]:
        """Counted from the picture's own top left."""
        rows, columns = self.extent
        moved = ((row - self.top, column - self.left) for row, column in dict.fromkeys(squares))
        return [(row, column) for row, column in moved if 0 <= row < rows and 0 <= column < columns]


class Moment(Struct, frozen=True, array_like=True):
    """One frame of a replay."""

    place: Place  # The line to show beside the board.
    text: str  # Follows "Line 3 ".
    writes: tuple[tuple[int, int, str], ...] = ()  # Row, column and label. "" empties a square.
    outline: tuple[int, int, int, int] | None = None  # A box's top, left, height and width.
    dot: Square | None = None  # One square to point out.


class Replay(Struct, frozen=True, omit_defaults=True, rename=FORMER_NAMES):
    """A call played back on an empty grid, up to where it goes wrong. A label has one colour."""

    title: str  # The call, as the student could type it.
    height: int
    width: int
    moments: tuple[Moment, ...]  # The last is the mistake.
    marked: tuple[Square, ...] = ()  # The squares at fault, in the last moment.
    dark: Square | None = None  # One square that stands out from the rest.
    dark_name: str = "dark square"
    dot_name: str = ""  # What the key calls a moment's `dot`.


def with_former_names(values: dict[str, Any]) -> dict[str, Any]:
    """A template's values, under both names."""
    return values | {old: values[new] for new, old in FORMER_NAMES.items() if new in values}
