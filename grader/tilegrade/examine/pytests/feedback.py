"""Says why a test failed: the call, what came back, and what was expected."""

import ast
import linecache
import re
import traceback
import unittest
from types import FrameType
from typing import Any

import pytest
from msgspec.structs import replace

from tilegrade.assignment.pytests.importing import course_path
from tilegrade.examine.failure_messages import NO_CODE, explain_failure, outcome_of
from tilegrade.examine.loading import Loader
from tilegrade.examine.pytests.run_log import Action, Comparison, Halt, RunLog, show
from tilegrade.examine.pytests.watchdog import Overrun
from tilegrade.model.calls import Call, CallFailure
from tilegrade.model.errors import nearest
from tilegrade.model.evidence import Finding, Outcome
from tilegrade.model.settings import Part
from tilegrade.model.text import printable, shorten
from tilegrade.sandbox.child.boundary.endless import ENDLESS
from tilegrade.sandbox.child.boundary.proxies import Proxy

_EARLIER_CALLS = 8
NOT_PLAIN = "not-a-plain-value"
HIDDEN = Finding("This test is hidden, so only its outcome is shown.")
# The values that unittest's assertions compare, by the names of their parameters.
_COMPARED = (
    ("first", "second"),
    *((f"{it}1", f"{it}2") for it in ("expr", "list", "tuple", "set", "d", "seq")),
)
_EQUALITY = r"assert(Is|(Almost|MultiLine|List|Tuple|Set|Dict|Sequence)?Equal)"


class _Spelt(Call, frozen=True):
    """A call that is shown as the test wrote it."""

    def __str__(self) -> str:
        return self.function


