from support import PLAIN, plain_with


def test_failure_that_depends_on_the_square_is_mapped(quick_check):
    source = plain_with("if n == 3 and removed_row >= 4 and removed_column < 4: removed_row = 0")
    finding = quick_check(source).first_failure.finding
    assert "16 of the 64 removed squares tried, all in the bottom-left quadrant" in finding.problem
    assert set(finding.pictures[-1].marked) == {(r, c) for r in range(4, 8) for c in range(4)}


def test_large_board_is_zoomed_to_the_fault(quick_check):
    source = PLAIN.replace(
        "    return board", "    if n == 6: board[40][50] = 7777\n    return board"
    )
    picture = quick_check(source).first_failure.finding.pictures[0]
    assert len(picture.pieces) == 16
    assert picture.labels[40 - picture.top][50 - picture.left] == "7777"


def test_crash_shows_only_the_students_frames_and_values(quick_check):
    source = PLAIN.replace("board[r][c] = piece", "board[r + (size == 2)][c] = piece")
    frames = quick_check(source).first_failure.finding.frames
    assert [frame.function for frame in frames] == ["triominoes", "fill"]
    assert frames[-1].code == "board[r + (size == 2)][c] = piece"
    assert ("size", "2") in frames[-1].values


def test_crash_from_n3_is_not_taken_for_a_side_of_2n(quick_check):
    assert quick_check(plain_with("assert n < 3")).first_failure.finding.diagnosis is None
