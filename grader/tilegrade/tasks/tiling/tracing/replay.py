"""Plays a student's own calls and writes back on the board, up to the first mistake."""

from collections.abc import Iterator
from itertools import groupby

from tilegrade.tasks import Invocation, Moment, Replay, Rows, Table

from ..pictures import REMOVED
from ..regions import QUARTERS, Region, square_text
from .analysis import Analysis, Mistake, commonest, listed
from .wrong_merges import quarters_of, returned_rows

Timed = tuple[int, Moment]


def replay_in_place(analysis: Analysis, table: Table | None, mistake: Mistake) -> Replay:
    timed = [*_calls(analysis), *(_writes(analysis, table) if table else ())]
    return _replay(
        analysis, str(analysis.recording.call), analysis.board, analysis.hole, timed, mistake
    )


def replay_merge(analysis: Analysis, call: Invocation, mistake: Mistake) -> Replay:
    """One level is enough, since each smaller board was right."""
    reading = analysis.reading
    assert reading
    region, hole = reading.region(call), reading.missing(call)
    meant, timed = quarters_of(reading, call) if region.height > 1 else {}, []
    free = [at for at in range(4) if at not in meant.values()]
    places = {}
    for subcall in list(reading.subcalls(call))[:4]:
        at = meant[subcall] if subcall in meant else free.pop(0)
        quarter, place = region.quarters()[at], analysis.recording.steps[subcall.start - 1].place
        if (
            (rows := returned_rows(analysis, subcall))
            and subcall.returned
            and subcall.returned.table
        ):
            text = (
                f"calls {subcall}, and gets back this board, drawn in the {QUARTERS[at]} quarter."
            )
            timed.append((subcall.end, Moment(place, text, _painted(rows, quarter), quarter)))
            places[subcall.returned.table.number] = quarter
    if call.returned and (table := call.returned.table):
        places[table.number] = region
        if not timed:
            timed += _writes(analysis, table)
    if meant:
        for step, group in groupby(analysis.recording.writes, key=lambda write: write.step):
            line = analysis.recording.steps[step]
            writes = [
                (places[it.table].top + it.row, places[it.table].left + it.column, it.label)
                for it in group
                if it.table in places and line.invocation is call
            ]
            if writes:
                timed.append((step, Moment(line.place, _writing(writes), tuple(writes))))
    rows = returned_rows(analysis, call) if mistake.time == call.end else None
    return _replay(analysis, str(call), region, hole, timed, mistake, rows)


def _replay(
    analysis: Analysis,
    title: str,
    board: Region,
    hole: tuple[int, int] | None,
    timed: list[Timed],
    mistake: Mistake,
    rows: Rows | None = None,
) -> Replay:
    step = mistake.seen[0].step
    timed.sort(key=lambda it: it[0])
    earlier = [(time, moment) for time, moment in timed if time <= mistake.time]
    writes = _painted(rows, board) if rows else ()
    if earlier and earlier[-1][0] == step == mistake.time:
        writes = earlier.pop()[1].writes + writes
    place = analysis.recording.steps[step].place
    last = Moment(place, mistake.text, writes, mistake.outline, mistake.dot)
    moments = (*(moment for _, moment in earlier), last)
    marked = tuple(filter(board.holds, mistake.marked))
    return Replay(
        title, board.height, board.width, moments, marked, hole, REMOVED, "said to be taken"
    )


def _calls(analysis: Analysis) -> Iterator[Timed]:
    reading = analysis.reading
    for call in analysis.recording.invocations[:400]:
        if reading and call.function == reading.function and call.start:
            region, missing = reading.region(call), reading.missing(call)
            if region.height > 1 and not reading.has_own_boards:
                part = "the whole board" if region == analysis.board else str(region)
                text = f"calls {call}, for {part}"
                text += f", with {square_text(missing)} taken." if missing else "."
                place = analysis.recording.steps[call.start - 1].place
                yield call.start - 1, Moment(place, text, (), region, missing)


def _writes(analysis: Analysis, table: Table) -> Iterator[Timed]:
    recording, reading = analysis.recording, analysis.reading
    made_at, start = recording.tables[table.number]
    blank = commonest(start) if len(start) > 2 or commonest(start) in ("0", "-1", "None") else None
    made = tuple(
        it for it in _painted(start, Region(0, 0, len(start), len(start[0]))) if it[2] != blank
    )
    text = "makes the board." if blank is None else f"makes the board, filled with {blank}."
    yield made_at, Moment(recording.steps[made_at].place, text, made)
    own = (write for write in recording.writes if write.table == table.number)
    for step, group in groupby(own, key=lambda write: write.step):
        writes = [(it.row, it.column, it.label) for it in group]
        line = recording.steps[step]
        owner = reading.owner(line.invocation) if reading and not reading.has_own_boards else None
        outline, dot = (
            (reading.region(owner), reading.missing(owner)) if reading and owner else (None, None)
        )
        yield step, Moment(line.place, _writing(writes), tuple(writes), outline, dot)


def _writing(writes: list[tuple[int, int, str]]) -> str:
    squares, labels = [it[:2] for it in writes], {it[2] for it in writes}
    if len(labels) > 1 or len(squares) > 4:
        return f"writes on {len(squares)} squares."
    return (
        f"writes {labels.pop()} on {listed(squares) if squares[1:] else square_text(squares[0])}."
    )


def _painted(rows: Rows, at: Region) -> tuple[tuple[int, int, str], ...]:
    return tuple(
        (at.top + r, at.left + c, label)
        for r, row in enumerate(rows[: at.height])
        for c, label in enumerate(row[: at.width])
    )
