"""Gives students their results, running only the code for which there is no evidence yet."""

from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing

from msgspec.structs import replace

from tilegrade.examine.keys import evidence_key
from tilegrade.gradebook.records import StoredFile, Student
from tilegrade.gradebook.store import Gradebook, source_digest
from tilegrade.model.evidence import Evidence
from tilegrade.model.plan import Plan
from tilegrade.model.result import Result, Status
from tilegrade.model.settings import Assignment
from tilegrade.model.source import Source
from tilegrade.model.text import counted
from tilegrade.repair.lines import wants_lines
from tilegrade.scoring.attempts import contenders, versions_of
from tilegrade.scoring.changes import ScoreChange, score_change
from tilegrade.scoring.final import final_result
from tilegrade.scoring.rubric import score_evidence
from tilegrade.workflows.executors import Executor
from tilegrade.workflows.grading.folder import ResultsFolder
from tilegrade.workflows.grading.request import Listener
from tilegrade.workflows.jobs import Done, Job

# For one student: by the digest of each source that could count, its evidence so far.
Gathered = dict[str, list[Evidence]]
Progress = Callable[[int, int], None]  # Is told how many jobs are done, and how many there are.


class Grader:
    """Examines, scores and stores students, and keeps count of what changed."""

    def __init__(
        self,
        book: Gradebook,
        assignment: Assignment,
        plan: Plan,
        folder: ResultsFolder,
        *,
        guarded: bool,
    ) -> None:
        self._book, self._folder, self._guarded = book, folder, guarded
        self._assignment, self._plan = assignment, plan
        self._keys = {part.name: evidence_key(assignment, part, plan) for part in assignment.parts}
        self.results: list[Result] = []
        self.changes: list[ScoreChange] = []
        self._unsearched: dict[str, tuple[Student, str]] = {}  # With the source that counts.
        self.ran = self.reused = self.added = 0

    def grade(
        self,
        students: Sequence[Student],
        forced: Collection[str],
        executor: Executor,
        listener: Listener,
    ) -> None:
        """Nothing is committed or written until some code has run, or none needs to."""
        pending, ready = [], []
        for student in students:
            gathered = self.gather(student, afresh=student.identity.id in forced)
            if self._is_incomplete(gathered):
                pending.append((student, gathered))
            else:
                self.reused += bool(gathered)
                ready.append((student, gathered))
        if pending:
            with closing(self._examine(pending, executor, listener.progress)) as examined:
                for finished in examined:
                    self.record(*finished)
        self._book.commit()
        while ready:
            self.record(*ready.pop())
        self.results.sort(key=lambda result: result.student)
        self.changes.sort(key=lambda change: change.student)

    def add_lines(self, executor: Executor, listener: Listener) -> bool:
        """Searches the work that failed, and records it again. Says whether there was any."""
        waiting, self._unsearched = self._unsearched, {}
        if not waiting:
            return False
        number = counted(len(waiting), "submission")
        listener.say(f"Every score is stored. Looking for the faulty lines of {number}.")
        jobs = (
            Job(id, self._book.source(source), (), tuple(self.gather(student)[source]))
            for id, (student, source) in waiting.items()
        )
        with closing(self._run(jobs, len(waiting), executor, listener.progress)) as finished:
            for id, searched in finished:
                student, source = waiting[id]
                self._store(id, source, [evidence for evidence in searched if evidence.search])
                self.record(student, self.gather(student))
                self._book.commit()
        latest = {result.student: result for result in self.results}
        self.results = [latest[id] for id in sorted(latest)]
        return True

    def rescore(self, students: Sequence[Student], executor: Executor) -> None:
        """Runs all that must be run before it records anyone, so that one commit holds them all."""
        everyone = [(student, self._as_graded(student)) for student in students]
        if pending := [pair for pair in everyone if self._is_incomplete(pair[1])]:
            list(self._examine(pending, executor, lambda done, total: None))
        for student, gathered in everyone:
            self.record(student, gathered)

    def _as_graded(self, student: Student) -> Gathered:
        """A comment must not regrade its student just because tilegrade was upgraded since."""
        gathered = self.gather(student)
        result, source = self._book.last_result(student.identity.id) or (None, None)
        is_whole = result and result.status is not Status.GRADER_ERROR
        if is_whole and source in gathered and len(gathered[source]) < len(self._keys):
            gathered[source] = self._book.last_evidence(student.identity.id, source, self._keys)
        return gathered

    def _is_incomplete(self, gathered: Gathered) -> bool:
        return any(len(evidence) < len(self._keys) for evidence in gathered.values())

    def gather(self, student: Student, *, afresh: bool = False) -> Gathered:
        """The stored evidence that still holds."""
        versions = contenders(versions_of(student, self._assignment.settings.dates))
        gathered: Gathered = {}
        for source in (version.file.source for version in versions if version.file):
            found = (
                self._book.evidence(student.identity.id, source, key, guarded=self._guarded)
                for key in self._keys.values()
            )
            gathered[source] = [] if afresh else [evidence for evidence in found if evidence]
        return gathered

    def record(self, student: Student, gathered: Gathered) -> Result:
        """Scores the student, stores the result if it is new, and writes their page."""
        id = student.identity.id

        def scored(file: StoredFile) -> Result:
            source = self._book.source(file.source)
            return score_evidence(self._assignment, gathered[file.source], id, source)

        result = final_result(student, self._assignment, scored)
        is_changed = not self._book.is_in_force(result, student.listed_as)
        if is_changed:
            self._note_change(result)
            self._book.add_result(result, student.listed_as)
        source = source_digest(result)
        if source and result.checks and wants_lines(self._assignment, gathered.get(source, ())):
            self._unsearched[id] = student, source
        if is_changed or self._folder.lacks_page(id):
            self._folder.write_page(result)
        self.results.append(without_code(result))
        return result

    def _note_change(self, result: Result) -> None:
        if not (last := self._book.last_result(result.student)):
            self.added += 1
            return
        dates, is_new_file = self._assignment.settings.dates, last[1] != source_digest(result)
        if change := score_change(last[0], result, dates, is_new_file=is_new_file):
            self.changes.append(change)

    def _examine(
        self, pending: list[tuple[Student, Gathered]], executor: Executor, progress: Progress
    ) -> Generator[tuple[Student, Gathered], None, None]:
        """Commits evidence as it comes, and yields each student once theirs is all there."""
        wanted = {
            f"{student.identity.id} {source}": (student, gathered, source)
            for student, gathered in pending
            for source, evidence in gathered.items()
            if len(evidence) < len(self._keys)
        }
        awaited = Counter(student.identity.id for student, _, _ in wanted.values())
        pending.clear()  # So that evidence can be freed once it is recorded.

        def jobs() -> Iterator[Job]:
            for key in list(wanted):
                _, gathered, source = wanted[key]
                seen = {evidence.part for evidence in gathered[source]}
                parts = tuple(part for part in self._keys if part not in seen)
                yield Job(key, self._book.source(source), parts)

        with closing(self._run(jobs(), len(wanted), executor, progress)) as finished:
            for key, fresh in finished:
                student, gathered, source = wanted.pop(key)
                id = student.identity.id
                self._store(id, source, fresh)
                self._book.commit()
                gathered[source] += fresh
                self.ran += 1
                awaited[id] -= 1
                if not awaited[id]:
                    yield student, gathered

    def _run(
        self, jobs: Iterator[Job], total: int, executor: Executor, progress: Progress
    ) -> Generator[Done, None, None]:
        finished = executor.run(self._plan, jobs)
        progress(0, total)
        with closing(finished):
            for count, done in enumerate(finished, 1):
                progress(count, total)
                yield done

    def _store(self, student: str, source: str, fresh: Iterable[Evidence]) -> None:
        for evidence in fresh:
            if evidence.is_complete:  # A fault of ours is tried again next time.
                self._book.add_evidence(student, source, self._keys[evidence.part], evidence)


def without_code(result: Result) -> Result:
    """A class's code and output could fill the memory, so they go no further than the page."""
    stub = Source(result.source.name, ()) if result.source else None
    kept = result.source if result.repairs else stub  # Only short files are searched.
    return replace(result, source=kept, output="")
