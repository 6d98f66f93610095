"""The rules of Tris. Monis and Domis are other settings of them."""

from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import NamedTuple

from tilegrade.model.picture import Picture

Board = int  # Bit `row * width + column` is set for a filled square. Row 0 is the floor.
Move = tuple[int, int]  # An orientation, and the piece's leftmost column.

EMPTY: Board = 0


class Piece(NamedTuple):
    name: str
    orientations: tuple[str, ...]  # Each is its rows, top first, with spaces between.


class Game:
    """A board's size and the pieces that fall on it, numbered from 1."""

    def __init__(self, name: str, width: int, height: int, *pieces: Piece) -> None:
        self.name = name
        self.width = width
        self.height = height
        self.pieces = dict(enumerate(pieces, 1))
        self._full_row = (1 << width) - 1
        self._masks = {
            number: {
                (orientation, column): self.board(drawing.split()[::-1]) << column
                for orientation, drawing in enumerate(piece.orientations)
                for column in range(width - len(drawing.split()[0]) + 1)
            }
            for number, piece in self.pieces.items()
        }

    def board(self, rows: Sequence[str]) -> Board:
        """The board with these rows of `#` and `.`, from the floor up."""
        return sum(
            1 << (row * self.width + column)
            for row, marks in enumerate(rows)
            for column, mark in enumerate(marks)
            if mark == "#"
        )

    def rows(self, board: Board) -> tuple[str, ...]:
        """The occupied rows from the floor up, as `tris_move` gets them."""
        size = self.stack_height(board) * self.width
        marks = f"{board:0{size}b}"[::-1].replace("0", ".").replace("1", "#")
        return tuple(marks[start : start + self.width] for start in range(0, size, self.width))

    def stack_height(self, board: Board) -> int:
        return -(-board.bit_length() // self.width)

    def moves(self, piece: int) -> list[Move]:
        return list(self._masks[piece])

    def as_move(self, piece: int, answer: object) -> Move | None:
        """A strategy's answer as a move, or None if it is not a legal one."""
        if not isinstance(answer, tuple | list) or [type(part) for part in answer] != [int, int]:
            return None
        move = answer[0], answer[1]
        return move if move in self._masks[piece] else None

    def landing(self, board: Board, piece: int, move: Move) -> Board:
        """The squares where the piece comes to rest, falling straight down."""
        squares = self._masks[piece][move] << (self.stack_height(board) * self.width)
        while not squares & self._full_row and not (squares >> self.width) & board:
            squares >>= self.width
        return squares

    def drop(self, board: Board, piece: int, move: Move) -> Board | None:
        """The board once full rows have gone, or None if the piece rests above the top."""
        board |= self.landing(board, piece, move)
        height = self.stack_height(board)
        if height > self.height:
            return None
        for start in range((height - 1) * self.width, -1, -self.width):
            if (board >> start) & self._full_row == self._full_row:
                board = (board >> (start + self.width) << start) | (board & ((1 << start) - 1))
        return board

    def random_pieces(self, seed: int) -> Iterator[int]:
        """An endless stream, the same for a seed in every version of Python."""
        chance = Random(seed)
        while True:
            yield 1 + int(chance.random() * len(self.pieces))

    def replay(self, pieces: Sequence[int], moves: Sequence[Move], first: int = 0) -> list[Picture]:
        """A picture of each move from `first` on, as the piece lands and before rows vanish."""
        board, pictures = EMPTY, []
        for index, (piece, move) in enumerate(zip(pieces, moves, strict=False)):
            if index >= first:
                landed = self.landing(board, piece, move)
                rows = self.draw({"@": landed, "#": board}, self.stack_height(board | landed))
                pictures.append(picture_of(rows, f"{index + 1}. {self.pieces[piece].name} {move}"))
            board = self.drop(board, piece, move) or EMPTY
        return pictures

    def draw(self, layers: Mapping[str, Board], height: int) -> list[str]:
        """Rows from the top down. A square has the mark of the first layer that fills it."""

        def mark(bit: int) -> str:
            return next((mark for mark, layer in layers.items() if layer >> bit & 1), ".")

        starts = reversed(range(0, height * self.width, self.width))
        return ["".join(map(mark, range(start, start + self.width))) for start in starts]


def picture_of(rows: Sequence[str], caption: str) -> Picture:
    """From rows of `#` for the stack, `@` for a piece that has just landed, and `.`."""
    pieces = tuple(tuple(map({"#": 0, "@": 1}.get, row)) for row in rows)
    return Picture(caption, pieces, tuple(map(tuple, rows)), axes=False)


TROPEL = Piece("Tropel", ("# # #", "###"))
TREEB = Piece("Treeb", ("## #.", "## .#", ".# ##", "#. ##"))

TRIS = Game("Tris", 8, 15, TROPEL, TREEB)
DOMIS = Game("Domis", 5, 15, Piece("Doon", ("# #", "##")))
MONIS = Game("Monis", 3, 15, Piece("monomino", ("#",)))
GAMES = {game.name.lower(): game for game in (TRIS, DOMIS, MONIS)}
