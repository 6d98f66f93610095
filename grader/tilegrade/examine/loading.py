"""Loads a submission into a child, leaving out any top-level statement that ends the process."""

from collections.abc import Iterable

from msgspec.structs import replace

from tilegrade.examine.edits import bracketed, edits_for
from tilegrade.model.calls import CallFailure, FailureKind, Frame, Function
from tilegrade.model.errors import GraderError
from tilegrade.model.imports import module_of
from tilegrade.model.settings import Assignment
from tilegrade.model.source import Edit, Place, Source, Span
from tilegrade.model.text import printable, shorten
from tilegrade.sandbox.client import Child
from tilegrade.sandbox.replies import Loaded, Outline, RawFailure, RawSpan, Reply, StatementReport
from tilegrade.sandbox.runner import Sandbox

# Loads that fail grow stricter. Each step is (failed loads, time spent in multiples of the limit).
_NO_MORE_DEMOS, _DEFINITIONS_ONLY, _GIVE_UP = (4, 2.0), (20, 9.0), (60, 18.0)


class Loader:
    """Loads one source into children, and remembers what it left out for later loads."""

    def __init__(self, source: Source, assignment: Assignment, sandbox: Sandbox) -> None:
        source = _without_given(source, assignment)
        self.source, self.assignment, self.sandbox = source, assignment, sandbox
        self.running = source  # With edits made. Messages quote `source`, as it was handed in.
        self.times_edited = 0
        self.outline: Outline | None = None  # Of the text before anything was left out.
        self.first: Loaded | None = None  # What the first load that finished found.
        self.left_out: list[StatementReport] = []
        self.output = ""
        self._demos: tuple[RawSpan, ...] = ()
        self._failure: RawFailure | None = None
        self._failed_loads = 0
        self._wasted_seconds = 0.0
        self._graded = assignment.graded_names

    def of(self, source: Source) -> "Loader":
        """A loader of another text, as if that had been handed in."""
        return Loader(source, self.assignment, self.sandbox)

    def edited(self, edits: Iterable[Edit]) -> "Loader":
        """A loader of an edited copy of `running`. Its messages still quote `source`."""
        copy = self.of(self.source)
        copy.running, copy.times_edited = self.running.edited(edits), self.times_edited + 1
        return copy

    def without(self, statements: Iterable[Span]) -> "Loader":
        """A loader of a copy in which those statements do nothing."""
        return self.edited(edits_for(self.running, {it: bracketed(it, "") for it in statements}))

    def without_demos(self) -> "Loader":
        """Once loaded: a copy without what could spoil a call from the top level, or else itself.

        That is demos, one part's helper that replaces another's, and data in a function's name.
        """
        return self.without(it.span for it in self._demos) if self._demos else self

    def load(self, child: Child | None = None) -> Child | None:
        """A child that is ready for calls: the one given, if it lives. Else see `load_error`."""
        settings = self.assignment.settings
        while not self._failure:
            if not (child and child.is_alive):
                child = self.sandbox.start(self.source.text)
            seconds_before = child.seconds_used
            try:
                reply = child.load(
                    self.running,
                    settings.file,
                    self._graded,
                    python=settings.python,
                    files={**self.source.files, **self.assignment.given},
                )
            except BaseException:
                child.close()
                raise
            self.outline = self.outline or reply.outline
            if reply.outline and reply.loaded and child.is_alive:
                self._demos = reply.outline.demos + reply.outline.clashes + reply.loaded.rebinders
                if self.first is None:
                    self.first = reply.loaded
                    self.output = reply.report.output if reply.report else ""
                return child
            child.close()
            self._learn_from(reply, child.seconds_used - seconds_before)
        return None

    @property
    def remarks(self) -> tuple[StatementReport, ...]:
        """On the statements that stopped, printed or plotted, or that had to be left out."""
        return (*(self.first.remarks if self.first else ()), *self.left_out)

    @property
    def functions(self) -> list[Function]:
        return [
            Function(f.name, f.parameters, f.place, f.owner, f.is_helper, f.recursive)
            for f in (self.outline.functions if self.outline else ())
        ]

    def load_error(self, function: str) -> CallFailure | None:
        """Why that function cannot be called at all, as far as loading has shown."""
        if self._failure or not (self.first and self.outline):
            return self.stop(self._failure) if self._failure else None
        for fault in self.outline.syntax_errors:
            holds_it = f"def {function}" in self.source.text_at(fault.place)
            absent = function in self.first.missing or function in self.first.unwritten
            if fault.cell is None or (absent and holds_it):
                frame = Frame("<module>", fault.place, self.line_at(fault.place))
                return CallFailure(FailureKind.SYNTAX_ERROR, "SyntaxError", fault.message, (frame,))
        if function in self.first.missing:
            return CallFailure(FailureKind.MISSING)
        return CallFailure(FailureKind.UNWRITTEN) if function in self.first.unwritten else None

    def stop(self, raw: RawFailure) -> CallFailure:
        """Adds the text of each frame's line."""
        frames = tuple(
            Frame(it.function, it.place, self.line_at(it.place), it.values, it.repeats)
            for it in raw.frames
        )
        return CallFailure(raw.kind, raw.error, raw.message, frames, raw.stubs)

    def line_at(self, place: Place) -> str:
        lines = self.source.text_at(place).split("\n")[place.line - 1 : place.line]
        return printable(shorten("".join(lines).strip(), 200))

    def _reached(self, step: tuple[int, float]) -> bool:
        seconds = step[1] * self.sandbox.limits.top_level_seconds
        return self._failed_loads >= step[0] or self._wasted_seconds >= seconds

    def _learn_from(self, reply: Reply, seconds: float) -> None:
        self._failed_loads += 1
        self._wasted_seconds += seconds
        stop, outline = reply.stop or RawFailure(FailureKind.REPLY), reply.outline or Outline()
        if reply.statement is None and stop.kind is FailureKind.EXIT and not stop.error:
            raise GraderError("The sandbox ended before it ran any of the submission.")
        if reply.statement is None and stop.kind is not FailureKind.REPLY:
            message = "the code is too large or too deeply nested to compile"
            self._failure = RawFailure(FailureKind.SYNTAX_ERROR, "SyntaxError", message)
        elif reply.statement is None or self._reached(_GIVE_UP):
            self._failure = stop
        else:
            culprits = [*outline.demos, *outline.clashes] * self._reached(_NO_MORE_DEMOS)
            culprits += outline.actions * self._reached(_DEFINITIONS_ONLY)
            if stop.kind is not FailureKind.BUDGET:  # Then no one statement is to blame.
                culprits.append(reply.statement)
                self.left_out.append(StatementReport(reply.statement, stop))
            self.running = self.without(it.span for it in culprits).running


def _without_given(source: Source, assignment: Assignment) -> Source:
    """A student's copy of a given module is never used, nor is a package that would hide it."""
    if not assignment.given:
        return source
    given = {module_of(name) for name in assignment.given if name.endswith(".py")}
    own = tuple(it for it in source.modules if module_of(it.path) not in given)
    return replace(source, modules=own)
