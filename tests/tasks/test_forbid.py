"""`forbid`: what counts as a use, and that only code which the part can reach does."""

import ast
import sys
import textwrap

import pytest

from support import PLAIN, plain_with, script
from tilegrade.assignment.folder import BUILT_IN, load_assignment
from tilegrade.model.errors import InputError
from tilegrade.model.source import Cell, Module, Place, Source
from tilegrade.sandbox.child.forbidden import find_uses
from tilegrade.sandbox.child.program import Program
from tilegrade.workflows.check import check_source

TILING = """
course = "C"
title = "T"
dates = {{ zone = "UTC", due = 2028-01-01 00:00:00, late_until = 2028-01-01 00:00:00, late_penalty_percent = 0 }}
parts.tiling = {{ points = {{ base-case = 50, inductive-step = 50 }}, forbid = {} }}
"""
# The tests call `f`, or `C` and its method `m`. A line ends in "#!" if it costs the
# points, and in "#?" if it is listed for a TA.
PROGRAMS = """
sorted ---
def f(x): return sorted(x) #!
sorted ---
def f(x): return g(x)
def g(x): return list(map(sorted, x)) #!
def unused(x): return sorted(x)
print(sorted([1]), f([]))
if __name__ == "__main__":
    sorted = sorted([])
sorted ---
order = sorted #!
def f(x): return order(x)
sorted ---
def f(x, sorted=sorted): #!
    return sorted(x)
sorted ---
sorted = sorted #?
def f(x): return sorted(x) #?
sorted ---
real = sorted #?
def sorted(x): return real(x)
def f(x): return sorted(x)
sorted ---
def sorted(x): return x
del sorted
def f(x): return sorted(x) #?
sorted ---
if False:
    def sorted(x): return x
def f(x): return sorted(x) #!
sorted ---
from builtins import sorted as s #!
def f(x): return s(x) #!
sorted ---
import builtins as b
def f(x):
    b.sorted(x) #!
    getattr(b, "sor" + "ted")(x) #?
    getattr(b, "sorted")(x) #!
    vars(b)["sorted"](x) #?
    __builtins__["sorted"](x) #?
    __import__("builtins").sorted(x) #!
    return eval("sorted(x)") #?
sorted sort ---
def f(x):
    "Not sorted(x), nor x.sort()."
    sorted = []  # sorted(x)
    for sort in x:
        sorted.append(sort)
    return g(sort=sorted, x="sorted")
def g(sort, x): return [sorted for sorted in sort]
sorted sort ---
def f(x): return sort(sorted(x))
def sort(x): return x
def sorted(x): return x
sorted ---
sorted = []
def f(x):
    global sorted
    sorted = sorted + x
    return sorted
sorted ---
def f(x): return sorted(x)
def f(x): return x
sorted ---
def f(x): return sorted(x) #!
first = f
def f(x): return first(x)
sorted ---
def f(x):
    def unused(): return sorted(x)
    return x
    sorted(x)
sum max ---
def f(x):
    global sum
    sum = 0
    [(max := y) for y in x]
    return sum + max
sum ---
def f(x): return sum(x) #?
sum = 0
sum = f([1])
sum ---
def g(x):
    sum = 0
    return sum
def f(x): return g(x) + sum(x) #!
list ---
def f(x: list) -> list:
    y: list = x
    return y
sort ---
import operator
def f(x):
    x.sort() #!
    list.sort(x) #!
    go = x.sort #?
    name = "sort"
    getattr(x, name)() #?
    getattr(x, "sort")() #!
    operator.methodcaller("sort")(x) #?
    list.__dict__["sort"](x) #?
list.sort ---
def f(x): x.sort() #!
sort ---
class Sorter:
    def sort(self, x): return self.sort(x[1:]) if x else x
def f(x):
    mine = Sorter()
    return mine.sort(x) + Sorter().sort(x) #?
sort ---
class Unused:
    def sort(self): pass
def f(x): x.sort() #!
sort ---
class Sorter:
    def sort(self, x):
        if x:
            x.sort() #?
def f(x): Sorter().sort(x) #?
sort ---
class C:
    def __init__(self, items): self.items = items
    def m(self): self.sort()
    def sort(self): self.items.sort() #?
insert ---
class C:
    def __init__(self): self.left, self.log = None, 0; self.seen = []
    def m(self, x): self.insert(x)
    def insert(self, x):
        if self.left:
            self.left.insert(x) #?
        else:
            self.left = C()
            self.seen.insert(0, x) #?
count next max ---
class C:
    def m(self, node, limits):
        self.count += 1
        return self.count, node.next, limits.max #?
count ---
class C:
    def m(self, x): self.count = x.count(1) #?
sort ---
class C(list):
    def m(self): self.sort()
    def sort(self):
        if self:
            super().sort() #?
itertools ---
import itertools
def f(x): return x
itertools ---
import math, itertools as it #!
def f(x):
    return it.chain(x) #!
itertools ---
from itertools import * #
def f(x):
    return len(chain(x)) #!
itertools ---
import importlib, sys
def f(x):
    import itertools #!
    __import__("itertools") #!
    importlib.import_module("itertools") #!
    sys.modules["itertools"] #?
math.sqrt ---
from math import sqrt, floor
def f(x): return floor(x)
math.sqrt ---
import math
m = math
def f(x):
    math.floor(x)
    return m.sqrt(x) #!
sort ---
import numpy as np
def f(x): return np.sort(x) #!
heapq ---
def f(heapq): return heapq.pop()
for ---
def f(x):
    for y in x: pass #!
    sum(y for y in x) #!
    return {y: 1 for y in x} #!
for case in [1]:
    print(f(case))
while ---
def f(x):
    for y in x:
        while y: pass #!
while True:
    f(input())
for ---
TABLE = {}
for n in range(9): #!
    TABLE[n] = n
def f(x): return TABLE[x]
for ---
TABLE = []
def fill():
    for n in range(9): TABLE.append(n) #!
fill()
def f(x): return TABLE[x]
for ---
memo = {}
def f(x):
    memo[x] = 1
def demo():
    for n in range(9):
        memo.clear()
        f(n)
demo()
for ---
class C:
    def m(self): return self.helper()
    def helper(self): return [x for x in self] #!
    def __iter__(self):
        for x in (): yield x #!
    def __repr__(self): return str([x for x in ()]) #?
    def unused(self): return [x for x in ()]
while ---
def memo(g):
    def inner(x):
        while x: return g(x) #!
    return inner
@memo
def f(x): return x
sorted ---
WAYS, NAMED = [], {}
def way(g):
    WAYS.append(g)
    return g
def named(name):
    def add(g):
        NAMED[name] = g
        return g
    return add
@way
def first(x): return sorted(x) #?
@named("b")
def second(x): return sorted(x) #?
def f(x): return WAYS[0](x) + NAMED["b"](x)
min max ---
import sys
import numpy as np
from numpy import min #?
from sys import float_info
def f(x):
    best = sys.float_info.max or float_info.min
    key = np.max #?
    return min(x) #!
for ---
import random
def g(x): return random.random()
def f(x): return g(x)
for n in range(9):
    random.seed(g(n))
for ---
calls = 0
def f(x): return calls
for n in range(9):
    calls = 0
    f(n)
sort ---
from types import SimpleNamespace
def f(x): return SimpleNamespace(sort=list).sort(x) #?
sort ---
def sort(x): x.sort() #!
def f(x): sort(x)
sorted ---
def f(x):
    sorted = 0
    def g():
        global sorted
        return sorted(x) #!
    return g()
"""


