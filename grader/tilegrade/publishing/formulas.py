"""Finds LaTeX formulas in Markdown, keeps Jinja out of them, and typesets them as SVG."""

import re
from xml.etree import ElementTree

from jinja2.ext import Extension
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.dollarmath.index import math_block_dollar
from msgspec import Struct

from tilegrade.model.errors import InputError

# As in Pandoc, `$` opens before a non-space, and closes after a non-space and before a non-digit.
# So "$5 and $10" is text. A formula holds no backtick and no empty line.
_CHARACTER = r"(?:\\.|(?!\n[ \t]*\n)[^\\$`])"
FORMULA = re.compile(
    rf"\$\$(?P<display>{_CHARACTER}+)\$\$|\$(?!\s)(?P<inline>{_CHARACTER}+)(?<!\s)\$(?!\d)",
    re.DOTALL,
)
CODE_SPAN = r"(?<!`)(?P<ticks>`+)(?!`)(?:(?!\n[ \t]*\n).)+?(?<!`)(?P=ticks)(?!`)"

_JINJA_TAG = r"\{\{-?\s[^\\]*?\s-?\}\}|\{%[-+]?\s.*?%\}"
_TEMPLATE_PIECE = re.compile(
    r"\{%[-+]?\s*raw\s*[-+]?%\}.*?endraw\s*[-+]?%\}|\{#.*?#\}|\{%.*?%\}|\{\{.*?\}\}"
    rf"|^[ \t]*(?P<fence>```+|~~~+)[^`\n]*\n.*?^[ \t]*(?P=fence)|{CODE_SPAN}|\\[\\$`]"
    rf"|(?P<formula>{FORMULA.pattern})",
    re.DOTALL | re.MULTILINE,
)
_BRACES = re.compile(
    rf"(?P<tag>{_JINJA_TAG})|\{{\{{(?P<lookup>(?P<name>[A-Za-z_]\w*)(?:\.\w+)*)\}}\}}"
    r"|\{(?=[{%#])"
)


class FormulaError(InputError):
    """A formula that cannot be typeset. The message quotes it."""


class Drawing(Struct, frozen=True):
    """A typeset formula, drawn in the colour of the text around it. Lengths are in em."""

    svg: str
    speech: str  # The formula in words, for a screen reader.
    width: float
    height: float
    depth: float  # How far it reaches below the baseline.


class FormulaBraces(Extension):
    """Inside a formula, only `{{ value }}`, `{% tag %}` and `{{defined_name}}` are Jinja."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return _TEMPLATE_PIECE.sub(
            lambda piece: _BRACES.sub(_quote, piece[0]) if piece["formula"] else piece[0], source
        )


def _quote(braces: re.Match[str]) -> str:
    if braces["tag"]:
        return braces[0]
    if braces["lookup"]:
        return f"{{{{ {braces['lookup']} if {braces['name']} is defined else {braces[0]!r} }}}}"
    return '{{ "{" }}'


def formula_plugin(markdown: MarkdownIt) -> None:
    """Adds the tokens `math_inline` and `math_block`. Their `markup` is `$` or `$$`."""
    markdown.inline.ruler.before("escape", "math_inline", _inline_formula)
    markdown.block.ruler.before("fence", "math_block", _block_formula, {"alt": ["paragraph"]})


def _inline_formula(state: StateInline, silent: bool) -> bool:
    """The library's rule would read "$5, or `$HOME`" as a formula that ends inside the code."""
    match = FORMULA.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    if not silent:
        token = state.push("math_inline", "math", 0)
        token.content = match["display"] or match["inline"]
        token.markup = "$$" if match["display"] else "$"
    state.pos = match.end()
    return True


def _block_formula(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """`$$` may also follow a line of text, where a line such as `+ 1` would start a list."""
    if not silent:
        return math_block_dollar(allow_labels=False)(state, start, end, silent)
    at = state.bMarks[start] + state.tShift[start]
    formula = FORMULA.match(state.src, at)
    if not formula or not formula["display"]:
        return False
    is_closing = state.src[:at].rpartition("\n\n")[2].count("$$") % 2
    return not is_closing and not state.src[formula.end() :].partition("\n")[0].strip()


def typeset(latex: str, markup: str) -> Drawing:
    """`markup` is `$`, or `$$` for a formula on a line of its own."""
    import mathra

    try:
        drawn = mathra.render(latex.strip(), display=markup == "$$", strict=True)
    except ValueError as error:
        raise FormulaError(
            f"the formula {markup}{' '.join(latex.split())}{markup} cannot be typeset: {error}. "
            "Correct it, or write \\$ for a dollar sign."
        ) from None
    svg = ElementTree.fromstring(drawn["svg"])
    _, top, width, height = map(float, svg.attrib["viewBox"].split())
    em = width / float(svg.attrib["width"].removesuffix("em")) if width else 1
    return Drawing(drawn["svg"], drawn["speech"], width / em, height / em, (top + height) / em)
