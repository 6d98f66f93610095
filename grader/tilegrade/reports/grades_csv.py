"""grades.csv: a row for each student, for people and their spreadsheets."""

import csv
import io
from collections.abc import Iterable

from tilegrade.intake.table import safe_cell
from tilegrade.model.result import Result
from tilegrade.model.settings import Assignment

COLUMNS = (
    *("student", "name", "status", "score", "max_score", "raw_score", "late_penalty"),
    *("adjustment", "submitted", "due", "file", "reason", "comment"),
)


def grades_csv(results: Iterable[Result], assignment: Assignment) -> bytes:
    """After the fixed columns come the checks and marks. No score is an empty cell, never 0."""
    checks = [
        f"{part.name}.{check.id}"
        for part in assignment.parts
        for check in part.checks
        if part.settings.points[check.id]
    ]
    checks += assignment.hand_items
    sheet = io.StringIO()
    csv.writer(sheet).writerow([*COLUMNS, *map(safe_cell, checks)])
    writer = csv.writer(sheet, quoting=csv.QUOTE_NONNUMERIC)
    for result in results:
        points = {it.column: it.points for it in result.marks}
        points |= {check.column: None if check.is_held else check.points for check in result.checks}
        earned = (None if result.raw_score is None else points.get(check, 0) for check in checks)
        writer.writerow([*map(safe_cell, _cells(result)), *earned])
    text = sheet.getvalue()
    # Excel misreads accents without a byte-order mark. Scripts are spared it when there are none.
    return text.encode("ascii" if text.isascii() else "utf-8-sig")


def stale_csv(reason: str) -> bytes:
    """Stands in while a run is unfinished, so that no script or spreadsheet reads old scores."""
    sheet = io.StringIO()
    writer = csv.DictWriter(sheet, COLUMNS)
    writer.writeheader()
    writer.writerow({"status": "stale", "reason": reason})
    return sheet.getvalue().encode()


def _cells(result: Result) -> tuple[object, ...]:
    return (
        *(result.student, result.name, result.status.value, result.score, result.max_score),
        *(result.raw_score, result.late_penalty, result.adjustment, result.submitted, result.due),
        *(result.source and result.source.name, result.reason, result.comment),
    )
