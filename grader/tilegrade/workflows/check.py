"""A student's own check: finds their file, and runs its checks, or one call to draw."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

from msgspec.structs import replace

from tilegrade.cases.drawing import public_plan
from tilegrade.examine.caller import Caller
from tilegrade.examine.loading import Loader
from tilegrade.examine.platform_doubts import older_python_note
from tilegrade.examine.submission import examine
from tilegrade.intake.source import read_source
from tilegrade.intake.starter_detection import is_untouched
from tilegrade.model.calls import Call, CallFailed
from tilegrade.model.errors import InputError
from tilegrade.model.evidence import Evidence, Finding
from tilegrade.model.picture import Picture
from tilegrade.model.plan import Plan
from tilegrade.model.result import Result
from tilegrade.model.settings import Assignment
from tilegrade.model.source import Source
from tilegrade.model.task import Args, Case
from tilegrade.repair.lines import wants_lines, with_lines
from tilegrade.sandbox.runner import Sandbox
from tilegrade.scoring.rubric import score_evidence

POLL_SECONDS = 0.1


def check_source(
    source: Source,
    assignment: Assignment,
    plan: Plan | None = None,
    sandbox: Sandbox | None = None,
    *,
    find_lines: bool = False,
    before_search: Callable[[Result], None] = lambda result: None,
) -> Result:
    """Its result on the public plan, or on `plan`, with no regard to dates.

    If finding the lines to look at takes a search, `before_search` is given the score first.
    """
    with nullcontext(sandbox) if sandbox else Sandbox(assignment.settings.limits) as box:
        plan = plan or public_plan(assignment)
        evidence = examine(source, assignment, plan, box)
        if find_lines and wants_lines(assignment, evidence):
            before_search(_scored(source, assignment, evidence))
            evidence = with_lines(source, assignment, plan, box, evidence)
    return replace(_scored(source, assignment, evidence), repairs=())  # It goes to a student.


def _scored(source: Source, assignment: Assignment, evidence: Sequence[Evidence]) -> Result:
    noted = [
        replace(seen, notes=(note, *seen.notes))
        if (note := older_python_note(seen, assignment))
        else seen
        for seen in evidence
    ]
    student = source.name.rpartition(".")[0] or source.name
    return score_evidence(assignment, noted, student, source)


def show_call(
    source: Source, assignment: Assignment, args: Args, sandbox: Sandbox
) -> tuple[Picture | None, Finding | None]:
    """The picture, if there is anything to draw, and what is wrong, if anything is."""
    drawable = [(part, part.task.show) for part in assignment.parts if part.task.show]
    if not drawable:
        raise InputError(
            "Nothing in this assignment can be drawn. Use `python -m tilegrade check`."
        )
    part, show = drawable[0]
    if reason := show.refuse(args):
        raise InputError(reason)
    with Caller(Loader(source, assignment, sandbox), part) as caller:
        try:
            [value] = caller.ask([Call(show.function, args)], as_grid=show.as_grid, large=True)
        except CallFailed as stopped:
            return None, caller.explain(stopped)
    picture, finding = show.draw(Case(args), value)
    if picture and finding:  # A close-up is worth having, but not the same board twice.
        others = tuple(other for other in finding.pictures if other.pieces != picture.pieces)
        finding = replace(finding, pictures=others)
    return picture, finding


def find_file(path: Path, assignment: Assignment) -> Path:
    """`path` itself, or in a folder the assignment's file, or else the notebook with the work."""
    if not path.is_dir():
        return path
    found = _candidates(path, assignment)
    if not found:
        raise InputError(
            f"{path.resolve()}: there is no {assignment.settings.file} or notebook here. "
            "Go to the folder that holds your work, or give the file's path."
        )
    if len(found) == 1:
        return found[0]
    stem = Path(assignment.settings.file).stem.casefold()
    edited = []
    for file in found:
        if _is_edited(file, assignment):
            if file.stem.casefold() == stem:
                return file
            edited.append(file)
    if len(edited) > 1:
        names = ", ".join(file.name for file in edited)
        raise InputError(f"Your work could be in any of these: {names}. Name the one to check.")
    return (edited or found)[0]


def each_save(path: Path, assignment: Assignment) -> Iterator[None]:
    """Yields at once, and then after each save.

    Polling works on network drives, in WSL and with editors that replace the file, all of which
    lose a watcher's events.
    """
    checked = latest = _stamps(path, assignment)
    yield
    while True:
        time.sleep(POLL_SECONDS)
        previous, latest = latest, _stamps(path, assignment)
        if latest == previous != checked:  # The editor has finished writing.
            checked = latest
            yield


def _candidates(folder: Path, assignment: Assignment) -> list[Path]:
    """The assignment's own file first, in any letter case."""
    name = assignment.settings.file
    files = [
        file
        for file in folder.iterdir()
        if file.name.casefold() == name.casefold()
        or (file.suffix.lower() == ".ipynb" and not file.name.startswith("."))
    ]
    return sorted(files, key=lambda file: (file.name != name, file.suffix.lower() != ".py", file))


def _is_edited(file: Path, assignment: Assignment) -> bool:
    try:
        return not is_untouched(read_source(file), assignment)
    except InputError:
        return True  # Checking it says what is wrong with it.


def _stamps(path: Path, assignment: Assignment) -> list[tuple[Path, int, int]]:
    stamps = []
    work = _candidates(path, assignment) if path.is_dir() else [path]
    folder = path if path.is_dir() else path.parent
    for file in (*work, *sorted(folder.glob("*.py")), *sorted(folder.glob("[!.]*/*.py"))):
        with suppress(OSError):
            status = file.stat()
            stamps.append((file, status.st_mtime_ns, status.st_size))
    return stamps
