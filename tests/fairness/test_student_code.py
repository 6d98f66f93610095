"""Right code gets its marks, whatever else it does inside its own process."""

import pytest

from fairness.grading import CLASS, MERGED, SIGNATURE, wrapped
from support import PLAIN, plain_with, script
from tilegrade.assignment.folder import BUILT_IN, load_assignment
from tilegrade.cases.drawing import public_plan
from tilegrade.model.source import Cell, Module, Place, Source
from tilegrade.sandbox.runner import Sandbox
from tilegrade.workflows.check import check_source

RIGHT = "right(n, row, column)"
PYPLOT = "import matplotlib.pyplot as plt\n"


def rows(table):
    return pytest.mark.parametrize("code", table.values(), ids=table)


def notebook(*texts):
    return Source("PA2.ipynb", tuple(Cell(text, at) for at, text in enumerate(texts, 1)))


def kinds(result):
    return {note.kind for note in result.notes}


def lost(result):
    return [check.id for check in result.checks if check.is_failure and not check.extra]


@rows(
    {
        "a log in a new folder": plain_with(
            "import os; os.makedirs('logs', exist_ok=True); open('logs/a', 'a').write('called')"
        ),
        "a folder that a demo made first": plain_with("import os; os.listdir('out')")
        + "import os\nos.mkdir('out')\n",
        "a log longer than the cap": plain_with("open('log', 'a').write('x' * 2**20)"),
        "a plot in a for": PYPLOT + plain_with("for c in list(plt.cm.tab20.colors)[5]: print(c)"),
        "a plot in an if": PYPLOT + plain_with("if sorted(plt.get_fignums())[3]: plt.close()"),
        "a plot in a while": PYPLOT + plain_with("while not plt.waitforbuttonpress(): pass"),
        "a window's subclass": "import tkinter\nclass App(tkinter.Tk):\n"
        "    def __init__(self): super().__init__(className='x'); self.title('Board')\n"
        + plain_with("App().mainloop()"),
        "a demo that rebinds range": PLAIN.replace("(0, 1)", "range(2)") + "range = 8\n",
        "a demo that rebinds the function": PLAIN + "triominoes = triominoes(2)\n",
        "a loop that rebinds a helper": PLAIN + "for fill in 'ab':\n    print(fill)\n",
        "an old draft, written first": notebook(
            f"%%writefile old.py\n{SIGNATURE}\n    return []\n", PLAIN
        ),
        "an old draft, written last": notebook(
            PLAIN, f"%%writefile PA2.py\n{SIGNATURE}\n    return []\n"
        ),
        "the work itself in %%writefile": notebook(
            f"%%writefile PA2.py\n{PLAIN}", "!python PA2.py"
        ),
        "a helper in %%writefile": notebook(
            f"%%writefile tiles.py\n{PLAIN}",
            f"import tiles\n{SIGNATURE}\n    return tiles.triominoes(n, removed_row, removed_column)",
        ),
    }
)
def test_side_effects_and_leftovers_cost_nothing(code, quick_check):
    assert quick_check(code).score == 100


def test_printing_too_much_to_finish_costs_nothing(quick_check):
    slow = "def text(board):\n    return max(str(board) for _ in range(10**9))\n"
    code = slow + wrapped(
        CLASS, f"board = {RIGHT}", "shown = text(board)", "print(shown)", "return board"
    )

    result = quick_check(code)

    assert (result.score, "slow-output" in kinds(result)) == (100, True)


def test_a_flood_of_prints_is_dropped_before_any_limit_is_reached(quick_check):
    result = quick_check(wrapped(CLASS, "print('x' * 100_000)", f"return {RIGHT}"))

    assert (result.score, "slow-output" in kinds(result)) == (100, True)


def test_a_flood_stays_if_the_code_fails_without_it(quick_check):
    lines = "print('x' * 100_000)", "boards = io.StringIO()", "boards.write('a')"
    code = "import io\n" + wrapped(CLASS, *lines, f"return boards.getvalue() and {RIGHT}")

    result = quick_check(code)

    assert (result.score, "slow-output" in kinds(result)) == (100, False)


