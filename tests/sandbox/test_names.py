"""The analysis of names follows Python's own scoping rules."""

import argparse
import ast
import inspect
import symtable
import textwrap

import pytest

from support import script
from tilegrade.examine.debug_edits import output_statements
from tilegrade.examine.edits import parse
from tilegrade.sandbox.child.names import bound_names, changed_names, local_names, read_names


@pytest.mark.parametrize(
    ("code", "read", "bound", "changed"),
    [
        ("rows = [row[:n] for row in board]", "n board", "rows", ""),
        ("[x for x in x]", "x", "", ""),
        ("[(last := x) for x in xs]", "xs", "last", ""),
        ("count += 1", "count", "count", ""),
        ("def f(a: T, b=b, *c, **d): return a, b, c, d, e", "T b e", "f", ""),
        ("def f(list: list): list.append(1)", "list", "f", ""),
        ("def f():\n n = 1\n def g():\n  global n\n  n += 1", "n", "f n", ""),
        ("def f():\n def g():\n  nonlocal n\n  n = 2\n n = 1", "", "f", ""),
        ("class C(B):\n a = a\n b = 1\n def m(self): return b", "B a b", "C", ""),
        ("import a.b, c as d\nfrom e import f, g as h\nfrom i import *", "", "a d f h", ""),
        ("try: del a\nexcept E as b: pass", "E", "a b", ""),
        ("match a:\n case [b, *c] | {1: b, **c}: pass", "a", "b c", ""),
        ("a[i].b = c; del d[0]; e.f.sort(); g(h); j = k.pop()", "a i c d e g h k", "j", "a d e"),
    ],
)
def test_names_are_seen_from_where_the_code_stands(code, read, bound, changed):
    body = ast.parse(code).body

    found = [names(*body) for names in (read_names, bound_names, changed_names)]

    assert found == [set(it.split()) for it in (read, bound, changed)]


@pytest.mark.parametrize("module", [argparse, textwrap])
def test_locals_are_those_that_the_compiler_finds(module):
    nodes = ast.walk(ast.parse(inspect.getsource(module)))
    for function in (it for it in nodes if isinstance(it, ast.FunctionDef)):
        text = ast.unparse(function)
        # Python 3.12 lists a comprehension's variables with those of its function.
        if not any(isinstance(it, ast.comprehension | ast.Nonlocal) for it in ast.walk(function)):
            table = symtable.symtable(text, "f", "exec").lookup(function.name).get_namespace()
            assert local_names(function) == set(table.get_locals()), text


def test_a_function_with_no_code_still_has_its_parameters():
    assert local_names(*ast.parse("def f(a, *b): pass").body) == {"a", "b"}


def test_debug_output_is_found_though_its_comprehension_reuses_a_name():
    code = "def f(xs):\n i = 0\n shown = [str(i) for i in xs]\n print(shown)\n return i"

    assert [it.place.line for it in output_statements(parse(script(code)))] == [3, 4]
