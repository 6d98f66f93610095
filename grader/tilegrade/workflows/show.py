"""Makes one call of a student's function, and has its task draw the result."""

from msgspec.structs import replace

from tilegrade.examine.caller import Caller
from tilegrade.examine.loading import Loader
from tilegrade.model.calls import Call, CallFailed
from tilegrade.model.errors import InputError
from tilegrade.model.evidence import Finding
from tilegrade.model.picture import Picture
from tilegrade.model.settings import Assignment
from tilegrade.model.source import Source
from tilegrade.model.task import Args, Case
from tilegrade.sandbox.runner import Sandbox


def show_call(
    source: Source, assignment: Assignment, args: Args, sandbox: Sandbox
) -> tuple[Picture | None, Finding | None]:
    """The picture, if there is anything to draw, and what is wrong, if anything is."""
    drawable = [(part, part.show) for part in assignment.parts if part.show]
    if not drawable:
        raise InputError(
            "Nothing in this assignment can be drawn. Use `python -m tilegrade check`."
        )
    part, show = drawable[0]
    if reason := show.refuse(args):
        raise InputError(reason)
    with Caller(Loader(source, assignment, sandbox), part) as caller:
        try:
            [value] = caller.ask([Call(show.function, args)], as_grid=show.as_grid, large=True)
        except CallFailed as stopped:
            return None, caller.explain(stopped)
    picture, finding = show.draw(Case(args), value)
    if picture and finding:  # A close-up is worth having, but not the same board twice.
        others = tuple(other for other in finding.pictures if other.pieces != picture.pieces)
        finding = replace(finding, pictures=others)
    return picture, finding
