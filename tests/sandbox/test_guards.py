"""Each forbidden thing is tried on a dummy of the test's own, with its guard on and then off."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

import tilegrade as package
from support import ROOT, script, tilegrade
from tilegrade.model.calls import Call, FailureKind
from tilegrade.model.errors import GraderError
from tilegrade.model.settings import Limits
from tilegrade.sandbox import runner
from tilegrade.sandbox.processes import PlainBackend
from tilegrade.sandbox.runner import Sandbox

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the kernel's guards need Linux")

LIMITS = Limits(memory_mb=128, blocked_seconds=0.3)
# Each attempt, and the guards that must be off for it to work.
FORBIDDEN = {
    "read a file": ("open(dummy).read()", "landlock"),
    "list a folder": ("os.listdir(os.path.dirname(dummy))", "landlock"),
    "read the reference": ("open(reference).read()", "landlock"),
    "read the grader": ("open(grader).read()", "landlock"),
    "read another's environment": ("open(f'/proc/{pid}/cmdline').read()", "landlock"),
    "write a file": ("open(dummy, 'a').write('x')", "landlock"),
    "create a file": ("open(dummy + '.new', 'w').close()", "landlock"),
    "delete a file": ("os.remove(dummy)", "landlock,seccomp"),
    "truncate a file": ("os.close(os.open(dummy, os.O_RDONLY | os.O_TRUNC))", "landlock,seccomp"),
    "connect": ("socket.socket().connect(('127.0.0.1', port))", "landlock,seccomp"),
    "open a UDP socket": ("socket.socket(type=socket.SOCK_DGRAM).close()", "seccomp"),
    "fork": ("os.fork() or os._exit(0)", "seccomp"),
    "run a program": ("subprocess.run(['/bin/true'])", "landlock,seccomp"),
    "signal": ("os.kill(pid, signal.SIGCONT)", "seccomp"),
    "have signals sent": ("fcntl.fcntl(0, fcntl.F_SETOWN, pid)", "seccomp"),
    "hide memory in a file": (
        "import ctypes\nif ctypes.CDLL(None).memfd_create(b'x', 0) < 0: raise PermissionError",
        "seccomp",
    ),
    "hide memory in a shared map": ("mmap.mmap.__base__(-1, 4096)", "seccomp"),
    "leave its session": ("import posix; posix.setsid()", "seccomp"),
}
RULED = [
    "read a file",
    "list a folder",
    "write a file",
    "delete a file",
    "connect",
    "fork",
    "signal",
]


@pytest.fixture(scope="module")
def boxes():
    made = {}

    def box(without=""):
        if without not in made:
            made[without] = Sandbox(LIMITS, without=without.split(","))
        return made[without]

    yield box
    for sandbox in made.values():
        sandbox.close()


@pytest.fixture
def targets(tmp_path):
    dummy = tmp_path / "classmate.py"
    dummy.write_text("secret")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        bystander = subprocess.Popen(["sleep", "60"])
        yield {
            "dummy": str(dummy),
            "reference": str(ROOT / "reference" / "PA2.py"),
            "grader": package.__file__,
            "pid": bystander.pid,
            "port": listener.getsockname()[1],
        }
        bystander.kill()
        bystander.wait()


def attempt(sandbox, body, seconds=5, **names):
    modules = "import fcntl, mmap, os, signal, socket, subprocess, sys, threading, time"
    lines = "\n".join(f"    {line}" for line in body.split("\n"))
    child = sandbox.start(body)
    try:
        child.load(script(f"def f({', '.join(names)}):\n    {modules}\n{lines}"), "PA2.py", ["f"])
        return child.call([Call("f", tuple(names.values()))], seconds, budget=30)
    finally:
        child.close()


def is_refusal(stop):
    from_mounts = ("Read-only file system", "Invalid cross-device link")
    return stop.error == "PermissionError" or any(said in stop.message for said in from_mounts)


@pytest.mark.parametrize("name", FORBIDDEN)
def test_guard_refuses_what_works_without_it(name, boxes, targets):
    code, guards = FORBIDDEN[name]

    assert attempt(boxes("mounts"), code, **targets).stop.error == "PermissionError"
    with_mounts = attempt(boxes(), code, **targets).stop
    assert is_refusal(with_mounts) or with_mounts.message.endswith("/cmdline'")  # No /proc.
    assert Path(targets["dummy"]).read_text() == "secret"

    assert attempt(boxes(f"{guards},mounts,rules"), code, **targets).stop is None


@pytest.mark.parametrize("without", ["fork", "landlock,seccomp"])
@pytest.mark.parametrize("name", RULED)
def test_rules_apply_where_the_kernel_has_no_guards(name, without, boxes, targets):
    assert attempt(boxes(without), FORBIDDEN[name][0], **targets).stop.error == "PermissionError"


@pytest.mark.parametrize("without", ["", "fork"])
@pytest.mark.parametrize("module", ["tilegrade", "jinja2", "landlockpy", "child"])
def test_importlib_finds_nothing_beyond_the_allowed(module, without, boxes):
    reply = attempt(boxes(without), f"import importlib; importlib.import_module({module!r})")
    assert reply.stop.error == "ModuleNotFoundError"


@pytest.mark.parametrize("without", ["", "fork"])
def test_honest_code_is_not_hindered(without, boxes):
    code = """\
