"""Reads a file's bytes as text, and a student's .py file or notebook as a Source."""

import os
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from tilegrade.model.errors import InputError
from tilegrade.model.imports import imported_paths
from tilegrade.model.source import Cell, Module, Source
from tilegrade.model.text import printable

MEGABYTE = 2**20
MAX_CODE_BYTES = 1 * MEGABYTE
MAX_MODULES = 50
MAX_FILE_BYTES = 32 * MEGABYTE  # Notebooks carry their pictures and printed boards.
MAX_CELLS = 5_000
MAX_JSON_CONTAINERS = 500_000  # Each costs hundreds of bytes once it is parsed.

_WESTERN = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_EDITOR_ENCODINGS = [*_WESTERN, "latin_1", "cp1251", "cp932", "gb18030", "cp949", "cp950"]
_NOTEBOOK = re.compile(r'\s*\{\s*"(cells|metadata|nbformat|nbformat_minor|worksheets)"\s*:')
_DOCUMENT = re.compile(r"\s*(%PDF-|\{\\rtf|<!doctype html|<html)", re.IGNORECASE)
_DOCUMENT_SIGNATURES = (b"PK\x03\x04", b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"\xd0\xcf\x11\xe0")
_CONTROLS = re.compile("[\x00-\x08\x0e-\x19]")

_COLAB_MARKER = "# Commented out IPython magic to ensure Python compatibility."
# The cell magics whose body is Python. A cell under %%bash or %%html stays a comment.
_RUNS_PYTHON = re.compile(r"# %%(time|timeit|capture|prun|writefile +(-a +)?\S+\.py)(\s|$)")


def read_source(path: Path) -> Source:
    """The file, with those that it imports from its own folder."""
    return with_modules_in(path.parent, decode_source(path.name, read_bytes(path)))


def with_modules_in(folder: Path, source: Source) -> Source:
    def read(path: str) -> bytes | None:
        file = folder / path
        if path == source.name or not os.path.isfile(file):
            return None
        if file.name not in os.listdir(file.parent):  # Python minds case even if the disk does not.
            return None
        if file.resolve() != folder.resolve() / path:
            raise InputError(link_problem(path))
        return read_bytes(file, name=path)

    return with_modules(source, read)


def with_modules(source: Source, read: Callable[[str], bytes | None]) -> Source:
    """Adds the files that `source` imports, directly or through another.

    `read` takes a path such as "util/grid.py", and gives None if the student has no such file.
    """
    size, pending = len(source.main_text), imported_paths(source.main_text)
    seen = set(pending)
    modules = []
    for path in pending:
        if (data := read(path)) is None:
            continue
        text = _tidy(Cell(_text(path, data))).text
        modules.append(Module(path, text))
        size += len(text)
        if size > MAX_CODE_BYTES or len(modules) > MAX_MODULES:
            raise InputError(
                f"{source.name}: the files that this imports are over the limit of {MAX_MODULES} "
                f"files, or {MAX_CODE_BYTES // MEGABYTE} MB of code in all. Import fewer."
            )
        further = [it for it in imported_paths(text, Path(path).parent.parts) if it not in seen]
        seen.update(further)
        pending += further
    return replace(source, modules=tuple(sorted(modules, key=lambda module: module.path)))


def link_problem(name: str) -> str:
    return f"{name}: this is a link, and links are not followed. Put a copy in its place."


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES, name: str = "") -> bytes:
    """`name` replaces the path in messages, which students may read."""
    name = name or printable(str(path))
    try:
        if not path.is_file():
            problem = "this is not a file" if path.exists() else "no such file"
            raise InputError(f"{name}: {problem}. Give the path of a file.")
        if (size := path.stat().st_size) > limit:
            raise too_large(name, limit)
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}. Make the file readable.") from None


def too_large(name: str, limit: int) -> InputError:
    return InputError(
        f"{name}: this is over the limit of {limit // MEGABYTE} MB. "
        "Take out what is not needed, such as data or saved output."
    )


def decode_text(data: bytes, encodings: list[str] = _WESTERN) -> tuple[str, str] | None:
    """The text, without a byte-order mark, and its encoding. None for a file that is not text."""
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):  # Nearly every file, and spares a slow import.
            return data.decode("utf-8-sig"), "utf_8"
    from charset_normalizer import from_bytes
    from charset_normalizer.utils import any_specified_encoding

    likely = [*encodings, any_specified_encoding(data) or "utf_8"]  # From a `coding:` line.
    if b"\0" not in data:  # Any even number of bytes can pass for UTF-16, whose newline has a 0.
        likely = [name for name in likely if not name.startswith(("utf_16", "utf_32"))]
    match = from_bytes(data, cp_isolation=likely, threshold=1.0).best()
    return None if match is None else (str(match).removeprefix("\ufeff"), match.encoding)


