"""A child's folder is real, private, capped and emptied, in memory and on a disk alike."""

import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from support import PLAIN, plain_with, script
from tilegrade.model.calls import Call, FailureKind
from tilegrade.model.settings import Limits
from tilegrade.sandbox import processes
from tilegrade.sandbox.runner import Sandbox

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the kernel's guards need Linux")

HONEST = {
    "sqlite3": """
        import sqlite3
        db = sqlite3.connect("a.db"); db.execute("create table t(x)"); db.execute("insert into t values (7)")
        db.commit(); db.close()
        assert sqlite3.connect("a.db").execute("select x from t").fetchall() == [(7,)]""",
    "sqlite3 with a write-ahead log": """
        import sqlite3
        db = sqlite3.connect("a.db")
        assert db.execute("pragma journal_mode=wal").fetchall() == [("wal",)]
        db.execute("create table t(x)"); db.execute("insert into t values (7)"); db.commit()
        assert sqlite3.connect("a.db").execute("select x from t").fetchall() == [(7,)]""",
    "shutil": """
        import os, shutil
        os.mkdir("d"); shutil.copy2("PA2.py", "d/b"); shutil.copytree("d", "e"); shutil.move("e", "f")
        assert open("f/b").read() == open("PA2.py").read()
        shutil.rmtree("f")""",
    "tempfile": """
        import shutil, tempfile
        with tempfile.TemporaryDirectory() as folder, tempfile.NamedTemporaryFile(dir=folder) as file:
            file.write(b"x"); file.flush()
            assert open(file.name).read() == "x"
        with tempfile.TemporaryFile() as file:
            assert file.write(b"x") == 1""",
    "rename": """
        import os
        open("a", "w").write("x"); os.mkdir("d"); os.rename("a", "d/b"); os.replace("d", "e")
        assert open("e/b").read() == "x" """,
    "truncate": """
        import os
        open("a", "w").write("xyz"); os.truncate("a", 1)
        assert open("a").read() == "x" """,
    "chdir": """
        import os
        os.mkdir("d"); os.chdir("d"); open("a", "w").write("x")
        assert open("../d/a").read() == "x" """,
    "mmap": """
        import mmap
        open("a", "w").write("xyz")
        with open("a", "r+b") as file, mmap.mmap(file.fileno(), 0) as view:
            view[0:1] = b"X"; view.flush()
        assert open("a").read() == "Xyz" """,
    "tofile": """
        import numpy
        numpy.arange(3).tofile("a")
        assert numpy.fromfile("a", int).tolist() == [0, 1, 2]""",
    "asyncio": """
        import asyncio
        async def main(): return await asyncio.gather(asyncio.sleep(0, 1), asyncio.to_thread(abs, -2))
        assert asyncio.run(main()) == [1, 2]""",
    "zoneinfo": """
        import datetime, zoneinfo
        assert datetime.datetime(2020, 1, 1, tzinfo=zoneinfo.ZoneInfo("America/Denver")).tzname() == "MST" """,
    "mimetypes": """
        import mimetypes
        assert mimetypes.guess_type("a.png")[0] == "image/png" """,
    "importlib.metadata": """
        import importlib.metadata, numpy
        assert importlib.metadata.version("numpy") == numpy.__version__""",
    "logging": """
        import logging
        logging.basicConfig(filename="a.log", level=logging.INFO); logging.info("hello")
        assert "hello" in open("a.log").read()""",
}
FILLS = {
    "bytes": "for i in range(10**4): open(str(i), 'wb').write(bytes(1 << 20))",
    "one file": "file = open('a', 'wb')\nfor i in range(10**4): file.write(bytes(1 << 20))",
    "entries": "for i in range(10**6): open(str(i), 'w').close()",
    "deleted files": "import tempfile, time\nheld = [tempfile.TemporaryFile() for _ in range(10)]\nfor file in held: file.write(bytes(20 << 20))\ntime.sleep(0.5)",
}
# Leaves a file, says where, and waits to be killed.
GRADER = """
import sys
from tilegrade.model.calls import Call
from tilegrade.model.settings import Limits
from tilegrade.model.source import Cell, Source
from tilegrade.sandbox.runner import Sandbox
child = Sandbox(Limits(), without=[sys.argv[1]]).start()
child.load(Source("PA2.py", (Cell(sys.argv[2]),)), "PA2.py", ["f"])
print(child.call([Call("f", ())], 5, 30).values[0], flush=True)
input()
"""
LEAVE = "open('left', 'w').write('secret')\nreturn os.path.abspath('left')"


