"""The `python` setting: home and grading agree, and a mismatch is never a student's zero."""

import json
import sys

import pytest

from building import make_folder, members
from support import PLAIN, plain_with, script, tilegrade
from tilegrade.assignment.folder import BUILT_IN, load_assignment
from tilegrade.model.errors import InputError
from tilegrade.publishing import handout
from tilegrade.workflows.build import build
from tilegrade.workflows.check import check_source

HERE = "{}.{}".format(*sys.version_info)
from_3_11 = pytest.mark.skipif(sys.version_info < (3, 11), reason="no course is older than 3.10")
SMALL = """
course = "C"
title = "T"
python = {}
dates = {{ zone = "UTC", due = 2028-01-01 00:00:00, late_until = 2028-01-01 00:00:00, late_penalty_percent = 0 }}
parts.tiling.points = {{ base-case = 50, inductive-step = 50 }}
"""


def course(version):
    return load_assignment(BUILT_IN, SMALL.format(json.dumps(version)))


def test_init_writes_this_version(tmp_path):
    assert load_assignment(make_folder(tmp_path)).settings.python == HERE


@pytest.mark.parametrize("version", [3.1, 3.12, "3", "3.9", "2.7", "latest", ">=3.11"])
def test_a_version_that_is_unclear_or_too_old_is_refused(version):
    with pytest.raises(InputError, match=r"python: write a version from 3\.10 up, in quotes"):
        course(version)


@pytest.mark.parametrize(("setting", "version"), [('"3.10.4"', "3.10"), (None, HERE)])
def test_the_handout_kit_and_bundle_name_one_version(tmp_path, monkeypatch, setting, version):
    monkeypatch.setattr(handout, "can_make_pdf", lambda: False)
    text = SMALL.format(setting).replace("python = None", "")

    build(load_assignment(BUILT_IN, text), tmp_path, tmp_path)

    kit, bundle = members(tmp_path / "student-kit.zip"), members(tmp_path / "gradescope.zip")
    assert f"graded with Python {version}," in kit["handout.md"].decode()
    assert f'python = "{version}"' in kit["tilegrade/data/assignment/assignment.toml"].decode()
    assert bundle["python-version.txt"].decode().strip() == version


@pytest.mark.parametrize(
    "end",
    [
        'def show(row):\n    print(f"{" ".join(row)}")',
        "def unused(row):\n    return f'{\"\\n\".join(row)}'",
        "type Board = list",
        "try:\n    pass\nexcept* ValueError:\n    pass",
        "def unused(table, key):\n    return table[*key]",
    ],
    ids=["quotes", "backslash", "type", "except*", "star"],
)
def test_newer_syntax_is_refused_on_every_python(sandbox, end):
    result = check_source(script(f"{PLAIN}\n{end}\n"), course("3.10"), None, sandbox)

    assert (result.score, result.first_failure.finding.diagnosis) == (0, "syntax-error")


@from_3_11
@pytest.mark.parametrize("use", ["import math; math.cbrt(8)", "from math import cbrt"])
def test_a_newer_name_is_missing_and_the_message_says_why(sandbox, use):
    source = script(plain_with(use))

    old, new = (check_source(source, course(it), None, sandbox) for it in ("3.10", "3.11"))

    assert (old.score, new.score) == (0, 100)
    assert "math.cbrt needs Python 3.11" in old.first_failure.finding.problem


@pytest.mark.parametrize(
    "start",
    [
        "try:\n    from math import cbrt\nexcept ImportError:\n    cbrt = abs",
        "import math\nif not hasattr(math, 'cbrt'):\n    math.cbrt = abs\ncbrt = math.cbrt",
        "from math import *\ndef cbrt(x): return sqrt(x)",
        "import dataclasses, enum, sys, typing\nexception = member = Self = cbrt = abs",
        "def cbrt(x, t={}): return f'''{x!r:>{x}} {\"a\"} {t.get((*'ab',))}\\n''' f'{f\"{x}\"} # \"'",
    ],
)
def test_right_code_for_the_older_version_keeps_its_marks(sandbox, start):
    text = f"{start}\n{plain_with('cbrt(8)')}"

    assert check_source(script(text), course("3.10"), None, sandbox).score == 100


def test_an_older_python_gives_no_score_where_it_may_be_the_cause(tmp_path):
    (tmp_path / "assignment.toml").write_text(SMALL.format('"3.99"'))
    (tmp_path / "class").mkdir()
    works = {
        "right": PLAIN,
        "wrong": plain_with("return [[0]]"),
        "syntax": PLAIN + "\nlazy match anything\n",
        "library": "from math import future\n" + plain_with("future()"),
    }
    for name, text in works.items():
        (tmp_path / f"class/{name}.py").write_text(text)

    graded = tilegrade("grade", "class", "--out", "out", "--json", cwd=tmp_path)
    checked = tilegrade("check", "class/syntax.py", cwd=tmp_path)

    scores = {it["student"]: it["score"] for it in json.loads(graded.stdout)["results"]}
    assert scores == {"right": 100, "wrong": 0, "syntax": None, "library": None}
    assert "Install tilegrade for Python 3.99" in graded.stdout
    assert "graded with Python 3.99" in " ".join(checked.stdout.split())