class FailedTest:
    """What is known of one test that did not pass."""

    def __init__(self, error: BaseException, log: RunLog, loader: Loader, part: Part) -> None:
        self._error, self._log, self._loader, self._part = error, log, loader, part
        self._frames = list(traceback.walk_tb(error.__traceback__))
        self._own = [it for it in self._frames if course_path(it[0].f_code.co_filename)]
        self._notes = _notes(error)
        self._cause = log.cause_of(error) or self._guess_cause()
        self._stop = loader.stop(self._cause.stop) if self._cause.stop else None
        self._cannot_cross = self._cause.cannot_cross or log.refusal

    def _guess_cause(self) -> Halt:
        """For an exception of the test's own. It is empty if an assertion simply failed."""
        error, name, file = self._error, self._log.missing, self._loader.assignment.settings.file
        is_lookup = type(error) in (AttributeError, ImportError)
        if name and is_lookup and name.rpartition(".")[2] in str(error):
            return Halt(missing=name)
        if type(error) is FileNotFoundError and str(error.filename).endswith(file):
            return Halt(cannot_cross=f"it opens {file}. Use inspect.getsource, runpy or `forbid`")
        if type(error) is TypeError and str(error).startswith("metaclass conflict"):
            reason = "it extends both the student's class and one with a metaclass, such as ABC"
            return Halt(cannot_cross=reason)
        return Halt()

    @property
    def outcome(self) -> Outcome:
        if self._cannot_cross:
            return Outcome.GRADER_ERROR
        if self._stop:
            return outcome_of(self._stop)
        return Outcome.TIMED_OUT if isinstance(self._cause, Overrun) else Outcome.FAILED

    def explain(self, test: str) -> tuple[Call | None, Finding]:
        if self._cannot_cross:
            return None, cannot_cross(test, self._cannot_cross)
        if self._cause.missing:
            return None, explain_missing(self._cause.missing, self._loader)
        actions = list(self._log.history)
        if self._stop:
            action = self._cause.action
            call = _Spelt(self._text(action) if action else "Your code", ())
            finding = explain_failure(call, self._stop, self._loader, self._part, False)
            if self._stop.error == ENDLESS and self._stop.frames:
                finding = _endless(call, self._stop)
        else:
            action, finding = self._explain_assertion(actions)
        lines = [finding.problem, *self._earlier_calls(actions, action), *self._notes]
        return _plain_call(action), replace(finding, problem="\n".join(lines))

    def _explain_assertion(self, actions: list[Action]) -> tuple[Action | None, Finding]:
        comparison = self._log.comparison or self._compared()
        returned = [it for it in reversed(actions) if it.has_returned]
        last = next((it for it in returned if not it.is_implicit), None)
        gave = f"{self._gave(last)}. " if last else ""
        hint = f"See line {self._line()}" if self._own else ""
        if name := self._cause.agreeable:
            problem = f"Your {name} agrees with whatever it is compared with, so it proves nothing."
            return last, Finding(problem, "Make its comparisons depend on the other value.")
        if isinstance(self._cause, Overrun):
            if actions and actions[-1].member == "__next__":
                problem = f"The test never came to the end of {self._text(actions[-1])[5:-1]}."
                return last, Finding(problem, "Look for a loop that yields for ever.")
            problem = f"{gave}The test then never finished with what your code gave it."
            return last, Finding(problem, "Look for a structure that leads back to itself.")
        if comparison and comparison.operator in ("==", "is"):
            return self._explain_difference(returned, last, comparison, hint)
        said = self._said()
        if comparison:
            said = (
                f"{show(comparison.left)} {comparison.operator} {show(comparison.right)} is false"
            )
        elif match := re.search(r"DID NOT RAISE (?:<class ')?([\w.]+)|^(\w+) not raised", said):
            expected = (match[1] or match[2]).rpartition(".")[2]
            return last, Finding(
                f"{gave[:-2] or 'Your code returned'}, but it had to raise {expected}.",
                hint,
            )
        elif (raised := self._log.raised) and raised.action and raised.action is actions[-1]:
            last = raised.action
            gave = f"{self._text(last)} raised {raised.stop.error}. "
        return last, Finding(f"{gave}The test failed: {said.rstrip('.')}.", hint)

    def _explain_difference(
        self, returned: list[Action], last: Action | None, comparison: Comparison, hint: str
    ) -> tuple[Action | None, Finding]:
        actual, expected = comparison.left, comparison.right
        explicit = [it for it in returned if it.member not in ("__eq__", "__ne__", "__repr__")]
        source = next((it for it in explicit[:1] if it.result is actual), None)
        if not source and explicit and explicit[0].result is expected:
            source = next((it for it in explicit[1:2] if it.result is actual), None)
            if not source and expected is not None:
                source, actual, expected = explicit[0], expected, actual
        wanted = self._show(expected)
        if source:
            problem = f"{self._gave(source)}, but the test expected {wanted}."
        else:
            after = (
                f"After {self._text(last).replace('Running', 'running', 1)}, the" if last else "The"
            )
            problem = f"{after} test found {self._show(actual)}, but expected {wanted}."
        if name := self._log.compared_with_plain:
            problem += f" An object of a class such as {name} never equals a plain value here."
            return source or last, Finding(problem, hint, NOT_PLAIN)
        if self._show(actual) == wanted:
            problem += f" They differ{_where(actual, expected)}."
        return source or last, Finding(problem, hint)

    def _compared(self) -> Comparison | None:
        """What one of unittest's assertions was given."""
        for frame, _ in self._frames:
            if "__unittest" in frame.f_globals and frame.f_code.co_name.startswith("assert"):
                name, values = frame.f_code.co_name, frame.f_locals
                pair = next((pair for pair in _COMPARED if pair[0] in values), None)
                if pair and re.fullmatch(_EQUALITY, name):
                    return Comparison("==", values[pair[0]], values[pair[1]])
                return None
        return None

    def _said(self) -> str:
        error = self._error
        text = self._safely(lambda: str(error), "").partition("\n +  where")[0].strip()
        if isinstance(error, pytest.skip.Exception | unittest.SkipTest):
            text = f"it skipped itself ({text})"
        elif not isinstance(error, AssertionError | pytest.fail.Exception):
            text = f"{type(error).__name__}: {text}"
        return (
            shorten(printable(re.sub(r" at 0x[0-9a-f]+", "", text)), 600) or "an assertion is false"
        )

    def _safely(self, describe: Any, otherwise: str) -> str:
        """Describing an object runs the student's code."""
        try:
            return str(describe())
        except (Exception, Halt):
            return otherwise

    def _show(self, value: object) -> str:
        if issubclass(type(value), Proxy):
            text = self._safely(lambda: repr(value), " at 0x")
            if " at 0x" not in text:
                return shorten(printable(text), 300)
        return show(value)

    def _gave(self, action: Action) -> str:
        if action.arguments is None:
            ended = action.target.startswith("Running ")
            return self._text(action) + (" ended" if ended else f" was {self._show(action.result)}")
        return f"{self._text(action)} returned {self._show(action.result)}"

    def _text(self, action: Action) -> str:
        variables = {
            value._tilegrade_number: name
            for frame, _ in self._own
            for name, value in _variables(frame)
            if issubclass(type(value), Proxy) and not name.startswith("@")
        }
        return action.text(variables)

    def _earlier_calls(self, actions: list[Action], failing: Action | None) -> list[str]:
        """Those that built up the state of an object."""
        if self._notes or not failing or not failing.number:
            return []
        before = actions[: next((i for i, it in enumerate(actions) if it is failing), 0)]
        calls = [self._text(it) for it in before if it.arguments is not None and not it.is_implicit]
        shown = ["..."] * (len(calls) > _EARLIER_CALLS) + calls[-_EARLIER_CALLS:]
        return [f"Before that, the test called: {'; '.join(shown)}"] if calls else []

    def _line(self) -> str:
        frame, number = self._own[-1]
        code = shorten(linecache.getline(frame.f_code.co_filename, number).strip(), 160)
        return printable(f"{number} of {course_path(frame.f_code.co_filename)}: {code}")