@pytest.fixture(scope="module", params=["", "mounts", "fork"], ids=["default", "disk", "process"])
def without(request):
    return request.param


@pytest.fixture(scope="module")
def box(without, built_in):
    with Sandbox(built_in.settings.limits, without=[without]) as sandbox:
        yield sandbox


def function(body):
    return f"def f(*args):\n    import os\n{textwrap.indent(textwrap.dedent(body), '    ')}\n"


def call_in(child, body, *args):
    child.load(script(function(body)), "PA2.py", ["f"])
    return child.call([Call("f", args)], seconds=10, budget=30)


def call(sandbox, body, *args):
    with closing(sandbox.start(body)) as child:
        return call_in(child, body, *args)


def assert_hidden(sandbox, path):
    assert call(sandbox, "return open(args[0]).read()", path).stop.error in (
        "PermissionError",
        "FileNotFoundError",
    )
    assert call(sandbox, "return os.listdir(), os.listdir('../tmp')").values == [(["PA2.py"], [])]


def kill(process):
    process.send_signal(signal.SIGKILL)
    wait_for_end(process)


def wait_for_end(process):
    deadline = time.monotonic() + 20
    try:
        while process.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.01)
    except psutil.NoSuchProcess:
        pass


@pytest.mark.parametrize("name", HONEST)
def test_real_files_and_libraries_work(name, box):
    assert call(box, HONEST[name]).stop is None


def test_a_solution_that_uses_them_gets_full_marks(box, quick_check):
    uses = (HONEST[name] for name in ("sqlite3", "tempfile", "mmap", "logging"))
    helpers = "".join(function(body).replace("f(", f"use{at}(", 1) for at, body in enumerate(uses))
    first_call = "if not os.path.exists('a.db'): use0(), use1(), use2(), use3()"
    assert quick_check(f"import os\n{helpers}{plain_with(first_call)}", box).score == 100


@pytest.mark.parametrize("name", FILLS)
def test_filling_it_is_stopped(name, box):
    assert call(box, FILLS[name]).stop.kind is FailureKind.FULL


def test_the_student_is_told_that_it_is_full(box, quick_check):
    result = quick_check(
        plain_with("size = open('a', 'wb').write(bytes(65 << 20))\nassert size"), box
    )
    assert "filled its folder. The limits are 64 MB" in result.first_failure.finding.text


def test_a_demo_that_fills_it_costs_nothing(box, quick_check):
    demo = "with open('a', 'wb') as file:\n    while True: file.write(bytes(1 << 20))\n"
    result = quick_check(demo + plain_with("with open('log', 'w') as log: log.write('x')"), box)
    assert result.score == 100
    assert "fills its folder" in result.notes[0].message


