"""Checks a solution whose calls each return a board, made by joining four smaller ones.

It finds the deepest call that was asked for something possible and returned a wrong board. Its
own calls returned right ones, so the mistake is in what it asked of them, or how it joined them.
"""

from collections.abc import Sequence

from tilegrade.tasks import Aspect, Invocation, Rows, Square

from .parameters import Reading
from .regions import QUARTERS, Region, square_text
from .review import Mistake, Review, listed, misfit_squares
from .wrong_calls import past_the_base_case


def check_merges(review: Review, call: Invocation) -> None:
    reading = review.reading
    assert reading
    region, hole = reading.region(call), reading.missing(call) or (0, 0)
    subcalls, found = list(reading.subcalls(call)), len(review.mistakes)
    if region.height < 2:
        if subcalls and review.recording.stop:
            review.mistakes.append(past_the_base_case(review, call, subcalls[0]))
        return
    for subcall in subcalls:
        if mistake := _impossible(review, reading, subcall, region):
            review.mistakes.append(mistake._replace(within=call))
        else:
            check_merges(review, subcall)
    rows = returned_rows(review, call)
    if len(review.mistakes) > found or not rows:
        return
    if _is_tiled(rows, region, hole) and not (
        call is reading.root(review.recording) and _shares_id(rows, hole) and not review.is_tiled
    ):
        review.right += [review.at(call.end), *(_asking(review, reading, it) for it in subcalls)]
    elif len(rows) == len(rows[0]) == region.height:
        mistake = _wrong_join(review, reading, call, subcalls, rows) or _wrong_board(
            review, call, rows, hole
        )
        review.mistakes.append(mistake._replace(within=call))
    else:
        text = (
            f"returns {len(rows)} by {len(rows[0])} squares from {call}, which is for a board of "
            f"{region.height} by {region.height}."
        )
        review.mistakes.append(Mistake(call.end, text, [review.at(call.end)], within=call))


def returned_rows(review: Review, call: Invocation) -> Rows | None:
    table = call.returned and call.returned.table
    return review.recording.rows(table, call.end) if table else None


def quarters_of(reading: Reading, call: Invocation) -> dict[Invocation, int]:
    """The quarter that each recursive call is for: the first that lacks the square it names."""
    region = reading.region(call)
    free = dict(enumerate(_own_holes(region, reading.missing(call) or (0, 0))))
    found = {}
    subcalls = list(reading.subcalls(call))[:4]
    for index, subcall in enumerate(subcalls):
        if free.get(index) == reading.missing(subcall):
            found[subcall] = index
            del free[index]
    for subcall in subcalls:
        at = next((at for at, hole in free.items() if hole == reading.missing(subcall)), None)
        if subcall not in found and at is not None:
            found[subcall] = at
            del free[at]
    return found


def _own_holes(region: Region, hole: Square) -> list[Square]:
    half = region.height // 2
    return [(row % half, column % half) for row, column in region.taken(hole)]


def _is_tiled(rows: Rows, region: Region, hole: Square) -> bool:
    return len(rows) == len(rows[0]) == region.height and not misfit_squares(rows, hole)


def _shares_id(rows: Rows, hole: Square) -> bool:
    return sum(row.count(rows[hole[0]][hole[1]]) for row in rows) > 1


def _asking(review: Review, reading: Reading, call: Invocation):  # type: ignore[no-untyped-def]
    return review.passing(call, (name for name, _ in reading.hole))


def _impossible(
    review: Review, reading: Reading, call: Invocation, whole: Region
) -> Mistake | None:
    own, missing = reading.region(call), reading.missing(call)
    half = whole.height // 2
    if review.is_tiled:
        return None
    if own.height != half:
        text = f"calls {call}, but each quarter of its own board is {half} by {half}."
        seen = review.passing(call, (name for name, _ in reading.extent.size))
    elif missing and not own.holds(missing):
        text = f"calls {call}, but a board of {half} by {half} has no {square_text(missing)}."
        slots = (slot for slot, at in zip(reading.hole, missing, strict=True) if not 0 <= at < half)
        seen = review.passing(call, (name for name, _ in slots))
    else:
        return None
    return Mistake(call.start - 1, text, [seen])


