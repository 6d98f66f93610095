"""Proves that a crash comes from Python 2's `/`, by trying `//` in its place."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from tilegrade.examine.caller import Caller
from tilegrade.examine.trying import PlannedCase, try_copy
from tilegrade.model.calls import CallFailure
from tilegrade.model.evidence import Finding
from tilegrade.model.source import Edit, Source


def blame_division(
    planned: PlannedCase, stop: CallFailure, finding: Finding, spare: Caller
) -> Finding:
    is_about_floats = re.search("float|integer", stop.message)
    if stop.error not in ("TypeError", "IndexError") or not is_about_floats:
        return finding
    loader = spare.loader
    edits = list(_floor_divisions(loader.running))
    if not edits:
        return finding
    still = next(try_copy(spare, loader.edited(edits), [planned])).stop
    spare.switch_to(loader)
    places = [edit.place for edit in edits]
    if still and (still.message == stop.message or not still.frames):
        return finding
    return replace(
        finding,
        hint=f"In Python 3, / gives a float even for 4 / 2. Where you need a whole number, write "
        f"//. Start at {places[0]}.",
        diagnosis="python-2",
        places=tuple(places[:10]),
    )


def _floor_divisions(source: Source) -> Iterator[Edit]:
    """Doubles each `/` that stands before a line's first string or comment."""
    for start, text in source.texts():
        for number, line in enumerate(text.split("\n"), 1):
            code = re.split("[#'\"]", line)[0]
            new = re.sub("(?<!/)/(?!/)", "//", code) + line.removeprefix(code)
            if new != line:
                yield Edit(replace(start, line=number), (line,), (new,))
