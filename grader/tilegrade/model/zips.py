"""Packs files into a zip."""

import io
import stat
import zipfile

from tilegrade.model.files import Files

_UNIX = 3  # A zip entry has permissions only if it says that it was made there.


def zipped(files: Files, *, private: bool = False, packed: str = "") -> bytes:
    """Its bytes depend on nothing but the files. `private` ones are for their owner alone.

    `packed` names one that is compressed already.
    """
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in sorted(files.items()):
            mode = (0o755 if data.startswith(b"#!") else 0o644) & (0o700 if private else 0o777)
            entry = zipfile.ZipInfo(name, date_time=(2020, 1, 1, 12, 0, 0))
            entry.create_system, entry.external_attr = _UNIX, (stat.S_IFREG | mode) << 16
            method = zipfile.ZIP_STORED if name == packed else zipfile.ZIP_DEFLATED
            archive.writestr(entry, data, method, compresslevel=1)
    return buffer.getvalue()
