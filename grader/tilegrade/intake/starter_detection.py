"""Tells work from an untouched starter, by the text alone: it need not even compile."""

import re
from enum import IntEnum

from tilegrade.model.imports import from_imports, without_comments_or_strings
from tilegrade.model.settings import Assignment
from tilegrade.model.source import Source

_INNERMOST_BRACKETS = re.compile(r"[(\[{][^()\[\]{}]*[)\]}]")
_MAX_BRACKET_DEPTH = 5
# Once its brackets are gone: a function's name, then the rest of that line and the indented ones.
_FUNCTION = re.compile(
    r"^[ \t]*def +(\w+)(?:[^:\n]{0,200}:)?(.*(?:\n[ \t].*|\n(?=\n))*)", re.MULTILINE
)
_PLACEHOLDER = re.compile(r"pass|\.\.\.|raise NotImplementedError|\s")


class Effort(IntEnum):
    NONE = 0  # Blank, or nothing but the starter's empty functions.
    EDITED = 1  # There is code, but no function that is graded has been written.
    ATTEMPTED = 2


def effort_in(source: Source, assignment: Assignment) -> Effort:
    graded = {stub.__name__ for part in assignment.parts for stub in part.task.functions}
    texts = [cell.text for cell in source.cells]
    effort = _effort(texts, graded)
    if effort is Effort.EDITED and from_imports("\n".join(texts)) & {"*", *graded}:
        return max(effort, _effort([module.text for module in source.modules], graded))
    return effort


def is_untouched(source: Source, assignment: Assignment) -> bool:
    return effort_in(source, assignment) is Effort.NONE


def _effort(texts: list[str], graded: set[str]) -> Effort:
    code = "\n".join(map(without_comments_or_strings, texts))
    for _ in range(_MAX_BRACKET_DEPTH):
        code = _INNERMOST_BRACKETS.sub(" ", code)
    functions = _FUNCTION.findall(code)
    written = {name for name, body in functions if _PLACEHOLDER.sub("", body)}
    if written & graded or any(re.search(rf"^{name} *=", code, re.MULTILINE) for name in graded):
        return Effort.ATTEMPTED
    is_starter = not written and any(name in graded for name, _ in functions)
    return Effort.NONE if is_starter or not code.strip() else Effort.EDITED
