import io
from xml.etree import ElementTree

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageColor

from report_samples import hostile_result, tiling
from tilegrade.model.picture import Picture
from tilegrade.reports import picture_layout
from tilegrade.reports.images import PNG_MARGIN, PNG_SCALE, picture_png, picture_svg
from tilegrade.reports.picture_layout import Layout
from tilegrade.reports.terminal_support import Terminal
from tilegrade.reports.text_picture import picture_text

SVG = "{http://www.w3.org/2000/svg}"
SMALL = Picture(
    "Wrong",
    ((1, 1), (2, 1)),
    (("1", "1"), ("2", "1")),
    marked=((1, 0),),
    dark=(0, 1),
    dark_name="removed square",
)


@st.composite
def pictures(draw):
    rows, columns = draw(st.integers(1, 36)), draw(st.integers(1, 36))
    random = draw(st.randoms(use_true_random=True))
    names = draw(st.lists(st.text(max_size=9), min_size=1, max_size=4))
    top, left = draw(st.sampled_from((0, 96, 496))), draw(st.sampled_from((0, 96, 496)))
    square = st.tuples(st.integers(top - 1, top + rows), st.integers(left - 1, left + columns))

    def grid(values):
        return tuple(tuple(random.choices(values, k=columns)) for _ in range(rows))

    return Picture(
        "Any",
        grid((None, 0, 1, -7)),
        grid(names) if draw(st.booleans()) else None,
        tuple(draw(st.lists(square, max_size=4))),
        draw(st.none() | square),
        top,
        left,
        draw(st.booleans()),
    )


def test_pieces_are_outlined_and_faults_marked_without_colour():
    assert picture_text(SMALL).split("\n") == [
        "Wrong",
        "",
        "    0   1",
        "  ┌───────┐",
        "0 │ 1  (1)│",
        "  ├───┐   │",
        "1 │[2]│ 1 │",
        "  └───┴───┘",
        "  ( ) removed square   [ ] at fault",
    ]


def test_ascii_look_has_the_same_board():
    text = picture_text(SMALL, Terminal(ascii_only=True))

    assert text.isascii()
    assert "+---+   |\n1 |[2]| 1 |" in text


def test_a_marked_16_by_16_board_fits_whole():
    text = picture_text(tiling(4, marked=((9, 15),)), width=77)

    assert "73*" in text
    assert "Only rows" not in text


def test_wide_labels_give_way_to_the_columns_around_the_fault():
    picture = tiling(4, 9, 12, label=lambda piece: str(piece * 1000), marked=((9, 15),))

    text = picture_text(picture)

    assert "to 15 fit here" in text
    assert "000*" in text


def test_a_huge_board_is_zoomed_to_its_fault():
    text = picture_text(tiling(7, label=None, marked=((100, 70),)))

    assert "Only rows 92 to 107, columns 62 to 77 fit here." in text
    assert " X " in text


def test_double_width_labels_keep_the_walls_in_line():
    text = picture_text(Picture("", ((1,), (2,)), (("黒",), ("ab",)), axes=False))

    assert text.split("\n")[1:4] == ["│ 黒 │", "├────┤", "│ ab │"]


@given(pictures())
def test_any_picture_fits_the_terminal_and_is_valid_svg(picture):
    assert max(map(len, picture_text(picture).split("\n"))) <= 79
    assert ElementTree.fromstring(picture_svg(picture)).tag == f"{SVG}svg"


def test_a_steady_picture_keeps_its_colours_as_pieces_are_added():
    before = Layout(Picture("", ((None, 3),), steady=True)).fills()
    after = Layout(Picture("", ((4, 3),), steady=True)).fills()

    assert before.items() < after.items()


def test_svg_says_in_words_what_it_marks():
    title = ElementTree.fromstring(picture_svg(SMALL)).find(f"{SVG}title").text

    assert title == (
        "Wrong. It shows rows 0 to 1, columns 0 to 1. "
        "The removed square is at row 0, column 1. Marked: row 1, column 0."
    )


def test_hostile_text_leaves_svg_and_png_valid():
    [picture] = hostile_result().checks[0].finding.pictures

    tags = {element.tag for element in ElementTree.fromstring(picture_svg(picture)).iter()}

    assert tags == {SVG + tag for tag in ("svg", "title", "g", "path", "text")}
    assert "<script>" in Image.open(io.BytesIO(picture_png(picture))).text["Description"]


@pytest.mark.parametrize("n", [1, 3, 6])
def test_png_gives_each_piece_one_colour_that_no_neighbour_has(n):
    picture = tiling(n, 1, 0, label=None)
    image, at = Image.open(io.BytesIO(picture_png(picture))), Layout(picture)

    def colour(row, column):
        corner = at.left + column * at.square, at.top + row * at.square
        return image.getpixel(
            [(length + PNG_MARGIN + at.square // 2) * PNG_SCALE for length in corner]
        )

    assert colour(1, 0) == ImageColor.getrgb(picture_layout.INK)
    for row, pieces in enumerate(picture.pieces):
        for column in range(len(pieces) - 1):
            is_one_piece = pieces[column] == pieces[column + 1]
            assert (colour(row, column) == colour(row, column + 1)) == is_one_piece


def test_a_stored_picture_keeps_its_dark_square():
    stored = b'{"caption":"","pieces":[[1,2]],"removed":[0,1],"removed_name":"gap"}'

    picture = msgspec.json.decode(stored, type=Picture)

    assert (picture.dark, picture.dark_name) == ((0, 1), "gap")
    assert msgspec.json.encode(picture) == stored
