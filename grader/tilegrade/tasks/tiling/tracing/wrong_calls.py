"""Checks the recursive calls of a solution that fills one board in place."""

from collections.abc import Collection

from tilegrade.tasks import Aspect, Invocation, Square

from ..regions import QUARTERS, Region, square_text
from .analysis import Analysis, Mistake
from .parameters import Reading


def check_calls(
    analysis: Analysis, call: Invocation, region: Region, hole: Square, wrong: Collection[Square]
) -> None:
    """`call` was rightly given this region and hole. `wrong` are the squares that ended up wrong.

    A call that is unlike the proof's is no mistake unless some harm came of it.
    """
    reading = analysis.reading
    assert reading
    subcalls = list(reading.subcalls(call))
    if region.height < 2:
        if subcalls and analysis.recording.stop:
            analysis.mistakes.append(past_the_base_case(analysis, call, subcalls[0]))
        return
    quarters, taken = region.quarters(), region.taken(hole)
    given = [reading.region(subcall) for subcall in subcalls]
    unserved = [it for it in quarters if it not in given]
    for index, (subcall, own) in enumerate(zip(subcalls, given, strict=True)):
        if own not in quarters or own in given[:index]:
            if any(square in wrong for square in region.squares()):
                analysis.mistakes.append(
                    _wrong_region(analysis, reading, subcall, region, unserved)
                )
            continue
        at, missing = quarters.index(own), reading.missing(subcall)
        if missing not in (None, taken[at]) and own.height > 1:
            if any(square in wrong for square in own.squares()):
                analysis.mistakes.append(_wrong_hole(analysis, reading, subcall, region, taken[at]))
            continue
        slots = (*reading.extent.corner, *reading.extent.size, *reading.hole)
        analysis.right.append(analysis.passing(subcall, (name for name, _ in slots)))
        check_calls(analysis, subcall, own, taken[at], wrong)
    left_out = [it for it in unserved if it.height > 1 and set(it.squares()) & set(wrong)]
    if left_out and call.returned and len(subcalls) < 4:
        analysis.mistakes.append(_missing_call(analysis, call, subcalls, region, left_out[0]))


def past_the_base_case(analysis: Analysis, call: Invocation, subcall: Invocation) -> Mistake:
    text = (
        f"makes another recursive call, although {call} was for a single square. "
        "No base case has stopped the recursion."
    )
    return Mistake(subcall.start - 1, text, [analysis.at(subcall.start - 1, Aspect.PATH)])


def _wrong_region(
    analysis: Analysis, reading: Reading, call: Invocation, whole: Region, unserved: list[Region]
) -> Mistake:
    own, extent = reading.region(call), reading.extent
    nearest = min(unserved or whole.quarters(), key=lambda it: sum(map(int.__ne__, it, own)))
    slots = [*extent.corner[:1] * (own.top != nearest.top)]
    slots += extent.corner[-1:] * (own.left != nearest.left)
    slots += extent.size[:1] * (own.height != nearest.height)
    slots += extent.size[-1:] * (own.width != nearest.width)
    seen = [analysis.passing(call, (name for name, _ in slots or extent.corner))]
    if own in whole.quarters():
        name = QUARTERS[whole.quarters().index(own)]
        text = f"calls {call}, for the {name} quarter ({own}). An earlier call was for it too."
        twin = next(
            it for it in reading.subcalls(_parent(reading, call)) if reading.region(it) == own
        )
        seen.append(analysis.passing(twin, seen[0].parameters))
    else:
        part = own if min(own.height, own.width) > 0 else "no squares at all"
        text = f"calls {call}, which is for {part}. "
        text += f"That is not a quarter of {_whole(analysis, whole)}."
    return Mistake(call.start - 1, text, seen, outline=own)


def _wrong_hole(
    analysis: Analysis, reading: Reading, call: Invocation, whole: Region, hole: Square
) -> Mistake:
    own, missing = reading.region(call), reading.missing(call)
    assert missing
    name = QUARTERS[whole.quarters().index(own)]
    told = missing
    if reading.is_relative:
        told = missing[0] - own.top, missing[1] - own.left
    why = "that square is not in this quarter"
    if own.holds(missing):
        why = "the proof leaves out another square of this quarter"
    counting = ", counting from the quarter's own corner" * reading.is_relative
    text = (
        f"tiles the {name} quarter ({own}). It says that {square_text(told)} is taken{counting}, "
        f"but {why}."
    )
    slots = (slot for slot, a, b in zip(reading.hole, missing, hole, strict=True) if a != b)
    seen = [analysis.passing(call, (name for name, _ in slots))]
    return Mistake(call.start - 1, text, seen, [missing], own, missing)


def _missing_call(
    analysis: Analysis, call: Invocation, subcalls: list[Invocation], whole: Region, quarter: Region
) -> Mistake:
    at = whole.quarters().index(quarter)
    lack = f"no call has tiled the {QUARTERS[at]} quarter ({quarter})"
    if not subcalls:
        text = f"ends {call}, which made no recursive call. So {lack}."
        return Mistake(
            call.end, text, [analysis.at(call.end, Aspect.PATH)], quarter.squares(), whole
        )
    # The calls on either side of where the missing one would go.
    near = [*subcalls[at : at + 1], *subcalls[:at][-1:], subcalls[-1]]
    text = (
        f"is one of only {len(subcalls)} recursive calls"
        if subcalls[1:]
        else "is the only recursive call"
    )
    text += f" that {call} makes. When it ends, {lack}."
    seen = [analysis.at(it.start - 1, Aspect.PATH) for it in near]
    return Mistake(call.end, text, seen, quarter.squares(), whole)


def _parent(reading: Reading, call: Invocation) -> Invocation:
    parent = call.caller and reading.owner(call.caller)
    assert parent
    return parent


def _whole(analysis: Analysis, region: Region) -> str:
    return "the board" if region == analysis.board else f"its caller's part ({region})"
