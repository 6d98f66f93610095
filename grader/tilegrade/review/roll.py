"""The class as one TA sees it: their section, the order of marking, and names shown or hidden."""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path

from msgspec.structs import replace

from tilegrade.gradebook.records import Student
from tilegrade.model.result import Result, Status
from tilegrade.workflows.marking import Marking

TO_DO = (Status.UNMARKED, Status.AMBIGUOUS, Status.NEEDS_TIME)
MASK = "▒▒▒"


@cache
def key_of(folder: Path, id: str) -> str:
    """Stands for a student in addresses, and for their name. It differs from folder to folder."""
    return hashlib.sha256(os.fsencode(f"{folder}\0{id}")).hexdigest()[:10]


class Roll:
    """Make one for each request, inside `Marking.reading`."""

    def __init__(self, marking: Marking, section: str, *, hides_names: bool) -> None:
        self.marking, self.section, self.hides_names = marking, section, hides_names

    def key(self, id: str) -> str:
        return key_of(self.marking.path, id)

    def find(self, key: str) -> str | None:
        return next((id for id in self.marking.results if self.key(id) == key), None)

    def label(self, id: str) -> str:
        if self.hides_names:
            return f"Student {self.key(id)[:6]}"
        return self.marking.results[id].name or id

    @cached_property
    def ids(self) -> list[str]:
        """With names hidden, their order must not give them away."""
        students = self.marking.students
        ids = [id for id in self.marking.results if self.section in ("", _section(students[id]))]
        return sorted(ids, key=self.key) if self.hides_names else ids

    @property
    def sections(self) -> list[str]:
        return sorted({_section(student) for student in self.marking.students.values()} - {""})

    @property
    def to_do(self) -> list[str]:
        return [id for id in self.ids if self.marking.results[id].status in TO_DO]

    def after(self, id: str | None) -> list[str]:
        """Everyone else, in order, starting again from the top."""
        if id not in self.ids:
            return self.ids
        place = self.ids.index(id)
        return self.ids[place + 1 :] + self.ids[:place]

    def mask(self, id: str) -> Callable[[str], str]:
        """Students sign their code, and an LMS writes their names into its files' names."""
        if not self.hides_names:
            return str
        student = self.marking.students[id]
        return lambda text: text and re.sub(_names_of(student), MASK, text)

    def shown(self, id: str) -> Result:
        """The result for a page that lists the class."""
        result = self.marking.results[id]
        if not self.hides_names:
            return result
        mask = self.mask(id)
        return replace(
            result,
            student=self.key(id),
            name="",
            reason="" if result.status is Status.UNMARKED else mask(result.reason),
            notes=tuple(
                replace(it, message=mask(it.message)) for it in result.notes if it.for_staff
            ),
            other_attempts=tuple(replace(it, file="") for it in result.other_attempts),
        )


def _section(student: Student) -> str:
    return student.roster.section if student.roster else ""


def _names_of(student: Student) -> str:
    """One part of a name is matched as it is written, so that hiding Max leaves `max` alone."""
    whole: set[str] = set()
    parts: set[str] = set()
    for who in (student.identity, student.listed_as):
        words = re.findall(r"[^\W\d_]{2,}", who.name)
        parts.update(words)
        joined = (gap.join(order) for gap in (" ", "", "_") for order in (words, words[::-1]))
        whole.update(joined, (who.id, *who.aliases))

    def either(names: set[str], shortest: int) -> str:
        kept = sorted((it for it in names if len(it) >= shortest), key=len, reverse=True)
        return "|".join(map(re.escape, kept)) or "(?!)"

    return rf"(?<![^\W_])((?i:{either(whole, 3)})|{either(parts, 2)})(?![^\W_])"
