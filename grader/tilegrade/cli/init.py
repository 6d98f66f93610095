"""`tilegrade init`: writes an assignment folder to edit."""

import shlex
from pathlib import Path

import click

from tilegrade.assignment.course_files import SEED_FILE
from tilegrade.assignment.folder import BUILT_IN, SETTINGS_FILE, load_assignment
from tilegrade.cli.options import PATH
from tilegrade.model.errors import InputError
from tilegrade.publishing.new_folder import policies, write_folder

_USES = {
    SETTINGS_FILE: "dates, points and limits",
    "test_stack.py": "the tests that students get",
    "starter/": "the file that they begin with",
    "templates/": "the text of the handout",
    "test_hidden.py": "STAFF ONLY: further tests",
    "stack.py": "STAFF ONLY: a solution",
    SEED_FILE: "STAFF ONLY: decides the cases that grading draws",
}


@click.command(
    "init", epilog=f"\b\nThe built-in pages, to copy from, are in\n{BUILT_IN / 'templates'}"
)
@click.argument("folder", metavar="DIR", type=PATH)
@click.option(
    "--template",
    type=click.Choice(["tasks", "pytest"]),
    default="tasks",
    help="The built-in assignment (the default), or a small one made of pytest tests.",
)
def command(folder: Path, template: str) -> None:
    """Write an assignment folder to edit. Files that are already there are kept."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: this is a file. Name a folder, which need not exist yet.")
    if template == "pytest" and (folder / SETTINGS_FILE).exists():
        raise InputError(f"{folder}: there is an assignment here already. Name a new folder.")
    written = write_folder(folder, template)
    if kept := [name for name, is_new in written.items() if not is_new]:
        added = ", ".join(name for name, is_new in written.items() if is_new) or "nothing"
        click.echo(f"Kept {len(kept)} of the files in {folder} as they were, and wrote {added}.")
    else:
        click.echo(f"Wrote {folder}:")
        for name, use in _USES.items():
            if any(file.startswith(name) for file in written):
                click.echo(f"  {name:<17}{use}")
    rows = policies(load_assignment(folder).settings)
    width = max(len(key) for key, _ in rows)
    click.echo(f"\nPolicies that you may want to change, in {folder / SETTINGS_FILE}:")
    for key, meaning in rows:
        click.echo(f"  {key:<{width}}  {meaning}")
    build = ["tilegrade", "build", "--assignment", str(folder), "--out", str(folder / "build")]
    build += ["--reference", str(folder / "stack.py")] * (template == "pytest")
    click.echo(f"\nThen run: {shlex.join(build)}")
