"""Times check.html in Chromium, from disk and offline: its first result, and later ones."""

import shutil
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import ROOT, TILEGRADE
from playwright.sync_api import sync_playwright

SAMPLES = ("right/plain", "right/plain", "wrong/reused-id", "wrong/one-based", "right/numpy_slices")

if __name__ == "__main__":
    with TemporaryDirectory() as out, sync_playwright() as playwright:
        subprocess.run([TILEGRADE, "build", "--out", out], check=True, stdout=subprocess.DEVNULL)
        checker = Path(out, "check.html")
        print(f"{checker.stat().st_size / 1e6:.1f} MB")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(offline=True).new_page()
        started = time.perf_counter()
        page.goto(checker.as_uri())
        for name in SAMPLES:
            page.evaluate("document.getElementById('status').className = 'busy'")
            page.set_input_files("#file", ROOT / "tests" / "submissions" / f"{name}.py")
            score = page.inner_text("#status:not(.busy) h2", timeout=0)
            print(f"  {name}: {score} in {time.perf_counter() - started:.1f} s")
            started = time.perf_counter()
