"""`tilegrade similar`: ranks pairs of submissions, and writes a page that shows them."""

from pathlib import Path

import click
import msgspec

from tilegrade.cli.options import PATH, assignment_option, json_option
from tilegrade.model.text import printable

LISTED_PAIRS = 20


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option(
    "--out",
    type=PATH,
    metavar="PAGE",
    help="The page to write. By default similar.html, in the results folder or else this one.",
)
@click.option(
    "--top",
    type=click.IntRange(1, 1000),
    default=50,
    show_default=True,
    help="How many pairs the page shows.",
)
@assignment_option
@json_option
def command(
    folder: Path, out: Path | None, top: int, assignment_folder: Path | None, as_json: bool
) -> None:
    """Rank pairs of submissions for a person to look at.

    DIR is the results folder that `grade` wrote, or a download. No grade changes.
    """
    from tilegrade.model.text import counted
    from tilegrade.reports.similar_page import SIMILAR_PAGE, similar_page
    from tilegrade.workflows.similar import read_class

    code = read_class(folder, assignment_folder)
    comparison = code.compare()
    pairs = comparison.pairs()
    notable = [pair for pair in pairs if not comparison.is_noise(pair)]
    shown, left_out = notable[:top], len(notable[top:])
    page = out or (folder if code.is_results else Path()) / SIMILAR_PAGE
    page.write_bytes(
        similar_page(code.assignment, shown, comparison, code.names, left_out=left_out)
    )

    lines = [f"Compared {counted(len(code.sources), 'submission')}."]
    if without := sorted(code.names.keys() - code.sources.keys()):
        lines.append(f"No one file of code to compare: {', '.join(without)}.")
    if as_json:
        click.echo(msgspec.json.encode({"format": 1, "pairs": pairs}))
    elif shown:
        rows = [
            f"  {pair.similarity:4.0%}  {'  '.join(pair.students)}"
            + ("  (identical files)" if comparison.is_identical(pair) else "")
            for pair in shown[:LISTED_PAIRS]
        ]
        lines += ["", *rows, "", "A high figure is a reason to read a pair, and proves nothing."]
    else:
        lines.append("No two share more than independent work often does.")
    click.echo(printable("\n".join([*lines, f"Side by side: {page}"])), err=as_json)
