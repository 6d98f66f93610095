"""The square parts of a board that the proof speaks of, and their names."""

from typing import NamedTuple

from tilegrade.tasks import Square

QUARTERS = ("top-left", "top-right", "bottom-left", "bottom-right")


class Region(NamedTuple):
    top: int
    left: int
    height: int
    width: int

    def __str__(self) -> str:
        return f"{_span('row', self.top, self.height)}, {_span('column', self.left, self.width)}"

    def holds(self, square: Square) -> bool:
        return 0 <= square[0] - self.top < self.height and 0 <= square[1] - self.left < self.width

    def squares(self) -> list[Square]:
        rows, columns = range(self.height), range(self.width)
        return [(self.top + row, self.left + column) for row in rows for column in columns]

    def quarters(self) -> list["Region"]:
        half = self.height // 2
        return [
            Region(self.top + down, self.left + right, half, half)
            for down in (0, half)
            for right in (0, half)
        ]

    def centre(self) -> list[Square]:
        """One square from each quarter."""
        return Region(
            self.top + self.height // 2 - 1, self.left + self.width // 2 - 1, 2, 2
        ).squares()

    def taken(self, hole: Square) -> list[Square]:
        """The square that each quarter lacks, once the central triomino is laid."""
        pairs = zip(self.quarters(), self.centre(), strict=True)
        return [hole if quarter.holds(hole) else square for quarter, square in pairs]


def square_text(square: Square) -> str:
    return f"row {square[0]}, column {square[1]}"


def _span(noun: str, start: int, length: int) -> str:
    return f"{noun} {start}" if length == 1 else f"{noun}s {start} to {start + length - 1}"
