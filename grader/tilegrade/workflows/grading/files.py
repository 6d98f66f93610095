"""Copies a student's code from a download into the gradebook, so that it outlasts the download."""

import hashlib
import sqlite3
from collections.abc import Collection
from contextlib import suppress
from datetime import datetime, timezone
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from tilegrade import __version__
from tilegrade.gradebook.encoding import digest, encode, text_digest
from tilegrade.gradebook.records import Attachment, StoredAttempt, StoredFile, Student
from tilegrade.gradebook.store import Gradebook
from tilegrade.intake.archive import open_archives
from tilegrade.intake.attachments import attachments_in
from tilegrade.intake.file_choice import load_source, pick_file, pick_named
from tilegrade.intake.names import base_name, clean, may_hold_code
from tilegrade.intake.source import read_bytes
from tilegrade.intake.starter_detection import is_untouched
from tilegrade.model.errors import InputError
from tilegrade.model.settings import Assignment
from tilegrade.model.submission import Attempt, SubmittedFile

MAX_OTHER_FILES = 20  # Kept from one attempt, for the TA to name when the download is not at hand.


class FileStore:
    """Stores the files of one student."""

    def __init__(self, book: Gradebook, assignment: Assignment, student: Student) -> None:
        self._book, self._assignment, self._student = book, assignment, student
        self._known = {it.checksum: it for attempt in student.attempts for it in attempt.files}

    def attempt(self, attempt: Attempt, named: Collection[str], *, mtimes: bool) -> StoredAttempt:
        """`named` are files that the TA asks for, which are kept whatever they look like."""
        opened = replace(attempt, files=tuple(open_archives(attempt.files)))
        pick = pick_file(opened, self._assignment)
        code = [file for file in opened.files if may_hold_code(file.name)]
        code.sort(key=lambda file: (file.name.count("/"), file.name))
        asked = [found[1] for name in named if (found := pick_named([opened], name))]
        others = {file.path: file for file in (*code[:MAX_OTHER_FILES], *asked)}
        others.pop(pick.file.path if pick.file else "", None)
        times = [file.modified for file in attempt.files if file.modified]
        return StoredAttempt(
            file=self._file(pick.file, opened) if pick.file else None,
            status=pick.status,
            reason=pick.reason,
            others=tuple(self._file(file, opened) for file in others.values()),
            submitted=attempt.submitted,
            is_mtime=mtimes and attempt.submitted in times,
            marked_late=attempt.marked_late,
            first_graded=datetime.now(timezone.utc),
            attachments=self._attachments(opened, pick.file),
        )

    def _attachments(
        self, attempt: Attempt, graded: SubmittedFile | None
    ) -> tuple[Attachment, ...] | None:
        if not self._assignment.hand_parts:
            return None
        keep = self._book.add_attachment
        return tuple(
            Attachment(it.name, "" if it.problem else keep(it.data), it.is_text, it.problem)
            for it in attachments_in(attempt.files, graded)
        )

    def repaired_copy(self, path: Path, number: int) -> StoredFile:
        """The copy takes the place of that attempt's graded file, and may import its others."""
        files = self._student.attempts[number - 1].files if number else ()
        folder = files[0].name.removesuffix(base_name(files[0].name)) if files else ""
        beside = tuple(
            SubmittedFile(it.name.removeprefix(folder), it.path, partial(self._code, it))
            for it in files
            if it.source
        )
        copy = SubmittedFile(clean(path.name), clean(str(path)), partial(read_bytes, path))
        stored = self._file(copy, Attempt(beside))
        if stored.problem:
            raise InputError(f"{stored.problem} The adjustments name this file: {stored.path}")
        return stored

    def _code(self, file: StoredFile) -> bytes:
        return self._book.source(file.source).main_text.encode()

    def _file(self, handed: SubmittedFile, attempt: Attempt) -> StoredFile:
        try:
            # A file that came alone imports no other, so a regrade need not decode it again.
            is_alone = all(it is handed for it in attempt.files)
            checksum = self._checksum(handed.name, handed.read()) if is_alone else ""
            if checksum and (known := self._known.get(checksum)) and self._is_intact(known):
                return replace(known, path=handed.path)
            source = load_source(handed, attempt)
        except InputError as error:
            return StoredFile(handed.name, handed.path, problem=str(error))
        key = self._book.add_source(source)
        checksum = checksum or self._checksum("", key.encode())
        if known := self._known.get(checksum):
            return replace(known, path=handed.path)
        return StoredFile(
            handed.name,
            handed.path,
            source=key,
            text=text_digest(source),
            modules=digest(encode(source.modules)) if source.modules else "",
            is_untouched=is_untouched(source, self._assignment),
            checksum=checksum,
        )

    def _checksum(self, name: str, content: bytes) -> str:
        """Another release, or other settings, may read it otherwise or have another starter."""
        reader = __version__, self._assignment.text, self._assignment.starter, name
        return hashlib.sha256(repr(reader).encode() + content).hexdigest()

    def _is_intact(self, file: StoredFile) -> bool:
        with suppress(sqlite3.DatabaseError):
            return bool(self._book.text(file.source))
        return False
