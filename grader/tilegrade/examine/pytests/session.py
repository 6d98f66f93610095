"""Runs one part's tests on one submission, and gives each a verdict."""

import dis
import hashlib
import marshal
import sys
import time
from collections.abc import Collection
from contextlib import ExitStack
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from _pytest.assertion import util as assertions
from msgspec.structs import replace

from tilegrade.assignment.pytests.harness import Key, collected, run_test
from tilegrade.assignment.pytests.importing import CourseImporter, Placeholder, course_path
from tilegrade.assignment.pytests.part import CollectedTest
from tilegrade.assignment.pytests.process import (
    mentions,
    private_process,
    replaced,
    seed_everything,
)
from tilegrade.examine.failure_messages import explain_failure, is_over_a_limit, outcome_of
from tilegrade.examine.loading import Loader
from tilegrade.examine.pytests.eval_guard import EvalGuard
from tilegrade.examine.pytests.feedback import HIDDEN, FailedTest, cannot_cross
from tilegrade.examine.pytests.grader_end import GraderEnd
from tilegrade.examine.pytests.run_log import Comparison, Halt, RunLog
from tilegrade.examine.pytests.sharing import PatchWatcher, SharedFolder
from tilegrade.examine.pytests.student_module import StudentFile
from tilegrade.examine.pytests.watchdog import Overrun, Watchdog
from tilegrade.model.calls import Call
from tilegrade.model.errors import GraderError
from tilegrade.model.evidence import Finding, Outcome, Verdict
from tilegrade.model.imports import module_of
from tilegrade.model.recording import Recording
from tilegrade.model.settings import Part
from tilegrade.model.source import Place
from tilegrade.model.text import printable
from tilegrade.sandbox.child.boundary.proxies import Proxy
from tilegrade.sandbox.child.syntax import all_code
from tilegrade.sandbox.child.wire import MAX_OUTPUT
from tilegrade.sandbox.client import BUSY_MARGIN
from tilegrade.sandbox.replies import RawPlace, read_record, read_recording

FULL_TIMEOUTS = 2  # After this many, a test gets only the time for one call.
_OWN_TIME = 3  # The tests' own code may take this many times the student's limit.
_SECONDS_TO_EXPLAIN = 3
_own_process_time, _own_recursion_limit = time.process_time, sys.getrecursionlimit


class Answer(NamedTuple):
    """A value that a test of one call accepts."""

    value: Any
    is_the_only_one: bool  # The test asserts that the result equals it.


class QuickRun(NamedTuple):
    """The result of one test, run for the repair search."""

    passed: bool
    ran_out: bool = False  # Of steps, time or memory.
    crossings: int = 0  # How many times the test turned to the student's code.
    calls: list[Call] | None = None  # None if it did more than call functions with plain data.
    answer: Answer | None = None
    lines: frozenset[Place] = frozenset()


