"""Tells the grades that we sent to an LMS from those that someone entered there."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from tilegrade.gradebook.records import SentGrade
from tilegrade.model.result import Result

EXCUSAL = "EX"


class UploadHistory(Struct, frozen=True):
    """The earlier uploads, beside one reading of the LMS's grades.

    An upload is stored when it is written, and may never be imported. So only `held`, what a row's
    cell holds now, shows which of them arrived.
    """

    uploads: Sequence[dict[str, SentGrade]] = ()  # Oldest first, each by row.
    revision: int = 0  # As in `SentGrade`, as is `read_at`.
    read_at: float = 0
    result_of: Callable[[SentGrade], Result | None] = lambda _: None

    def sent(self, row: str) -> list[SentGrade]:
        return [upload[row] for upload in self.uploads if row in upload]

    def is_edit(self, row: str, held: str) -> bool:
        """Whether it differs from all that we wrote, and from what it held when we last wrote."""
        if sent := self.sent(row):
            return held != sent[-1].held and all(held != grade.value for grade in sent)
        if self.uploads:
            return bool(held)
        return held == EXCUSAL  # The very first upload replaces any number.

    def is_pending(self, row: str, held: str) -> bool:
        """Whether the last upload would have changed it, and has not."""
        return any(held == last.held != last.value for last in self.sent(row)[-1:])

    def received(self, row: str, held: str) -> Result | None:
        """The result that the student last got. No upload from this same reading can show."""
        earlier = [grade for grade in self.sent(row) if grade.read_at != self.read_at]
        if not self.is_edit(row, held):
            earlier = [grade for grade in earlier if grade.value == held]
        return self.result_of(earlier[-1]) if earlier else None
