"""The feedback page and the class page. Each is one file that needs no network."""

import re
from collections.abc import Iterable, Sequence
from functools import cache, cached_property

from jinja2 import ChoiceLoader, DictLoader, Environment

from tilegrade.model.evidence import Finding
from tilegrade.model.picture import Picture
from tilegrade.model.result import Result, Status
from tilegrade.model.settings import Assignment
from tilegrade.reports.class_page import class_values
from tilegrade.reports.feedback_page import feedback_values, inline_values
from tilegrade.reports.templates import (
    TemplateCache,
    render,
    template_environment,
    template_mistakes,
    verbatim,
)


class Pages:
    """Make one for a whole class: each template is compiled once, when it is first needed."""

    def __init__(self, assignment: Assignment) -> None:
        self.assignment = assignment
        self._environment = environment = template_environment(assignment.folder)
        self._for_status = cache(self._environment_for)
        environment.globals.update(
            part_title=assignment.hand_title,
            settings=assignment.settings,
            diagnosis_titles=assignment.diagnosis_titles,
        )

    def compile(self) -> None:
        """Finds a mistake in a template now. Later runs reuse the compiled code."""
        self._environment.bytecode_cache = TemplateCache()
        for name in ("feedback.html", "class.html"):
            with template_mistakes(name):
                self._environment.get_template(name)

    def feedback(self, result: Result, *, is_practice: bool = False) -> str:
        """`is_practice` is for a student's own check, whose score is not a grade."""
        values = feedback_values(result, self.assignment)
        environment = self._environment
        if result.status in (Status.NEEDS_TIME, Status.UNMARKED):
            environment = self._for_status(result.status)
        page = render(environment, "feedback.html", is_practice=is_practice, **values)
        is_overridden = any(check.override is not None for check in result.checks)
        if (result.marks or result.remarks or is_overridden) and not self._shows_marks:
            main = re.search(r"<main[^>]*>|<body[^>]*>(?!.*<main)|\Z", page, re.DOTALL)
            assert main
            marks = render(environment, "marks.html", **values)
            return page[: main.end()] + marks + page[main.end() :]
        return page

    @cached_property
    def _shows_marks(self) -> bool:
        """A course's own feedback.html may be older than marks, which must still reach students."""
        own = verbatim(self._environment, "feedback.html")
        return "marks.html" in own or "{% extends" in own

    def _environment_for(self, status: Status) -> Environment:
        """A course's own standing.html may be older than that status, and have no words for it."""
        own = self._environment
        assert own.loader
        if status.value in verbatim(own, "standing.html"):
            return own
        built_in = DictLoader({"standing.html": '{% include "built-in/standing.html" %}'})
        return own.overlay(loader=ChoiceLoader([built_in, own.loader]))

    def inline(
        self, result: Result | None, picture: Picture | None, finding: Finding | None
    ) -> str:
        """A fragment for a notebook's output, of whichever of these are given."""
        values = inline_values(result, picture, finding, self.assignment)
        return render(self._environment, "inline.html", **values)

    def overview(self, results: Iterable[Result], notices: Sequence[str] = ()) -> str:
        """`notices` need attention but belong to no student, such as a file that matched nobody."""
        values = class_values(list(results), self.assignment)
        return render(self._environment, "class.html", notices=notices, **values)
