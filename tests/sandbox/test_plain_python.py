"""Small programs give the same value in the sandbox as under plain `python`."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from support import plain_with, script
from tilegrade.model.calls import Call
from tilegrade.sandbox.runner import Sandbox

_, *SECTIONS = (Path(__file__).parent / "programs.txt").read_text("utf-8").split("\n### ")
PROGRAMS = dict(section.split("\n", 1) for section in SECTIONS)
GETTER = "\n\ndef get(): return repr(result)\n"
PLAIN_RUN = "import PA2, os; os.write(2, b'\\n' + ascii(PA2.get()).encode())"


def under_plain_python(text, folder):
    (folder / "PA2.py").write_text(text, "utf-8")
    run = subprocess.run(
        [sys.executable, "-B", "-c", PLAIN_RUN],
        cwd=folder,
        env={"PYTHONHASHSEED": "0", "PYTHONUTF8": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    return ast.literal_eval(run.stderr.splitlines()[-1])


@pytest.fixture(scope="module")
def without_guards(built_in):
    with Sandbox(built_in.settings.limits, without=["landlock", "seccomp"]) as box:
        yield box


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_gives_the_same_value(name, sandbox, without_guards, tmp_path):
    text = PROGRAMS[name] + GETTER
    expected = under_plain_python(text, tmp_path)
    for box in (sandbox, without_guards):
        child = box.start(text)
        loaded = child.load(script(text), "PA2.py", ["get"])
        reply = child.call([Call("get", ())], seconds=5, budget=30) if child.is_alive else loaded
        child.close()
        assert not loaded.stop
        assert [remark.stop for remark in loaded.loaded.remarks if remark.stop] == []
        assert reply.values == [expected]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("import multiprocessing; multiprocessing.Pool(2)", "other processes"),
        ("import signal; signal.raise_signal(0)", "signal.raise_signal is not permitted"),
        ("import socket; socket.socket()", "the network"),
        ("open('/log.txt', 'w')", "outside its own folder"),
        ("open('/Users/ada/log.txt', 'w')", "outside its own folder"),
        ("assert open('a', 'w').write('x' * 2**27)", "64 MB"),
    ],
)
def test_what_differs_is_named_to_the_student(line, words, quick_check, sandbox, without_guards):
    for box in (sandbox, without_guards):
        assert words in quick_check(plain_with(line), box).first_failure.finding.text


def test_user_is_the_same_everywhere(quick_check, sandbox, without_guards):
    line = "import getpass, os; assert getpass.getuser() == os.getlogin() == 'student'"
    for box in (sandbox, without_guards):
        assert quick_check(plain_with(line), box).score == 100
