"""Explains why a board is wrong. A cause is named only when the trials prove it."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from tilegrade.tasks import (
    Args,
    Ask,
    Call,
    Case,
    FailureKind,
    Finding,
    Grid,
    Picture,
    Record,
    Square,
    Trial,
    Trials,
)

from . import slips, wrong_form
from .boards import asked, study
from .checks import NOT_A_TILING, WRONG_TYPE, has_plain_types
from .pictures import board_picture, failure_map
from .pieces import (
    STARTING_VALUES,
    Misfit,
    find_fault,
    left_over_text,
    misfits,
    sharing_text,
    squares_like,
    unfilled,
)
from .regions import QUARTERS
from .suites import BY_SIZE, N1, N2, N3
from .tracing import MAX_TRACED_N

DIAGNOSIS_TITLES = {
    "wrong-size": "The board is the wrong size",
    "aliased-rows": "The rows are all one list",
    slips.SWAPPED: "Row and column swapped",
    slips.ONE_BASED: "Counts from 1, not 0",
    slips.IGNORED: "Ignores the removed square",
    slips.ID_REUSED: "The removed square’s ID is reused",
    "reused-id": "Triominoes share an ID",
    "follows-proof": "Not the proof’s method",
}
MAX_SHOWN_N = 9
_DEEPER_THAN_ANY_PROOF = 1000
_SLIP_HINTS = {
    slips.SWAPPED: "Row and column are swapped, on every small board. The row comes first: "
    "board[removed_row][removed_column].",
    slips.ONE_BASED: "Your rows and columns count from 1, on every small board. The handout's "
    "count from 0, so row 0, column 0 is the top left.",
    slips.IGNORED: "That same square is left out whichever one is asked for. Make the tiling "
    "depend on removed_row and removed_column.",
    slips.ID_REUSED: "The rest is right. Give the removed square an ID that no triomino uses.",
}


def explain(trial: Trial, finding: Finding, trials: Trials, ask: Ask) -> Finding:
    if finding is WRONG_TYPE:
        return wrong_form.wrong_type(trial.call, trial.facts.grid)
    if finding is not NOT_A_TILING and not trial.stop:
        return finding
    if trial.stop and trial.stop.kind in (FailureKind.MISSING, FailureKind.SIGNATURE):
        return _signature(trial, finding, trials)
    if trial.stop and trial.stop.kind in (FailureKind.SYNTAX_ERROR, FailureKind.UNWRITTEN):
        return finding
    if slip := slips.slip_in(trial, trials):
        return _slip(slip, trial, trials)
    if len(trial.case.args) < 3 and _is_right_in_full(trial, trials):
        return _default(trial, finding, trials)
    if not trial.stop:
        finding = _returned(trial, trials)
    if not slips.grid_in(trial) and (side := wrong_form.wrong_side(trial, trials, ask)):
        problem = f"{finding.problem} The boards that it does return have a side of {side[0]}."
        return replace(finding, problem=problem, hint=side[1], diagnosis="wrong-size")
    if sum(frame.repeats for frame in finding.frames) > _DEEPER_THAN_ANY_PROOF:
        finding = _endless(finding)
    if trial.stop and trial.stop.error in ("TypeError", "AttributeError"):
        finding = wrong_form.fills_in_place(finding, trials)
    return _with_pattern(finding, trial, trials)


def _endless(finding: Finding) -> Finding:
    """Each call may be so costly that time or memory runs out before the recursion limit."""
    if finding.diagnosis:
        return finding
    hint = "It was over 1,000 calls deep by then. Each recursive call must get nearer a base case."
    return replace(finding, hint=hint)


def _signature(trial: Trial, finding: Finding, trials: Trials) -> Finding:
    takes_three = any(
        f.name == trial.call.function and len(f.parameters) == 3 for f in trials.functions
    )
    if len(trial.case.args) < 3 and takes_three and finding.diagnosis == "wrong-signature":
        return replace(finding, hint="Give removed_row and removed_column a default of 0 each.")
    return wrong_form.fills_in_place(finding, trials)


def _is_right_in_full(trial: Trial, trials: Trials) -> bool:
    """Whether the call was seen to be right, with the row and column written out."""
    full = asked(trial.case)
    return any(other.case.args == full and slips.is_tiled(other) for other in trials.of(N1, N2))


def _default(trial: Trial, finding: Finding, trials: Trials) -> Finding:
    full = Call(trial.call.function, asked(trial.case))
    return replace(
        finding if trial.stop else _returned(trial, trials),
        hint=f"{full} is right, and {trial.call} must mean the same. Give removed_row and "
        "removed_column a default of 0 each.",
        diagnosis="wrong-default",
    )


def _slip(slip: str, trial: Trial, trials: Trials) -> Finding:
    opening = ""
    if slip == slips.ONE_BASED and 0 in asked(trial.case):  # That call shows nothing clearly.
        opening = f"{trial.call} fails. Another call shows the mistake more clearly. "
        trial = next(other for other in trials.of(N2) if other.case.args == (2, 2, 3))
        if trials.record and (alone := trials.record(trial.call).value) and alone.left_over:
            trial = replace(trial, facts=alone)  # With the IDs that the student would get.
    grid, hole = trial.facts.grid, asked(trial.case)[1:]
    if spare := trial.facts.left_over:
        marked = [spare]
        problem = left_over_text(spare, hole)
    else:
        marked, problem = squares_like(grid, hole), sharing_text(grid, hole)
    picture = board_picture(grid, f"What {trial.call} returned", hole, marked)
    problem = f"{opening}In the board that {trial.call} returned, {problem}"
    return Finding(problem, _SLIP_HINTS[slip], slip, (picture,))


def _returned(trial: Trial, trials: Trials) -> Finding:
    call, grid, hole = trial.call, trial.facts.grid, asked(trial.case)[1:]
    if grid is None:
        return wrong_form.not_a_board(call, trial.facts.value, trials)
    if grid.shares_rows:
        return Finding(
            f"{call} returned a board whose rows are one and the same list, so that writing to "
            "one row writes to the others.",
            "Multiplying a list of rows, as in [row] * 4, copies nothing. Make each row anew.",
            "aliased-rows",
            (board_picture(grid, f"What {call} returned", hole),),
        )
    larger = next(filter(None, map(slips.grid_in, trials.of(N3)[:1])), None)
    fault = find_fault(grid, hole, misfits(larger, (0, 0)) if larger and grid.width < 8 else [])
    if not fault.diagnosis and trials.record and (blank := _never_written(trial, trials.record)):
        fault = unfilled(blank)
    problem, hint = f"In the board that {call} returned, {fault.problem}", fault.hint
    if grid.width == 2:
        hint = hint or "Give one ID to the three squares that remain, and another to the fourth."
    hint = hint or "Tile that board on paper, and compare each step with what your code does."
    picture = board_picture(grid, f"What {call} returned", hole, fault.squares)
    return Finding(problem, hint, fault.diagnosis, (picture,))


def _never_written(trial: Trial, record: Record) -> Misfit | None:
    """A few squares of 0 may be a piece with ID 0, so only a recording shows them unfilled."""
    n, row, column = asked(trial.case)
    suspects = [it for it in misfits(trial.facts.grid, (row, column)) if it.name in STARTING_VALUES]
    if not suspects or n > MAX_TRACED_N:
        return None
    blank, recording = suspects[0], record(trial.call)
    for number, (_, rows) in enumerate(recording.tables):
        written = {write.square for write in recording.writes if write.table == number}
        is_board = len(rows) == len(rows[0]) == 2**n and set().union(*rows) == {blank.name}
        if is_board and written and written.isdisjoint(blank.squares):
            return blank
    return None


def _with_pattern(finding: Finding, trial: Trial, trials: Trials) -> Finding:
    """Where failure depends on the removed square, adds how."""
    n = asked(trial.case)[0]
    same_size = trials.of(BY_SIZE[n - 1])
    if finding.diagnosis == "reused-id" or not any(map(slips.is_tiled, same_size)):
        return finding
    if all(map(slips.is_tiled, same_size)):
        return finding
    pictures = (failure_map(same_size),) if len(same_size) == 4**n else ()
    problem = f"{finding.problem} {_failure_pattern(same_size)}"
    return replace(finding, problem=problem, pictures=finding.pictures + pictures)


def _failure_pattern(trials: Sequence[Trial]) -> str:
    """For trials of one size, some of which pass: what the failing ones have in common."""
    failing = {asked(trial.case)[1:] for trial in trials if not slips.is_tiled(trial)}
    everywhere = {asked(trial.case)[1:] for trial in trials}
    half = 2 ** (asked(trials[0].case)[0] - 1)
    summary = (
        f"At this size it fails for {len(failing)} of the {len(everywhere)} removed squares tried"
    )
    return f"{summary}{_shared(failing, everywhere, half) if len(failing) > 1 else ''}."


def _shared(failing: Collection[Square], everywhere: Collection[Square], half: int) -> str:
    if failing == {(row, column) for row, column in everywhere if row != column}:
        return ": all those off the main diagonal"
    quarters = sorted({2 * (row >= half) + (column >= half) for row, column in failing})
    if len(quarters) > 2 or half == 1:
        return ""
    names = " and ".join(QUARTERS[at] for at in quarters)
    return f", all in the {names} quadrant{'s' * (len(quarters) > 1)}"


def refuse(args: Args) -> str | None:
    """Why `show` cannot ask for this board."""
    if not 1 <= len(args) <= 3 or not all(type(argument) is int for argument in args):
        return "Give n, and then the removed square's row and column if you like."
    n, row, column = asked(Case(args))
    if not 1 <= n <= MAX_SHOWN_N:
        return f"n is the exponent: the board's side is 2**n. Give n from 1 to {MAX_SHOWN_N}."
    if not (0 <= row < 2**n and 0 <= column < 2**n):
        return f"That square is off the board. Rows and columns run from 0 to {2**n - 1}."
    return None


def draw(case: Case, value: object) -> tuple[Picture | None, Finding | None]:
    """The whole board, and what is wrong with it."""
    call, (board,) = Call("triominoes", case.args), study([case], [value])
    finding, marked = None, []
    if board.grid and not board.tiled:
        marked = find_fault(board.grid, asked(case)[1:], []).squares
    if not board.tiled:
        finding = _returned(Trial(case, call, board), Trials({}, (), printed=False))
    elif board.grid and not has_plain_types(board.grid):
        finding = wrong_form.wrong_type(call, board.grid)
    if not isinstance(value, Grid):
        return None, finding
    picture = board_picture(value, f"What {call} returned", asked(case)[1:], marked, window=None)
    return picture, finding
