"""Keeps a test from running the student's text in this process, as `eval(repr(card))` would."""

import ast
import builtins
import datetime
import io
import math
import pickle
import sys
import typing
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import Any

from tilegrade.assignment.pytests.process import mentions, replaced
from tilegrade.examine.pytests.grader_end import GraderEnd
from tilegrade.examine.pytests.student_module import is_student_module

_CHECK = "@check"  # No text can name it.
_DOCSTRINGS = "it runs the student's docstrings. Use doctest.testmod on their file"
_SCALARS = (type(None), bool, int, float, complex, str, bytes)
_CLASSES: tuple[type, ...] = (*_SCALARS, tuple, list, dict, set, frozenset, range)
_CLASSES += (Counter, OrderedDict, defaultdict, deque, Fraction, Decimal)
_CLASSES += (datetime.date, datetime.time, datetime.datetime, datetime.timedelta)
_FUNCTIONS = [abs, len, max, min, pow, round, sum]
_FUNCTIONS += [value for name, value in vars(math).items() if not name.startswith("_")]
_HARMLESS = frozenset(map(id, (*_CLASSES, *_FUNCTIONS, datetime, math)))


class _Checked(ast.NodeTransformer):
    """Passes all that an expression names, or gets from a call, through the check."""

    def _wrap(self, node: Any) -> Any:
        self.generic_visit(node)
        if isinstance(getattr(node, "ctx", None), ast.Store):
            if not isinstance(node, ast.Name):
                raise SyntaxError("cannot assign to that here")
            return node
        is_name = ast.Constant(isinstance(node, ast.Name))
        return ast.Call(ast.Name(_CHECK, ast.Load()), [node, is_name], [])

    visit_Name = visit_Attribute = visit_Subscript = visit_Call = _wrap


@lru_cache(maxsize=256)
def _texts_in(path: str, content: bytes) -> frozenset[str]:
    """A file's strings, or a data file's whole text."""
    if not path.endswith(".py"):
        return frozenset([_squeezed(content.decode(errors="replace"))])
    with suppress(SyntaxError, ValueError):
        values = (getattr(node, "value", None) for node in ast.walk(ast.parse(content)))
        return frozenset(_squeezed(it) for it in values if isinstance(it, str))
    return frozenset()


def _squeezed(text: str) -> str:
    return " ".join(text.split())


class EvalGuard:
    """Keeps a student's text from running in the grader, as through a test's `eval`.

    Text that the course wrote runs as usual. Any other may have come from the student.
    """

    def __init__(self, peer: GraderEnd, files: Mapping[str, bytes]) -> None:
        self._peer, self._files, self._refuse = peer, files, peer.refuse_test

    def built_ins(self) -> dict[str, Any]:
        """For the tests' own modules."""

        def namespaces(outer: Any = None, inner: Any = None) -> tuple[Any, Any]:
            frame = sys._getframe(2)
            if outer is None:
                return frame.f_globals, frame.f_locals if inner is None else inner
            return outer, outer if inner is None else inner

        def evaluate(text: Any, *given: Any) -> Any:
            outer, inner = namespaces(*given)
            if self._is_own(text):
                return builtins.eval(text, outer, inner)
            if type(text) is not str:
                self._refuse("it evaluates compiled code")
            tree = _Checked().visit(ast.parse(text.strip(), mode="eval"))
            code = compile(ast.fix_missing_locations(tree), "<string>", "eval")
            return builtins.eval(code, {**outer, **inner, _CHECK: self._check})

        def execute(text: Any, *given: Any) -> None:
            if not self._is_own(text):
                self._refuse("it gives `exec` text that may be the student's. Use runpy.run_path")
            builtins.exec(text, *namespaces(*given))

        return {"eval": evaluate, "exec": execute}

    def install(self, stack: ExitStack) -> None:
        """Guards the standard library's own ways to run text, until `stack` closes."""
        make_reference: Any = typing.ForwardRef.__init__

        def reference(made: Any, text: str, *rest: Any, **options: Any) -> None:
            if isinstance(text, str) and "(" in text and not self._is_own(text):
                self._refuse("it evaluates an annotation that has a call in it")
            make_reference(made, text, *rest, **options)

        stack.enter_context(replaced(typing.ForwardRef, __init__=reference))
        if mentions(self._files, b"doctest"):
            self._guard_doctest(stack)
        if mentions(self._files, b"pickle"):
            self._guard_pickle(stack)

    def _guard_doctest(self, stack: ExitStack) -> None:
        import doctest

        run, find = doctest.DocTestRunner.run, doctest.DocTestFinder.find
        test_module = doctest.testmod

        def run_own(runner: Any, test: Any, *rest: Any, **options: Any) -> Any:
            if test.examples and not self._is_own(test.docstring):
                self._refuse(_DOCSTRINGS)
            return run(runner, test, *rest, **options)

        def test_in_sandbox(m: Any = None, *rest: Any, **options: Any) -> Any:
            if not is_student_module(m):
                return test_module(m, *rest, **options)
            module = self._peer.request("module", m.__name__)
            counts = self._peer.request("doctest", module, tuple(options.items()))
            return doctest.TestResults(*counts)

        def find_own(finder: Any, value: Any, *rest: Any, **options: Any) -> Any:
            if is_student_module(value):  # It would find nothing, and so pass anybody.
                self._refuse(_DOCSTRINGS)
            return find(finder, value, *rest, **options)

        stack.enter_context(replaced(doctest.DocTestRunner, run=run_own))
        stack.enter_context(replaced(doctest.DocTestFinder, find=find_own))
        stack.enter_context(replaced(doctest, testmod=test_in_sandbox))

    def _guard_pickle(self, stack: ExitStack) -> None:
        refuse = self._refuse

        class PlainUnpickler(pickle.Unpickler):
            def find_class(self, module: str, name: str) -> Any:
                found = getattr(sys.modules.get(module), "__dict__", {}).get(name)
                if found is None or id(found) not in _HARMLESS:
                    refuse("it unpickles more than plain data")
                return found

        def load(file: Any, **options: Any) -> Any:
            return PlainUnpickler(file, **options).load()

        def loads(data: bytes) -> Any:
            return load(io.BytesIO(data))

        stack.enter_context(replaced(pickle, load=load, loads=loads, Unpickler=PlainUnpickler))

    def _is_own(self, text: object) -> bool:
        return type(text) is str and any(
            _squeezed(text) in _texts_in(*file) for file in self._files.items()
        )

    def _check(self, value: object, is_name: bool) -> object:
        """A list that is reached by name is the test's own, and may hold its answers."""
        plain = _SCALARS if is_name else _CLASSES
        is_students = self._peer.is_foreign(value) or is_student_module(value)
        if not (is_students or id(value) in _HARMLESS or type(value) in plain):
            self._refuse("it gives `eval` text that uses more than plain values and the student's")
        return value
