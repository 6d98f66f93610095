"""Stages the verdicts that only a second run, a hidden test or partial credit would give.

A comment in the graded file asks for one, as in `# unconfirmed: long`.
"""

import re

from msgspec.structs import replace

from course import RIGHT
from tilegrade.examine.submission import examine
from tilegrade.model.calls import Frame
from tilegrade.model.evidence import Finding, Outcome, Verdict
from tilegrade.model.source import Place

STAFF_ONLY = "STAFFONLY"  # It is in every text that no student may get.
DOUBT = Finding(f"The second run got <b>0</b>, not {STAFF_ONLY}-doubt.")
CAUSE = Finding(
    f"total([7]) returned 0, not {STAFF_ONLY}-problem.",
    f"See {STAFF_ONLY}-hint.",
    frames=(
        Frame("total", Place(2), "return sum(numbers)", (("numbers", f"{STAFF_ONLY}-frame"),)),
    ),
)
GENERIC = Finding("A hidden test failed.")
PRINTED = f"<i>{STAFF_ONLY}-output</i>\n"

DOUBTED = f"{RIGHT}# unconfirmed: long\n"
BOTH_DOUBTED = f"{RIGHT}# unconfirmed: short\n# unconfirmed: long\n"
FAILS_HIDDEN = f"{RIGHT}# hidden: long\n"


def stage(monkeypatch):
    """Workers are forked, so they get the patch too."""
    for module in ("executors", "check"):
        monkeypatch.setattr(f"tilegrade.workflows.{module}.examine", _examine)


def _examine(source, *arguments, **options):
    return tuple(
        replace(
            seen,
            verdicts=tuple(_verdict(verdict, source.text) for verdict in seen.verdicts),
            staff_output=PRINTED,
        )
        for seen in examine(source, *arguments, **options)
    )


def _verdict(verdict, text):
    check = verdict.check
    if f"# hidden: {check}" in text:
        verdict = Verdict(check, Outcome.FAILED, finding=GENERIC, for_staff=CAUSE)
    if share := re.search(rf"# share: {check} (\S+)", text):
        outcome = Outcome.FAILED if float(share[1]) < 1 else Outcome.PASSED
        verdict = Verdict(check, outcome, finding=GENERIC, share=float(share[1]))
    if f"# unconfirmed: {check}" in text:
        return replace(verdict, confirmed=False, for_staff=DOUBT)
    return replace(verdict, confirmed=True) if verdict.outcome is Outcome.PASSED else verdict
