"""`tilegrade init`: writes an assignment folder to edit."""

import shlex
from pathlib import Path

import click

from tilegrade.assignment.course_files import SEED_FILE
from tilegrade.assignment.folder import SETTINGS_FILE, load_assignment
from tilegrade.cli.options import PATH
from tilegrade.model.errors import InputError
from tilegrade.publishing.new_folder import policies, write_folder


@click.command("init")
@click.argument("folder", metavar="DIR", type=PATH)
def command(folder: Path) -> None:
    """Write an assignment folder to edit. Files that are already there are kept."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file. Name a folder, which need not exist yet.")
    written = write_folder(folder)
    if kept := [name for name, is_new in written.items() if not is_new]:
        added = ", ".join(name for name, is_new in written.items() if is_new) or "nothing"
        click.echo(f"Kept {len(kept)} of the files in {folder} as they were, and wrote {added}.")
    else:
        click.echo(
            f"Wrote {folder}:\n"
            f"  {SETTINGS_FILE:<17}dates, points and limits\n"
            f"  {'templates/':<17}the handout and the feedback pages\n"
            f"  {SEED_FILE:<17}STAFF ONLY: decides the cases that grading draws"
        )
    rows = policies(load_assignment(folder).settings)
    width = max(len(key) for key, _ in rows)
    click.echo(f"\nPolicies that you may want to change, in {folder / SETTINGS_FILE}:")
    for key, meaning in rows:
        click.echo(f"  {key:<{width}}  {meaning}")
    build = ["tilegrade", "build", "--assignment", str(folder), "--out", str(folder / "build")]
    click.echo(f"\nThen run: {shlex.join(build)}")