def decode_source(name: str, data: bytes) -> Source:
    """What is in the file decides how it is read: students rename notebooks to .py, and back."""
    name = printable(name)
    if len(data) > MAX_FILE_BYTES:
        raise too_large(name, MAX_FILE_BYTES)
    text = _text(name, data)
    cells = [Cell(text)]
    if _is_notebook(name, text):
        cells = [cell for kind, cell in _cells(name, text) if kind == "code"]
    if sum(len(cell.text) for cell in cells) > MAX_CODE_BYTES:
        raise too_large(f"{name}, counting its code alone", MAX_CODE_BYTES)
    return Source(name, tuple(_tidy(cell) for cell in cells))


def _text(name: str, data: bytes) -> str:
    decoded = None
    if not data.startswith(_DOCUMENT_SIGNATURES):
        decoded = decode_text(data, _EDITOR_ENCODINGS)
    text = decoded[0] if decoded else "\0"
    head = text[:4096]
    if "\0" in text or len(_CONTROLS.findall(head)) > 2 + len(head) // 50 or _DOCUMENT.match(head):
        raise InputError(
            f"{name}: this is not Python text but a binary file or a formatted document. "
            "Save the code as plain text, in a .py file or a notebook."
        )
    return text


def _is_notebook(name: str, text: str) -> bool:
    if _NOTEBOOK.match(text):
        return True
    is_script = not text.strip() or re.search(r"^def \w", text, re.MULTILINE)
    return name.lower().endswith(".ipynb") and not is_script


def _tidy(cell: Cell) -> Cell:
    text = cell.text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    if not text.isascii():  # JSON can spell half a surrogate pair, which UTF-8 cannot hold.
        text = re.sub("[\ud800-\udfff]", "\ufffd", text)
    return Cell(_restore_cell_magics(text), cell.number)


def written_cells(name: str, text: str) -> list[str]:
    """The Markdown and raw cells that are not blank."""
    return [cell.text for kind, cell in _cells(name, text) if kind != "code" and cell.text.strip()]


def _cells(name: str, text: str) -> list[tuple[str, Cell]]:
    import nbformat

    def damaged(cause: str) -> InputError:
        return InputError(
            f"{name}: this notebook cannot be read: {cause}. "
            "Open it in Jupyter or Colab, clear its outputs, and save or download it again."
        )

    if text.count("{") + text.count("[") > MAX_JSON_CONTAINERS:
        raise damaged(f"it has over {MAX_JSON_CONTAINERS:,} brackets")
    try:
        # `nbformat.reads` would also validate, which is slow and only logs what it finds.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            notebook = nbformat.convert(nbformat.reader.reads(text), 4)  # type: ignore[no-untyped-call]
        cells = [(cell["cell_type"], cell.get("source")) for cell in notebook["cells"]]
    except nbformat.reader.NotJSONError:
        raise damaged("it is cut off, or is not JSON") from None
    except nbformat.NBFormatError:
        raise damaged("its format version is unknown") from None
    except RecursionError:
        raise damaged("it is nested too deeply") from None
    except Exception:  # nbformat meets a wrong shape with whichever error it runs into first.
        raise damaged("it is JSON, but its cells are missing or damaged") from None
    if len(cells) > MAX_CELLS:
        raise damaged(f"it has over {MAX_CELLS:,} cells")
    found = []
    for number, (kind, source) in enumerate(cells, start=1):
        if isinstance(source, str):
            found.append((kind, Cell(source, number)))
        elif kind == "code":
            raise damaged(f"cell {number} has no text")
    return found


def _restore_cell_magics(text: str) -> str:
    """Uncomments each cell that began with `%%time` or the like. No line changes its number."""
    if _COLAB_MARKER not in text:
        return text
    lines = text.split("\n")
    after_marker = in_cell = False
    for index, line in enumerate(lines):
        if line == _COLAB_MARKER:
            after_marker, in_cell = True, False
        elif in_cell and (line == "#" or line.startswith("# ")):
            lines[index] = line[2:]
        elif not (after_marker and line.strip() == "#"):
            after_marker, in_cell = False, after_marker and bool(_RUNS_PYTHON.match(line))
    return "\n".join(lines)
