"""Examines submissions on Dask workers. A job carries bytes, so they need no shared disk."""

import logging
import threading
from collections.abc import Generator, Iterable
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any

from msgspec import Struct

from tilegrade.examine.keys import evidence_key
from tilegrade.model.errors import GraderError, InputError
from tilegrade.model.evidence import Evidence
from tilegrade.model.plan import Plan
from tilegrade.model.settings import Assignment
from tilegrade.sandbox.runner import Sandbox
from tilegrade.workflows.executors import Done, Executor, Job, given_up, run_job
from tilegrade.workflows.stored import load_copy

_JOBS_PER_THREAD = 4
_CONNECT_SECONDS, _WORKER_SECONDS = 10, 120
_here = threading.local()  # On a worker: this thread's context, and its sandbox.


class WorkerContext(Struct, frozen=True):
    """All that a worker needs, but for the submissions."""

    folder: str  # Where the assignment is on the machine that grades.
    text: str
    task_files: dict[str, bytes]  # By their paths from the assignment folder.
    plan: Plan
    keys: tuple[str, ...]  # Equal on a worker only if its judging code is ours.
    require_guards: bool
    sandbox: str | None


class ClusterExecutor(Executor):
    """Sends the jobs to the Dask scheduler at `address`, and starts no worker of its own."""

    def __init__(
        self, assignment: Assignment, address: str, require_guards: bool, kind: str | None = None
    ) -> None:
        super().__init__(assignment, None, require_guards, kind)
        self._address = address

    def start_early(self, jobs: int) -> None:
        pass

    def run(self, plan: Plan, jobs: Iterable[Job]) -> Generator[Done, None, None]:
        jobs = iter(jobs)
        if not (first := list(islice(jobs, 1))):
            return
        jobs = chain(first, jobs)
        with _connect(self._address) as client:
            import distributed

            # A task's result, which Dask makes again if the worker that holds it is lost.
            context = client.submit(_identity, self._describe(plan), pure=False)
            running: dict[Any, Job] = {}
            while True:
                room = _JOBS_PER_THREAD * _threads(client, self._address) - len(running)
                for job in islice(jobs, max(room, 0)):
                    running[client.submit(_examine_on_worker, context, job, pure=False)] = job
                if not running:
                    return
                try:
                    done, _ = distributed.wait(list(running), 5, "FIRST_COMPLETED")  # type: ignore[no-untyped-call]
                except distributed.TimeoutError:
                    continue
                for future in done:
                    yield _result(future, running.pop(future), self._assignment)

    def _describe(self, plan: Plan) -> WorkerContext:
        assignment = self._assignment
        files = assignment.stored_files
        folder, keys = assignment.folder.as_posix(), _keys(assignment, plan)
        return WorkerContext(
            folder, assignment.text, files, plan, keys, self._require_guards, self._kind
        )


def _connect(address: str) -> Any:
    try:
        import distributed
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. Install tilegrade with its `all` extra."
        ) from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"{address}: no Dask scheduler answers there ({error}). Start one with "
            "`dask scheduler`, and give the address that it prints."
        ) from None


def _threads(client: Any, address: str) -> int:
    try:
        if not (threads := client.nthreads()):
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except Exception as error:
        raise GraderError(
            f"{address}: the cluster has no worker to offer ({error}). Start one with "
            "`dask worker`, and run this again: what was finished is kept."
        ) from None
    return max(sum(threads.values()), 1)


def _result(future: Any, job: Job, assignment: Assignment) -> Done:
    try:
        return job.key, future.result()
    except (GraderError, InputError) as error:
        raise GraderError(f"A Dask worker refused the work. {error}") from None
    except Exception as error:
        return given_up(assignment, job, f"the cluster lost the job ({type(error).__name__}).")


def _keys(assignment: Assignment, plan: Plan) -> tuple[str, ...]:
    return tuple(evidence_key(assignment, part, plan) for part in assignment.parts)


def _identity(context: WorkerContext) -> WorkerContext:
    return context


def _examine_on_worker(context: WorkerContext, job: Job) -> tuple[Evidence, ...]:
    if getattr(_here, "context", None) != context:
        _prepare(context)
    return run_job(job, _here.assignment, context.plan, _here.sandbox)


def _prepare(context: WorkerContext) -> None:
    """Proves this thread's sandbox, before it runs any submission."""
    _here.context = None
    if hasattr(_here, "sandbox"):
        _here.sandbox.close()
    with ExitStack() as stack:
        _here.assignment = load_copy(Path(context.folder), context.text, context.task_files, stack)
        if _keys(_here.assignment, context.plan) != context.keys:
            raise GraderError("Its tilegrade differs from this one. Install the same on each.")
    _here.sandbox = Sandbox(_here.assignment.settings.limits, kind=context.sandbox)
    if context.require_guards:
        _here.sandbox.require_guards()
    _here.sandbox.prepare_for(_here.assignment, bool(context.plan.confirmable))
    _here.context = context