@pytest.mark.parametrize("without", ["mounts", "fork"])
def test_a_full_disk_is_not_the_students_fault(without, built_in, quick_check, monkeypatch):
    monkeypatch.setattr(processes.shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
    with Sandbox(built_in.settings.limits, without=[without]) as sandbox:
        result = quick_check(PLAIN, sandbox)
    assert result.score is None
    assert "Free some disk space" in result.reason


def test_two_children_each_have_the_whole_cap(box):
    half_full = "open('a', 'wb').write(bytes(40 << 20)); import time; time.sleep(0.3)"
    with closing(box.start()) as first:
        assert call_in(first, half_full).stop is None
        assert call(box, half_full).stop is None


@pytest.mark.parametrize(
    "code",
    [
        "os.link('PA2.py', 'a')",
        "os.symlink('PA2.py', 'a')",
        "os.mkfifo('a')",
        "os.mknod('a', 0o20600, os.makedev(1, 3))",
    ],
)
def test_links_devices_and_fifos_cannot_be_made(code, box, without):
    assert call(box, code).stop.error == "PermissionError"
    if without != "fork":  # The kernel refuses too, where `os` has not been patched.
        bare = f"import posix\n{code.replace('os.', 'posix.')}"
        assert call(box, bare).stop.error == "PermissionError"


@pytest.mark.parametrize(
    "code",
    [
        "os.chmod(args[0], 0o600)",
        "os.utime(args[0], (1, 1))",
        "os.truncate(args[0], 0)",
        "os.setxattr(args[0], 'user.new', b'x')",
        "os.removexattr(args[0], 'user.old')",
    ],
)
def test_a_file_outside_cannot_be_changed(code, box, tmp_path):
    (dummy := tmp_path / "dummy").write_text("secret")
    dummy.chmod(0o666)
    try:
        os.setxattr(dummy, "user.old", b"x")
    except OSError:
        pytest.skip("this disk has no extended attributes")

    def facts():
        status = dummy.stat()
        return status.st_mode, status.st_mtime_ns, status.st_size, os.listxattr(dummy)

    before = facts()
    call(box, code, str(dummy))
    assert facts() == before


@pytest.mark.parametrize(
    "code",
    [
        "for _ in range(1500): os.mkdir('d'); os.chdir('d')",
        "os.mkdir('d', 0o300); open('d/a', 'w').close()",
        "os.mkdir('d'); open('d/a', 'w').close(); os.chmod('d', 0); os.chmod('.', 0)",
    ],
)
def test_what_is_hard_to_remove_is_cleared(code, box):
    with closing(box.start()) as child:
        (path,) = call_in(child, LEAVE).values
        stop = call_in(child, code).stop
    assert stop is None or stop.kind is FailureKind.FULL  # A folder that cannot be measured is.
    assert not os.path.exists(os.path.dirname(path))
    assert_hidden(box, path)


def test_children_alive_at_once_share_nothing(box):
    with closing(box.start()) as first, closing(box.start()) as second:
        (path,), (other,) = call_in(first, LEAVE).values, call_in(second, LEAVE).values
        assert_hidden(box, path)
        for reach in ("open(args[0]).read()", "open(args[0] + '2', 'w')", "os.remove(args[0])"):
            assert call(box, reach, other).stop.error == "PermissionError"
        listing = "os.listdir(os.path.dirname(args[0]))"
        assert call_in(first, listing, other).stop.error == "PermissionError"


@pytest.mark.parametrize("victim", ["child", "zygote"])
def test_nothing_is_left_after_a_kill(victim, without):
    if (victim, without) == ("zygote", "fork"):
        pytest.skip("a plain process has no zygote")
    with Sandbox(Limits(), without=[without]) as sandbox:
        with closing(sandbox.start()) as child:
            path, pid = call_in(child, f"{LEAVE}, os.getpid()").values[0]
            process = psutil.Process(pid)
            kill(process if victim == "child" else process.parent())
            wait_for_end(process)
        assert not os.path.exists(path)
        assert_hidden(sandbox, path)


def test_nothing_is_left_after_the_grader_is_killed(without):
    command = [sys.executable, "-c", GRADER, without, function(LEAVE)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as grader:
        path = grader.stdout.readline().decode().strip()
        started = psutil.Process(grader.pid).children(recursive=True)
        grader.kill()
    assert path.endswith("left")
    for process in started:
        wait_for_end(process)
    with Sandbox(Limits(), without=[without]) as sandbox:
        assert_hidden(sandbox, path)
    assert not os.path.exists(path)


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can change user")
@pytest.mark.parametrize("without", ["", "mounts"])
def test_root_can_run_children_as_nobody(without, built_in, quick_check, monkeypatch, request):
    import pwd

    request.addfinalizer(partial(os.umask, os.umask(0o077)))  # As `run_autograder` has it.
    if not all(folder.stat().st_mode & 1 for folder in Path(os.__file__).parents):
        # This Python is in root's own home. Gradescope's is the system's.
        monkeypatch.setattr(sys, "executable", f"/usr/bin/python3.{sys.version_info.minor}")
        if not os.path.exists(sys.executable):
            pytest.skip("there is no Python that another user can run")

    with Sandbox(built_in.settings.limits, user="nobody", without=[without]) as sandbox:
        sandbox.require_guards()
        with closing(sandbox.start()) as first:
            assert call_in(first, "return os.getuid()").values == [pwd.getpwnam("nobody").pw_uid]
            for name in ("sqlite3", "shutil", "tempfile"):
                assert call(sandbox, HONEST[name]).stop is None
        assert quick_check(PLAIN, sandbox).score == 100


def test_on_macos_a_wait_is_stopped_although_cpu_time_creeps(monkeypatch):
    really_times, start = psutil.Process.cpu_times, time.monotonic() / 500
    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(
        psutil.Process,
        "cpu_times",
        lambda process: (really_times(process).user, time.monotonic() / 500 - start),
    )
    with Sandbox(Limits(blocked_seconds=0.3), without=["fork"]) as sandbox:
        assert call(sandbox, "import queue; queue.Queue().get()").stop.kind is FailureKind.BLOCKED


def test_systemroot_survives_for_windows(monkeypatch):
    monkeypatch.setenv("SYSTEMROOT", r"C:\Windows")
    with Sandbox(Limits(), without=["fork"]) as sandbox:
        assert call(sandbox, "return os.environ['SYSTEMROOT']").values == [r"C:\Windows"]
