"""Results and pictures for the tests of what is rendered."""

import functools
from decimal import Decimal

from support import PLAIN, SUBMISSIONS, script
from tilegrade.assignment.folder import BUILT_IN, load_assignment
from tilegrade.model.calls import Call, Frame
from tilegrade.model.evidence import Finding, Note, Outcome
from tilegrade.model.picture import Picture
from tilegrade.model.result import CheckResult, Result, Status
from tilegrade.model.source import Cell, Place, Source
from tilegrade.workflows.check import check_source

ASSIGNMENT = load_assignment(BUILT_IN)
SWAPPED = (SUBMISSIONS / "wrong" / "swapped-row-column.py").read_text()
HOSTILE = (
    "</title></style></pre></svg><script>alert(1)</script><img src=x onerror=alert(2)>"
    "\"'{{7*7}}`<b>`\x1b[2J\x1b]0;title\x07\x00\r\x9b\u202e\ud800\uffff"
)


@functools.cache
def checked(text):
    return check_source(script(text), ASSIGNMENT)


def tiling(n, row=0, column=0, label=str, **fields):
    namespace = {}
    exec(PLAIN, namespace)
    board = tuple(map(tuple, namespace["triominoes"](n, row, column)))
    labels = tuple(tuple(map(label, line)) for line in board) if label else None
    return Picture(
        "A board", board, labels, dark=(row, column), dark_name="removed square", **fields
    )


def result_with(*findings, **fields):
    """A result that fails one of the tiling checks for each finding."""
    checks = tuple(
        CheckResult(
            id=f"check-{index}",
            part="tiling",
            title=f"Check {index}",
            outcome=Outcome.FAILED,
            points=Decimal(0),
            max_points=Decimal(10),
            call=Call("triominoes", (1, 0, index)),
            finding=finding,
        )
        for index, finding in enumerate(findings)
    )
    usual = {"student": "ada", "status": Status.GRADED, "score": Decimal(0), "checks": checks}
    return Result(max_score=Decimal(100), **{**usual, **fields})


def hostile_result():
    """Has the same hostile text in every field that a student or a spreadsheet can fill."""
    picture = Picture(HOSTILE, ((1, 2),), (("<b>\x1b", "\ud800\n"),), marked=((0, 0),))
    frame = Frame(HOSTILE, Place(1), HOSTILE, ((HOSTILE, HOSTILE),))
    return result_with(
        Finding(HOSTILE, HOSTILE, HOSTILE, (picture,), (frame,)),
        Finding(HOSTILE + "again"),
        student=HOSTILE,
        name=HOSTILE,
        comment=HOSTILE,
        reason=HOSTILE,
        output=HOSTILE,
        notes=(Note(HOSTILE, HOSTILE, Place(1), for_staff=True),),
        source=Source(HOSTILE, (Cell(HOSTILE),)),
    )
