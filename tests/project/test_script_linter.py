import subprocess
import sys
from pathlib import Path

LINTER = Path(__file__).parents[2] / ".ci" / "lint_js.py"


def test_an_undeclared_name_fails_and_a_browsers_own_does_not(tmp_path):
    (tmp_path / "page.js").write_text("document.title = undeclared;\n")
    command = [sys.executable, LINTER, tmp_path / "page.js"]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == 1
    assert "page.js:1: undeclared is not defined" in ended.stderr
    assert "document" not in ended.stderr
