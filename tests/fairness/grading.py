"""Edits right solutions, and grades them under the built-in points and limits."""

from contextlib import ExitStack

from support import SUBMISSIONS, script
from tilegrade.assignment.folder import BUILT_IN, SETTINGS_FILE, load_assignment
from tilegrade.cases.drawing import public_plan
from tilegrade.sandbox.runner import Sandbox
from tilegrade.workflows.check import check_source

MERGED, BRANCHES, CLASS = "merged_quadrants", "four_branches", "board_class"
NUMPY, STACK, PIECES, NESTED = "numpy_slices", "explicit_stack", "piece_generator", "nested_search"
STYLES = (MERGED, BRANCHES, CLASS, NUMPY, STACK, PIECES, NESTED)
SIGNATURE = "def triominoes(n, removed_row=0, removed_column=0):"


def edited(style, *edits):
    """The solution, with each (old, new) replaced everywhere."""
    text = (SUBMISSIONS / "right" / f"{style}.py").read_text()
    for old, new in edits:
        assert old in text, f"{style} has no {old!r}"
        text = text.replace(old, new)
    return text


def wrapped(style, *body):
    """A `triominoes` with these lines, which may call the right solution as `right`."""
    lines = "".join(f"    {line}\n" for line in body)
    right = edited(style, ("triominoes(", "right("))
    return f"{right}\n\n{SIGNATURE}\n    row, column = removed_row, removed_column\n{lines}"


def tiling_assignment(**boundaries):
    """The built-in assignment, keeping only so many boards of the suites that are named."""
    text = (BUILT_IN / SETTINGS_FILE).read_text() + "\n[parts.tiling.cases]\n"
    for suite, count in boundaries.items():
        text += f"{suite} = {{ boundary = {count}, drawn = 0 }}\n"
    return load_assignment(BUILT_IN, text)


class Grader(ExitStack):
    def __enter__(self):
        self._assignment = tiling_assignment(n5=6, n6=2, n7=1, n8=1, n9=1)
        self._plan = public_plan(self._assignment)
        self._sandbox = self.enter_context(Sandbox(self._assignment.settings.limits))
        return self

    def grade(self, code):
        source = script(code) if isinstance(code, str) else code
        return check_source(source, self._assignment, self._plan, self._sandbox)
