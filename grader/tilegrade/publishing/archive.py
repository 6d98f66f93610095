"""Packs files into a zip whose bytes depend on nothing but those files."""

import io
import stat
import zipfile
from collections.abc import Mapping

_UNIX = 3


def zipped(files: Mapping[str, bytes], *, private: bool = False) -> bytes:
    """Files that start with `#!` are executable. `private` ones are for their owner alone."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in sorted(files.items()):
            mode = (0o755 if data.startswith(b"#!") else 0o644) & (0o700 if private else 0o777)
            archive.writestr(_entry(name, mode), data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def with_file(packed: bytes, name: str, data: bytes) -> bytes:
    """Adds a file that is compressed already."""
    buffer = io.BytesIO(packed)
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr(_entry(name, 0o644), data)
    return buffer.getvalue()


def _entry(name: str, mode: int) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name, date_time=(2020, 1, 1, 12, 0, 0))
    entry.create_system = _UNIX
    entry.external_attr = (stat.S_IFREG | mode) << 16
    return entry
