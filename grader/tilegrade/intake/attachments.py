"""Finds the written work that came with an attempt: PDFs, pictures, text and a notebook's prose."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from msgspec import Struct

from tilegrade.intake.encoding import decode_text
from tilegrade.intake.names import base_name, is_code
from tilegrade.intake.notebook import written_cells
from tilegrade.intake.source import MEGABYTE
from tilegrade.model.errors import InputError
from tilegrade.model.submission import SubmittedFile

MAX_ATTACHMENTS = 30
MAX_ATTACHED_BYTES = 100 * MEGABYTE  # For one attempt. Each file has the usual limit too.

_TEXT = {".txt", ".md", ".markdown", ".tex", ".typ", ".rst", ".html", ".htm"}
_PICTURES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".heic", ".heif", ".tif", ".tiff"}
_KEPT = {".pdf", ".docx", ".doc", ".odt", ".rtf", ".pages", *_TEXT, *_PICTURES}
# What comes along when a student zips the whole kit, or a virtual environment.
_NOT_THEIRS = re.compile(
    r"(^|/)((site-packages|node_modules|venv|tilegrade)/"
    r"|(handout\.(pdf|html|md)|check\.html|licen[sc]e\.\w+|(requirements|constraints)\.txt)$)",
    re.IGNORECASE,
)


class Attached(Struct, frozen=True):
    """It has either data or a problem. Text is UTF-8 with plain line ends, however it was saved."""

    name: str
    data: bytes = b""
    is_text: bool = False
    problem: str = ""


def is_written_work(name: str) -> bool:
    return _suffix(name) in _KEPT and not is_code(name) and not _NOT_THEIRS.search(name)


def attachments_in(
    files: Iterable[SubmittedFile], graded: SubmittedFile | None
) -> Iterator[Attached]:
    """`files` have their archives opened. What is over a limit is named, and not kept."""
    found = [file for file in files if file is not graded and is_written_work(file.name)]
    found.sort(key=lambda file: (_is_readme(file.name), file.name.count("/"), file.name))
    room = MAX_ATTACHED_BYTES
    for file in found[:MAX_ATTACHMENTS]:
        attached = _read(file)
        if len(attached.data) > room:
            problem = f"The attachments are over {MAX_ATTACHED_BYTES // MEGABYTE} MB in all."
            attached = Attached(file.name, problem=problem)
        room -= len(attached.data)
        yield attached
    if rest := found[MAX_ATTACHMENTS:]:
        problem = f"Only {MAX_ATTACHMENTS} attachments are kept, and there are {len(rest):,} more."
        yield Attached(rest[0].name, problem=problem)
    if graded and (prose := _notebook_prose(graded)):
        yield Attached(f"{graded.name} (text cells)", prose.encode(errors="replace"), is_text=True)


def _read(file: SubmittedFile) -> Attached:
    try:
        data = file.read()
    except InputError as error:
        return Attached(file.name, problem=str(error))
    if _suffix(file.name) in _TEXT and (decoded := decode_text(data)):
        text = decoded[0].replace("\r\n", "\n").replace("\r", "\n").rstrip()
        return Attached(file.name, text.encode(errors="replace"), is_text=True)
    return Attached(file.name, data)


def _notebook_prose(file: SubmittedFile) -> str:
    try:
        decoded = decode_text(file.read())
        is_notebook = decoded and decoded[0].lstrip().startswith("{")
        return "\n\n".join(written_cells(file.name, decoded[0])) if decoded and is_notebook else ""
    except InputError:  # Reading its code gives the cause.
        return ""


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def _is_readme(name: str) -> bool:
    return base_name(name).lower().startswith("readme")
