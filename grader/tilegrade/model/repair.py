"""An edit that was run, and made a failing part pass. Only staff may see one."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from tilegrade.model.source import Place, Source


class Change(Struct, frozen=True):
    """Whole lines of one cell or file, and what takes their place."""

    place: Place  # The first of the old lines. With none, the new ones go in above it.
    old: tuple[str, ...]
    new: tuple[str, ...]


class Repair(Struct, frozen=True):
    part: str
    changes: tuple[Change, ...]
    summary: str  # The edit in words, free of the student's own names. Equal edits have equal ones.


def apply_changes(source: Source, changes: Iterable[Change]) -> Source:
    """Every other line stays as it is. The changes must not overlap."""
    last_first = sorted(set(changes), key=lambda it: (it.place.line, len(it.old)), reverse=True)

    def changed(text: str, cell: int | None) -> str:
        lines = text.split("\n")
        for change in last_first:
            if change.place.cell == cell:
                start = change.place.line - 1
                lines[start : start + len(change.old)] = change.new
        return "\n".join(lines)

    cells = (replace(it, text=changed(it.text, it.number)) for it in source.cells)
    return replace(source, cells=tuple(cells))
