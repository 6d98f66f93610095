"""`tilegrade show`: draws what one call returns, so that nobody needs plotting code."""

import ast
import sys
from pathlib import Path

import click

from tilegrade.assignment.folder import load_assignment
from tilegrade.cli import FAULT_IN_WORK
from tilegrade.cli.options import PATH, assignment_option
from tilegrade.model.text import printable
from tilegrade.reports.terminal_support import Terminal
from tilegrade.sandbox.runner import Sandbox


def _picture_file(ctx: click.Context, _: click.Parameter, out: Path | None) -> Path | None:
    if out and out.suffix.lower() not in (".svg", ".png"):
        raise click.BadParameter("give a name that ends in .svg or .png.")
    return out


def _value(text: str) -> object:
    """A Python literal, such as 3 or [1, 2]. Anything else is a string."""
    try:
        return int(text) if text.isdecimal() else ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


# Unknown options are let through, so that a negative number gets the task's own explanation.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("file", type=PATH)
@click.argument("args", type=_value, nargs=-1, required=True, metavar="ARGUMENT...")
@click.option(
    "--out", type=PATH, metavar="PICTURE", callback=_picture_file, help="Write a .svg or .png file."
)
@assignment_option
def command(
    file: Path, args: tuple[object, ...], out: Path | None, assignment_folder: Path | None
) -> None:
    """Draw what your function returns for these arguments."""
    assignment = load_assignment(assignment_folder)
    with Sandbox(assignment.settings.limits) as sandbox:
        sandbox.prepare_for(assignment)
        from tilegrade.intake.source import read_source
        from tilegrade.reports.terminal import drawing_text
        from tilegrade.reports.text_picture import MAX_SIDE
        from tilegrade.workflows.find_file import find_file
        from tilegrade.workflows.show import show_call

        source = read_source(find_file(file, assignment), assignment)
        picture, finding = show_call(source, assignment, args, sandbox)

    if picture and out:
        from tilegrade.reports.images import picture_png, picture_svg

        is_png = out.suffix.lower() == ".png"
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(picture_png(picture) if is_png else picture_svg(picture).encode())
        click.echo(printable(f"Wrote {out}"))
    if text := drawing_text(None if out else picture, finding, Terminal.of(sys.stdout)):
        click.echo(text)
    if picture and not out and len(picture.pieces) > MAX_SIDE:
        click.echo("\nTo see the whole board, add --out board.png")
    sys.exit(0 if picture else FAULT_IN_WORK)
