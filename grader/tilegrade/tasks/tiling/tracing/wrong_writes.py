"""Checks what is written on a board that is filled in place.

Right programs also write over squares, and put markers on them for a time. So the writes are
taken a piece at a time, and a piece is at fault only if it leaves the finished board wrong.
"""

from collections.abc import Iterator
from typing import NamedTuple

from tilegrade.tasks import Aspect, Invocation, Rows, Square, Table, Write, counted

from ..regions import Region, square_text
from .analysis import Analysis, Mistake, commonest, is_l, listed, wrong_squares


class Stroke(NamedTuple):
    """The writes of one ID by one recursive call."""

    owner: Invocation | None
    label: str
    writes: dict[Square, Write]


def main_table(analysis: Analysis) -> Table | None:
    """Of the tables that are the board's size, the one most written to."""
    side, recording = analysis.board.height, analysis.recording
    numbers = [
        n for n, (_, rows) in enumerate(recording.tables) if len(rows) == len(rows[0]) == side
    ]
    written = [write.table for write in recording.writes]
    return Table(max(numbers, key=written.count), 0, 0, side, side) if numbers else None


def check_writes(analysis: Analysis, table: Table) -> None:
    recording, hole = analysis.recording, analysis.hole
    final = recording.rows(table, len(recording.steps))
    made_at, start = recording.tables[table.number]
    blank = commonest(start) if len(set().union(*start)) <= 2 else None
    wrong = wrong_squares(final, hole)
    laid: dict[str, list[Stroke]] = {}
    for stroke in _strokes(analysis, table):
        mistake = _mistake(analysis, stroke, laid, final, wrong)
        if mistake:
            analysis.mistakes.append(mistake)
            break
        if len(stroke.writes) > 1 or hole in stroke.writes:
            laid.setdefault(stroke.label, []).append(stroke)
            steps = {write.step for write in stroke.writes.values()}
            analysis.right += [analysis.at(step) for step in sorted(steps)]
    if blank is not None:
        analysis.mistakes += _never_laid(analysis, table, final, blank, made_at)


def _strokes(analysis: Analysis, table: Table) -> list[Stroke]:
    strokes: list[Stroke] = []
    current: dict[tuple[Invocation | None, str], Stroke] = {}
    for write in analysis.recording.writes:
        if write.table == table.number:
            call = analysis.recording.steps[write.step].invocation
            key = analysis.reading and analysis.reading.owner(call), write.label
            stroke = current.get(key)
            if not stroke or (
                is_l(stroke.writes) and not _is_one_block([*stroke.writes, write.square])
            ):
                stroke = current[key] = Stroke(*key, {})
                strokes.append(stroke)
            stroke.writes.setdefault(write.square, write)
    return strokes


def _is_one_block(squares: list[Square]) -> bool:
    return all(max(along) - min(along) <= 1 for along in zip(*squares, strict=True))


def _centre_holding(analysis: Analysis, square: Square) -> tuple[Region, set[Square]]:
    """The part of the board whose central triomino the proof lays on this square."""
    region, hole = analysis.board, analysis.hole
    while square != hole and square not in (taken := region.taken(hole)):
        region, hole = next(
            it for it in zip(region.quarters(), taken, strict=True) if it[0].holds(square)
        )
    return region, set() if square == hole else set(region.taken(hole)) - {hole}


def _meant(analysis: Analysis, stroke: Stroke) -> tuple[Region, set[Square]]:
    """The proof's triomino that it is most like. A tie goes to its own call's."""
    own = analysis.reading and stroke.owner and analysis.reading.region(stroke.owner)
    squares = list(stroke.writes)
    if own and own.height > 1 and not any(map(own.holds, squares)):  # It missed its part.
        squares = list(filter(analysis.board.holds, own.centre())) or squares
    pieces = (_centre_holding(analysis, square) for square in squares)
    return max(pieces, key=lambda it: (len(it[1] & {*stroke.writes}), bool(it[1]), it[0] == own))


def _mistake(
    analysis: Analysis,
    stroke: Stroke,
    laid: dict[str, list[Stroke]],
    final: Rows,
    wrong: set[Square],
) -> Mistake | None:
    label, writes = stroke.label, stroke.writes
    kept = {square for square in writes if final[square[0]][square[1]] == label}
    region, piece = _meant(analysis, stroke)
    if (
        not (wrong & {*writes, *piece})
        or (not kept and len(writes) < 3)
        or {*writes} == {analysis.hole}
    ):
        if kept == {analysis.hole} and label in laid and analysis.hole in wrong:
            return _reused(analysis, stroke, laid[label][-1])
        return None
    is_reused = sum(row.count(label) for row in final) > len(kept)
    lacking = piece - set(writes)
    strays = [it for it in writes if it not in piece and (it in kept or lacking)]
    # Writing an ID over itself is not seen, so with one that is used twice, `kept` proves nothing.
    if strays and (lacking or not is_reused):
        return _stray(analysis, writes[strays[0]], region, piece, laid)
    if list(writes) == [analysis.recording.value.left_over] == list(kept):
        (square,) = kept
        text = (
            f"gives {square_text(square)} an ID of its own, as if it had been removed. The "
            f"removed square is {square_text(analysis.hole)}."
        )
        step = writes[square].step
        return Mistake(step, text, [analysis.at(step, Aspect.SQUARE)], [square])
    if lacking:
        return _unfinished(analysis, stroke, region, lacking, final)
    earlier = [it for it in laid.get(label, ()) if any(final[r][c] == label for r, c in it.writes)]
    return _reused(analysis, stroke, earlier[-1]) if earlier and kept else None


