"""Loads a submission, leaving out each top-level statement that would cost the student."""

from tilegrade.model.calls import Frame, Function, Stop, StopKind
from tilegrade.model.errors import GraderError
from tilegrade.model.settings import Assignment
from tilegrade.model.source import Place, Source
from tilegrade.model.text import printable, shorten
from tilegrade.sandbox.client import Child
from tilegrade.sandbox.replies import Loaded, RawStop, Remark, Reply
from tilegrade.sandbox.runner import Sandbox

# Loads that fail grow stricter. Each step is (failed loads, time spent in multiples of the limit).
_NO_MORE_DEMOS, _DEFINITIONS_ONLY, _GIVE_UP = (4, 1.5), (20, 6.0), (60, 12.0)


class Loader:
    """One for each submission. It remembers what to leave out, so that no retry pays again."""

    def __init__(self, source: Source, assignment: Assignment, sandbox: Sandbox) -> None:
        self.source, self.assignment, self.sandbox = source, assignment, sandbox
        self.first: Loaded | None = None  # What the first load that finished found.
        self.left_out: list[Remark] = []
        self.output = ""
        self._failure: RawStop | None = None
        self._skip: set[int] = set()
        self._failed_loads = 0
        self._wasted_seconds = 0.0
        self._graded = [f.__name__ for part in assignment.parts for f in part.task.functions]

    def load(self, without_demos: bool = False) -> Child | None:
        """A child that is ready for calls. If there can be none, `load_error` says why."""
        text = "\n".join(cell.text for cell in self.source.cells)
        while not self._failure:
            child = self.sandbox.start(text)
            try:
                reply = child.load(
                    self.source,
                    self.assignment.settings.file,
                    self._graded,
                    skip=self._skip,
                    without_demos=without_demos or self._reached(_NO_MORE_DEMOS),
                    definitions_only=self._reached(_DEFINITIONS_ONLY),
                )
            except BaseException:
                child.close()
                raise
            if reply.loaded and child.is_alive:
                self._remember(reply.loaded, reply)
                return child
            child.close()
            self._learn_from(reply, child.seconds_used)
        return None

    @property
    def runs_demos(self) -> bool:
        """Whether loading runs a demo, or lets one part's helper replace another's."""
        if not self.first or self._reached(_NO_MORE_DEMOS):
            return False
        return any(it.index not in self._skip for it in self.first.demos + self.first.clashes)

    @property
    def remarks(self) -> tuple[Remark, ...]:
        """On the statements that stopped, printed or plotted, or that had to be left out."""
        return (*(self.first.remarks if self.first else ()), *self.left_out)

    @property
    def functions(self) -> list[Function]:
        return [
            Function(f.name, f.parameters, f.place, f.owner, f.is_helper, f.recursive)
            for f in (self.first.functions if self.first else ())
        ]

    def load_error(self, function: str) -> Stop | None:
        """Why that function cannot be called at all, as far as loading has shown."""
        if self._failure or not self.first:
            return self.stop(self._failure) if self._failure else None
        for fault in self.first.syntax_errors:
            holds_it = f"def {function}" in self._text_of(fault.cell)
            absent = function in self.first.missing or function in self.first.unwritten
            if fault.cell is None or (absent and holds_it):
                frame = Frame("<module>", fault.place, self.line_at(fault.place))
                return Stop(StopKind.SYNTAX_ERROR, "SyntaxError", fault.message, (frame,))
        if function in self.first.missing:
            return Stop(StopKind.MISSING)
        return Stop(StopKind.UNWRITTEN) if function in self.first.unwritten else None

    def stop(self, raw: RawStop) -> Stop:
        frames = tuple(
            Frame(
                frame.function, frame.place, self.line_at(frame.place), frame.values, frame.repeats
            )
            for frame in raw.frames
        )
        return Stop(raw.kind, raw.error, raw.message, frames)

    def line_at(self, place: Place) -> str:
        lines = self._text_of(place.cell).split("\n")[place.line - 1 : place.line]
        return printable(shorten("".join(lines).strip(), 200))

    def _text_of(self, number: int | None) -> str:
        return next((cell.text for cell in self.source.cells if cell.number == number), "")

    def _reached(self, step: tuple[int, float]) -> bool:
        seconds = step[1] * self.sandbox.limits.top_level_seconds
        return self._failed_loads >= step[0] or self._wasted_seconds >= seconds

    def _remember(self, loaded: Loaded, reply: Reply) -> None:
        if self.first is None:
            self.first, self.output = loaded, reply.report.output if reply.report else ""

    def _learn_from(self, reply: Reply, seconds: float) -> None:
        self._failed_loads += 1
        self._wasted_seconds += seconds
        stop = reply.stop or RawStop(StopKind.REPLY)
        if reply.statement is None and stop.kind is StopKind.EXIT and not stop.error:
            raise GraderError("The sandbox ended before it ran any of the submission.")
        if reply.statement is None and stop.kind is not StopKind.REPLY:
            message = "the code is too large or too deeply nested to compile"
            self._failure = RawStop(StopKind.SYNTAX_ERROR, "SyntaxError", message)
        elif reply.statement is None or self._reached(_GIVE_UP):
            self._failure = stop
        elif stop.kind is not StopKind.BUDGET:  # Then no one statement is to blame.
            self._skip.add(reply.statement.index)
            self.left_out.append(Remark(reply.statement, stop))
