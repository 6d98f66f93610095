"""Lists the tests in a part's files."""

import ast
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path

from msgspec import Struct

from tilegrade.model.settings import PartSettings, Settings


class CollectedTest(Struct, frozen=True):
    """One test function. The cases of a parametrized test count as one."""

    id: str
    title: str
    weight: Decimal = Decimal(1)
    hidden: bool = False


def collect_tests(
    folder: Path, settings: Settings, part: PartSettings, files: Mapping[str, bytes]
) -> Sequence[CollectedTest]:
    """`files` holds the tests and all that they need. `folder` is only for messages."""
    return [
        CollectedTest(node.name, node.name, hidden=name == part.hidden_tests)
        for name in filter(None, (part.tests, part.hidden_tests))
        for node in ast.walk(ast.parse(files[name]))
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test")
    ]