class PytestSession:
    """Runs one part's tests on one submission.

    While it is open, this process's working folder and standard streams are the tests'.
    """

    def __init__(self, loader: Loader, part: Part, seed: int) -> None:
        self.loader, self._part, self._seed = loader, part, seed
        assignment = loader.assignment
        self._file = assignment.settings.file
        tests = [it for it in part.checks if isinstance(it, CollectedTest)]
        # Student code must not meet a hidden value while it can still show something.
        self.tests = sorted(tests, key=lambda it: it.hidden)
        self._given = [module_of(path) for path in assignment.given if path.endswith(".py")]
        self.output = ""
        self.has_run_as_script = False
        self._peer: GraderEnd | None = None
        self._items: dict[Key, Any] = {}
        self._path = ""  # Of the test file that is imported.
        self._import_errors: dict[str, Verdict] = {}
        self._timeouts, self._seconds_used = 0, 0.0
        self._is_searching = False
        self._data: bytes | None = None  # What the tests held when they were imported.
        self.imports = 0  # Of a test file, which costs far more than a test does.

    def __enter__(self) -> "PytestSession":
        with ExitStack() as stack:
            folder = stack.enter_context(private_process(self._part.files))
            if mentions(self._part.files, b"numpy"):  # It must be there to be seeded and watched.
                __import__("numpy.random")
            self._patches = PatchWatcher([*self._given, *self.loader.sandbox.limits.imports])
            self._patches.install(stack)
            stack.enter_context(replaced(assertions, _reprcompare=self._note_comparison))
            stack.enter_context(replaced(sys, getrecursionlimit=self._recursion_limit))
            stack.enter_context(replaced(time, process_time=self._process_time))
            self._watchdog = Watchdog(self.loader.sandbox.limits.memory_mb)
            stack.callback(self._watchdog.close)
            stack.callback(self._end_child)
            self._folder = SharedFolder(folder, self._part.files, self.loader.assignment.given)
            self._imported = stack.enter_context(ExitStack())
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def verdicts(self) -> tuple[Verdict, ...]:
        following = [*self.tests[1:], None]
        found = {
            test.id: self._judge(test, after)
            for test, after in zip(self.tests, following, strict=True)
        }
        return tuple(found[check.id] for check in self._part.checks)

    def run_quickly(self, test: CollectedTest, max_steps: int, records_lines: bool) -> QuickRun:
        """Runs one test, within that many lines of the student's code, and explains nothing."""
        if self._prepare(test) or not (peer := self._peer):
            return QuickRun(False)
        seconds = self._part.settings.seconds_per_call * BUSY_MARGIN
        passed = self._run(test, None, seconds, max_steps, records_lines) is None
        log = peer.log
        stop = log.halt.stop if log.halt else None
        ran_out = bool(stop and is_over_a_limit(self.loader.stop(stop)))
        run = QuickRun(passed, ran_out, log.crossings, log.plain_calls, _answer(log, passed))
        if records_lines and peer.child.is_alive:
            log.halt = None
            try:
                spots = read_record(peer.request("lines"), list[RawPlace])
                return run._replace(lines=frozenset(spot.place for spot in spots))
            except (Exception, Halt):
                self._end_child()
        return run

    @property
    def has_process(self) -> bool:
        return bool(self._peer and self._peer.child.is_alive)

    def record(self, test: CollectedTest, max_steps: int) -> Recording:
        """Records the student's code while one test runs. Empty if their process ends."""
        if self._prepare(test) or not (peer := self._peer):
            return read_recording(None)
        peer.child.switch_recorder(max_steps)
        seconds = self._part.settings.seconds_per_call * BUSY_MARGIN
        error = self._run(test, None, seconds)
        text = peer.child.switch_recorder(0) if peer.child.is_alive else None
        cause = peer.log.cause_of(error)
        stop = self.loader.stop(cause.stop) if cause and cause.stop else None
        return replace(read_recording(text), stop=stop)

    def switch_to(self, loader: Loader) -> None:
        """To an edited copy. The child and the tests are kept, so confirm a pass afresh."""
        self.loader, peer = loader, self._peer
        self._import_errors.clear()
        if not (self._is_searching and self._can_keep_tests()):
            self._forget_tests()
        self._is_searching = True
        if peer and peer.child.is_alive:
            if (child := loader.load(peer.child)) is peer.child:
                self._folder.forget_sent()
                return
            if child:
                child.close()
        self._end_child()

    def _can_keep_tests(self) -> bool:
        """Whether the imported tests hold nothing that one copy could leave for the next."""
        return bool(self._items and self._data) and self._data == _data_in(self._items.values())

    def _judge(self, test: CollectedTest, following: CollectedTest | None) -> Verdict:
        verdict = self._prepare(test) or self._try(test, following)
        if test.hidden and verdict.finding:
            is_ours = verdict.outcome is Outcome.GRADER_ERROR
            return Verdict(
                test.id, verdict.outcome, 1, None, verdict.finding if is_ours else HIDDEN
            )
        return replace(verdict, check=test.id)

    def _try(self, test: CollectedTest, following: CollectedTest | None) -> Verdict:
        assert self._peer
        peer, own = self._peer, self._part.settings
        seconds = own.seconds_per_test
        if self._timeouts >= FULL_TIMEOUTS:
            seconds = min(seconds, own.seconds_per_call)
        if self._seconds_used + peer.child.seconds_used > own.seconds_in_all * BUSY_MARGIN:
            problem = (
                f"The {own.seconds_in_all:g} s for all the tests together ran out before this."
            )
            hint = "Look for a loop that never ends, or for work that is done again at every step."
            return Verdict(test.id, Outcome.TIMED_OUT, finding=Finding(problem, hint))
        error = self._run(test, following, seconds * BUSY_MARGIN)
        self.has_run_as_script |= self._student.has_run_again
        if not test.hidden:
            self.output = (self.output + printable(peer.log.output))[:MAX_OUTPUT]
        if error is None:
            return Verdict(test.id, Outcome.PASSED, 1)
        verdict = self._explain(test, error, seconds)
        self._timeouts += verdict.outcome in (Outcome.TIMED_OUT, Outcome.OUT_OF_MEMORY)
        return verdict

    def _explain(self, test: CollectedTest, error: BaseException, seconds: float) -> Verdict:
        assert self._peer
        part = replace(self._part, settings=replace(self._part.settings, seconds_per_call=seconds))
        failure = FailedTest(error, self._peer.log, self.loader, part)
        if test.hidden and failure.outcome is not Outcome.GRADER_ERROR:
            return Verdict(test.id, failure.outcome, 1, finding=HIDDEN)
        outcome = failure.outcome
        self._watchdog.start(_SECONDS_TO_EXPLAIN)
        try:
            call, finding = failure.explain(test.id)
            self._watchdog.stop()
        except Overrun:
            self._watchdog.stop()
            call, finding = None, Finding("The test failed, on a value that is too large to show.")
        return Verdict(test.id, outcome, 1, call, finding)

    def _run(
        self, test: CollectedTest, following: CollectedTest | None, seconds: float, *tracing: Any
    ) -> BaseException | None:
        assert self._peer
        peer, item = self._peer, self._items[test.key]
        self._start(test.id, seconds, test.hidden, *tracing)
        error: BaseException | None
        try:
            for placeholder in _placeholders(item):
                placeholder.on_use()
            error = run_test(item, following and self._items.get(following.key))
            peer.finish_test()
            self._watchdog.stop()
        except Halt as halt:
            self._watchdog.stop()
            error = halt
        if peer.fault:
            raise peer.fault
        if isinstance(error, Overrun):
            peer.child.close()
        return error or peer.log.halt

    def _start(self, name: str, seconds: float, is_hidden: bool, *tracing: Any) -> None:
        assert self._peer
        seed_everything(self._derive_seed(f"tests {name}"))
        self._patches.forget_seeds()  # Student code gets another, and cannot foresee these draws.
        self._peer.start_test(seconds, self._derive_seed(f"student {name}"), is_hidden, *tracing)
        self._watchdog.start(_OWN_TIME * max(seconds, self._part.settings.seconds_per_test))

    def _derive_seed(self, name: str) -> int:
        return int.from_bytes(hashlib.sha256(f"{self._seed} {name}".encode()).digest()[:7], "big")

    def _process_time(self) -> float:
        """A test that reads this clock means to count the student's time."""
        is_test = course_path(sys._getframe(1).f_code.co_filename)
        student = self._peer.child.seconds_used if self._peer and is_test else 0
        return _own_process_time() + student

    def _note_comparison(self, operator: str, left: object, right: object) -> None:
        if self._peer:
            self._peer.log.comparison = Comparison(operator, left, right)

    def _recursion_limit(self) -> int:
        """A test that asks for the limit means the one that student code runs under."""
        is_test = course_path(sys._getframe(1).f_code.co_filename)
        return self.loader.sandbox.limits.recursion_depth if is_test else _own_recursion_limit()

    def _prepare(self, test: CollectedTest) -> Verdict | None:
        """Starts a child and imports the test's file, if need be. A verdict says why it cannot."""
        path = test.key[0]
        if path in self._import_errors:
            return self._import_errors[path]
        # Another test file gets new classes from the given modules, and the child knows the old.
        is_stale = self._given and self._path not in ("", path)
        if is_stale or not self.has_process:
            self._end_child()
            if child := self.loader.load():
                self._peer = GraderEnd(child, self._given, self._file, self._patches, self._folder)
                if mentions(self._part.files, b"caplog", b"assertLogs", b"assertNoLogs"):
                    self._peer.forward_logs()
        if stop := self.loader.load_error(""):
            finding = explain_failure(Call("import", ()), stop, self.loader, self._part, False)
            return Verdict(test.id, outcome_of(stop), finding=finding)
        if path != self._path and (error := self._import(test)):
            self._import_errors[path] = error
            return error
        if test.key not in self._items:
            reason = "which cases it has depends on the student's code"
            return Verdict(test.id, Outcome.GRADER_ERROR, finding=cannot_cross(test.id, reason))
        return None

    def _import(self, test: CollectedTest) -> Verdict | None:
        assert self._peer
        self._forget_tests()
        peer, seconds = self._peer, self._part.settings.seconds_per_test
        files, folder = self._part.files, self._folder.folder
        student = StudentFile(peer, self.loader.source, self._file, self._is_searching)
        self._student = student
        student.install(self._imported)
        guard = EvalGuard(peer, files)
        guard.install(self._imported)
        written = (self._file, *self.loader.assignment.settings.other_files)
        importer = CourseImporter(
            files, folder, written, student.module, student.on_import, guard.built_ins()
        )
        self._start(test.key[0], seconds * BUSY_MARGIN, test.hidden)
        peer.is_collecting = True
        try:
            self._items = self._imported.enter_context(collected(importer, test.key[0]))
        except BaseException as error:
            self._watchdog.stop()
            if peer.fault or type(error) is KeyboardInterrupt:
                raise peer.fault or error from None
            if not peer.log.crossings:
                raise GraderError(f"{test.key[0]} could not be imported: {error!r}") from error
            return self._explain(test, error, seconds)
        finally:
            self._watchdog.stop()
            peer.is_collecting = False
        self._path = test.key[0]
        took_only_functions = student.has_only_functions and not peer.log.has_called
        can_keep = self._is_searching and took_only_functions and self._items
        self._data = _data_in(self._items.values()) if can_keep else None
        self.imports += 1
        return None

    def _forget_tests(self) -> None:
        self._imported.close()
        self._items, self._path = {}, ""

    def _end_child(self) -> None:
        if self._peer:
            self._peer.child.close()
            self._seconds_used += self._peer.child.seconds_used
        self._forget_tests()
        self._peer = None


