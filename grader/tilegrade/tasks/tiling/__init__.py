"""Part 1: tile a 2ⁿ×2ⁿ board that lacks one square, as the induction proof does."""

from tilegrade.tasks import Show, Task

from .checks import CHECKS
from .diagnoses import DIAGNOSIS_TITLES, draw, explain, refuse
from .tracing import trace


def triominoes(n: int, removed_row: int = 0, removed_column: int = 0) -> list[list[int]]:
    """Tile a board of 2**n rows and 2**n columns, less one square, with L-shaped triominoes.

    Return the board as a list of rows, each a list of integers. board[r][c] is the ID of
    the piece that covers row r, column c, counting from 0 at the top left.

    Each triomino has an ID of its own, on its three squares. The removed square has an ID
    that is found nowhere else. Any integers will do. You may assume that n >= 1, and that
    the removed square is on the board.

    For example, triominoes(1, 1, 1) may return [[1, 1], [1, 2]].
    """
    raise NotImplementedError


TASK = Task(
    title="Tiling",
    functions=(triominoes,),
    checks=CHECKS,
    explain=explain,
    trace=trace,
    diagnoses=DIAGNOSIS_TITLES,
    show=Show(function="triominoes", draw=draw, refuse=refuse, as_grid=True, example=(3, 2, 5)),
)
