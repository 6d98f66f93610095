"""Assignment folders and their builds, for the tests of `init` and `build`."""

import json
import shutil
import subprocess
import sys
import zipfile
from textwrap import dedent

from support import ROOT
from tilegrade.publishing.new_folder import write_folder
from tilegrade.reports.templates import PUBLISHING_TEMPLATES, REPORT_TEMPLATES

REFERENCE = ROOT / "reference" / "PA2.py"
AWKWARD_COURSE = 'C# <b>101</b> & $5 or $6 _a_ x_y *z* `t` [l](u) @me \\n "é" &amp; // #'
# One date, weight and limit are changed, and a part is switched on.
CHANGES = {
    '"Discrete Mathematics"': json.dumps(AWKWARD_COURSE),
    "due = 2028-11-02 22:00:00": "due = 2029-03-06 17:30:00",
    "late_until = 2028-11-03 22:00:00": "late_until = 2029-03-08 17:30:00",
    "base-case = 10": "base-case = 17.5  # Raised after the leak in week 3.",
    "seconds_per_call = 0.75": "seconds_per_call = 0.4",
    'credit = "off"': 'credit = "extra"',
}


def make_folder(folder, changes=None, file="assignment.toml"):
    write_folder(folder)
    (folder / "secret-seed.txt").write_text("8675309123456789\n")
    if not (folder / file).exists():  # `init` copies no page.
        pages = (templates.parent / file for templates in (REPORT_TEMPLATES, PUBLISHING_TEMPLATES))
        shutil.copy(next(page for page in pages if page.exists()), folder / file)
    edit(folder / file, changes or {})
    return folder


def edit(path, changes):
    text = path.read_text(encoding="utf-8")
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new, 1)
    path.write_text(text, encoding="utf-8")


def extract(archive, folder):
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(folder)
    return folder


def members(archive):
    with zipfile.ZipFile(archive) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def run(*command, cwd=None, **options):
    return subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        **options,
    )


def check_in_kit(kit, *arguments):
    checked = run(sys.executable, kit / "check.py", "--json", *arguments)
    assert checked.stdout, checked.stderr
    return json.loads(checked.stdout)


def pytest_folder(folder, tests, top="", part="", files=None):
    """An assignment of 100 points, for work.py. `top` and `part` are further settings."""
    settings = f"""
        course = "C"
        title = "T"
        file = "work.py"
        {top}
        [dates]
        zone = "UTC"
        due = 2028-01-01 00:00:00
        late_until = 2028-01-01 00:00:00
        late_penalty_percent = 0
        [parts.work]
        tests = "test_work.py"
        points = 100
        {part}
    """
    every = {"assignment.toml": settings, "test_work.py": dedent(tests), **(files or {})}
    for name, text in every.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder
