"""`tilegrade review`."""

from pathlib import Path

import click

from tilegrade.cli.options import PATH


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    metavar="N",
    help="By default 8642, or any free port if that is taken.",
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def command(folder: Path, port: int | None, no_browser: bool) -> None:
    """Mark by hand, comment and adjust, in the browser.

    DIR is the results folder that `grade` wrote. Each change is saved there at once.
    """
    from tilegrade.review.server import serve

    def announce(address: str) -> None:
        click.echo(address)
        click.echo("Open that address, and share it only with staff. Ctrl-C stops.", err=True)

    serve(folder, port, announce, opens_browser=not no_browser)