def _wrong_join(
    review: Review, reading: Reading, call: Invocation, subcalls: Sequence[Invocation], rows: Rows
) -> Mistake | None:
    region, hole = reading.region(call), reading.missing(call) or (0, 0)
    if region.height < 4 or len(subcalls) != 4 or not reading.hole:
        return None
    quarters, holes, meant = region.quarters(), _own_holes(region, hole), quarters_of(reading, call)
    parts = [[row[it.left :][: it.width] for row in rows[it.top :][: it.height]] for it in quarters]
    unmeant = [it for it in subcalls if it not in meant]
    for at in set(range(4)) - set(meant.values()):
        for (
            subcall
        ) in unmeant:  # It lies there as it was returned, so it was not meant to be turned.
            missing = reading.missing(subcall)
            if missing and not misfit_squares(parts[at], missing):
                text = (
                    f"calls {subcall}, and that board becomes the {QUARTERS[at]} quarter. It "
                    f"leaves out its own {square_text(missing)}, but the proof leaves out another "
                    "square there."
                )
                marked = quarters[at].top + missing[0], quarters[at].left + missing[1]
                slots = (
                    s for s, a, b in zip(reading.hole, missing, holes[at], strict=True) if a != b
                )
                seen = [review.passing(subcall, (name for name, _ in slots))]
                return Mistake(call.end, text, seen, [marked], quarters[at])
    if unmeant:
        return None
    misplaced = [at for at in range(4) if misfit_squares(parts[at], holes[at])]
    for at in misplaced:
        for subcall, own in meant.items():
            if own != at and not misfit_squares(parts[at], holes[own]):
                text = (
                    f"returns the joined board. Its {QUARTERS[at]} quarter is tiled like the board "
                    f"from {subcall}, which only fits in the {QUARTERS[own]} quarter."
                )
                seen = [review.at(call.end), _asking(review, reading, subcall)]
                return Mistake(call.end, text, seen, quarters[at].squares(), quarters[at])
    review.right += [_asking(review, reading, it) for it in subcalls]
    centre = sorted(set(region.taken(hole)) - {hole})
    labels = [rows[row][column] for row, column in centre]
    if not misplaced and (len(set(labels)) > 1 or labels[0] == rows[hole[0]][hole[1]]):
        text = (
            f"returns the joined board. Its four quarters are tiled, but the central triomino, at "
            f"{listed(centre)}, does not have one ID of its own."
        )
        return Mistake(call.end, text, [review.at(call.end), *_own_writes(review, call)], centre)
    return None


def _own_writes(review: Review, call: Invocation):  # type: ignore[no-untyped-def]
    steps = review.recording.steps
    written = (it.step for it in review.recording.writes if steps[it.step].invocation is call)
    return [review.at(step) for step in {steps[step].place: step for step in written}.values()]


def _wrong_board(review: Review, call: Invocation, rows: Rows, hole: Square) -> Mistake:
    wrong = sorted(misfit_squares(rows, hole) or {hole})
    label = rows[wrong[0][0]][wrong[0][1]]
    count = sum(row.count(label) for row in rows)
    shape = "do not make an L" if count == 3 else "is not the three of a triomino"
    squares = f"{count} square{'s' * (count > 1)}"
    text = f"returns a board from {call} in which ID {label} is on {squares}, which {shape}."
    if review.reading and any(review.reading.subcalls(call)):
        text += " Each smaller board that it was made from is right."
    marked = [(r, c) for r, row in enumerate(rows) for c, it in enumerate(row) if it == label]
    return Mistake(
        call.end, text, [review.at(call.end, Aspect.ALL), *_own_writes(review, call)], marked
    )