@rows(
    {
        "a pause after each print": "import time\n"
        + plain_with("for _ in range(9):\n    print(n); time.sleep(0.3)"),
        "a library that only prints": "import pandas as pd\n" + plain_with("print(pd.Series([n]))"),
        "a switch from the command line": "import sys\nDEBUG = sys.argv[1]\n"
        + plain_with("if DEBUG: print(n)"),
        "a log that a demo closed": "log = open('log', 'w')\n"
        + plain_with("print(n, file=log)")
        + "triominoes(2)\nlog.close()\n",
    }
)
def test_what_serves_only_the_output_costs_nothing(code, quick_check):
    assert quick_check(code).score == 100


@pytest.mark.parametrize("line", ["print(nn)", "print('n: ' + n)", "n = pd.Series([n])[0]"])
def test_a_real_crash_is_not_forgiven_as_output(line, quick_check):
    assert quick_check("import pandas as pd\n" + plain_with(line)).score == 0


def test_an_endless_loop_is_not_forgiven_for_printing(quick_check):
    assert quick_check(plain_with("while n == 6: print(n)")).score < 100


def with_modules(main, **modules):
    files = (Module(f"{name.replace('__', '/')}.py", text) for name, text in modules.items())
    return Source("PA2.py", (Cell(main),), tuple(sorted(files, key=lambda file: file.path)))


@rows(
    {
        "by name": with_modules("from tiles import triominoes", tiles=PLAIN),
        "with a star": with_modules("from tiles import *", tiles=PLAIN),
        "in a folder": with_modules("from lib.tiles import triominoes", lib__tiles=PLAIN),
        "relatively": with_modules(
            "from lib.a import triominoes", lib__a="from .b import triominoes", lib__b=PLAIN
        ),
        "named like a library": with_modules("from queue import triominoes", queue=PLAIN),
        "with a demo of its own": with_modules(
            "from tiles import triominoes", tiles=f"input()\n{PLAIN}\n1 / 0"
        ),
        "during the call": with_modules(
            f"{SIGNATURE}\n    import tiles\n    return tiles.triominoes(n, removed_row, removed_column)",
            tiles=PLAIN,
        ),
    }
)
def test_own_modules_can_be_imported(code, quick_check):
    assert quick_check(code).score == 100


def test_a_crash_in_a_module_names_that_file(quick_check):
    result = quick_check(with_modules("from tiles import *", tiles=plain_with("1 / 0")))

    assert result.first_failure.finding.frames[-1].place == Place(2, file="tiles.py")


@rows(
    {
        "rows": wrapped(CLASS, f"return dict(enumerate({RIGHT}))"),
        "rows of dicts": wrapped(
            CLASS, f"return {{r: dict(enumerate(x)) for r, x in enumerate({RIGHT})}}"
        ),
        "squares": wrapped(
            CLASS, f"return {{(r, c): v for r, x in enumerate({RIGHT}) for c, v in enumerate(x)}}"
        ),
    }
)
def test_a_dict_loses_the_return_type_check_alone(code, quick_check):
    assert lost(quick_check(code)) == ["return-type"]


def recursing_through(call, *definitions):
    return PLAIN.replace("            fill(", f"            {call}(") + "\n".join(definitions)


@rows(
    {
        "a lambda": recursing_through("again", "again = lambda *args: fill(*args)"),
        "singledispatch": recursing_through(
            "step",
            "import functools",
            "step = functools.singledispatch(lambda *args: None)",
            "step.register(list, fill)",
        ),
        "a table": recursing_through("STEPS['next']", "STEPS = {'next': fill}"),
    }
)
def test_indirect_recursion_counts(code, quick_check):
    result = quick_check(code)

    assert (result.score, kinds(result)) == (100, set())


def test_a_self_call_that_never_runs_is_not_recursion(quick_check):
    code = wrapped("explicit_stack", "if n < 0: triominoes(0)", f"return {RIGHT}")

    assert kinds(quick_check(code)) == {"follows-proof"}


