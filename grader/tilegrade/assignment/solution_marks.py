"""Cuts from a starter what is marked as the solution, in nbgrader's way or in otter-grader's."""

import re
from pathlib import Path

from tilegrade.model.errors import InputError

_BLOCK = re.compile(r"(\s*)#+ *(BEGIN|END) (SOLUTION|HIDDEN TESTS)( NO PROMPT)?\b.*", re.IGNORECASE)
_LINE = re.compile(r"(\s*)((?:[\w.]+(?:, *[\w.]+)*) *= *)?.*# *SOLUTION( NO PROMPT)?\s*")
_PROMPT = re.compile(r"""\s*(?:(?:"{3}|'{3});? *)?#+ *(BEGIN|END) PROMPT\s*""")


def without_solutions(text: str, path: Path) -> str:
    kept: list[str] = []
    opened_at = 0
    for number, line in enumerate(text.split("\n"), 1):
        if block := _BLOCK.fullmatch(line):
            indent, edge, what, is_silent = block.groups()
            if (edge.upper() == "BEGIN") == bool(opened_at):
                raise _unmatched(path, opened_at or number)
            opened_at = 0 if opened_at else number
            if opened_at and what.upper() == "SOLUTION" and not is_silent:
                kept.append(f"{indent}...  # Your code goes here.")
        elif opened_at or _PROMPT.fullmatch(line):
            continue
        elif (marked := _LINE.fullmatch(line)) and not line.lstrip().startswith("#"):
            kept += [] if marked[3] else [f"{marked[1]}{marked[2] or ''}..."]
        else:
            kept.append(line)
    if opened_at:
        raise _unmatched(path, opened_at)
    return "\n".join(kept)


def _unmatched(path: Path, line: int) -> InputError:
    return InputError(
        f"{path}: line {line}: this mark has no partner, so students might get a solution. "
        "Follow each BEGIN with one END."
    )
