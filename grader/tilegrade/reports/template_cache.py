"""Keeps compiled templates between runs: compiling them takes as long as writing 200 pages."""

import zlib
from contextlib import suppress
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket, FileSystemBytecodeCache

from tilegrade.model.files import cache_folder
from tilegrade.reports import templates


class TemplateCache(FileSystemBytecodeCache):
    """Jinja notices an edited template. A cache that cannot be used only costs time."""

    def __init__(self) -> None:
        options = zlib.crc32(Path(templates.__file__).read_bytes())  # They shape the code too.
        super().__init__(str(cache_folder() / "templates"), f"%s-{jinja2.__version__}-{options:x}")

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(0o700, parents=True, exist_ok=True)
            super().dump_bytecode(bucket)
