"""Explains a result of the wrong form: no board, a board of another size, or the wrong types."""

from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from tilegrade.tasks import (
    Ask,
    Call,
    CallFailed,
    Finding,
    Grid,
    Opaque,
    Trial,
    Trials,
    brief,
    counted,
)

from .boards import asked
from .pictures import board_picture
from .suites import BY_SIZE

_BOARD_NAMES = ("board", "grid", "arr", "array", "matrix", "mat", "table", "chessboard", "floor")
_SIDES: dict[str, tuple[Callable[[int], int], str]] = {
    "n": (lambda n: n, "n is the exponent, not the length of a side: the side is 2**n."),
    "2*n": (lambda n: 2 * n, "2*n doubles n. The side is 2 to the power n, written 2**n."),
    "n**2": (lambda n: n**2, "n**2 squares n. The side is 2 to the power n, written 2**n."),
    "2^n": (lambda n: 2 ^ n, "In Python, ^ is exclusive or. A power is written 2**n."),
    "2**(n-1)": (lambda n: 2 ** (n - 1), "The side is 2**n."),
    "2**(n+1)": (lambda n: 2 ** (n + 1), "The side is 2**n."),
    "2**n - 1": (lambda n: 2**n - 1, "range(k) already has k items, from 0 to k - 1."),
    "2**n + 1": (lambda n: 2**n + 1, "Rows and columns count from 0, so none is spare."),
}


def fills_in_place(finding: Finding, trials: Trials) -> Finding:
    """Adds to a finding that the function expects to be given its board, if so."""
    graded = [f for f in trials.functions if f.name == "triominoes"]
    named = [f for f in trials.functions if f.place in finding.places]
    for function in graded[-1:] or named:
        if given := [name for name in function.parameters if name.lower() in _BOARD_NAMES]:
            difference = (
                f" {function.name} expects to be given `{given[0]}` and to fill it in place, but "
                "the handout's function is given no board: it makes one and returns it."
            )
            hint = (
                "Write triominoes(n, removed_row=0, removed_column=0) to make the board, pass it "
                "to a helper that fills it, and return it."
            )
            return replace(finding, problem=finding.problem + difference, hint=hint)
    return finding


def wrong_side(trial: Trial, trials: Trials, ask: Ask) -> tuple[str, str] | None:
    """The formula that gives the side of every board returned, and a hint, if it is wrong here."""
    n = asked(trial.case)[0]
    sides = {
        (asked(other.case)[0], _height(other.facts.value))
        for other in trials.of(*BY_SIZE)
        if not other.stop and isinstance(other.facts.value, Grid | list)
    }
    if n == 1 and len(sides) < 2 and trial.stop:  # A side of 1 may not reach the base case at all.
        sides = trials.cached(_ask_sides, ask)
    # 2*n and n**2 agree with 2**n at two sizes each, so right boards alone prove nothing.
    if len({size for size, _ in sides}) < 2 or all(found == 2**size for size, found in sides):
        return None
    # Code that halves n as if it were the side can only be expected to work on powers of two.
    halvable = {(size, found) for size, found in sides if size in (2, 4, 8)}
    for formula, (side, hint) in _SIDES.items():
        evidence = halvable if formula == "n" and len(halvable) > 1 else sides
        if side(n) != 2**n and all(side(size) == found for size, found in evidence):
            return formula, hint
    return None


def _height(value: Grid | list[object]) -> int:
    return value.height if isinstance(value, Grid) else len(value)


def _ask_sides(trials: Trials, ask: Ask) -> set[tuple[int, int]]:
    sides = set()
    with suppress(CallFailed):
        for n in (2, 4, 3):
            if isinstance(board := ask([Call("triominoes", (n, 0, 0))])[0], list):
                sides.add((n, len(board)))
    return sides


def _rows(height: int, width: int) -> str:
    return f"{counted(height, 'row')} of {width}"


def not_a_board(call: Call, value: object, trials: Trials) -> Finding:
    """For a value that is not a square of the right size."""
    side = 2 ** call.args[0]
    needed = _rows(side, side)
    if value is None:
        if trials.printed:
            problem = f"{call} returned None, and your code prints. Printing is not returning."
        else:
            problem = f"{call} returned None instead of a board."
        hint = "End triominoes with `return` and the board, on every path through it."
        return fills_in_place(Finding(problem, hint, "no-return"), trials)
    if isinstance(value, Grid) and value.outer_type == "str":
        hint = "Return the board itself, as a list of rows, and not its text."
        problem = f"{call} returned a string, not a list of {needed} integers."
        return Finding(problem, hint, "wrong-type")
    if isinstance(value, Grid) and not (value.cell_type == "list" and value.height == 1):
        return Finding(
            f"{call} returned {_rows(value.height, value.width)}, but it needs {needed}.",
            "Look at where the board is made: its side must be 2**n.",
            "wrong-size",
            (board_picture(value, f"What {call} returned"),),
        )
    if isinstance(value, list) and all(isinstance(row, list | tuple) for row in value):
        lengths = brief([len(row) for row in value], 60)
        found = f"rows of lengths {lengths}" if value else "an empty list"
        hint = "Look at where the rows are made or joined."
        return Finding(f"{call} returned {found}, but it needs {needed}.", hint, "wrong-size")
    shown = "a board inside another list" if isinstance(value, Grid) else brief(value)
    if isinstance(value, Opaque):
        shown = "a plot" if value.type_name == "Stub" else f"an object of type {value.type_name}"
    hint = "Return the board alone, as a list of rows, each a list of integers."
    return Finding(f"{call} returned {shown}, not a list of {needed} integers.", hint, "wrong-type")


def wrong_type(call: Call, grid: Grid) -> Finding:
    """For a right tiling in other types."""
    differences, hint = [], "Use whole numbers for the IDs, the removed square's too."
    if grid.outer_type != "list":
        differences.append(f"the board's type is {grid.outer_type}")
    if grid.row_type != "list":
        differences.append(f"a row's type is {grid.row_type}")
    if {"ndarray", "matrix", "MaskedArray"} & {grid.outer_type, grid.row_type}:
        hint = "A numpy array becomes lists with .tolist(). Make it with dtype=int."
    elif {"dict", "defaultdict", "OrderedDict"} & {grid.outer_type, grid.row_type}:
        hint = "Use lists in place of dicts: board[r] is then row r, and board[r][c] one square."
    elif differences:
        hint = "Make the board, and each of its rows, with list(...)."
    if grid.cell_type != "int":
        differences.append(f"an ID's type is {grid.cell_type}")
    return Finding(
        f"{call} returned a right tiling, but {' and '.join(differences)}. The handout asks for "
        "a list of lists of integers.",
        hint,
        "wrong-type",
    )
