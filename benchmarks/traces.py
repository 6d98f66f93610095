"""How often the lines to look at hold the faulty one, and whether the feedback is true.

Usage: python benchmarks/traces.py bugs      Realistic bugs, by the trace alone and with the search
       python benchmarks/traces.py claims N  Every Nth of the audit's mutants of 11 solutions
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from fairness.grading import tiling_assignment
from support import SUBMISSIONS, script
from tilegrade.cases.drawing import public_plan
from tilegrade.workflows.check import check_source
from tracing.claims import check_result
from tracing.planted import BUGS
from tracing.tracer import Tracer, mutants


def bugs(tracer):
    assignment = tiling_assignment(n5=1, n6=1, n7=1, n8=1, n9=1)
    plan = public_plan(assignment)
    ways = {
        "trace alone": tracer.trace,
        "with the search": lambda text: check_source(
            script(text), assignment, plan, tracer.sandbox, find_lines=True
        ),
    }
    for way, check in ways.items():
        first = among = 0
        for bug in BUGS:
            named = [line.place.line for line in check(bug.text).first_failure.lines]
            first += bool(bug.lines.intersection(named[:1]))
            among += bool(bug.lines.intersection(named))
            if not bug.lines.intersection(named):
                print(f"  {bug.style}, {bug.name}: {named}, not {sorted(bug.lines)}")
        print(f"{way}: of {len(BUGS)} bugs, {first} named first, and {among} among three")


def claims(tracer, step="1"):
    caught = checked = false = 0
    for style in dict.fromkeys(bug.style for bug in BUGS):
        for text in mutants(style)[:: int(step)]:
            result = tracer.trace(text)
            refuted, count = check_result(text, result)
            caught, checked, false = caught + (count > 0), checked + count, false + len(refuted)
            right = (SUBMISSIONS / "right" / f"{style}.py").read_text().split("\n")
            edit = [line.strip() for line in text.split("\n") if line not in right]
            for claim in refuted:
                print(f"{style}, with {edit}: {claim}")
    print(f"{caught} mutants failed. Of {checked} claims about them, {false} were false.")


if __name__ == "__main__":
    with Tracer() as tracer:
        {"bugs": bugs, "claims": claims}[sys.argv[1]](tracer, *sys.argv[2:])
