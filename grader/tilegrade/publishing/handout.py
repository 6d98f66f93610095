"""Fills in the handout's templates from the settings, and gives the result as blocks."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, FunctionLoader

from tilegrade.assignment.parts import import_task
from tilegrade.assignment.settings import read_text
from tilegrade.model.errors import InputError
from tilegrade.model.picture import Picture
from tilegrade.model.settings import Assignment, Dates, Part
from tilegrade.model.text import as_title
from tilegrade.publishing.document import Block, Code, Figure, Prose, as_typed, fenced
from tilegrade.publishing.examples import example_helpers
from tilegrade.publishing.formulas import FormulaBraces
from tilegrade.publishing.images import embed_images
from tilegrade.publishing.starter import part_stubs
from tilegrade.publishing.wording import counted, deadline, listed, number, python_version, worth
from tilegrade.reports.templates import template_environment, template_mistakes
from tilegrade.scoring.lateness import late_rule

SECTION_FILE = "handout.md"  # In a task's folder.
MAIN = "handout/handout.md"
BY_HAND = "handout/by-hand.md"  # Stands in where a part marked by hand has no text of its own.
_MARK = "\ue000"  # Surrounds the number of a block that is not prose. No font assigns it.


def handout_blocks(assignment: Assignment, *, notebook: bool) -> list[Block]:
    templates = template_environment(assignment)
    templates.add_extension(FormulaBraces)
    inserts = _Inserts()
    variables = {
        **_course_variables(assignment),
        "notebook": notebook,
        "figure": inserts.figure,
        "code": lambda caller: inserts.add(Code(caller().strip("\n"))),
        "listing": lambda language, caller: fenced(caller().strip("\n"), language) + "\n",
        "Picture": Picture,
    }
    with template_mistakes(MAIN):
        parts = []
        for position, part in enumerate(assignment.parts, start=1):
            facts = _part_variables(part, position)
            text = _section(part, templates, {**variables, "part": facts}, inserts)
            parts.append({**facts, "text": text})
        for name in assignment.hand_parts:
            facts = _hand_part_variables(assignment, name, len(parts) + 1)
            section = templates.select_template([f"handout/{name}.md", BY_HAND])
            parts.append({**facts, "text": section.render(variables, part=facts)})
        markdown = templates.get_template(MAIN).render(variables, parts=parts)
    _check_late_rule(markdown, assignment)
    return inserts.blocks(embed_images(markdown, assignment.folder))


def _late_rule(dates: Dates) -> str:
    return late_rule(dates, f"**{deadline(dates.late_until)}**")


def _check_late_rule(markdown: str, assignment: Assignment) -> None:
    """A template that words the rule itself knows of no grace, nor of a daily penalty."""
    dates = assignment.settings.dates
    if (dates.grace_minutes or dates.late_penalty_per) and _late_rule(dates) not in markdown:
        raise InputError(
            f"{assignment.folder / 'templates' / MAIN}: this does not state the late rule that the "
            "settings give. Write {{ late_rule }} after the deadline, in place of its own words."
        )


def _course_variables(assignment: Assignment) -> dict[str, Any]:
    settings = assignment.settings
    dates, limits = settings.dates, settings.limits
    return {
        "course": as_typed(settings.course),
        "title": as_typed(settings.title),
        "file": settings.file,
        "python": python_version(settings),
        "due": deadline(dates.due),
        "late_until": deadline(dates.late_until),
        "late_rule": _late_rule(dates),
        "best_attempt_counts": settings.attempt == "best",
        "accepts_late_work": dates.late_until.timestamp() > dates.due.timestamp(),
        "late_penalty_percent": number(dates.late_penalty_percent),
        "max_score": counted(assignment.full_score, "point"),
        "imports": listed(["the standard library", *(f"`{name}`" for name in limits.imports)]),
        "limits": {
            "memory_mb": number(limits.memory_mb),
            "recursion_depth": number(limits.recursion_depth),
            "blocked_seconds": counted(limits.blocked_seconds, "second"),
            "top_level_seconds": counted(limits.top_level_seconds, "second"),
        },
    }


def _part_variables(part: Part, position: int) -> dict[str, Any]:
    settings = part.settings
    return {
        "number": position,
        "title": as_typed(part.task.title),
        "extra": part.extra,
        "by_hand": False,
        "points": number(part.points),
        "worth": worth(settings),
        "checks": [
            {
                "title": as_typed(check.title),
                "points": number(settings.points[check.id]),
                "counts": settings.points[check.id] > 0,
            }
            for check in part.checks
        ],
        "counts": lambda check: settings.points.get(check, 0) > 0,
        "has_large_calls": any(suite.large for suite in part.suites),
        "seconds_per_call": counted(settings.seconds_per_call, "second"),
        "seconds_per_large_call": counted(settings.seconds_per_large_call, "second"),
        "seconds_in_all": counted(settings.seconds_in_all, "second"),
    }


def _hand_part_variables(assignment: Assignment, name: str, position: int) -> dict[str, Any]:
    """It has every key that an automatic part has, so that a course's own template can list it."""
    part = assignment.hand_parts[name]
    return {
        **dict.fromkeys(_part_variables(assignment.parts[0], position), "–"),
        "number": position,
        "title": as_typed(assignment.hand_title(name)),
        "extra": part.is_extra,
        "by_hand": True,
        "points": number(part.total),
        "worth": f"{worth(part)}, marked by hand",
        "checks": [
            {"title": as_typed(as_title(item)), "points": number(points), "counts": points > 0}
            for item, points in part.points.items()
        ],
    }


