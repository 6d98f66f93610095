"""Works back from one step of a recording to the lines that fed it: a dynamic slice.

The recording gives the order of the lines. The syntax gives the names that each reads and sets.
"""

import ast
import heapq
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from tilegrade.examine.edits import parse
from tilegrade.model.recording import Aspect, Invocation, Observation, Recording
from tilegrade.model.source import Place, Source
from tilegrade.sandbox.child.names import bound_names, local_names, mentions, part_changed_by
from tilegrade.sandbox.child.syntax import FUNCTIONS, JUMPS, blocks_of, last_name

MAX_DISTANCE = 7
_MAX_VISITS, _MAX_CHANGES, _MAX_NESTING, _MAX_LOOK_BACK = 60, 8, 12, 400
_DATA, _CONTROL = 1.0, 1.5  # How far back one link of each kind counts.
_BRANCHES = ast.If | ast.While | ast.For


class StatementFacts(NamedTuple):
    """A simple statement, or the first line of a compound one."""

    place: Place
    node: ast.stmt
    function: ast.FunctionDef | ast.AsyncFunctionDef | None
    guards: tuple[Place, ...]  # The conditions and loops that decide whether it runs.
    loops: tuple[Place, ...]  # Those that it is in, or starts.
    sets: frozenset[str]
    changes: frozenset[str]  # With those whose value it alters in part, or whose setting it guards.


class Link(NamedTuple):
    """How a line feeds the step that a slice starts from."""

    distance: float
    name: str  # The variable that it sets. Empty for a condition, a call or a return.
    step: int


class Syntax:
    """A submission's statements, by each line that they take up."""

    def __init__(self, source: Source) -> None:
        self.at: dict[Place, StatementFacts] = {}
        self.functions: set[str] = set()
        for tree in parse(source):
            self._read(tree.root.body, tree.start, None, (), ())
        self.reads, self.locals = cache(self._reads), cache(local_names)
        self.calls_in = cache(_calls_in)

    def is_branch(self, place: Place) -> bool:
        return place in self.at and isinstance(self.at[place].node, _BRANCHES)

    def _read(
        self,
        block: Iterable[ast.stmt],
        start: Place,
        function: ast.FunctionDef | ast.AsyncFunctionDef | None,
        guards: tuple[Place, ...],
        outer_loops: tuple[Place, ...],
    ) -> None:
        for node in block:
            place = replace(start, line=node.lineno)
            inner = blocks_of(node)
            sets = {name for name, _ in mentions(_own_parts(node), _variable_set_by)}
            if isinstance(node, ast.Import | ast.ImportFrom):
                sets = bound_names(node)
            guarded = [node] if not inner or isinstance(node, _BRANCHES) else []
            changes = sets | {name for name, _ in mentions(guarded, _variable_changed_by)}
            loops = outer_loops + (place,) * isinstance(node, ast.For | ast.While)
            statement = StatementFacts(
                place, node, function, guards, loops, frozenset(sets), frozenset(changes)
            )
            last = max(node.lineno, inner[0][0].lineno - 1) if inner else node.end_lineno or 0
            for line in range(node.lineno, last + 1):
                self.at.setdefault(replace(start, line=line), statement)
            for body in inner:
                if isinstance(node, FUNCTIONS):
                    self.functions.add(node.name)
                    self._read(body, start, node, (), ())
                else:
                    self._read(body, start, function, (*guards, place), loops)
            if isinstance(node, _BRANCHES) and any(isinstance(it, JUMPS) for it in ast.walk(node)):
                guards = (*guards, place)

    def _reads(self, node: ast.AST) -> frozenset[str]:
        """What is passed to one of the student's functions is reached through its return."""
        calls = (it for it in self.calls_in(node) if last_name(it.func) in self.functions)
        passed = {part for call in calls for part in ast.walk(call)}
        return frozenset(
            name
            for name, part in mentions(_own_parts(node), _variable)
            if part not in passed and name != "self"
            if isinstance(node, ast.AugAssign) or not _variable_set_by(part)
        )


