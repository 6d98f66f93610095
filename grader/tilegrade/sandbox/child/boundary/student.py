"""The sandbox's end of the boundary: does to the student's code whatever a test asks."""

import ast
import builtins
import os
import signal
import sys
from _thread import RLock
from collections.abc import Callable
from contextlib import nullcontext, suppress
from operator import attrgetter, getitem
from time import process_time
from types import FrameType, FunctionType, ModuleType, new_class
from typing import Any, NoReturn

from .. import wire
from ..private_files import FOLDER, HOME
from ..program import Program
from ..runtime import Runtime, set_timer
from ..stdio import Prompted
from ..tracebacks import ChildFailure, describe_stack
from ..tracing import OutOfSteps, Tracer
from .copies import imported
from .endless import ENDLESS, LoopWatch
from .peer import RAISE, REQUEST, RETURN, STOP, Peer, SwappedBuiltIns, TooLarge, changes_between
from .proxies import LIKE_A_FUNCTION, is_special, parameters_of
from .streams import Streams

_ABSENT = object()
# Their classes, such as `map`, serve as functions. The tests would refuse to call one for us.
_TOOLS = ("builtins", "functools", "itertools", "operator", "datetime", "decimal", "fractions")
_HAS_SIGNALS = sys.platform not in ("win32", "emscripten")
_FIRST_LOOK_SECONDS = 0.02


