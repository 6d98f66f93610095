"""`tilegrade doctor`: tries the guards of the sandbox that `grade` would use."""

import json

import click

from tilegrade.cli import FAULT_OF_GRADER
from tilegrade.cli.options import json_option, sandbox_option
from tilegrade.model.errors import GraderError
from tilegrade.model.settings import Limits
from tilegrade.sandbox import probe
from tilegrade.sandbox.probe import Promises
from tilegrade.sandbox.runner import ALTERNATIVES, NO_KERNEL_GUARDS, Kind, Sandbox

_LIMITS = Limits(imports=(), memory_mb=128, blocked_seconds=0.2)
_WITHOUT = ["rules"]  # Python's own rules would refuse these attempts, but not a determined one.


@click.command("doctor")
@json_option
@sandbox_option
def command(as_json: bool, sandbox: Kind | None) -> None:
    """Say which guards work on this machine, by trying them."""
    lacking: dict[str, str] = {}
    promises: Promises = []
    remarks = []
    if sandbox != "wasm":
        lacking, promises = _try_kernel(even_if_lacking=sandbox == "kernel")
        if not _is_safe(lacking, promises):
            faults = [f"{guard} is not available ({why})" for guard, why in lacking.items()]
            remarks.append(NO_KERNEL_GUARDS.format(faults="; ".join(faults) or "a guard failed"))
    kind = sandbox or ("wasm" if remarks else "kernel")
    if kind == "wasm":
        try:
            lacking, promises = {}, _try_webassembly()
        except GraderError as error:
            lacking["wasm"] = str(error)
            remarks.append(str(error))
    safe = _is_safe(lacking, promises)
    if as_json:
        report = {"safe": safe, "sandbox": kind, "lacking": lacking, "guards": dict(promises)}
        click.echo(json.dumps(report))
    else:
        _print(kind, promises, remarks, safe)
    if not safe:
        raise click.exceptions.Exit(FAULT_OF_GRADER)


def _try_kernel(even_if_lacking: bool) -> tuple[dict[str, str], Promises]:
    with Sandbox(_LIMITS, without=_WITHOUT) as sandbox:
        if (lacking := sandbox.lacking()) and not even_if_lacking:
            return lacking, []
        return lacking, probe.try_access(sandbox) + probe.try_limits(sandbox)


def _try_webassembly() -> Promises:
    from tilegrade.sandbox.wasm import probe as wasm_probe
    from tilegrade.sandbox.wasm import runtime

    with Sandbox(_LIMITS, without=_WITHOUT, kind="wasm") as sandbox:
        runtime.numpy()  # So that `grade` then works offline.
        promises = wasm_probe.try_access(sandbox) + probe.try_limits(sandbox)
        return promises + wasm_probe.try_limits(sandbox)


def _is_safe(lacking: dict[str, str], promises: Promises) -> bool:
    return not lacking and all(held for _, held in promises)


def _print(kind: Kind, promises: Promises, remarks: list[str], safe: bool) -> None:
    where = "in WebAssembly" if kind == "wasm" else "on this machine"
    if promises:
        click.echo(f"Student code {where}:")
        for promise, held in promises:
            mark = click.style("ok    ", fg="green") if held else click.style("FAILED", fg="red")
            click.echo(f"  {mark}  {promise}")
        click.echo()
    if safe:
        verdict = f"`grade` is safe {where if kind == 'wasm' else 'here'}."
    else:
        verdict = f"{ALTERNATIVES} `check` works all the same."
    click.echo(click.wrap_text(" ".join([*remarks, verdict])))
