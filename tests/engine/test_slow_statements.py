"""A slow top-level statement is dropped, unless the answer needs it."""

import pytest

from course import Course
from support import script
from tilegrade.assignment.folder import load_assignment
from tilegrade.examine.forgiving import patient_copy
from tilegrade.examine.loading import Loader
from tilegrade.sandbox.runner import Sandbox
from tilegrade.workflows.check import check_source

SLOW = """\
import time
def slowly(value):
    end = time.process_time() + 0.3
    while time.process_time() < end: pass
    return value
"""
USES_TABLE = "def total(numbers):\n    return sum(numbers) + TABLE[0]\n"
WRONG = "TABLE = [1]\n" + USES_TABLE
NEEDED = {
    "assignment": "TABLE = [slowly(0)]",
    "assignment in two steps": "zero = slowly(0)\nTABLE = [zero]",
    "loop": "TABLE = [1]\nfor i in range(1): TABLE[i] = slowly(0)",
    "loop that appends": "TABLE = []\nwhile not TABLE: TABLE.append(slowly(0))",
    "helper that binds a global": "def fill():\n    global TABLE\n    TABLE = [slowly(0)]\nfill()",
    "helper that fills a global": "TABLE = []\ndef fill(): TABLE.append(slowly(0))\nfill()",
    "helper that fills its argument": "TABLE = []\ndef fill(t): t.append(slowly(0))\nfill(TABLE)",
    "the same by keyword": "TABLE = []\ndef fill(t): t.append(slowly(0))\nfill(t=TABLE)",
    "the same in a loop": "TABLE = []\ndef fill(t): t.append(slowly(0))\nfor _ in 'a': fill(TABLE)",
    "method": "TABLE = []\nclass A:\n    def fill(self, t): t.append(slowly(0))\nA().fill(TABLE)",
    "library": "import heapq\nTABLE = []\nheapq.heappush(TABLE, slowly(0))",
    "class": "class A:\n    zeros = [slowly(0)]\nTABLE = A.zeros",
    "loop over rows": "ROWS = [[1]]\nfor row in ROWS: row[0] = slowly(0)\nTABLE = ROWS[0]",
    "another name for it": "TABLE = []\nsame = TABLE\nsame.append(slowly(0))",
}
ENDLESS_DEMOS = [
    "while True: total([1])",
    "while True: print(total(TABLE), len(TABLE))",
    "numbers = [1]\nwhile True: numbers = [total(numbers) % 7]",
    "def main():\n    while True: total([1])\nmain()",
    "def show(x): return x\nwhile True: show(total([1]))",
]


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    course = Course(tmp_path_factory.mktemp("course"))
    course.edit("imports = []", "imports = []\ntop_level_seconds = 0.1")
    return load_assignment(course.folder)


@pytest.fixture(scope="module")
def box(assignment):
    with Sandbox(assignment.settings.limits) as sandbox:
        yield sandbox


@pytest.mark.parametrize("name", NEEDED)
def test_a_slow_statement_that_the_answer_needs_is_kept(name, assignment, box):
    source = script(f"{SLOW}{NEEDED[name]}\n{USES_TABLE}")
    assert check_source(source, assignment, sandbox=box).score == 100


def test_it_is_kept_beside_an_endless_demo(assignment, box):
    source = script(f"{SLOW}{NEEDED['assignment']}\n{USES_TABLE}{ENDLESS_DEMOS[0]}")
    assert check_source(source, assignment, sandbox=box).score == 100


@pytest.mark.parametrize("demo", ENDLESS_DEMOS)
def test_a_wrong_files_endless_demo_is_given_no_more_time(demo, assignment, box):
    loader = Loader(script(WRONG + demo), assignment, box)
    loader.load().close()

    assert loader.slow
    assert patient_copy(loader, assignment.parts[0]) is None
