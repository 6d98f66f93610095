"""Examines many submissions at once, in worker processes that each have a sandbox."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from msgspec.structs import replace

from tilegrade.assignment.folder import SETTINGS_FILE
from tilegrade.assignment.parts import load_parts
from tilegrade.model.errors import GraderError, InputError, RuntimeUnavailable
from tilegrade.model.plan import Plan
from tilegrade.model.settings import Assignment
from tilegrade.sandbox.runner import WITHOUT_VARIABLE, Sandbox
from tilegrade.workflows.jobs import Done, Job, given_up, run_job

MAX_LOSSES = 4  # Of the worker that holds one job, before that job is given up.


def examine_all(
    assignment: Assignment,
    plan: Plan,
    jobs: Iterable[Job],
    *,
    workers: int | None,
    require_guards: bool,
    scheduler: str | None = None,
) -> Generator[Done, None, None]:
    """For one batch of jobs. `Executor` keeps its workers from one batch to the next."""
    with closing(Executor(assignment, workers, require_guards, scheduler=scheduler)) as executor:
        yield from executor.run(plan, jobs)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Executor:
    """Unlike the standard pools, it knows which job a lost worker held, and runs that one again.

    Close it after a batch that was not finished.
    """

    def __init__(
        self,
        assignment: Assignment,
        workers: int | None,
        require_guards: bool,
        kind: str | None = None,
        scheduler: str | None = None,
    ) -> None:
        self._assignment, self._size = assignment, workers or _cores()
        self._require_guards, self._kind, self._scheduler = require_guards, kind, scheduler
        self._processes: dict[Any, Any] = {}
        self._plans: dict[Any, Plan] = {}  # The one that each worker has been sent.
        self._idle: list[Connection] = []
        self._busy: dict[Any, tuple[Job, int]] = {}
        self._again: deque[tuple[Job, int]] = deque()

    def start_early(self, jobs: int) -> None:
        """Workers for that many jobs start their sandboxes, while this process does other work."""
        if not self._scheduler:
            self._idle += [self._start_worker() for _ in range(min(jobs, self._size))]

    def run(self, plan: Plan, jobs: Iterable[Job]) -> Generator[Done, None, None]:
        """Each job's key and evidence, as it finishes. Jobs are taken only as there is room."""
        if self._scheduler:
            from tilegrade.workflows.cluster import examine_on_cluster

            yield from examine_on_cluster(
                self._assignment, plan, jobs, self._scheduler, self._require_guards, self._kind
            )
            return
        jobs = iter(jobs)
        self._hand_out(plan, jobs)
        while self._busy:
            finished = [done for line in wait(list(self._busy)) if (done := self._collect(line))]
            self._hand_out(plan, jobs)  # First, so that no worker waits while results are stored.
            yield from finished

    def _hand_out(self, plan: Plan, jobs: Iterator[Job]) -> None:
        while len(self._busy) < self._size:
            job, losses = self._again.popleft() if self._again else (next(jobs, None), 0)
            if job is None:
                return
            line = self._idle.pop() if self._idle else self._start_worker()
            self._busy[line] = job, losses
            with suppress(OSError):  # If it has gone, collecting shows that.
                line.send((None if self._plans.get(line) is plan else plan, job))
            self._plans[line] = plan

    def _collect(self, line: Any) -> Done | None:
        job, losses = self._busy.pop(line)
        try:
            reply = line.recv()
        except (EOFError, OSError):
            reply = None
        if isinstance(reply, tuple):
            self._idle.append(line)
            return job.key, reply
        self._end_worker(line)
        if losses + 1 < MAX_LOSSES and not isinstance(reply, RuntimeUnavailable):
            self._again.append((job, losses + 1))
            return None
        if reply:  # No worker can start its sandbox, so no job would fare better.
            raise reply
        return given_up(self._assignment, job, "its worker process was ended each time.")

    def _start_worker(self) -> Any:
        # A forked worker starts at once. It may hold other submissions, since the student code
        # that it runs is forked from a zygote, and never from the worker.
        forks = sys.platform == "linux" and "fork" not in os.environ.get(WITHOUT_VARIABLE, "")
        context: Any = multiprocessing.get_context("fork" if forks else "spawn")
        ours, theirs = context.Pipe()
        assignment = self._assignment
        # A task's functions cannot be sent to a new interpreter, so that loads them again.
        described = assignment if forks else replace(assignment, parts=())
        arguments = theirs, described, self._require_guards, self._kind
        self._processes[ours] = context.Process(target=_work, args=arguments, daemon=True)
        self._processes[ours].start()
        theirs.close()
        return ours

    def _end_worker(self, line: Any) -> None:
        process = self._processes.pop(line)
        if self._plans.pop(line, None) and line in self._idle:
            process.join(5)  # It ends its own zygote, and waits for it.
        process.kill()
        process.join()
        line.close()

    def close(self) -> None:
        for line in self._idle:
            with suppress(OSError):
                line.send(None)
        for line in list(self._processes):
            self._end_worker(line)


def _work(line: Connection, assignment: Assignment, require_guards: bool, kind: str | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The main process decides what Ctrl-C ends.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        try:
            if not assignment.parts:
                parts = load_parts(assignment.settings, assignment.folder / SETTINGS_FILE)
                assignment = replace(assignment, parts=parts)
            with Sandbox(assignment.settings.limits, kind=kind) as sandbox:
                if require_guards:
                    sandbox.require_guards()
                plan: Any = None
                while message := line.recv():
                    plan, job = message[0] or plan, message[1]
                    line.send(run_job(job, assignment, plan, sandbox))
        except (GraderError, InputError) as error:
            line.send(error)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