def _section(
    part: Part, templates: Environment, variables: dict[str, Any], inserts: "_Inserts"
) -> str:
    """The part's text. Its stubs come last, unless the text places them itself."""
    stubs = inserts.add(Code(part_stubs(part)))
    own: dict[str, Callable[..., Any]] = {"starter": lambda: stubs, **example_helpers(part.task)}
    if (part.code / "handout.py").is_file():
        own |= import_task(part.code, "handout").variables(part.suites)
    assert templates.loader
    loader = ChoiceLoader([templates.loader, FunctionLoader(partial(_task_section, part))])
    text = (
        templates.overlay(loader=loader)
        .get_template(section_template(part.code))
        .render(variables, **own)
    )
    return text if stubs in text else f"{text}\n\n### What to write{stubs}"


def section_template(code: Path) -> str:
    """The name under `templates/` by which a course replaces a task's section."""
    return f"handout/{code.stem}.md"


def _task_section(part: Part, name: str) -> tuple[str, str, None] | None:
    """A task's own section and the file that holds it, for Jinja's loader."""
    if name.removeprefix("built-in/") != section_template(part.code):
        return None
    if (file := part.code / SECTION_FILE).is_file():
        return read_text(file), str(file), None
    file, text = part.code / "__init__.py" if part.code.is_dir() else part.code, part.task.handout
    # A comment as tall as the Python above the text makes Jinja's line numbers the file's own.
    before, found, _ = file.read_text("utf-8-sig", errors="replace").partition(text or "TASK")
    if not found:
        return text, f"{file}: TASK.handout", None
    return "{#" + "\n" * before.count("\n") + "#}" + text, str(file), None


class _Inserts:
    """Holds figures and code while the templates are text, with a mark in the place of each."""

    def __init__(self) -> None:
        self._blocks: list[Block] = []

    def add(self, block: Block) -> str:
        self._blocks.append(block)
        return f"\n\n{_MARK}{len(self._blocks) - 1}{_MARK}\n\n"

    def figure(
        self, caption: str, pictures: Picture | Sequence[Picture], steps: Sequence[Picture] = ()
    ) -> str:
        panels = (pictures,) if isinstance(pictures, Picture) else tuple(pictures)
        if not panels or not all(isinstance(panel, Picture) for panel in (*panels, *steps)):
            raise TypeError("figure() takes a caption, then a picture or a list of pictures")
        return self.add(Figure(str(caption), panels, tuple(steps)))

    def blocks(self, markdown: str) -> list[Block]:
        pieces = re.split(rf"{_MARK}(\d+){_MARK}", markdown)
        return [
            self._blocks[int(piece)] if index % 2 else Prose(piece.strip("\n"))
            for index, piece in enumerate(pieces)
            if piece.strip()
        ]
