import io
import json
import re

import pytest
from jinja2 import Environment, StrictUndefined
from markdown_it.tree import SyntaxTreeNode
from pypdf import PdfReader

from building import make_folder
from tilegrade.assignment.folder import load_assignment
from tilegrade.model.errors import InputError
from tilegrade.publishing.document import MARKDOWN
from tilegrade.publishing.formulas import FormulaBraces
from tilegrade.publishing.handout import handout_files

MAIN = "templates/handout/handout.md"
FORMULAS = [r"$a_1 * b_2 * \{c\}$", r"$x^{{2}} + \$3$", "$$\n\\sum_{i=1}^n i\n+ 1\n$$", "$$q=7$$"]
TEXT = f"""Take {FORMULAS[0]} and {FORMULAS[1]}. It costs $5 and $10, or \\$2. Type `$A$` or `\\$`.
{FORMULAS[2]}
So {FORMULAS[3]} holds.

```sh
echo $B$ \\$
```

{{{{ figure("A $2^k$ board for $4", Picture("", ((1,),))) }}}}
"""


def build(folder, text):
    return handout_files(load_assignment(make_folder(folder, {"{{ course }}": text}, MAIN)))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return build(tmp_path_factory.mktemp("formulas"), TEXT)


@pytest.mark.parametrize(
    ("markdown", "formulas"),
    [
        ("$5 and $10", []),
        ("from $5-$10", []),
        ("5$ and 10$", []),
        ("$5, or `$HOME`", []),
        (r"\$x\$ and `$y$`", []),
        ("    $x$", []),
        ("$5 for $n$ pieces, $2^n$.", ["n", "2^n"]),
        ("$a\nb$ but not $c\n\nd$", ["a b"]),
        ("> $$\n> a\n> - b\n> $$", ["a - b"]),
        ("- So\n  $$\n  a\n  - b\n  $$", ["a - b"]),
        ("So $$a\n$$\nand $$b$$.", ["a", "b"]),
        ("$$a\n$$.\n\nText\n\n$$b$$", ["a", "b"]),
        ("| $a$ | $5 |\n|--|--|\n| $6 | *$b_1$* |", ["a", "b_1"]),
    ],
)
def test_formulas_are_told_from_prices_and_code(markdown, formulas):
    nodes = SyntaxTreeNode(MARKDOWN.parse(markdown)).walk()

    assert [" ".join(n.content.split()) for n in nodes if n.type.startswith("math")] == formulas


@pytest.mark.parametrize(
    ("template", "text"),
    [
        (r"$\frac{{a}}{b}$ {{n}}", r"$\frac{{a}}{b}$ 3"),
        (r"$\{#S\}$ and $x^{{a+1}}$ {# gone #}", r"$\{#S\}$ and $x^{{a+1}}$ "),
        (r"$${{a \over b}} {%$$", r"$${{a \over b}} {%$$"),
        (r"$k \le {{ n }} + {{n}} + 2^{{{ n }}}$", r"$k \le 3 + 3 + 2^{3}$"),
        ("$${% for i in range(2) %}x_{{ i }}{% endfor %}$$", "$$x_0x_1$$"),
        ("{% raw %}$x^{{n}}${% endraw %}", "$x^{{n}}$"),
        ("${{ n }} or ${{n + 1}}, `${{n+2}}$`", "$3 or $4, `$5$`"),
        ('{{ "$x^{{2}}$" }}', "$x^{{2}}$"),
    ],
)
def test_jinja_fills_in_values_and_leaves_latex_braces(template, text):
    templates = Environment(extensions=[FormulaBraces], undefined=StrictUndefined)

    assert templates.from_string(template).render(n=3) == text


def test_markdown_and_the_notebook_keep_formulas_and_code_as_written(files):
    cells = json.loads(files["handout.ipynb"])["cells"]
    notebook = "\n".join("".join(cell["source"]) for cell in cells)

    for written in (*FORMULAS, "$2^k$", "`$A$` or `\\$`", "echo $B$ \\$"):
        assert written in files["handout.md"].decode()
        assert written in notebook
    assert "costs $5 and $10, or $2".replace("$", "<span>&#36;</span>") in notebook


def test_the_pdf_holds_each_formula_and_the_text_around_it(files):
    pdf = PdfReader(io.BytesIO(files["handout.pdf"]))
    text = " ".join(pdf.pages[0].extract_text().split())

    assert "It costs $5 and $10, or $2." in text
    assert "holds." in text
    assert "\\sum" not in text
    assert any("q equals 7" in str(pdf.get_object(n)) for n in range(1, pdf.trailer["/Size"]))


def test_the_page_draws_each_formula_with_no_network(files, browser):
    page = browser.new_page(viewport={"width": 360, "height": 800})
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_content(files["handout.html"].decode())

    drawings = page.locator(".formula svg").all()
    assert len(drawings) == len(FORMULAS) + 1
    assert all(drawing.bounding_box()["width"] > 10 for drawing in drawings)
    assert "It costs $5 and $10, or $2. Type $A$" in page.inner_text("main")
    assert not requests
    page.close()


def test_a_formula_of_only_space_does_not_stop_the_pdf(tmp_path):
    assert build(tmp_path, r"a$\,$b${}$c$\!$d")["handout.pdf"].startswith(b"%PDF")


@pytest.mark.parametrize(
    ("formula", "cause"), [(r"$a+\fraq{1}{2}$", r"\fraq"), ("$${x$$", "without a matching")]
)
def test_a_formula_that_cannot_be_typeset_is_quoted(tmp_path, formula, cause):
    with pytest.raises(InputError, match=f"{re.escape(formula)}.*{re.escape(cause)}"):
        build(tmp_path, formula)
