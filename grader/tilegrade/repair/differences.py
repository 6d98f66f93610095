"""Compares an edited copy with the text that it came from."""

import builtins
import keyword
import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from tilegrade.model.source import Edit, Place, Source

_TOKEN = re.compile(r"\.?\w+|[<>=!+\-*/%]=|\*\*|//|\S")


def differences(original: Source, edited: Source) -> Iterator[tuple[Edit, list[Place]]]:
    """Each change to the original, with the places that its new lines have in the copy."""
    for (start, before), (_, after) in zip(original.texts(), edited.texts(), strict=True):
        if before == after:
            continue
        old, new = before.split("\n"), after.split("\n")
        for tag, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            if tag != "equal":
                places = [Place(line + 1, start.cell, start.file) for line in (i, *range(k, m))]
                yield Edit(places[0], tuple(old[i:j]), tuple(new[k:m])), places[1:]


def size_of(change: Edit) -> int:
    return max(len(change.old), len(change.new))


def summary_of(changes: tuple[Edit, ...]) -> str:
    """Such as "Change `<` to `<=`". The student's own names all become `x`."""
    text = "; ".join(dict.fromkeys(map(_summary, changes)))
    return text[0].upper() + text[1:]


def _summary(change: Edit) -> str:
    old, new = (
        _TOKEN.findall(" ".join(it.partition("#")[0] for it in lines))
        for lines in (change.old, change.new)
    )
    if old == new:
        return f"indent `{_spelt(old[:1])}` differently"
    if sorted(old) == sorted(new):
        return "change the order"
    while old and new and old[0] == new[0]:
        del old[0], new[0]
    while old and new and old[-1] == new[-1]:
        del old[-1], new[-1]
    before, after = _spelt(old), _spelt(new)
    if before == after:
        return "use another name"
    if not (before and after):
        return f"add `{after}`" if after else f"remove `{before}`"
    return f"change `{before}` to `{after}`"


def _spelt(tokens: list[str]) -> str:
    def is_own(word: str) -> bool:
        return word.isidentifier() and not (keyword.iskeyword(word) or hasattr(builtins, word))

    text = " ".join("x" if is_own(token) else token for token in tokens)
    return re.sub(r" (?=[.,:)\]])|(?<=[(\[]) |(?<=[x)\]]) (?=[(\[])|(?<=\w) (?=\()", "", text)