def _variables(frame: FrameType) -> list[tuple[str, Any]]:
    found = list(frame.f_locals.items())
    owner = frame.f_locals.get("self")
    if owner is not None and not issubclass(type(owner), Proxy):
        found[:0] = getattr(owner, "__dict__", {}).items()
    return found


def _notes(error: BaseException) -> list[str]:
    """Hypothesis adds its smallest example to the exception."""
    notes = [note for note in getattr(error, "__notes__", ()) if type(note) is str]
    text = "\n".join(notes)
    text = re.sub(r"\n? *self=<?[\w.]+ ?(testMethod|object)[^\n]*", "", text)
    text = re.sub(
        r"^(Falsifying|Failing) (explicit )?(example|test case):",
        "The smallest failing example:",
        text,
    )
    return [shorten(printable(re.sub(r" at 0x[0-9a-f]+", "", text)), 1500)] if text else []


def _where(actual: Any, expected: Any) -> str:
    """For two values that are too long to show whole."""
    if type(actual) is type(expected) and type(actual) in (list, tuple, str):
        for index, (one, other) in enumerate(zip(actual, expected, strict=False)):
            if show(one) != show(other):
                return f" first at index {index}: {show(one)} and {show(other)}"
        if len(actual) != len(expected):
            return f" in length: {len(actual)} and {len(expected)}"
    return " in something that is not shown"


def _plain_call(action: Action | None) -> Call | None:
    if (
        not action
        or action.number
        or action.arguments is None
        or action.member not in ("", "__call__")
    ):
        return None
    try:
        args = ast.literal_eval(f"[{action.arguments}]")
    except (SyntaxError, ValueError, TypeError):
        return None
    return None if "..." in action.arguments else Call(action.target, tuple(args))


def _endless(call: Call, stop: CallFailure) -> Finding:
    return Finding(
        f"{call} never ends: the loop at {stop.frames[-1].place} goes round again with every "
        "variable as it was.",
        "Each time round, something must move towards the loop's end, on every branch.",
        "endless-loop",
        frames=stop.frames,
    )


def cannot_cross(test: str, reason: str) -> Finding:
    return Finding(
        f"{test} needs something that cannot cross into the sandbox: {reason}.",
        "That is no fault of the student's. Change the test.",
        "cannot-cross",
    )


def _missing_elsewhere(full_name: str, loader: Loader) -> Finding:
    module, _, name = full_name.partition(".")
    file, main = f"{module}.py", loader.assignment.settings.file
    if any(it.path == file for it in loader.source.modules):
        problem, hint = f"{file} defines nothing called {name}.", "Use exactly the handout's names."
    else:
        problem = f"The test needs {name} from {file}, and no such file came with {main}."
        hint = f"Hand in {file} too, and import it in {main}."
    return Finding(problem, hint, "missing-function")


def explain_missing(name: str, loader: Loader) -> Finding:
    if "." in name:
        return _missing_elsewhere(name, loader)
    problem, hint = f"Your file defines nothing called {name}.", "Use exactly the handout's names."
    functions = loader.functions
    found = next((it for it in functions if it.name == name), None)
    if not loader.source.main_text.strip():
        problem, hint = NO_CODE
    elif found and found.owner:
        inside = 'if __name__ == "__main__"' if found.owner == "__main__" else found.owner
        problem = f"{name} ({found.place}) is inside `{inside}`, where a test cannot import it."
        hint = "Define it at the left margin."
    elif not found and (closest := nearest(name, [it.name for it in functions])):
        found = next(it for it in functions if it.name == closest)
        problem += f" The closest is {closest}, at {found.place}."
    return Finding(problem, hint, "missing-function", places=(found.place,) if found else ())
