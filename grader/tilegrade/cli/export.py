"""`tilegrade export`: fills in the TA's own gradebook export."""

from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

import click

from tilegrade.cli.options import PATH, assignment_option
from tilegrade.intake.lms import SYSTEMS
from tilegrade.intake.table import parse_number
from tilegrade.model.text import counted, printable
from tilegrade.workflows.export import Exported, export

_TAKE_UPLOADS = sorted(name for name, lms in SYSTEMS.items() if lms.gradebook)


def _points(ctx: click.Context, _: click.Parameter, text: str | None) -> Decimal | None:
    points = None if text is None else parse_number(text)
    if text is not None and (points is None or points <= 0):
        raise click.BadParameter("give a number above 0.")
    return points


@click.command("export")
@click.argument("results", type=PATH, metavar="DIR")
@click.option("--to", "lms", type=click.Choice(_TAKE_UPLOADS, case_sensitive=False), required=True)
@click.option("--gradebook", type=PATH, metavar="CSV", required=True, help="The LMS's export.")
@click.option("--out", type=PATH, metavar="CSV", required=True, help="The file to upload.")
@click.option("--column", metavar="TITLE", help="The assignment's column, if it is not found.")
@click.option("--out-of", metavar="POINTS", callback=_points, help="What a full score becomes.")
@click.option(
    "--before-penalty", is_flag=True, help="Leave the late penalty to the LMS's own late policy."
)
@assignment_option
def command(
    results: Path,
    lms: str,
    gradebook: Path,
    out: Path,
    column: str | None,
    out_of: Decimal | None,
    before_penalty: bool,
    assignment_folder: Path | None,
) -> None:
    """Fill in an LMS's gradebook export with the scores in DIR."""
    exported = export(
        results,
        SYSTEMS[lms],
        gradebook,
        out,
        column=column,
        out_of=out_of,
        before_penalty=before_penalty,
        assignment_folder=assignment_folder,
    )
    click.echo(printable("\n".join(_summary(exported, out, before_penalty))))


def _summary(exported: Exported, out: Path, before_penalty: bool) -> Iterator[str]:
    upload, column = exported.upload, exported.upload.column
    yield f'Wrote {counted(len(upload.filled), "grade")} to {out}, in column "{column.title}".'
    if upload.maxima:
        maxima = " or ".join(f"{maximum.normalize():f}" for maximum in upload.maxima)
        shown = ", and written as percentages, as the column shows them" * upload.is_percentage
        yield f"Scores out of {exported.max_score} are scaled to {maxima}{shown}."
    else:
        yield (
            f"The export gives no maximum, so scores are out of {exported.max_score}. "
            "To scale them, pass --out-of."
        )
    if before_penalty:
        yield (
            "These scores are before the late penalty, which the LMS must take. It knows nothing "
            "of extensions given here. The feedback pages still show tilegrade's penalty."
        )
    if exported.feedback:
        yield f"Packed {counted(exported.pages, 'feedback page')} in {exported.feedback}."
    yield from column.lms.advice(column.title, bool(exported.feedback), before_penalty)
    for heading, students in upload.remarks.items():
        yield from ("", f"{heading} ({len(students):,}):", *(f"  {line}" for line in students))
