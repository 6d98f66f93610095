"""An edit that was run, and made a failing part pass. Only staff may see one."""

from collections.abc import Iterable

from msgspec import Struct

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
    changes = set(changes)

    def changed(start: Place, text: str) -> str:
        own = [it for it in changes if it.place.shares_text_with(start)]
        return "\n".join(changed_lines(text.split("\n"), own)) if own else text

    return source.rewritten(changed)


def changed_lines(lines: list[str], changes: Iterable[Change], first: int = 1) -> list[str]:
    """`first` is the number of the first of `lines`."""
    lines = lines.copy()
    for change in sorted(changes, key=lambda it: (it.place.line, len(it.old)), reverse=True):
        start = change.place.line - first
        lines[start : start + len(change.old)] = change.new
    return lines
