"""Writes a file so that a reader never sees half of it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tilegrade.model.errors import GraderError

Files = dict[str, bytes]  # By relative path, with forward slashes.


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which takes the place of `path` if the block ends without error."""
    draft = path.with_name(f".draft-{os.urandom(8).hex()}")
    try:
        yield draft
        draft.replace(path)
    except BaseException as error:
        with suppress(OSError):
            draft.unlink()
        if not isinstance(error, OSError):
            raise
        raise GraderError(
            f"{path}: {error.strerror}. See that the disk has room, the folder can be written to "
            "and no other program has the file open, then run the same command."
        ) from None


def write_file(path: Path, data: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(data)
