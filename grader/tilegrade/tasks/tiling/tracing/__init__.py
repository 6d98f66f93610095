"""Follows a student's own recursion on the smallest failing board, to its first mistake."""

from collections.abc import Sequence

from tilegrade.tasks import Call, Fault, Observation, Record, Recording

from ..boards import follows_proof
from .analysis import Analysis, Mistake, wrong_squares
from .parameters import Reading, asked_in, read_parameters
from .replay import replay_in_place, replay_merge
from .wrong_calls import check_calls
from .wrong_merges import check_merges
from .wrong_writes import check_writes, main_table

MAX_TRACED_N = 4
# Each corner of the base case, then a square in each quarter, with and without the centre's.
_PROBES = (
    *((1, 0, 0), (1, 0, 1), (1, 1, 0), (1, 1, 1)),
    *((2, 0, 1), (2, 1, 3), (2, 3, 0), (2, 2, 3), (2, 2, 1), (2, 0, 2)),
)


def trace(call: Call, record: Record) -> Fault | None:
    if call.args[0] > MAX_TRACED_N or len(call.args) < 3:
        return None
    failing = record(call)
    others = [record(Call(call.function, args)) for args in _PROBES if args != call.args]
    reading = read_parameters([*others, failing])
    analysis = _analyse(failing, reading)
    mistake = analysis.first_mistake
    if analysis.is_tiled or not mistake or not _follows_the_proof(failing, others, reading):
        return None
    wrong: list[Observation] = []
    right = [it for it in analysis.right if it.step < mistake.time]
    for other in (_analyse(recording, reading) for recording in others):
        first = None if other.is_tiled else other.first_mistake
        wrong += first.seen[:1] if first else ()
        right += [it for it in other.right if other.is_tiled or (first and it.step < first.time)]
    if mistake.within:
        replay = replay_merge(analysis, mistake.within, mistake)
    else:
        replay = replay_in_place(analysis, main_table(analysis), mistake)
    return Fault(mistake.text, mistake.seen, wrong, right, replay)


def _follows_the_proof(
    failing: Recording, others: Sequence[Recording], reading: Reading | None
) -> bool:
    """A board of 4 by 4 has only one tiling. A larger one may be tiled by another method."""
    grid = failing.value and failing.value.grid
    return bool(asked_in(failing)[0] <= 2 or reading or not grid or follows_proof(grid))


def _analyse(recording: Recording, reading: Reading | None) -> Analysis:
    analysis = Analysis(recording, reading)
    root = reading and reading.root(recording)
    table = main_table(analysis)
    if reading and root and reading.has_own_boards:
        check_merges(analysis, reading, root)
        if analysis.mistakes or (recording.value and recording.value.grid and root.children):
            return analysis
    if not recording.stop and (mistake := _wrong_frame(analysis)):
        analysis.mistakes.append(mistake)
        return analysis
    wrong = set(analysis.board.squares())
    if table and not recording.stop:
        wrong = wrong_squares(recording.rows(table, len(recording.steps)), analysis.hole)
        check_writes(analysis, table)
    if reading and root and not reading.has_own_boards:
        check_calls(analysis, root, analysis.board, analysis.hole, wrong)
    return analysis


def _wrong_frame(analysis: Analysis) -> Mistake | None:
    """A board that was the wrong size, or had one list for all its rows, from the start."""
    recording, value = analysis.recording, analysis.recording.value
    returned = recording.invocations[0].returned
    if not returned or returned.text == "None" or (value.grid and not value.grid.shares_rows):
        return None
    if not returned.table:
        step = recording.invocations[0].end
        return Mistake(step, "returns something that is not a square board.", [analysis.at(step)])
    step, rows = recording.tables[returned.table.number]
    side = analysis.board.height
    text = (
        f"makes a board of {len(rows)} by {len(rows[0])} squares, where {side} by {side} is needed."
    )
    if value.grid:
        text = "makes a board whose rows are all one and the same list."
    return Mistake(step, text, [analysis.at(step)])