@pytest.mark.parametrize(
    ("setup", "draw"),
    [
        ("import random", "random.random()"),
        ("import random, time; random.seed(time.time())", "random.random()"),
        ("import random; own = random.Random()", "own.random()"),
        ("import secrets", "secrets.randbelow(100) / 100"),
        ("import numpy", "numpy.random.rand()"),
        ("import numpy", "numpy.random.default_rng().random()"),
        ("import numpy; own = numpy.random.default_rng()", "own.random()"),
        ("import numpy; own = numpy.random.RandomState()", "own.rand()"),
    ],
)
def test_chance_depends_on_the_case_and_not_on_the_run_or_the_text(setup, draw, quick_check):
    code = f"{setup}\n" + wrapped(MERGED, f"return {RIGHT} if {draw} < 0.9 else None")

    first, second = (quick_check(text).checks for text in (code, f"{code}# Another text.\n"))

    assert any(check.is_failure and not check.extra for check in first)
    assert [(it.outcome, it.call) for it in first] == [(it.outcome, it.call) for it in second]


def test_a_hang_costs_what_a_crash_does_and_staff_are_told(quick_check):
    def with_defaults(statement):
        code = wrapped(
            CLASS, f"while row is None: {statement}", "return right(n, row, column or 0)"
        )
        return quick_check(
            code.replace(SIGNATURE, SIGNATURE.replace("=0", "=None")), for_staff=True
        )

    hang, crash = with_defaults("pass"), with_defaults("1 / 0")

    assert (hang.score, crash.score) == (95, 95)
    assert [note.kind for note in hang.notes if note.for_staff] == ["time-limit-only"]
    assert "time-limit-only" not in kinds(crash)


@pytest.mark.parametrize(
    "giving_up",
    [
        "raise RecursionError",
        "raise RecursionError('maximum recursion depth exceeded')",
        "return count_tilings(n)",
    ],
)
def test_a_recursion_error_on_purpose_earns_nothing(giving_up, quick_check):
    code = (
        f"def count_tilings(n):\n    if n > 100:\n        {giving_up}\n    counts = [1, 1, 2]\n"
        "    while len(counts) <= n: counts.append(2 * counts[-1] + counts[-3])\n"
        "    return counts[n]\n"
    )
    outcomes = {check.id: check.outcome.value for check in quick_check(code).checks}

    assert (outcomes["short-strips"], outcomes["long-strips"]) == ("passed", "crashed")


@pytest.mark.parametrize("default", ["(0, 0)", "[1]", "lambda: 0", "-1"])
def test_a_stub_is_unwritten_whatever_its_defaults(default, quick_check):
    code = f"def triominoes(n, a=0, b=0, c={default}):\n    raise NotImplementedError\n"

    assert quick_check(code).checks[0].outcome.value == "not-attempted"


@pytest.mark.parametrize("value", ["[[0] * 5000] * 5000", "[(0,) * 5000] * 5000"])
def test_a_huge_value_is_refused_by_its_size(value, quick_check):
    result = quick_check(f"{SIGNATURE}\n    return {value}\n")

    assert result.score == 0
    assert "too large" in result.first_failure.finding.problem


@pytest.mark.parametrize(
    "newer",
    [
        plain_with("try: pass\nexcept* ValueError: pass"),
        plain_with("import math; math.cbrt(8)"),
        plain_with("from typing import Self"),
        plain_with("import tomllib"),
    ],
    ids=["syntax", "a function", "a name imported", "a module"],
)
@pytest.mark.skipif("sys.version_info < (3, 11)", reason="needs a Python newer than the course's")
@pytest.mark.parametrize("without", ["", "fork"])
def test_a_file_is_held_to_the_courses_python(newer, without, built_in):
    assignment = load_assignment(BUILT_IN, 'python = "3.10"\n' + built_in.text)
    with Sandbox(assignment.settings.limits, without=[without]) as box:
        result = check_source(script(newer), assignment, public_plan(assignment), box)

    assert result.score == 0
    assert "graded with Python 3.10" in result.first_failure.finding.text