def _answer(log: RunLog, passed: bool) -> Answer | None:
    """What a run showed of the value that its test wants."""
    if not (log.history and log.plain_calls and len(log.plain_calls) == 1):
        return None
    action, seen = log.history[-1], log.comparison
    if passed:
        return None if action.result is None else Answer(action.result, False)
    if not (seen and seen.operator == "==" and action.has_returned):
        return None
    others = [it for it in (seen.left, seen.right) if it is not action.result]
    return Answer(others[0], True) if len(others) == 1 else None


@lru_cache(maxsize=1024)
def _globals_used(code: CodeType) -> frozenset[str]:
    """Those that it, or code within it, reads. The compiler tells them from locals."""
    steps = (step for inner in all_code(code) for step in dis.get_instructions(inner))
    return frozenset(step.argval for step in steps if step.opname == "LOAD_GLOBAL")


def _placeholders(item: Any) -> list[Placeholder]:
    """Those that the test names, even if only as in `assert name is not None`."""
    function = getattr(getattr(item.function, "hypothesis", None), "inner_test", item.function)
    values = list(item.callspec.params.values()) if hasattr(item, "callspec") else []
    if isinstance(function, FunctionType):
        values += map(function.__globals__.get, sorted(_globals_used(function.__code__)))
    return [it for it in values if type(it) is Placeholder]


def _data_in(items: Collection[Any]) -> bytes | None:
    """Their file's variables and their parameters. None if any is not plain data."""
    code = (FunctionType, ModuleType, type, Proxy, Placeholder)
    variables = vars(next(iter(items)).module).items()
    data = [it for name, it in variables if not (name[:2] == "__" or issubclass(type(it), code))]
    data = [it for it in data if not type(it).__module__.startswith("_pytest")]
    try:
        return marshal.dumps(
            [data, [it.callspec.params for it in items if hasattr(it, "callspec")]], 2
        )
    except ValueError:
        return None
