"""Takes the code cells out of a notebook, and restores those that Colab's .py export hides."""

import re
import warnings

from tilegrade.model.errors import InputError
from tilegrade.model.source import Cell

MAX_CELLS = 5_000
MAX_JSON_CONTAINERS = 500_000  # Each costs hundreds of bytes once it is parsed.
_COLAB_MARKER = "# Commented out IPython magic to ensure Python compatibility."
# The cell magics whose body is Python. A cell under %%bash or %%html stays a comment.
_RUNS_PYTHON = re.compile(r"# %%(time|timeit|capture|prun|writefile +(-a +)?\S+\.py)(\s|$)")


def code_cells(name: str, text: str) -> list[Cell]:
    return [cell for kind, cell in _cells(name, text) if kind == "code"]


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


def restore_cell_magics(text: str) -> str:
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
