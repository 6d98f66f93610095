"""Writes the handout as HTML, Markdown, a notebook and a PDF."""

from tilegrade.model.errors import InputError
from tilegrade.model.files import Files
from tilegrade.model.settings import Assignment
from tilegrade.publishing.formats.html import handout_html
from tilegrade.publishing.formats.markdown import handout_markdown
from tilegrade.publishing.formats.notebook import handout_notebook
from tilegrade.publishing.formats.pdf import can_make_pdf, handout_pdf
from tilegrade.publishing.formulas import FormulaError
from tilegrade.publishing.handout import handout_blocks

PDF = "handout.pdf"


def handout_files(assignment: Assignment) -> Files:
    """The PDF is left out where Typst is not installed."""
    blocks = handout_blocks(assignment, notebook=False)
    try:
        page = handout_html(blocks, assignment)
    except FormulaError as error:
        raise InputError(f"{assignment.folder}: in the handout, {error}") from None
    files = {
        "handout.html": page.encode(),
        "handout.md": handout_markdown(blocks).encode(),
        "handout.ipynb": handout_notebook(handout_blocks(assignment, notebook=True)).encode(),
    }
    if can_make_pdf():
        files[PDF] = handout_pdf(blocks, assignment)
    return files
