"""A student's code as text, and places in it."""

from msgspec import Struct


class Cell(Struct, frozen=True):
    text: str  # Lines end in "\n" alone, and keep the numbers they have in the student's editor.
    number: int | None = None  # From 1, counting every cell of a notebook. None in a .py file.


class Module(Struct, frozen=True):
    """Another `.py` file of the student's, which their graded file imports."""

    path: str  # From the graded file's folder, as it is imported: "helper.py", "util/grid.py".
    text: str  # Lines end in "\n" alone.


class Source(Struct, frozen=True, omit_defaults=True):
    """A `.py` file is one cell. A notebook is its code cells, magics and all."""

    name: str
    cells: tuple[Cell, ...]
    modules: tuple[Module, ...] = ()  # Sorted by path. A folder need not have an __init__.py.


class Place(Struct, frozen=True, omit_defaults=True):
    line: int
    cell: int | None = None

    def __str__(self) -> str:
        return f"line {self.line}" if self.cell is None else f"cell {self.cell}, line {self.line}"
