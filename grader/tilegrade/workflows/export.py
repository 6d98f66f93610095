"""Turns a results folder and an LMS's export into the files that the LMS takes back."""

import zipfile
from decimal import Decimal
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from tilegrade.assignment.folder import load_assignment
from tilegrade.gradebook.database import GRADEBOOK_FILE
from tilegrade.intake.lms import is_class_header, lms_called
from tilegrade.intake.lms.base import Lms
from tilegrade.intake.table import read_table
from tilegrade.model.errors import InputError
from tilegrade.model.files import replacing, write_file
from tilegrade.model.result import Result, Status
from tilegrade.reports.page_names import FEEDBACK_FOLDER, page_names
from tilegrade.reports.upload import Upload, fill_in, find_column, upload_bytes
from tilegrade.workflows.grading.folder import CASES_FILE, CLASS_PAGE, GRADES_FILE
from tilegrade.workflows.stored import open_results

_RESULTS_FILES = (GRADEBOOK_FILE, GRADES_FILE, CLASS_PAGE, CASES_FILE)
_OTHER_CLASS = (
    "Check that both are of one class, and export with names: a download has its own ids."
)


class Exported(Struct, frozen=True):
    upload: Upload
    max_score: Decimal
    feedback: Path | None  # The zip, for an LMS that takes feedback files back.
    pages: int


def export(
    results: Path,
    lms: Lms,
    gradebook: Path,
    out: Path,
    *,
    column: str | None = None,
    out_of: Decimal | None = None,
    before_penalty: bool = False,
    assignment_folder: Path | None = None,
) -> Exported:
    """The feedback zip goes beside `out`. Nothing is written unless all the input is good."""
    with open_results(results) as stored:
        table = read_table(gradebook, is_class_header, f"student ids. Give {lms.gradebook}")
        _check_out(out, [gradebook, *(results / name for name in _RESULTS_FILES)])
        graded = stored.assignment  # Another assignment can name the column, but scored nobody.
        named = load_assignment(assignment_folder) if assignment_folder else graded
        everyone, identities = stored.results(), stored.finished().identities()
        uploaded = map(_before_penalty, everyone) if before_penalty else everyone
        by_identity = {identities[result.student]: result for result in uploaded}
        grade_column = find_column(table, lms, named.settings, column)
        upload = fill_in(grade_column, by_identity, graded.full_score, out_of)
        if not upload.filled:
            problem = f"no row matches a student who has a score in {results}"
            causes = (lms_called(work.origin).why_unmatched(work) for work in by_identity)
            raise InputError(f"{gradebook}: {problem}. {next(filter(None, causes), _OTHER_CLASS)}")
        if out_of is None and upload.maxima and upload.maxima[-1] > graded.full_score > 0:
            _check_scaling(everyone, upload.maxima[-1], gradebook)
        names = page_names(identities)
        pages = {
            path: results / FEEDBACK_FOLDER / names[row.work.id]
            for row in upload.filled
            if (path := lms.feedback_path(row.listed, row.work))
        }
        feedback = out.with_name(f"{out.stem}-feedback.zip") if pages else None
        out.parent.mkdir(parents=True, exist_ok=True)
        if feedback:
            _pack(pages, feedback)
        write_file(out, upload_bytes(upload))
    return Exported(upload, graded.full_score, feedback, len(pages))


def _before_penalty(result: Result) -> Result:
    """Work that came too late to be accepted keeps its 0."""
    if result.status is Status.GRADED and result.late_penalty and result.raw_score is not None:
        return replace(result, score=max(result.raw_score + result.adjustment, Decimal(0)))
    return result


def _check_scaling(results: list[Result], maximum: Decimal, gradebook: Path) -> None:
    """Raises InputError if the column's further points seem to be given in the adjustments."""
    for result in results:
        own, score = result.max_score, result.score or Decimal(0)
        is_raised = score > max(own, result.raw_score or 0)
        if is_raised or 2 * result.adjustment >= maximum - own:
            own, maximum, score = own.normalize(), maximum.normalize(), score.normalize()
            raise InputError(
                f"{gradebook}: the column is out of {maximum:f} and the assignment is out of "
                f"{own:f}, but an adjustment takes {result.student} to {score:f}. Scaling would "
                f"make that {score * maximum / own:.2f}. If the adjustments hold the column's "
                f"other points, give --out-of {own:f} to upload the scores as they are. To scale "
                f"them all the same, give --out-of {maximum:f}."
            )


def _check_out(out: Path, inputs: list[Path]) -> None:
    if out.exists() and not out.is_file():
        raise InputError(f"{out}: this is not a file. Give --out a file, such as upload.csv.")
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out}: this is one of the files being read. Choose another --out.")
    if out.suffix.lower() == ".xlsx":
        raise InputError(f"{out}: an upload is text, not a workbook. End its name in .csv.")


def _pack(pages: dict[str, Path], path: Path) -> None:
    for page in pages.values():
        if not page.is_file():
            raise InputError(f"{page}: this page is gone. Run `tilegrade grade` again to make it.")
    with (
        replacing(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name, page in pages.items():
            archive.writestr(name, page.read_bytes())
