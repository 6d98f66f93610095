"""The features of a submission that are compared: runs of its tokens, and parts of its data flow.

Tokens tell apart two students who had the same idea. Data flow finds a copy whose statements were
rewritten. No feature holds a name that the student chose, a comment or a string.
"""

import builtins
import keyword
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, pairwise

from tilegrade.model.source import Source
from tilegrade.similarity.flow import flow_graph
from tilegrade.similarity.graph import VARIABLE, Node
from tilegrade.similarity.lines import Line, logical_lines

MAX_STATEMENTS = 2_000
MAX_FEATURES = 20_000
MAX_ASSIGNMENTS = 8  # How many of a variable's assignments each use is linked to.
RUN_LENGTH = 8  # In tokens.

_EMPTY_LINES = frozenset((("''",), ("pass",), (".", ".", ".")))
_LAYOUT = frozenset("(),")  # A formatter adds and removes these.
_KEYWORDS = frozenset(keyword.kwlist)
_LIBRARY_CALLS = frozenset(name for kind in (builtins, list, dict, set, str) for name in dir(kind))


def text_of(source: Source) -> str:
    """A notebook's cells, or a file and the modules that it imports, as one text."""
    texts = [cell.text for cell in source.cells]
    texts += [f"\n# {module.path}\n{module.text}" for module in source.modules]
    return "".join(text.removesuffix("\n") + "\n" for text in texts)


def features_of(source: Source) -> list[tuple[int, Line]]:
    """The hash of each feature, with a line of `text_of` that shows it."""
    code = (line for line in logical_lines(text_of(source)) if line.tokens not in _EMPTY_LINES)
    lines = list(islice(code, MAX_STATEMENTS))
    return [
        *islice(_numbered(_token_features(lines)), MAX_FEATURES // 2),
        *islice(_flow_features(flow_graph(lines)), MAX_FEATURES // 2),
    ]


def _numbered(features: Iterator[tuple[int, Line]]) -> Iterator[tuple[int, Line]]:
    """Makes the second use of a feature another feature."""
    seen: Counter[int] = Counter()
    for feature, line in features:
        seen[feature] += 1
        yield hash((feature, seen[feature])), line


def _token_features(lines: list[Line]) -> Iterator[tuple[int, Line]]:
    recent: tuple[str, ...] = ()
    previous: tuple[str, ...] = ()
    for line in lines:
        if line.indent == 0 or line.tokens[0] == "def":  # So that functions may be reordered.
            recent = previous = ()
        tokens = _without_names(line.tokens)
        yield from [(hash(tokens), line)] * 2  # A whole line counts double.
        yield hash((previous, tokens)), line
        recent += tokens
        for start in range(len(recent) - RUN_LENGTH + 1):
            yield hash(("run", recent[start : start + RUN_LENGTH])), line
        recent, previous = recent[1 - RUN_LENGTH :], tokens


@lru_cache(maxsize=10_000)
def _without_names(tokens: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(
        token
        if not token.isidentifier()
        or token in _KEYWORDS
        or (following == "(" and token in _LIBRARY_CALLS)
        else "name"
        for token, following in pairwise((*tokens, ""))
        if token not in _LAYOUT
    )


def _flow_features(nodes: list[Node]) -> Iterator[tuple[int, Line]]:
    """Small parts of the graph outlast an edit nearby, and large parts are rare by chance."""
    # shapes[depth][node] is a hash of the node and its inputs, down to that depth.
    shapes = [{node: hash(node.kind) for node in nodes}]
    for _ in range(4):
        below = shapes[-1]
        shapes.append(
            {
                node: hash((node.kind, frozenset([(at, below[each]) for at, each in node.inputs])))
                for node in nodes
            }
        )
    _, one, two, three, four = shapes
    for node in nodes:
        parts: list[object] = [("shape", four[node])] if node.inputs else []
        for position, source in node.inputs:
            parts += [(node.kind, position, two[source]), (one[node], position, three[source])]
            if source.kind == VARIABLE:
                values = source.inputs[:MAX_ASSIGNMENTS]
                parts += [("flows", one[node], position, one[value]) for _, value in values]
        for condition in node.conditions:
            parts += [("if", one[node], one[condition]), ("if", three[node], three[condition])]
        for part in parts:
            yield hash(part), node.line