def lines_named(text, forbid, modules=None, script=False, certain=True):
    rule = {"forbid": forbid, "entries": {"a": ["f", "C"]}, "attributes": ["m"]}
    program = Program([(text, None)], "a.py")
    uses = find_uses(program, modules or {}, {**rule, "runs_as_script": script})
    return {(cell, line) if cell else line for line, cell, _, sure in uses if sure == certain}


def programs():
    for line in PROGRAMS.strip().split("\n"):
        if line.endswith(" ---"):
            lines = []
            yield line.split()[:-1], lines
        else:
            lines.append(line)


@pytest.mark.parametrize(("forbid", "lines"), list(programs()))
def test_the_marked_lines_are_named_and_no_others(forbid, lines):
    text = "\n".join(lines)
    certain, doubtful = (
        {number for number, line in enumerate(lines, 1) if line.endswith(mark)}
        for mark in ("#!", "#?")
    )

    assert lines_named(text, forbid) == certain, text
    assert lines_named(text, forbid, certain=False) == doubtful, text


@pytest.mark.parametrize(
    "main",
    [
        "import util\ndef f(x): return util.sort(x)",
        "from util import sort as f",
        "from util import *\ndef f(x): return sort(x)",
    ],
)
def test_the_students_other_files_are_searched(main):
    util = "def sort(x):\n    return sorted(x)\ndef unused(x):\n    x.sort()"

    assert lines_named(main, ["sort", "sorted"], {"util.py": util}) == {("util.py", 2)}


