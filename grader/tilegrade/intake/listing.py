"""Lists a folder or a zip in one form, without reading the files."""

import os
import zipfile
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import datetime, timezone, tzinfo
from functools import partial
from pathlib import Path

from msgspec import Struct

from tilegrade.intake import archive
from tilegrade.intake.names import clean, is_clutter
from tilegrade.intake.source import link_problem, read_bytes
from tilegrade.model.errors import InputError
from tilegrade.model.settings import Settings
from tilegrade.model.submission import SubmittedFile

MAX_ENTRIES = 500_000


class Entry(Struct, frozen=True, eq=False):
    parts: tuple[str, ...]
    file: SubmittedFile | None  # None for a folder.


class Listing(Struct, frozen=True):
    """Everything in a download."""

    name: str  # Of the folder or zip itself.
    is_zip: bool
    entries: list[Entry]
    settings: Settings
    escaping: tuple[Entry, ...] = ()  # Their paths climb with "..", so they are nobody's.


def list_zip(zipped: zipfile.ZipFile, zone: tzinfo) -> list[Entry]:
    if len(zipped.infolist()) > MAX_ENTRIES:
        raise _too_many(str(zipped.filename))
    entries = []
    for member in zipped.infolist():
        parts = archive.member_parts(member)
        if not parts or any(map(is_clutter, parts)):
            continue
        file = modified = None
        if not archive.is_folder(member):
            with suppress(ValueError):  # A zip can hold a date that does not exist.
                modified = datetime(*member.date_time, tzinfo=zone).astimezone(timezone.utc)
            path = "/".join(parts)
            read = partial(archive.read_member, zipped, member, parts[-1])
            file = SubmittedFile(path, path, read, modified)
        entries.append(Entry(parts, file))
    return entries


def list_folder(root: Path, skip: Collection[Path]) -> list[Entry]:
    root = root.resolve()
    skipped = {str(path.resolve()) for path in skip}
    entries: list[Entry] = []
    pending: list[tuple[str, tuple[str, ...]]] = [(str(root), ())]
    while pending:
        folder, above = pending.pop()
        try:
            with os.scandir(folder) as scan:
                items = [item for item in scan if item.path not in skipped]
        except OSError as error:
            problem = f"{clean(folder)}: {error.strerror}. Make the folder readable."
            if not above:
                raise InputError(problem) from None
            entries.append(_closed_folder(above, problem))
            continue
        for item in items:
            if not is_clutter(item.name):
                parts = (*above, clean(item.name))
                entries.extend(_entries(item, parts))
                if item.is_dir(follow_symlinks=False):
                    pending.append((item.path, parts))
        if len(entries) > MAX_ENTRIES:
            raise _too_many(str(root))
    return entries


def _entries(item: os.DirEntry[str], parts: tuple[str, ...]) -> Iterator[Entry]:
    path = "/".join(parts)
    if item.is_symlink():
        problem = link_problem(parts[-1])
        if os.path.isdir(item.path):
            yield _closed_folder(parts, problem)
        else:
            yield Entry(parts, SubmittedFile(path, path, partial(archive.refuse, problem)))
    elif item.is_dir():
        yield Entry(parts, None)
    else:
        modified = None
        with suppress(OSError, ValueError, OverflowError):  # Reading it will give the cause.
            modified = datetime.fromtimestamp(int(item.stat().st_mtime), timezone.utc)
        yield Entry(
            parts, SubmittedFile(path, path, partial(_read, item.path, parts[-1]), modified)
        )


def _read(path: str, name: str) -> bytes:
    return read_bytes(Path(path), archive.size_limit(name), name)


def _closed_folder(parts: tuple[str, ...], problem: str) -> Entry:
    """Stands for whatever code is in a folder that cannot be listed, so that nobody is dropped."""
    path = "/".join((*parts, "*.py"))
    return Entry((*parts, "*.py"), SubmittedFile(path, path, partial(archive.refuse, problem)))


def _too_many(name: str) -> InputError:
    return InputError(
        f"{name}: this holds over {MAX_ENTRIES:,} files. Name the folder of submissions itself, "
        "or grade it one section at a time."
    )
