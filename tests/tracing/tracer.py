"""Grades the small boards of a tiling solution, and traces it with no search for a repair."""

from contextlib import ExitStack

from msgspec.structs import replace

from fairness.grading import tiling_assignment
from support import SUBMISSIONS, script
from tilegrade.cases.drawing import public_plan
from tilegrade.examine.loading import Loader
from tilegrade.examine.submission import examine
from tilegrade.model.evidence import Search
from tilegrade.repair.mutants import mutants_of
from tilegrade.sandbox.runner import Sandbox
from tilegrade.scoring.rubric import score_evidence

_LARGE = ("medium-boards", "large-boards")


class Tracer(ExitStack):
    def __enter__(self):
        whole = tiling_assignment(n4=4)
        tiling = whole.parts[0]
        checks = [it for it in tiling.checks if it.id not in _LARGE]
        tiling = replace(tiling, checks=tuple(checks))
        self.assignment, self.plan = replace(whole, parts=(tiling,)), public_plan(whole)
        self.sandbox = self.enter_context(Sandbox(whole.settings.limits))
        return self

    def trace(self, code):
        """Unlike the product, it lets a fault in the trace itself be raised."""
        source = script(code) if isinstance(code, str) else code
        (seen,) = examine(source, self.assignment, self.plan, self.sandbox)
        loader = Loader(source, self.assignment, self.sandbox)
        traces = tuple(self.assignment.parts[0].traces(loader, self.plan, seen.verdicts))
        seen = replace(seen, search=Search(traces=traces))
        return score_evidence(self.assignment, [seen], "student", source)


def mutants(style):
    """The text of each of the audit's mutants of a right solution."""
    source = script((SUBMISSIONS / "right" / f"{style}.py").read_text())
    found = mutants_of(source, {"tiling": ["triominoes"]})
    return [mutant.source.cells[0].text for mutant in found if mutant.parts]