class LineTracer(Tracer):
    """Counts steps, and also records which lines ran."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.lines: set[tuple[str, int]] = set()

    def _on_line(self, frame: FrameType, event: str, value: object) -> Any:
        self.lines.add((frame.f_code.co_filename, frame.f_lineno))
        return super()._on_line(frame, event, value)


class StudentEnd(Peer):
    """Does what a test asks to the student's real objects.

    `reply` sends the frames so far to the grader. `end` reports a stop, and exits.
    """

    def __init__(
        self,
        runtime: Runtime,
        channel: wire.Channel,
        reply: Callable[[], None],
        end: Callable[[ChildFailure], NoReturn],
    ) -> None:
        super().__init__(is_grader=False, given=())
        self._runtime, self._channel, self._reply, self._end = runtime, channel, reply, end
        self._refuse_input = sys.stdin.readline
        self._streams = Streams(self._ask_for_input)
        self._turn = RLock()  # Held by whichever thread may use the channel.
        self._turn.acquire()
        self._is_in_test = self._is_timed = self._may_look = False
        self._deadline = 0.0
        self._handles_timer = False  # Then the runtime does, and looks for no endless loop.
        if _HAS_SIGNALS:
            with suppress(ValueError):  # With no zygote, as on macOS, this is not the main thread.
                signal.signal(signal.SIGPROF, self._on_timer)
                self._handles_timer = True
        self._tracer: Any = None  # A context manager, around each entry into the student's code.
        self._unpatched: dict[tuple[str, str], Any] = {}
        self._original_built_ins = dict(vars(builtins))
        self._built_ins: dict[str, Any] = {}  # Those that a test has patched.
        self._files = FOLDER.contents()
        # What each class defined when the tests were told of it, by id(). They may undo a patch.
        self._first_members: dict[int, dict[str, Any]] = {}

    # Messages.

    def answer(self, data: bytes, recorder: Tracer | None = None) -> None:
        """Serves one request of the tests'."""
        _, content, extras = self.loads(data)
        self._apply(extras)
        self._is_in_test = self._is_timed = True
        seconds = max(self._deadline - process_time(), 0.001)
        set_timer(min(seconds, _FIRST_LOOK_SECONDS) if self._may_look else seconds)
        self._turn.release()
        outcome = self._perform(content, recorder or self._tracer)
        sys.settrace(None)
        self._turn.acquire()
        self._is_in_test = False
        self._send(*outcome)
        set_timer(0)
        self._is_timed = False

    def _on_timer(self, signal_number: int, frame: FrameType | None) -> None:
        """The first time in a test, looks for a loop that cannot end, and lets the code go on."""
        seconds = self._deadline - process_time()
        if not self._is_timed or seconds < 0.01:
            self._runtime.give_up("timeout")
        set_timer(seconds)
        if self._may_look and self._is_in_test:
            self._may_look = False
            LoopWatch(self._runtime.program, self._end_loop).start(frame)

    def _end_loop(self) -> NoReturn:
        set_timer(0)
        stop = describe_stack("timeout", sys._getframe(), self._runtime.program)
        self._end(stop._replace(error=ENDLESS))

    def _perform(self, request: Any, tracer: Any) -> tuple[str, Any, dict[str, Any]]:
        operation, *operands = request
        if operation == "lines":  # It may be asked once the tracer has run out of steps.
            tracer = None
        try:
            with tracer or nullcontext(), SwappedBuiltIns(self._built_ins):
                return RETURN, getattr(self, f"do_{operation}")(*operands), {}
        except BaseException as error:
            if type(error) is StopIteration:
                return RAISE, error, {}
            stop = {"stop": _as_tuples(self._runtime.describe(error))}
            if isinstance(error, Prompted | OutOfSteps):
                return STOP, None, stop
            return RAISE, error.with_traceback(None), stop

    def request(self, operation: str, *operands: Any) -> Any:
        if self.is_busy or not self._is_in_test:
            raise RuntimeError("A test's object cannot be used just now.")
        with self._turn, SwappedBuiltIns(self._unpatched_built_ins()):
            self._send(REQUEST, (operation, *operands), {"caller": self._calling_function()})
            while True:
                self._reply()
                kind, content, extras = self.loads(self._channel.receive())
                self._apply(extras)
                if kind == RETURN:
                    return content
                if kind == RAISE:
                    raise content
                self._send(*self._perform(content, None))

    def _send(self, kind: str, content: Any, extras: dict[str, Any]) -> None:
        extras |= self._streams.take()
        before, self._files = self._files, FOLDER.contents()
        if files := changes_between(before, self._files):
            extras["files"] = files
        try:
            data = self.dumps(kind, content, extras)
        except TooLarge:
            self._end(ChildFailure("reply", "", "it is too large, or nested too deeply"))
        except BaseException as error:  # Reading the value ran the student's own methods.
            self._end(self._runtime.describe(error))
        self._channel.send(wire.MESSAGE, data)

    def _unpatched_built_ins(self) -> dict[str, Any]:
        return {name: self._original_built_ins.get(name) for name in self._built_ins}

    def _calling_function(self) -> str:
        frame: Any = sys._getframe()
        while frame and frame.f_code.co_filename not in self._runtime.program.cell_of:
            frame = frame.f_back
        return str(frame.f_code.co_name) if frame else ""

    def _ask_for_input(self, method: str, *args: Any) -> Any:
        found = self.request("read", method, *args) if self._is_in_test else ()
        return found[0] if found else self._refuse_input()

    # What the tests have done since their last message.

    def _apply(self, extras: dict[str, Any]) -> None:
        for name, operands in extras.items():
            getattr(self, f"_on_{name}")(*operands)

    def _on_setup(self, given: tuple[str, ...], folder: str) -> None:
        self.given = frozenset(given)
        FOLDER.aliases.append(folder)

    def _on_logs(self) -> None:
        self._streams.gather_logs()

    def _on_start(self, seconds: float, seed: int, max_steps: int, records_lines: bool) -> None:
        self._runtime.start_call(0, seed)
        self._streams.start_test()
        self._deadline, self._may_look = process_time() + seconds, self._handles_timer
        kind = LineTracer if records_lines else Tracer
        self._tracer = kind(self._runtime.program.cell_of, max_steps) if max_steps else None

    def _on_seeds(self, *seeds: tuple[str, Any]) -> None:
        for module, seed in seeds:
            with suppress(ImportError):
                imported(module).seed(seed)

    def _on_patches(self, *patches: tuple[Any, ...]) -> None:
        """Each is a "module" or "module:Class", a name, and a value. With none, it is undone."""
        for place, name, *value in patches:
            if place == "builtins":  # Only while student code runs, as our own needs them too.
                self._built_ins[name] = value[0] if value else self._original_built_ins.get(name)
                continue
            owner = _find(place)
            old = self._unpatched.setdefault((place, name), vars(owner).get(name, _ABSENT))
            if value or old is not _ABSENT:
                setattr(owner, name, value[0] if value else old)
            else:
                with suppress(AttributeError):
                    delattr(owner, name)

    def _on_mixins(self, *changes: tuple[Any, ...]) -> None:
        """Each is a class's number, a name, and a value. With none, the name is deleted."""
        for number, name, *value in changes:
            (setattr if value else delattr)(self._objects[number], name, *value)

    def _on_variables(self, *changes: tuple[str, Any]) -> None:
        for name, value in changes:
            old = self._unpatched.setdefault(("os:environ", name), os.environ.get(name, False))
            if (new := old if value is False else value) is False:
                os.environ.pop(name, None)
            else:
                os.environ[name] = new

    def _on_folder(self, path: str) -> None:
        with suppress(OSError):  # The test has left the folder that the two sides share.
            os.chdir(path)

    def _on_files(self, *changes: tuple[str, bytes | bool]) -> None:
        for path, content in changes:
            FOLDER.put(path, content)
        self._files = FOLDER.contents()

    # Operations.

    def do_global(self, name: str, is_late: bool) -> Any:
        """With `is_late`, a function is looked up again at each call, as the file may be edited."""
        namespace = self._runtime.namespace
        if name not in namespace:
            return ()
        if is_late and type(namespace[name]) is FunctionType:
            return (lambda *args, **options: self._runtime.namespace[name](*args, **options),)
        return (namespace[name],)

    def do_module(self, name: str) -> Any:
        """One of the student's other files is empty if it was not handed in."""
        try:
            return imported(name)
        except ModuleNotFoundError as error:
            if error.name != name:
                raise
            return ModuleType(name)

    def do_import(self, module: str, name: str) -> Any:
        namespace = vars(self.do_module(module))
        return (namespace[name],) if name in namespace else ()

    def do_reload(self, cells: Any) -> None:
        """Runs the file again as an import would, and as forgivingly as the first time."""
        program = self._runtime.program
        for statement in (Program(list(cells), program.filename) if cells else program).statements:
            with suppress(Exception, SystemExit, Prompted):
                exec(statement.code, self._runtime.namespace)

    def do_script(self, cells: tuple[tuple[str, int | None], ...], name: str, given: Any) -> Any:
        """Runs the text as `runpy` would, with nothing left out and no error forgiven."""
        namespace = {**given, "__name__": name}
        namespace["__file__"] = os.path.join(HOME, self._runtime.program.filename)
        for statement in Program(list(cells), self._runtime.program.filename).statements:
            exec(statement.code, namespace)
        return _public(namespace)

    def do_lines(self) -> Any:
        cell_of = self._runtime.program.cell_of
        return tuple((line, cell_of[file]) for file, line in self._tracer.lines)

    def do_call(self, function: Any, args: tuple[Any, ...], options: Any) -> Any:
        return function(*args, **dict(options))

    def do_method(self, value: Any, name: str, owner: type, args: Any, options: Any) -> Any:
        return self.do_member(value, name, owner)(*args, **dict(options))

    def do_member(self, value: Any, name: str, owner: type) -> Any:
        """`value.name` as `owner` defines it, which a subclass asks for with `super()`."""
        kind = type(value)
        nearest = next((base for base in kind.__mro__ if name in vars(base)), owner)
        if nearest is owner and not is_special(name):
            return getattr(value, name)
        if name not in self._first_members.get(id(nearest), vars(nearest)):
            owner = nearest  # It was added since, so `super()` is not the cause.
        found = vars(owner if name in vars(owner) else nearest)[name]
        return found.__get__(value, kind) if hasattr(type(found), "__get__") else found

    def do_copy(self, value: Any, is_deep: bool) -> Any:
        copy = imported("copy")
        return copy.deepcopy(value) if is_deep else copy.copy(value)

    def do_getattr(self, value: Any, name: str) -> Any:
        if name == "__dict__" and isinstance(value, type | ModuleType):
            return _public(vars(value))
        return getattr(value, name)

    def do_source(self, value: Any) -> str:
        program = self._runtime.program
        path = f"{value.__module__}.py"
        statements = [it for it in program.imported if it.cell == path] or program.statements
        *owners, name = value.__qualname__.split(".")
        for statement in reversed(statements):
            if (owners or [name])[0] in statement.binds:
                for node in ast.walk(statement.node):
                    if getattr(node, "name", None) == name and isinstance(node, ast.stmt):
                        return program.text_of(statement._replace(node=node))
                return program.text_of(statement)
        raise OSError("could not get source code")

    def do_defined(self, owner: type, name: str) -> Any:
        return vars(owner).get(name)

    def do_doctest(self, module: Any, options: Any) -> tuple[int, int]:
        failed, attempted = imported("doctest").testmod(module, **dict(options))
        return failed, attempted

    def do_await(self, value: Any) -> Any:
        return imported("asyncio").get_event_loop().run_until_complete(value)

    # Built-ins are not bound to an instance, as a function would be.
    do_setattr, do_delattr, do_dir, do_list, do_getitem = setattr, delattr, dir, list, getitem
    do_signature = staticmethod(parameters_of)

    # Values that only this end may be sent.

    def take_apart(self, value: Any) -> tuple[Any, ...]:
        parts = super().take_apart(value)
        if parts[0] == "class":
            self._first_members[id(value)] = dict(vars(value))
        return parts

    def build_member(self, owner: type, name: str) -> Any:
        return self._first_members[id(owner)][name]

    def build_subclass(self, number: int, name: str, namespace: Any, *bases: type) -> Any:
        if number in self._objects:  # A mixin is sent with each class that has it.
            return self._objects[number]
        try:
            kind = new_class(name, bases, exec_body=lambda it: it.update(namespace))
        except Exception as error:  # The student's class refuses to have this subclass.
            self._end(self._runtime.describe(error))
        return self.keep(number, kind)

    def build_function(self, place: str) -> Any:
        return _find(place)

    def build_path(self, text: str) -> Any:
        return imported("pathlib").Path(text)

    def imitation(self, module: str, name: str) -> dict[str, Any]:
        if module == "unittest.mock":  # One made with a `spec` passes for that class.
            return {"__class__": property(lambda mock: mock.__getattr__("__class__"))}
        if module in _TOOLS and isinstance(own := getattr(imported(module), name, None), type):
            return {"_tilegrade_constructor": own}
        return LIKE_A_FUNCTION if (module, name) == ("builtins", "function") else {}


def _find(place: str) -> Any:
    """Given "module" or "module:qualified.name"."""
    module, _, name = place.partition(":")
    return attrgetter(name)(imported(module)) if name else imported(module)


def _public(namespace: Any) -> dict[str, Any]:
    return {name: value for name, value in namespace.items() if not is_special(name)}


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list | tuple) else value
