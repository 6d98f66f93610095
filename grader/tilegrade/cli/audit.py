"""`tilegrade audit`: plants bugs in a right solution, and lists those that the checks miss."""

import sys
from pathlib import Path

import click

from tilegrade.cli import FAULT_IN_WORK
from tilegrade.cli.options import PATH, assignment_option, json_option


@click.command()
@click.argument("reference", type=PATH)
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="Audit the cases that `grade --seed N` draws. By default, the public ones.",
)
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Workers. One a core by default.")
@assignment_option
@json_option
def command(
    reference: Path, seed: int, jobs: int | None, assignment_folder: Path | None, as_json: bool
) -> None:
    """Plant bugs in a right solution, and list those that the checks miss."""
    from tilegrade.assignment.folder import load_assignment
    from tilegrade.intake.source import read_source
    from tilegrade.repair.mutants import Fate
    from tilegrade.reports.audit_report import audit_json, audit_text
    from tilegrade.workflows.audit import audit

    source, assignment = read_source(reference), load_assignment(assignment_folder)
    found = audit(source, assignment, seed=seed, workers=jobs, progress=_show_progress)
    click.echo(audit_json(found) if as_json else audit_text(found))
    if found.having(Fate.SURVIVED):
        sys.exit(FAULT_IN_WORK)


def _show_progress(stage: str, done: int, total: int) -> None:
    if sys.stderr.isatty():
        click.echo(f"\r{stage}: {done} of {total}", err=True, nl=done == total)