class Slicer:
    """Links each step of one recording to the earlier steps that it depends on."""

    def __init__(self, recording: Recording, syntax: Syntax) -> None:
        self._steps, self._syntax = recording.steps, syntax
        self._statements = [syntax.at.get(step.place) for step in recording.steps]
        self._touching: dict[str, list[int]] = {}  # The steps that set or change each name.
        self._running: dict[tuple[Place, Invocation], list[int]] = {}
        for index, statement in enumerate(self._statements):
            if statement:
                key = statement.place, self._steps[index].invocation
                self._running.setdefault(key, []).append(index)
                for name in statement.changes:
                    self._touching.setdefault(name, []).append(index)
        self._links = cache(self._links_of)

    def slice(self, seen: Observation) -> dict[Place, Link]:
        """The line itself, and those behind it."""
        statement = self._statements[seen.step]
        if not statement:
            return {self._steps[seen.step].place: Link(0, "", seen.step)}
        lines = {statement.place: Link(0, "", seen.step)}
        waiting = list(self._links(seen.step, seen.about, seen.parameters))
        heapq.heapify(waiting)
        visited: set[tuple[int, tuple[str, ...]]] = set()
        while waiting and len(visited) < _MAX_VISITS:
            distance, name, step, parameters = heapq.heappop(waiting)
            if distance > MAX_DISTANCE or (step, parameters) in visited:
                continue
            visited.add((step, parameters))
            if source := self._statements[step]:
                lines.setdefault(source.place, Link(distance, name, step))
                for more, *rest in self._links(step, Aspect.ALL, parameters):
                    heapq.heappush(waiting, (distance + more, *rest))  # type: ignore[misc]
        return lines

    def _links_of(
        self, step: int, about: Aspect, parameters: tuple[str, ...]
    ) -> list[tuple[float, str, int, tuple[str, ...]]]:
        """For each step that this one depends on: how far, by what name, and any parameter."""
        statement, invocation = self._statements[step], self._steps[step].invocation
        assert statement
        node = statement.node
        links: list[tuple[float, str, int, tuple[str, ...]]] = []
        parts: Collection[ast.AST] = [node]
        if parameters:
            callee = self._steps[step + 1].invocation
            parts = _passed(self._syntax.calls_in(node), callee, parameters)
        elif about is Aspect.PATH:
            parts = [node] if isinstance(node, _BRANCHES) else []
            if invocation.caller:
                links.append((2 * _CONTROL, "", invocation.start - 1, ("",)))
        elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
            parts = _indexes(node.targets[0]) if about is Aspect.SQUARE else [node.value]
            parts = [*parts, *_indexes(node.targets[0])] if about is Aspect.ALL else parts
        for name in sorted(frozenset().union(*map(self._syntax.reads, parts))):
            links += self._definitions(name, step)
        calls = (it for part in parts for it in self._syntax.calls_in(part))
        for callee in self._callees(step, {last_name(it.func) for it in calls}):
            links.append((_DATA, "", callee.end, ()))
        distance = _DATA / 2 if about is Aspect.PATH else _CONTROL
        for guard in reversed(statement.guards):
            ran = self._running.get((guard, invocation), [])
            if before := bisect_left(ran, step):
                links.append((distance, "", ran[before - 1], ()))
                distance += _DATA / 2
        return links

    def _definitions(
        self, name: str, step: int
    ) -> Iterator[tuple[float, str, int, tuple[str, ...]]]:
        """The step that last set the name, and those that have changed it since."""
        invocation = self._steps[step].invocation
        callers = islice(invocation.stack(), _MAX_NESTING)
        owner = next((it for it in callers if self._is_local(name, it)), None)
        touching, changes = self._touching.get(name, []), 0
        end = bisect_left(touching, step)
        for index in reversed(touching[max(end - _MAX_LOOK_BACK, 0) : end]):
            statement, within = self._statements[index], self._steps[index].invocation
            assert statement
            if owner and index < owner.start:
                break
            if within is not owner and self._is_local(name, within):
                continue
            if name in statement.sets:
                yield _DATA, name, index, ()
                return
            if (changes := changes + 1) <= _MAX_CHANGES:
                is_guard = isinstance(statement.node, _BRANCHES)
                yield (2 * _CONTROL, "", index, ()) if is_guard else (_DATA, name, index, ())
        if owner and owner.caller and name in owner.arguments:
            yield _DATA, name, owner.start - 1, (name,)

    def _is_local(self, name: str, invocation: Invocation) -> bool:
        statement = self._statements[invocation.start]
        function = statement and statement.function
        return name in invocation.arguments or bool(
            function and name in self._syntax.locals(function)
        )

    def _callees(self, step: int, functions: Collection[str]) -> list[Invocation]:
        """Those that this run of the statement called, and that have ended."""
        statement, invocation = self._statements[step], self._steps[step].invocation
        ended = [it for it in invocation.children if it.end < step] if functions else []
        return [
            it
            for it in ended[-len(functions) :]
            if it.function in functions and self._statements[it.start - 1] is statement
        ]


def _own_parts(node: ast.AST) -> list[ast.AST]:
    """A statement's expressions, without the statements within it. An expression is its own."""
    parts = ast.iter_child_nodes(node) if isinstance(node, ast.stmt) else [node]
    return [part for part in parts if isinstance(part, ast.expr)]


def _calls_in(node: ast.AST) -> list[ast.Call]:
    return [it for part in _own_parts(node) for it in ast.walk(part) if isinstance(it, ast.Call)]


def _variable(node: ast.AST | None) -> str:
    """A name, or an attribute of `self`, which is then the same variable in every method."""
    if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self":
        return f"self.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def _variable_set_by(node: ast.AST) -> str:
    return _variable(node) if isinstance(getattr(node, "ctx", None), ast.Store) else ""


def _variable_changed_by(node: ast.AST) -> str:
    part = part_changed_by(node)
    while isinstance(part, ast.Subscript | ast.Attribute) and not _variable(part):
        part = part.value
    return _variable(part) or _variable_set_by(node)


def _indexes(target: ast.expr) -> list[ast.AST]:
    return [target.slice, *_indexes(target.value)] if isinstance(target, ast.Subscript) else []


def _passed(
    calls: list[ast.Call], callee: Invocation, parameters: Collection[str]
) -> list[ast.AST]:
    """The expressions that these calls pass for these parameters."""
    passed: list[ast.AST] = []
    for call in calls:
        if last_name(call.func) == callee.function:
            names = [name for name in callee.arguments if name != "self"]
            for index, argument in enumerate(call.args):
                is_spread = any(isinstance(it, ast.Starred) for it in call.args[: index + 1])
                if set(names[index : None if is_spread else index + 1]) & set(parameters):
                    passed.append(argument)
            passed += [it.value for it in call.keywords if it.arg in (None, *parameters)]
    return passed
