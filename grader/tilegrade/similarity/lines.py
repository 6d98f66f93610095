"""Cuts source text into logical lines of tokens, in linear time, whether or not it compiles."""

import re
from collections.abc import Iterator

from msgspec import Struct

MAX_CHARACTERS = 500_000  # Of one submission. Only its beginning is compared past either limit.
MAX_TOKENS = 30_000
MAX_LINE_TOKENS = 300  # A longer statement is cut into pieces, which bounds its nesting too.
MAX_TOKEN_LENGTH = 60

# Python's own tokenizer stops at the first fault, and a copied file need not compile.
_TOKEN = re.compile(
    r"""(?P<newline>\n[ \t]*)
    | (?P<ignored>\#[^\n]*|\\\n)
    | (?P<string>[rRbBuUfF]{0,2}(?:
        \"\"\"(?:[^"\\]+|\\.?|"(?!""))*(?:\"\"\")? | '''(?:[^'\\]+|\\.?|'(?!''))*(?:''')?
        | "(?:[^"\\\n]+|\\.?)*"? | '(?:[^'\\\n]+|\\.?)*'? ))
    | (?P<word>[^\W\d]\w*)
    | (?P<other>\d[\w.]*|(?:\*\*|//|<<|>>|[-+*/%&|^<>=!:])=|\*\*|//|<<|>>|->|[!-~])""",
    re.VERBOSE | re.DOTALL,
)
_STATEMENT_WORDS = frozenset(("def", "class", "return", "while", "elif", "import", "global"))


class Line(Struct, frozen=True):
    """One statement, or the header of a block."""

    tokens: tuple[str, ...]  # Strings are emptied.
    indent: int
    first: int
    last: int


def logical_lines(text: str) -> Iterator[Line]:
    tokens: list[str] = []
    number = first = last = depth = indent = margin = 0
    for count, match in enumerate(_TOKEN.finditer("\n" + text[:MAX_CHARACTERS])):
        kind, token = match.lastgroup, match[0]
        # A word that only starts statements ends a bracket that the student left open.
        unclosed = depth > 0 and token in _STATEMENT_WORDS
        ended = depth <= 0 and (kind == "newline" or token == ";")
        if tokens and (ended or unclosed or len(tokens) == MAX_LINE_TOKENS):
            yield Line(tuple(tokens), indent, first, last)
            tokens, depth = [], 0
        if kind == "newline":
            number, margin = number + 1, len(token[1:].expandtabs())
        elif kind == "ignored":
            number += token == "\\\n"
        elif token != ";":
            if not tokens:
                first, indent = number, margin
            if kind == "string":
                number, token = number + token.count("\n"), "''"
            elif token in "([{":
                depth += 1
            elif token in ")]}":
                depth -= 1
            tokens.append(token[:MAX_TOKEN_LENGTH])
            last = number
        if count == MAX_TOKENS:
            break
    if tokens:
        yield Line(tuple(tokens), indent, first, last)
