"""Holds the fast judge against one that is slow and obviously right."""

import random
from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from support import PLAIN
from tilegrade.tasks import Case, grid_of
from tilegrade.tasks.tiling.boards import study
from tilegrade.tasks.tiling.wrong_boards import misfits, splits_into_ls

plain = {}
exec(PLAIN, plain)


def judged(board, hole):
    return study([Case((len(board).bit_length() - 1, *hole))], [grid_of(board)])[0]


def obviously_valid(board, hole):
    squares = {}
    for row, column in product(range(len(board)), repeat=2):
        squares.setdefault(board[row][column], []).append((row, column))
    if squares.pop(board[hole[0]][hole[1]]) != [hole]:
        return False
    for piece in squares.values():
        rows, columns = zip(*piece, strict=True)
        if len(piece) != 3 or max(rows) - min(rows) != 1 or max(columns) - min(columns) != 1:
            return False
    return True


def random_tiling(side, hole, chance):
    """Found by search, so that it need not be the proof's."""
    board = [[None] * side for _ in range(side)]
    board[hole[0]][hole[1]] = 0
    shapes = [((0, 1), (1, 0)), ((0, 1), (1, 1)), ((1, 0), (1, 1)), ((1, -1), (1, 0))]

    def fill(piece):
        free = [(r, c) for r, c in product(range(side), repeat=2) if board[r][c] is None]
        for rest in chance.sample(shapes, 4) if free else ():
            squares = [(free[0][0] + down, free[0][1] + right) for down, right in ((0, 0), *rest)]
            if set(squares) <= set(free):
                for r, c in squares:
                    board[r][c] = piece
                if fill(piece + 1):
                    return True
                for r, c in squares:
                    board[r][c] = None
        return not free

    assert fill(1)
    return board


def renumbered(board):
    first_seen = {}
    return [[first_seen.setdefault(value, len(first_seen)) for value in row] for row in board]


@st.composite
def tilings(draw, largest=4):
    n, chance = draw(st.integers(1, largest)), random.Random(draw(st.integers()))
    hole = draw(st.tuples(*[st.integers(0, 2**n - 1)] * 2))
    board = random_tiling(2**n, hole, chance) if n <= 3 else plain["triominoes"](n, *hole)
    ids = chance.sample(range(-(2**31), 2**31), 4**n)
    return n, hole, [[ids[value] for value in row] for row in renumbered(board)]


@st.composite
def spoiled(draw):
    n, hole, board = draw(tilings())
    square = st.tuples(*[st.integers(0, 2**n - 1)] * 2)
    for how, (r, c), (s, d) in draw(
        st.lists(st.tuples(st.integers(0, 4), square, square), max_size=2)
    ):
        one, other = board[r][c], board[s][d]
        if how == 0:
            board[r][c] = other
        elif how == 1:
            board[r][c], board[s][d] = other, one
        elif how == 2:
            board = [[other if value == one else value for value in row] for row in board]
        elif how == 3:
            hole = r, c
        else:
            board[r] = board[r][1:] + board[r][:1]  # A piece then wraps round the edge.
    return n, hole, board


@given(tilings())
def test_every_tiling_is_accepted_under_every_numbering(example):
    _, hole, board = example
    assert obviously_valid(board, hole)
    assert judged(board, hole).tiled


@given(st.lists(spoiled(), min_size=1, max_size=4))
def test_boards_judged_together_agree_with_the_obvious_judge(examples):
    cases = [Case((n, *hole)) for n, hole, _ in examples]
    judged = study(cases, [grid_of(board) for _, _, board in examples])
    assert [b.tiled for b in judged] == [obviously_valid(b, hole) for _, hole, b in examples]


def test_every_2x2_board_agrees_with_the_obvious_judge():
    for (a, b, c, d), hole in product(product(range(4), repeat=4), product((0, 1), repeat=2)):
        board = [[a, b], [c, d]]
        assert judged(board, hole).tiled == obviously_valid(board, hole)


@given(tilings())
def test_following_the_proof_is_read_off_the_board(example):
    n, hole, board = example
    is_the_proofs = renumbered(board) == renumbered(plain["triominoes"](n, *hole))
    assert judged(board, hole).by_the_proof == is_the_proofs


@given(tilings(largest=3), st.integers(1, 4))
def test_pieces_that_share_a_colour_split_back_into_ls(example, colours):
    _, hole, board = example
    coloured = [[value % colours for value in row] for row in board]
    assert all(map(splits_into_ls, misfits(grid_of(coloured), hole)))
