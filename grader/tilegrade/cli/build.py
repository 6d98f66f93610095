"""`tilegrade build`: writes the handout, the student kit and the Gradescope bundle."""

from collections.abc import Iterator
from math import ceil
from pathlib import Path

import click

from tilegrade.assignment.folder import SETTINGS_FILE, load_assignment
from tilegrade.cli.options import PATH, assignment_option
from tilegrade.model.settings import Assignment
from tilegrade.model.text import deadline, listed, number, printable
from tilegrade.publishing.check_page import PAGE
from tilegrade.publishing.handout import PDF
from tilegrade.publishing.public_tests import public_files
from tilegrade.workflows.build import BUNDLE, KIT, Built, build

_USUAL_MINUTES, _MOST_MINUTES, _USUAL_MB = 10, 40, 768  # Gradescope's, with half a CPU.
_GRADER_MB = 256
_USES = {
    KIT: "post this",
    BUNDLE: "STAFF ONLY: it holds the secret cases",
    PAGE: "checks work in a browser; it is in the kit too",
}


@click.command("build")
@click.option("--out", required=True, type=PATH, metavar="DIR", help="Where to write.")
@click.option(
    "--reference",
    "references",
    multiple=True,
    type=PATH,
    metavar="FILE",
    help="A solution that must earn full marks. Repeat it for parts solved in other files.",
)
@assignment_option
def command(out: Path, references: tuple[Path, ...], assignment_folder: Path | None) -> None:
    """Write the handout, the student kit and the Gradescope bundle."""
    assignment = load_assignment(assignment_folder)
    built = build(assignment, out, references, Path(click.get_app_dir("tilegrade")))
    lines = [*_about(assignment), "", *_proved(assignment, built), "", f"Wrote in {out}:"]
    lines += [f"  {name:<17}{_USES.get(name, '')}".rstrip() for name in built.names]
    if shared := sorted(public_files(assignment)):
        lines.append(f"From your folder, students get {listed(shared, 20)}.")
    lines += _gradescope_advice(assignment)
    if PDF not in built.names:
        lines.append(
            f"For {PDF}, install tilegrade[all], or just the package typst, and build again."
        )
    if built.why_no_page:
        lines.append(f"{PAGE} was not written, and the kit lacks it. {built.why_no_page}")
    if built.is_new_seed:
        lines.append(f"A new secret seed is in {built.seed_path}. Keep it from students.")
    click.echo(printable("\n".join(lines)))


def _about(assignment: Assignment) -> list[str]:
    settings = assignment.settings
    where = "the built-in assignment" if assignment.built_in else assignment.folder / SETTINGS_FILE
    return [
        f"{settings.title}, from {where}",
        f"  Due {deadline(settings.dates.due)}",
        *(f"  {part.task.title}: {part.settings.worth}" for part in assignment.parts),
        *(
            f"  {assignment.hand_title(name)}: {part.worth}, marked by hand"
            for name, part in assignment.hand_parts.items()
        ),
    ]


def _proved(assignment: Assignment, built: Built) -> list[str]:
    starter = "The starter earns 0."
    if built.starter_score:
        score = number(built.starter_score)
        starter = f"The untouched starter earns 0, but it passes tests worth {score}."
    if built.reference_score is None:
        return [f"{starter} Add --reference FILE to prove that a solution earns full marks."]
    score = f"{number(built.reference_score)} of {number(assignment.max_score)}"
    return [
        f"{starter} The reference earns {score}, on the public and the secret cases.",
        *(
            f"  It leaves extra credit unattempted, and so unproved, in {title}."
            for title in built.untried
        ),
    ]


def _gradescope_advice(assignment: Assignment) -> Iterator[str]:
    # Slow work may use every part's budget twice, for public and secret cases, at half speed.
    minutes = ceil(4 * sum(part.settings.seconds_in_all for part in assignment.parts) / 60) + 1
    if minutes > _MOST_MINUTES:
        yield f"Slow work could outlast Gradescope's {_MOST_MINUTES} minutes. Lower seconds_in_all."
    elif minutes > _USUAL_MINUTES:
        yield f"On Gradescope, set the autograder's timeout to {minutes} minutes or more."
    memory = assignment.settings.limits.memory_mb + _GRADER_MB
    if memory > _USUAL_MB:
        yield f"On Gradescope, give the autograder {memory:,} MB of memory or more."
