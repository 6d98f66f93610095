"""Reads archives in memory. Nothing is ever unpacked to disk, so no path in one can reach it."""

import io
import stat
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib import import_module
from typing import NoReturn

from tilegrade.intake.names import GRADESCOPE_METADATA, clean, is_archive, is_clutter, is_tar
from tilegrade.intake.source import MAX_FILE_BYTES, MEGABYTE, link_problem, too_large
from tilegrade.model.errors import InputError
from tilegrade.model.submission import SubmittedFile

# For all the archives of one attempt together.
MAX_EXPANDED_BYTES = 256 * MEGABYTE
MAX_MEMBERS = 20_000
MAX_NESTING = 3
MAX_ARCHIVE_BYTES = 128 * MEGABYTE
MAX_PATH_CHARACTERS = 1_000  # A longer path loses its middle.

_COMPRESSORS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}
_REMEDY = "Hand in the code alone, or in a plain .zip."


def size_limit(name: str) -> int:
    is_bulky = is_archive(name) or name == GRADESCOPE_METADATA
    return MAX_ARCHIVE_BYTES if is_bulky else MAX_FILE_BYTES


def refuse(problem: str) -> NoReturn:
    """Stands in for the `read` of a file that cannot or must not be read."""
    raise InputError(problem)


@contextmanager
def explaining_damage(name: str, remedy: str = _REMEDY) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception:  # A damaged archive raises errors from struct, zlib, codecs and more.
        raise InputError(
            f"{name}: the archive is damaged, cut off, locked or of an unknown kind. {remedy}"
        ) from None


def member_parts(member: zipfile.ZipInfo) -> tuple[str, ...]:
    name = member.filename
    if len(name) > MAX_PATH_CHARACTERS:
        name = f"{name[: MAX_PATH_CHARACTERS - 100]}~{name[-99:]}"
    if not name.isascii() and not member.flag_bits & 0x800:
        with suppress(UnicodeError):  # Many tools write UTF-8 names, and do not say so.
            name = name.encode("cp437").decode()
    parts = clean(name.replace("\\", "/")).split("/")
    return tuple(part for part in parts if part not in ("", "."))


def is_folder(member: zipfile.ZipInfo) -> bool:
    return member.filename.endswith(("/", "\\"))


def read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> bytes:
    if stat.S_ISLNK(member.external_attr >> 16):
        refuse(link_problem(name))
    if member.file_size > size_limit(name):
        raise too_large(name, size_limit(name))
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile puts no bound on what the other methods expand to.
        refuse(f"{name}: this is packed by an unusual method. {_REMEDY}")
    with explaining_damage(name), archive.open(member) as file:
        return file.read(member.file_size + 1)


@dataclass
class _Budget:
    size: int = MAX_EXPANDED_BYTES
    members: int = MAX_MEMBERS


def open_archives(files: Iterable[SubmittedFile]) -> list[SubmittedFile]:
    """The files, with each archive replaced by its contents, or by a file that says why not."""
    return list(_expand(files, _Budget(), depth=1))


def _expand(files: Iterable[SubmittedFile], budget: _Budget, depth: int) -> Iterator[SubmittedFile]:
    for file in files:
        if not is_archive(file.name):
            yield file
            continue
        try:
            if depth > MAX_NESTING:
                refuse(f"{file.name}: archives are nested over {MAX_NESTING} deep. {_REMEDY}")
            members = _members(file, budget)
        except InputError as error:
            yield SubmittedFile(file.name, file.path, partial(refuse, str(error)))
        else:
            yield from _expand(members, budget, depth + 1)


def _members(file: SubmittedFile, budget: _Budget) -> list[SubmittedFile]:
    files = []
    for member in _opened(file).infolist():
        parts = member_parts(member)
        if parts and not is_folder(member) and not any(map(is_clutter, parts)):
            budget.size -= member.file_size
            budget.members -= 1
            if budget.size < 0 or budget.members < 0:
                raise _expands_too_far(file)
            inner = "/".join(parts)
            name = f"{file.name}/{inner}"
            read = partial(_read_inner, file, member, name)
            files.append(SubmittedFile(name, f"{file.path}/{inner}", read, file.modified))
    return files


def _expands_too_far(file: SubmittedFile) -> InputError:
    return InputError(
        f"{file.name}: this expands past the limit of {MAX_EXPANDED_BYTES // MEGABYTE} MB "
        f"or {MAX_MEMBERS:,} files. {_REMEDY}"
    )


def _read_inner(file: SubmittedFile, member: zipfile.ZipInfo, name: str) -> bytes:
    return read_member(_opened(file), member, name)


@lru_cache(maxsize=2)  # Members hold no bytes, so a class's archives are never all in memory.
def _opened(file: SubmittedFile) -> zipfile.ZipFile:
    data = file.read()
    with explaining_damage(file.name):
        if not data.startswith(b"PK") and is_tar(file.name):
            data = _tar_as_zip(file, data)
        elif data.count(b"PK\x01\x02") > MAX_MEMBERS:  # Before zipfile makes a record of each.
            raise _expands_too_far(file)
        return zipfile.ZipFile(io.BytesIO(data))


def _tar_as_zip(file: SubmittedFile, data: bytes) -> bytes:
    import tarfile

    for signature, module in _COMPRESSORS.items():
        if data.startswith(signature):  # tarfile would unpack it too, but without a bound.
            data = import_module(module).open(io.BytesIO(data)).read(MAX_EXPANDED_BYTES + 1)
            break
    room = MAX_EXPANDED_BYTES
    if len(data) > room:
        raise _expands_too_far(file)
    packed = io.BytesIO()
    with (
        tarfile.open(fileobj=io.BytesIO(data), mode="r:") as tar,
        zipfile.ZipFile(packed, "w") as archive,
    ):
        for count, member in enumerate(tar):
            room -= member.size  # A sparse member is larger than what the archive holds of it.
            if count >= MAX_MEMBERS or room < 0:
                raise _expands_too_far(file)
            if member.isfile() and (content := tar.extractfile(member)):
                archive.writestr(zipfile.ZipInfo(clean(member.name)), content.read())
    return packed.getvalue()
