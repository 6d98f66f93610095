"""A real Dask scheduler and two workers, on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from support import PLAIN, ROOT, SUBMISSIONS, script, tilegrade
from tilegrade.assignment.folder import load_assignment
from tilegrade.cases.drawing import public_plan
from tilegrade.model.source import Cell, Module, Source
from tilegrade.workflows.cluster import ClusterExecutor
from tilegrade.workflows.executors import Executor, Job

pytest.importorskip("distributed")
SMALL = ROOT / "benchmarks" / "small-assignment"
DASK = str(Path(sys.executable).with_name("dask"))


@contextmanager
def dask(*args, cwd, env=None):
    command = [DASK, *args, "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, cwd=cwd, env=env, stdout=quiet, stderr=quiet) as process:
        try:
            yield process
        finally:
            process.kill()


def worker(address, folder, env=None):
    return dask("worker", address, "--nthreads", "1", "--no-nanny", cwd=folder, env=env)


@pytest.fixture
def address(tmp_path):
    announced = tmp_path / "scheduler.json"
    with dask("scheduler", "--port", "0", "--scheduler-file", announced, cwd=tmp_path):
        deadline = time.monotonic() + 60
        while not (announced.exists() and announced.read_text().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        yield json.loads(announced.read_text())["address"]


def test_grades_equal_the_local_ones_though_a_worker_is_killed(address, tmp_path):
    import distributed

    assignment = load_assignment(SMALL)
    texts = [path.read_text() for path in sorted(SUBMISSIONS.glob("wrong/*.py"))] + [PLAIN] * 20
    jobs = [Job(str(at), script(text), ("tiling",)) for at, text in enumerate(texts)]
    split = Source("PA2.py", (Cell("from tiles import *"),), (Module("tiles.py", PLAIN),))
    jobs.append(Job("split", split, ("tiling",)))
    plan = public_plan(assignment)
    remote = []
    with worker(address, tmp_path) as doomed, worker(address, tmp_path):
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        for done in ClusterExecutor(assignment, address, require_guards=True).run(plan, jobs):
            remote.append(done)
            if len(remote) == 8:
                doomed.kill()
        graded = tilegrade(
            *("grade", SUBMISSIONS / "right_with_note", "--out", tmp_path / "out", "--json"),
            *("--assignment", SMALL, "--scheduler", address),
        )
    assert len(remote) == len(jobs)
    assert {it.outcome.value for it in dict(remote)["split"][0].verdicts} == {"passed"}
    with closing(Executor(assignment, 2, require_guards=True)) as local:
        assert dict(remote) == dict(local.run(plan, jobs))
    assert {result["score"] for result in json.loads(graded.stdout)["results"]} == {100}


def test_worker_without_guards_takes_no_work(address, tmp_path):
    with worker(address, tmp_path, env={**os.environ, "TILEGRADE_WITHOUT": "landlock"}):
        graded = tilegrade(
            *("grade", SUBMISSIONS / "right", "--out", tmp_path / "out"),
            *("--assignment", SMALL, "--scheduler", address, "--sandbox", "kernel"),
        )
    assert graded.returncode == 3
    assert "landlock is not available" in graded.stderr