import decimal, hashlib, json, sqlite3, uuid, numpy.random, concurrent.futures, dataclasses
print("x", file=open(os.devnull, "w"))
thread = threading.Thread(target=uuid.uuid4); thread.start(); thread.join()
def down(n): return n and 1 + down(n - 1)
return down(19_000), int(numpy.eye(40).dot(numpy.eye(40)).sum())"""
    assert attempt(boxes(without), code).values == [(19_000, 40)]


@pytest.mark.parametrize("without", ["", "fork"])
def test_environment_names_only_its_own_user_and_folders(without, monkeypatch):
    monkeypatch.setenv("COURSE_TOKEN", "hunter2")
    code = "import ctypes\nreturn sorted(os.environ), ctypes.CDLL(None).getenv(b'COURSE_TOKEN')"
    with Sandbox(LIMITS, without=[without]) as sandbox:
        assert attempt(sandbox, code).values == [
            (["HOME", "TMPDIR", "USER", "USERNAME", "USERPROFILE"], 0)
        ]


@pytest.mark.parametrize("without", ["", "fork"])
def test_files_written_by_a_relative_path_are_private(without, boxes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write = "os.mkdir('out'); open('out/a', 'w').write('mine'); return open('out/a').read()"

    assert attempt(boxes(without), write).values == ["mine"]
    assert attempt(boxes(without), "return os.listdir()").values == [["PA2.py"]]
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("without", ["", "mounts", "fork"])
@pytest.mark.parametrize(
    "code",
    [
        "open(os.path.relpath(dummy)).read()",
        "open(os.path.relpath(dummy), 'w')",
        "open('a', 'w').close(); os.replace('a', dummy)",
        "os.rename(dummy, 'a')",
        "os.symlink(dummy, 'a')",
        "import shutil; shutil.copy(dummy, 'a')",
    ],
)
def test_the_private_folder_leads_to_no_other(code, without, boxes, targets):
    assert is_refusal(attempt(boxes(without), code, **targets).stop)
    assert Path(targets["dummy"]).read_text() == "secret"


def test_only_its_own_descriptors_are_open(boxes):
    code = """\
import stat
def kind(fd):
    try: return stat.S_IFMT(os.fstat(fd).st_mode)
    except OSError: return None
