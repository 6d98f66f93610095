"""Chooses file names for feedback pages that are safe on Linux, macOS and Windows."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

FEEDBACK_FOLDER = "feedback"
MAX_NAME_BYTES = 200

# No "~", so that an ordinary name never equals one that was given a digest.
_ORDINARY = re.compile(r"\w[\w\u0300-\u036f .,'’()@+=&#-]*")
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com[\d¹²³]|lpt[\d¹²³]) *(\.|$)", re.IGNORECASE)


def page_name(student: str) -> str:
    """`<student>.html` for an ordinary id. To fill a folder, use `page_names`."""
    is_ordinary = (
        _ORDINARY.fullmatch(student)
        and not _WINDOWS_DEVICE.match(student)
        and len(student.encode()) <= MAX_NAME_BYTES
    )
    return f"{student}.html" if is_ordinary else _with_digest(student)


def page_names(students: Iterable[str]) -> dict[str, str]:
    """A name for each student, distinct even on a disk that takes `Ada` and `ada` for one."""
    names = {student: page_name(student) for student in students}
    uses = Counter(map(_folded, names.values()))
    return {
        student: name
        if uses[_folded(name)] == 1 or name == _folded(name)
        else _with_digest(student)
        for student, name in names.items()
    }


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.upper().casefold())


def _with_digest(student: str) -> str:
    digest = hashlib.sha256(student.encode(errors="surrogatepass")).hexdigest()[:16]
    readable = re.sub(r"[^A-Za-z0-9]+", "-", student).strip("-")[:40] or "student"
    return f"{readable}~{digest}.html"
