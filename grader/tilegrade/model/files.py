"""Writes a file so that a reader never sees half of it."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tilegrade.model.errors import GraderError

Files = dict[str, bytes]  # By relative path, with forward slashes.
CACHE_VARIABLE = "TILEGRADE_CACHE"


def cache_folder() -> Path:
    """For files that can be made again. It may not exist yet."""
    from platformdirs import user_cache_path

    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("tilegrade", appauthor=False))


def digest_of(files: Files) -> str:
    each = [(name, hashlib.sha256(data).hexdigest()) for name, data in sorted(files.items())]
    return hashlib.sha256(repr(each).encode()).hexdigest()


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
