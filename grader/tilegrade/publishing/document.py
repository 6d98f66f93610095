"""The handout as a list of blocks, from which every format is written."""

import re

from markdown_it import MarkdownIt
from msgspec import Struct

from tilegrade.model.picture import Picture
from tilegrade.publishing.formulas import FORMULA, formula_plugin


class Prose(Struct, frozen=True):
    markdown: str


class Code(Struct, frozen=True):
    """Python that is a cell to run in the notebook, and a listing elsewhere."""

    source: str


class Figure(Struct, frozen=True):
    caption: str
    pictures: tuple[Picture, ...]
    steps: tuple[Picture, ...] = ()  # Shown one by one in their place, where a page can do that.


Block = Prose | Code | Figure

MARKDOWN = MarkdownIt("commonmark").enable("table").use(formula_plugin)

# Only what Markdown would act on, so that the text also reads well unrendered.
_MARKUP = re.compile(
    r"[\\`*\[\]|~$]|<(?=\S)|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])"
    r"|^[#>+=-]|(?<!\S)#(?=#*$)"
)


def as_typed(text: str) -> str:
    """Markdown that shows `text` on one line, character for character."""
    escaped = _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"^(\d+)([.)])(?= |$)", r"\1\\\2", escaped)


def caption_markdown(caption: str) -> str:
    """A figure's caption is shown as typed, except that its formulas are typeset."""
    caption = " ".join(caption.split())
    formula = FORMULA.search(caption)
    if not formula:
        return as_typed(caption)
    before, after = caption[: formula.start()], caption[formula.end() :]
    return (
        f"{as_typed(before)}{' ' * before.endswith(' ')}{formula[0]}"
        f"{' ' * after.startswith(' ')}{caption_markdown(after)}"
    )


def fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