def _stray(
    analysis: Analysis,
    write: Write,
    region: Region,
    piece: set[Square],
    laid: dict[str, list[Stroke]],
) -> Mistake:
    square = write.square
    under = [it for strokes in laid.values() for it in strokes if square in it.writes]
    text = f"writes ID {write.label} on {square_text(square)}"
    if square == analysis.hole:
        text += ", which is the removed square."
    elif under:
        step = under[-1].writes[square].step
        text += f", which {analysis.line(step)} has already covered with ID {under[-1].label}."
    else:
        text += f". That square is not part of the triomino that the proof lays at {listed(piece)}."
    seen = [analysis.at(write.step, Aspect.SQUARE), analysis.at(write.step, Aspect.PATH)]
    return Mistake(write.step, text, seen, [square], region)


def _unfinished(
    analysis: Analysis, stroke: Stroke, region: Region, lacking: set[Square], final: Rows
) -> Mistake:
    last = max(write.step for write in stroke.writes.values())
    within = stroke.owner or analysis.recording.steps[last].invocation
    for write in analysis.recording.writes:
        call = analysis.recording.steps[write.step].invocation
        is_own = (analysis.reading and analysis.reading.owner(call)) is stroke.owner
        if write.square in lacking and is_own and within.start <= write.step <= within.end:
            text = (
                f"writes ID {write.label} on {square_text(write.square)}, but the same triomino "
                f"has ID {stroke.label} on {listed(stroke.writes)}."
            )
            seen = [analysis.at(write.step, Aspect.VALUE), analysis.at(last, Aspect.VALUE)]
            return Mistake(max(last, write.step), text, seen, [write.square], region)
    text = (
        f"writes ID {stroke.label} on only {counted(len(stroke.writes), 'square')}, "
        f"{listed(stroke.writes)}. A triomino covers three."
    )
    if len({analysis.recording.steps[it.step].place for it in stroke.writes.values()}) > 1:
        text = f"last writes ID {stroke.label}, which is then only on {listed(stroke.writes)}."
    seen = [analysis.at(last, Aspect.PATH), analysis.at(last, Aspect.SQUARE)]
    return Mistake(last, text, seen, sorted(lacking), region)


def _reused(analysis: Analysis, stroke: Stroke, earlier: Stroke) -> Mistake:
    first, before = (next(iter(it.writes.values())) for it in (stroke, earlier))
    other = listed(earlier.writes)
    if set(earlier.writes) == {analysis.hole}:
        other = "the removed square"
    text = (
        f"writes ID {stroke.label} on {square_text(first.square)}, but "
        f"{analysis.line(before.step)} has already given that ID to {other}."
    )
    seen = [analysis.at(first.step, Aspect.VALUE), analysis.at(before.step, Aspect.VALUE)]
    return Mistake(first.step, text, seen, [first.square, *earlier.writes])


def _never_laid(
    analysis: Analysis, table: Table, final: Rows, blank: str, made_at: int
) -> Iterator[Mistake]:
    """For each call that leaves the whole of its own triomino unwritten."""
    recording, reading = analysis.recording, analysis.reading
    if not reading or analysis.is_tiled:
        return
    for call in recording.invocations:
        region = reading.region(call) if call.function == reading.function else None
        if not (region and region.height > 1 and all(map(analysis.board.holds, region.centre()))):
            continue
        pieces = (_centre_holding(analysis, square) for square in region.centre())
        piece = next((squares for its, squares in pieces if squares and its == region), set())
        own = [
            write
            for write in recording.writes
            if write.table == table.number and write.square != analysis.hole
            if reading.owner(recording.steps[write.step].invocation) is call
        ]
        is_harmed = len({final[r][c] for r, c in piece}) > 1 or any(
            final[r][c] == blank for r, c in piece
        )
        if piece and is_harmed and not own:
            step = next((it.start - 1 for it in reading.subcalls(call)), call.end)
            name = "the triomino" if region.height == 2 else "the central triomino"
            does = "ends" if step == call.end else "is the first recursive call of"
            text = f"{does} {call}, which never lays {name} at {listed(piece)}."
            yield Mistake(step, text, [analysis.at(step, Aspect.PATH)], sorted(piece), region)
