import sys

import nbformat
import pytest
from IPython.core.interactiveshell import InteractiveShell
from nbclient import NotebookClient
from traitlets.config import Config

from report_samples import ASSIGNMENT, SWAPPED
from support import PLAIN
from tilegrade.intake.source import decode_source
from tilegrade.notebook import current_source
from tilegrade.workflows.check import check_source

CHECK = "import tilegrade.notebook\ntilegrade.notebook.check(triominoes)"


@pytest.fixture
def after_running(tmp_path, monkeypatch):
    """Runs cells in IPython, and gives the source that a check would then be given."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it.
    config = Config({"HistoryManager": {"enabled": False}})
    shell = InteractiveShell.instance(config=config, ipython_dir=str(tmp_path))

    def run(*cells):
        for cell in cells:
            shell.run_cell(cell, store_history=True)
        return current_source(ASSIGNMENT, [shell.user_ns["triominoes"]])

    yield run
    InteractiveShell.clear_instance()


def answer(source):
    namespace = {}
    for cell in source.cells:
        exec(cell.text.replace("%%time", "").replace("1 / 0", "pass"), namespace)
    return namespace["triominoes"]()


@pytest.mark.parametrize(
    ("cells", "kept", "expected"),
    [
        (["def triominoes(): return 1", "def triominoes(): return 2"], [2], 2),
        (["def triominoes(): return 1", "def triominoes(: return 2"], [1], 1),
        (["def triominoes(): return 1", "1 / 0\ndef triominoes(): return 2"], [1], 1),
        (["def f(): return 1", "def triominoes(): return f()", "def f(): return 2"], [2, 3], 2),
        (["x = 9", "def triominoes(x=1): return x", "print(triominoes())"], [2], 1),
        (["import math", "\n\n%%time\ndef triominoes(): return math.isqrt(9)"], [1, 2], 3),
        (["from math import *", "triominoes = lambda: isqrt(9)"], [1, 2], 3),
        (["t = {}", "for i in (1, 2): t[i] = i", "def triominoes(): return len(t)"], [1, 2, 3], 2),
        (["n = 1", "n = n + 1", "def triominoes(): return n"], [1, 2, 3], 2),
        (
            ["t = []", "steps = [lambda it: it.append(7)]\nsteps[0](t)", "triominoes = lambda: t"],
            [1, 2, 3],
            [7],
        ),
        (
            ["def start():\n global n\n n = 4", "start()", "def triominoes(): return n"],
            [1, 2, 3],
            4,
        ),
        (
            ["import functools", "@functools.cache\ndef triominoes(): return 1", "triominoes()"],
            [1, 2],
            1,
        ),
    ],
)
def test_only_the_cells_behind_the_current_definition_are_kept(
    after_running, cells, kept, expected
):
    source = after_running(*cells)

    assert [cell.number for cell in source.cells] == kept
    assert answer(source) == expected


def test_a_deleted_helper_is_not_brought_back(after_running):
    source = after_running("def f(): return 1\ndef triominoes(): return f()", "del f")

    with pytest.raises(NameError):
        answer(source)


def test_a_function_from_a_file_is_checked_as_that_file(after_running, tmp_path):
    (tmp_path / "PA2.py").write_text(PLAIN)

    source = after_running(f"%run {tmp_path / 'PA2.py'}")

    assert (source.name, source.cells[0].text) == ("PA2.py", PLAIN)


def test_a_real_kernel_checks_and_draws_and_the_notebook_still_earns_full_marks(tmp_path):
    show = "tilegrade.notebook.show(triominoes, 2, 1, 3)"
    cells = [nbformat.v4.new_code_cell(code) for code in (SWAPPED, CHECK, PLAIN, CHECK, show)]
    notebook = nbformat.v4.new_notebook(cells=cells)

    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()

    wrong, right, shown = (notebook.cells[i].outputs[0].data["text/html"] for i in (1, 3, 4))
    assert "Fix this first" in wrong
    assert "100 of 100" in right
    assert "triominoes(2, 1, 3)" in shown
    assert all("<svg" in html for html in (wrong, right, shown))
    graded = check_source(
        decode_source("PA2.ipynb", nbformat.writes(notebook).encode()), ASSIGNMENT
    )
    assert (graded.score, graded.notes) == (100, ())
