import ast

import pytest

from fairness.grading import NUMPY, STYLES, edited
from support import script
from tilegrade.model.errors import InputError
from tilegrade.model.source import Cell, Place, Source
from tilegrade.repair.mutants import mutants_of

PARTS = {"one": ["f"], "two": ["g"]}


def changes(line):
    return {mutant.after for mutant in mutants_of(script(f"def f(a, b):\n    {line}\n"), PARTS)}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("return a < b", "return a <= b"),
        ("return a == b", "return a is b"),
        ("return a[1]", "return a[0]"),
        ("return 0**a", "return (-1)**a"),
        ("return 2 * (a + b)", "return 2 * (a)"),
        ("return range(a)", "return range(a - 1)"),
        ("return max(a, b)", "return max(b, a)"),
        ("return a[a][b]", "return a[b][a]"),
        ("return a[:b, b:]", "return a[b:, :b]"),
        ("return 'é€', a // b", "return 'é€', a / b"),
        ("return (a\n        + b)", "- b)"),
        ("a += b", "pass"),
    ],
)
def test_slip_is_planted(line, expected):
    assert expected in changes(line)


def test_docstrings_annotations_and_messages_are_left_alone():
    text = 'def f(a: list[1, 2]) -> 3:\n    """Text."""\n    assert a, f"{a + 1}"\n'

    assert mutants_of(script(text), PARTS) == []


@pytest.mark.parametrize("style", [STYLES[0], NUMPY])
def test_every_mutant_compiles_and_differs(style):
    mutants = mutants_of(script(edited(style)), PARTS)

    trees = {ast.dump(ast.parse(mutant.source.cells[0].text)) for mutant in mutants}

    assert len(trees) > 100
    assert ast.dump(ast.parse(edited(style))) not in trees


def test_a_mutant_is_graded_on_the_parts_that_reach_it():
    lines = [
        "TABLE = [1]",
        "TABLE.append(2)",
        "def shared(): return 3",
        "def f(): return shared() + TABLE[4]",
        "def g(): return shared()",
        "def unused(): return 5",
        "if __name__ == '__main__': print(f(), 6)",
    ]

    mutants = mutants_of(script("\n".join(lines)), PARTS)

    parts = {mutant.place.line: mutant.parts for mutant in mutants}
    assert list(parts.values()) == [("one",), ("one",), ("one", "two"), ("one",), ("two",), (), ()]


def test_a_type_alias_is_reached_by_no_part():
    mutants = mutants_of(script("Row = list[int]\ndef f(a: Row) -> Row: return int(a)\n"), PARTS)

    assert {mutant.parts for mutant in mutants if mutant.place.line == 1} == {()}


def test_a_notebook_is_mutated_cell_by_cell():
    cells = Cell("%time\ndef f():\n    return 1\n", 2), Cell("def broken(:\n", 3)

    mutants = mutants_of(Source("PA2.ipynb", cells), PARTS)

    assert {mutant.place for mutant in mutants} == {Place(3, 2)}


@pytest.mark.parametrize(
    "text", ["x = 1\n" * 20_000, "x = " + "1 + " * 1_500 + "1\n"], ids=["long", "deep"]
)
def test_an_outsize_solution_is_refused(text):
    with pytest.raises(InputError, match="too large to audit"):
        mutants_of(script(text), PARTS)
