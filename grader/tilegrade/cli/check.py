"""`tilegrade check`: a student's own check, or a TA's replay of the class's cases."""

import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import click

from tilegrade.assignment.folder import read_assignment, with_parts
from tilegrade.cli import FAULT_IN_WORK, FAULT_OF_GRADER
from tilegrade.cli.options import PATH, assignment_option, json_option, sandbox_option
from tilegrade.model.errors import InputError
from tilegrade.model.result import Result, Status
from tilegrade.model.settings import Assignment
from tilegrade.model.text import printable
from tilegrade.reports.terminal_support import Terminal
from tilegrade.sandbox.runner import Sandbox


def _not_code(ctx: click.Context, _: click.Parameter, page: Path | None) -> Path | None:
    if page and page.suffix.lower() in (".py", ".ipynb"):
        raise click.BadParameter(
            f"the page would overwrite {printable(page.name)}. Write --html feedback.html."
        )
    return page


@click.command()
@click.argument("file", type=PATH, default=".", metavar="[FILE]")
@json_option
@click.option(
    "--html", "page", type=PATH, metavar="OUT", callback=_not_code, help="Write a feedback page."
)
@click.option("--watch", is_flag=True, help="Check again each time the file is saved.")
@click.option(
    "--results", type=PATH, metavar="DIR", help="For a TA: replay the cases of this graded class."
)
@click.option(
    "--no-sandbox",
    is_flag=True,
    help="With --results: run the file even if this machine lacks the sandbox's guards.",
)
@sandbox_option
@assignment_option
def command(
    file: Path,
    as_json: bool,
    page: Path | None,
    watch: bool,
    results: Path | None,
    no_sandbox: bool,
    sandbox: str | None,
    assignment_folder: Path | None,
) -> None:
    """Check your work, and explain the first thing to fix.

    FILE is a Python file or a notebook. Without it, the one in this folder is checked.
    """
    if watch and as_json:
        raise click.UsageError("--json prints one result, so it cannot be used with --watch.")
    if sandbox and no_sandbox:
        raise click.UsageError("Give either --sandbox or --no-sandbox.")
    if results:
        try:
            from tilegrade.intake.download import read_among_classmates
            from tilegrade.workflows.stored import open_results
        except ModuleNotFoundError:  # The student kit has no gradebook.
            raise InputError("--results is for TAs, and needs the whole of tilegrade.") from None

        keep = click.get_current_context().with_resource(ExitStack())
        with open_results(results, assignment_folder, keep) as stored:
            assignment, plan = stored.assignment, stored.plan
            students = set()
            with suppress(InputError):  # The cases of a run that was cut short can be replayed too.
                students = set(stored.finished().identities())
    else:
        assignment = read_assignment(assignment_folder)

    # The sandbox starts in the background while the slow imports happen.
    with Sandbox(assignment.settings.limits, kind=sandbox) as box:
        if sandbox == "kernel" or (results and not no_sandbox):
            box.require_guards()
        if not results:
            box.prepare_for_tasks(assignment.settings)
            assignment = with_parts(assignment)
        box.prepare_for(assignment, confirms=bool(results))
        from tilegrade.cases.drawing import public_plan
        from tilegrade.intake.source import read_source
        from tilegrade.workflows.check import check_source
        from tilegrade.workflows.find_file import find_file

        if not results:
            plan = public_plan(assignment)

        def check() -> Result:
            work = find_file(file, assignment)
            if results:
                source = read_among_classmates(work, assignment, students)
            else:
                source = read_source(work, assignment)
            report = _Report(assignment, as_json, is_practice=not results)
            result = check_source(
                source,
                assignment,
                plan,
                box,
                find_lines=True,
                for_staff=bool(results),
                before_search=report.print_scores,
            )
            if page:
                _write_page(page, work, result, assignment, is_practice=not results)
            report.print_rest(result)
            return result

        if watch:
            _watch(file, assignment, check)
            return
        result = check()
    if result.status is Status.GRADER_ERROR:
        sys.exit(FAULT_OF_GRADER)
    sys.exit(0 if result.passed else FAULT_IN_WORK)


def _write_page(
    page: Path, work: Path, result: Result, assignment: Assignment, is_practice: bool
) -> None:
    from tilegrade.reports.pages import Pages

    if page.exists() and page.samefile(work):
        raise InputError(f"{page}: the page would overwrite your work. Write --html feedback.html.")
    html = Pages(assignment).feedback(result, is_practice=is_practice)
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_bytes(html.encode())


class _Report:
    """Prints the scores before a search for lines, and the rest after it. JSON comes whole."""

    def __init__(self, assignment: Assignment, as_json: bool, is_practice: bool) -> None:
        self._assignment, self._as_json, self._is_practice = assignment, as_json, is_practice
        self._printed = ""

    def print_scores(self, result: Result) -> None:
        if not self._as_json:
            from tilegrade.reports.terminal import scores_text

            self._printed = scores_text(result, self._assignment, Terminal.of(sys.stdout)) + "\n"
            click.echo(self._printed, nl=False)

    def print_rest(self, result: Result) -> None:
        if self._as_json:
            from tilegrade.reports.json_report import result_json

            click.echo(result_json(result), nl=False)
        else:
            from tilegrade.reports.terminal import result_text

            terminal = Terminal.of(sys.stdout)
            text = result_text(result, self._assignment, terminal, is_practice=self._is_practice)
            click.echo(text.removeprefix(self._printed))


def _watch(file: Path, assignment: Assignment, check: Callable[[], Result]) -> None:
    from time import strftime

    from tilegrade.workflows.find_file import each_save

    with suppress(KeyboardInterrupt):
        for _ in each_save(file, assignment):
            click.clear()
            try:
                check()
            except InputError as error:
                click.echo(printable(f"Error: {error}"), err=True)
            click.echo(f"\nChecked at {strftime('%H:%M:%S')}. Save to check again. Ctrl+C stops.\n")
