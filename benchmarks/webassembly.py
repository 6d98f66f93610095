"""Measures how much slower WebAssembly is: on single calls, and on the whole sample class."""

import time
from contextlib import closing
from functools import partial
from tempfile import TemporaryDirectory

from measuring import ROOT, TILEGRADE, Cost, in_turn, measure

from tilegrade.intake.source import read_source
from tilegrade.model.calls import Call
from tilegrade.model.settings import Limits
from tilegrade.sandbox.runner import Sandbox


def call_seconds(sandbox: Sandbox, path) -> float:
    """The first large call in a new process, which is the slowest in WebAssembly."""
    source = read_source(path)
    with closing(sandbox.start(source.cells[0].text)) as child:
        child.load(source, "PA2.py", ["triominoes"])
        started = time.perf_counter()
        child.call([Call("triominoes", (8, 3, 5))], 60, 60, as_grid=True)
        return time.perf_counter() - started


def grade(kind: str) -> Cost:
    with TemporaryDirectory() as out:
        options = "--out", out, "--seed", 1, "--sandbox", kind
        return measure(TILEGRADE, "grade", ROOT / "examples" / "sample-class", *options)


if __name__ == "__main__":
    with Sandbox(Limits()) as native, Sandbox(Limits(), kind="wasm") as wasm:
        for path in sorted((ROOT / "tests" / "submissions" / "right").glob("*.py")):
            slow, fast = (min(call_seconds(box, path) for _ in range(3)) for box in (wasm, native))
            print(f"  {path.stem}: {slow / fast:.1f} times as long")
    costs = in_turn({kind: partial(grade, kind) for kind in ("kernel", "wasm")}, rounds=3)
    print(f"The sample class costs {costs['wasm'].cpu / costs['kernel'].cpu:.1f} times the CPU")
