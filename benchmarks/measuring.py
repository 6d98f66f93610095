"""Times whole commands, with every process that they start. Linux only."""

import ctypes
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
TILEGRADE = str(Path(sys.executable).with_name("tilegrade"))
PEERS, PEERS_BIN = ROOT / "benchmarks" / "peers", ROOT / "build" / "peers" / "bin"
_PR_SET_CHILD_SUBREAPER = 36


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float  # Of the largest single process.

    def __str__(self) -> str:
        return f"{self.wall:.3f} s wall, {self.cpu:.3f} s CPU, {self.peak_mb:.0f} MB"


def measure(
    *command: object, cwd: Path | None = None, env: Mapping[str, str] = {}, status: int = 0
) -> Cost:
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # Orphans are counted too.
    environment = {**os.environ, **env}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    started = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(
        list(map(str, command)), cwd=cwd, env=environment, stdin=quiet, stdout=quiet, stderr=quiet
    )
    _, ending, usage = os.wait4(process.pid, 0)
    wall, usages = time.perf_counter() - started, [usage]
    process.returncode = os.waitstatus_to_exitcode(ending)
    if process.returncode != status:
        raise SystemExit(f"{command} ended with status {process.returncode}")
    with suppress(ChildProcessError):
        while True:
            usages.append(os.wait4(-1, 0)[2])
    cpu = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    return Cost(wall, cpu, max(usage.ru_maxrss for usage in usages) / 1024)


def in_turn(runs: Mapping[str, Callable[[], Cost]], rounds: int) -> dict[str, Cost]:
    """Medians. Each round runs everything once, so that noise falls on all alike."""
    costs = [[run() for run in runs.values()] for _ in range(rounds)]
    medians = {
        name: Cost(*map(statistics.median, zip(*column, strict=True)))
        for name, column in zip(runs, zip(*costs, strict=True), strict=True)
    }
    for name, cost in medians.items():
        print(f"  {name}: {cost}")
    return medians