@pytest.mark.parametrize(
    "main",
    [
        "import sys\nsys.path.append('lib')\nfrom util import sort as f",
        "import lib.util as tools\ngo = tools.sort\ndef f(x): return go(x)",
        "from lib import util\ndef f(x): return util.sort(x)",
    ],
)
def test_a_module_is_searched_by_whichever_name_it_is_reached(main):
    modules = {"lib/util.py": "def sort(x):\n    return sorted(x)"}

    assert lines_named(main, ["sort", "sorted"], modules) == {("lib/util.py", 2)}


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs type parameters")
def test_a_type_parameters_bound_and_a_type_alias_never_run():
    text = """
        type Row[T: sorted] = sorted
        class C[T: (sorted, int)]:
            def m[U: sorted](self): return Row
        def f[T: sorted](x: T):
            return sorted(x)
    """

    assert lines_named(textwrap.dedent(text), ["sorted"]) == {6}


def test_all_of_a_script_is_reached():
    text = "def main():\n    while 1: pass\nif __name__ == '__main__':\n    main()"

    assert (lines_named(text, ["while"]), lines_named(text, ["while"], script=True)) == (set(), {2})


def test_the_standard_library_can_be_searched():
    """Real code has every kind of statement."""
    for module in (ast, textwrap):
        with open(module.__file__, encoding="utf-8") as file:
            text = file.read() + "\nf = dump if 1 else dedent"
        named = lines_named(text, ["for"])
        assert named and all("for" in "".join(text.split("\n")[n - 1 : n + 4]) for n in named)


def tiling(forbid):
    return load_assignment(BUILT_IN, TILING.format(forbid))


def test_a_use_costs_the_whole_part_and_names_the_line(sandbox):
    source = Source("PA2.ipynb", (Cell("%time x = 1", 1), Cell(plain_with("sorted([])"), 2)))

    result = check_source(source, tiling('["sorted"]'), None, sandbox)

    assert result.score == 0
    assert "`sorted` at cell 2, line 2" in result.first_failure.finding.problem
    assert [(it.place, it.evidence) for it in result.first_failure.lines] == [(Place(2, 2), "rule")]


def test_a_use_in_another_file_is_named_by_that_file(sandbox):
    cells = (Cell("import helper\n" + plain_with("helper.go()")),)
    source = Source("PA2.py", cells, (Module("helper.py", "def go():\n    while 0: pass"),))

    result = check_source(source, tiling('["while"]'), None, sandbox)

    assert "a `while` loop at helper.py, line 2" in result.first_failure.finding.problem


def test_code_that_keeps_the_rule_keeps_its_marks(sandbox):
    source = script(f"{PLAIN}\nprint(sorted(triominoes(1, 0, 0)))")

    assert check_source(source, tiling('["sorted"]'), None, sandbox).score == 100


def test_what_the_text_cannot_decide_goes_to_the_staff(sandbox):
    source = script(plain_with("getattr([], 'tros'[::-1])()"))

    result = check_source(source, tiling('["sort"]'), None, sandbox)

    assert result.score == 100
    assert [(it.kind, it.for_staff) for it in result.notes] == [("may-be-forbidden", True)]


@pytest.mark.parametrize(
    ("forbid", "message"),
    [
        ('"sorted"', "give a list"),
        ('["sortd"]', "Did you mean sorted"),
        ('["sorted()"]', "bare name"),
        ('["lambda"]', "cannot be forbidden"),
    ],
)
def test_a_rule_that_would_forbid_nothing_is_refused(forbid, message):
    with pytest.raises(InputError, match=f"parts.tiling.forbid: .*{message}"):
        tiling(forbid)
