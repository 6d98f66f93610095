"""`tilegrade doctor`: tries the guards of the sandbox that `grade` would use."""

import json

import click

from tilegrade.cli import FAULT_OF_GRADER
from tilegrade.cli.options import json_option, sandbox_option
from tilegrade.model.errors import GraderError
from tilegrade.model.settings import Limits
from tilegrade.sandbox import KINDS
from tilegrade.sandbox.backend import GuardResults
from tilegrade.sandbox.runner import ALTERNATIVES, Sandbox

# It allows numpy, so that WebAssembly's is fetched now, and `grade` then works offline.
_LIMITS = Limits(imports=("numpy",), memory_mb=128, blocked_seconds=0.2)


@click.command("doctor")
@json_option
@sandbox_option
def command(as_json: bool, sandbox: str | None) -> None:
    """Say which guards work on this machine, by trying them."""
    remarks = []
    for kind in [sandbox] if sandbox else KINDS:
        tried: GuardResults = {}
        try:
            with Sandbox(_LIMITS, kind=kind) as box:
                lacking = box.backend.missing_guards()
                if sandbox or not lacking:
                    tried = box.backend.try_guards(with_limits=True)
                remarks.append(box.backend.why_unsafe(tried))
        except GraderError as error:  # `grade` would stop here too.
            lacking = {kind: str(error)}
            remarks.append(str(error))
            break
        if not remarks[-1]:
            break
    safe = not remarks[-1]
    if as_json:
        report = {"safe": safe, "sandbox": kind, "lacking": lacking, "guards": tried}
        click.echo(json.dumps(report))
    else:
        _print(kind, tried, remarks, safe)
    if not safe:
        raise click.exceptions.Exit(FAULT_OF_GRADER)


def _print(kind: str, tried: GuardResults, remarks: list[str], safe: bool) -> None:
    where = "on this machine" if kind == "kernel" else KINDS[kind]
    if tried:
        click.echo(f"Student code {where}:")
        for guard, holds in tried.items():
            mark = click.style("ok    ", fg="green") if holds else click.style("FAILED", fg="red")
            click.echo(f"  {mark}  {guard}")
        click.echo()
    if safe:
        verdict = f"`grade` is safe {'here' if kind == 'kernel' else where}."
    else:
        verdict = f"{ALTERNATIVES} `check` works all the same."
    click.echo(click.wrap_text(" ".join([*filter(None, remarks), verdict])))