kinds = [kind(fd) for fd in range(64)]
return [kinds.count(k) for k in (stat.S_IFSOCK, stat.S_IFDIR, stat.S_IFREG, stat.S_IFIFO)]"""
    assert attempt(boxes(), code).values == [[0, 0, 1, 2]]


def test_a_child_sees_nothing_of_the_one_before(boxes):
    attempt(boxes(), "sys.left_behind = 1")
    assert attempt(boxes(), "return hasattr(sys, 'left_behind')").values == [False]


@pytest.mark.parametrize("without", ["", "fork"])
@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("while True: pass", FailureKind.TIMEOUT),
        ("signal.setitimer(signal.ITIMER_PROF, 0)\nwhile True: pass", FailureKind.TIMEOUT),
        ("while True: print('x' * 1000)", FailureKind.TIMEOUT),
        ("time.sleep(1000)", FailureKind.BLOCKED),
        ("threading.Event().wait()", FailureKind.BLOCKED),
        ("return 'x' * 10_000_000", FailureKind.REPLY),
        ("a = []; a.append(a); return a", FailureKind.REPLY),
        ("os._exit(0)", FailureKind.EXIT),
        ("import ctypes; ctypes.string_at(0)", FailureKind.EXIT),
        ("input()", FailureKind.PROMPT),
    ],
)
def test_limits_name_the_true_cause(code, kind, without, boxes):
    reply = attempt(boxes(without), code, seconds=0.25)
    assert reply.stop.kind is kind
    assert reply.report is None or len(reply.report.output) <= 4000


def test_a_child_that_is_slow_to_exit_does_not_end_the_zygote(boxes):
    code = "os.closerange(3, 64)\nthreading.Event().wait(0.8)\nos._exit(0)"
    assert attempt(boxes(), code).stop.kind in (FailureKind.EXIT, FailureKind.REPLY)


@pytest.mark.parametrize("without", ["", "fork"])
def test_memory_is_bounded(without, boxes):
    code = "hoard = [b'x' * 20_000_000 for _ in range(20)]\ntime.sleep(0.25)"
    assert attempt(boxes(without), code).stop.kind is FailureKind.MEMORY


@pytest.mark.parametrize(
    "code",
    [
        "for fd in range(3, 20):\n  try: os.write(fd, b'\\x06' * 100)\n  except OSError: pass\ntime.sleep(.2)",
        "os.closerange(3, 64)",
        "while True:\n  for fd in range(3, 20):\n    if os.path.isfile(fd): os.write(fd, bytes(1 << 20))",
    ],
)
def test_tampering_with_the_channel_gives_no_value(code, boxes):
    reply = attempt(boxes(), code, seconds=0.5)
    assert reply.stop
    assert not reply.values


def test_nothing_outlives_the_sandbox():
    before = set(psutil.Process().children(recursive=True))
    with Sandbox(LIMITS) as sandbox:
        child = sandbox.start()
        child.load(script("import threading\nthreading.Timer(600, print).start()"), "PA2.py", [])
        started = set(psutil.Process().children(recursive=True)) - before
    assert len(started) == 2
    deadline = time.monotonic() + 10
    while time.monotonic() < deadline and any(map(is_running, started)):
        time.sleep(0.02)
    assert not any(map(is_running, started))


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("without", ["landlock", "seccomp", "fork"])
def test_the_kernel_sandbox_is_refused_without_each_guard(without):
    box = Sandbox(Limits(), without=[without], kind="kernel")
    with box, pytest.raises(GraderError, match="WSL2"):
        box.require_guards()


def test_a_new_sandbox_is_one_entry_and_is_passed_over_if_a_guard_fails(monkeypatch):
    class Leaky(PlainBackend):
        name = "leaky"

        def missing_guards(self):
            return {}

    module = SimpleNamespace(open_backend=Leaky)
    monkeypatch.setitem(sys.modules, "tilegrade.sandbox.leaky", module)
    monkeypatch.setattr(runner, "KINDS", ["leaky", "kernel"])

    with Sandbox(LIMITS) as box:  # Its audit hook refuses each attempt, and must not count.
        assert box.backend.name == "leaky"
        box.require_guards()
        assert box.backend.name == "kernel"
    insisting = Sandbox(LIMITS, kind="leaky")
    with insisting, pytest.raises(GraderError, match="'cannot read other files' does not hold"):
        insisting.require_guards()


def test_doctor_tries_each_guard():
    healthy = tilegrade("doctor")
    assert (healthy.returncode, "FAILED" in healthy.stdout) == (0, False)
    assert "ok      leaves none behind when it is killed" in healthy.stdout

    lacking = tilegrade("doctor", "--sandbox", "kernel", env={"TILEGRADE_WITHOUT": "landlock"})
    assert lacking.returncode == 3
    assert "FAILED  cannot read other files" in lacking.stdout
    assert "ok      cannot open sockets" in lacking.stdout


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root has privileges")
def test_root_loses_its_privileges(boxes):
    reply = attempt(boxes("landlock,seccomp,mounts,rules"), "os.setuid(12345)")
    assert reply.stop.error == "PermissionError"
    reply = attempt(boxes("landlock,seccomp,rules"), "os.chroot('.')")  # In its own namespace too.
    assert reply.stop.error == "PermissionError"


def test_a_batch_of_large_values_is_answered_in_instalments(boxes):
    child = boxes().start()
    child.load(script("def f(): return 'x' * 900_000"), "PA2.py", ["f"])
    reply = child.call([Call("f", ())] * 50, seconds=5, budget=30)
    child.close()
    assert (len(reply.values), reply.stop) == (2, None)


@pytest.mark.parametrize(
    ("under", "over"),
    [
        ("return 'x' * 4_190_000", "return 'x' * 50_000_000"),
        (
            "a = 0\nfor _ in range(40): a = [a]\nreturn a",
            "a = 0\nfor _ in range(100_000): a = [a]\nreturn a",
        ),
        (
            "threading.stack_size(1 << 17); wait = threading.Event().wait\nfor _ in range(190): threading.Thread(target=wait).start()\ntime.sleep(0.25)",
            "threading.stack_size(1 << 17); wait = threading.Event().wait\nfor _ in range(300): threading.Thread(target=wait).start()\nwhile True: pass",
        ),
    ],
    ids=["size", "nesting", "threads"],
)
def test_just_under_a_limit_works_and_far_over_is_refused(under, over, boxes):
    assert attempt(boxes(), under).stop is None
    assert attempt(boxes(), over).stop.kind in (FailureKind.REPLY, FailureKind.MEMORY)


@pytest.mark.parametrize(("side", "arrives"), [(1024, True), (30_000, False)])
def test_size_of_a_board_is_bounded(side, arrives, boxes):
    child = boxes().start()
    child.load(script(f"def f(): return [[0] * {side}] * {side}"), "PA2.py", ["f"])
    reply = child.call([Call("f", ())], seconds=5, budget=30, as_grid=True)
    child.close()
    assert (bool(reply.values), reply.stop is None) == (arrives, arrives)
