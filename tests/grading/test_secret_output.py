"""What a submission prints may spell out the secret cases, so only staff see it."""

import pytest

PRINTS = "print('on', 'import')\ndef total(numbers):\n    print('in', 'a', 'call')\n    return {}\n"


@pytest.mark.parametrize("answer", ["sum(numbers)", "0", "1 / 0"])
def test_it_reaches_no_page_of_the_students(course, answer):
    graded = course.grade(course.download({"ada.py": PRINTS.format(answer)}))

    assert "in a call" in graded.results["ada"]["staff_output"]
    assert "on import" in course.page("ada")
    for path in (course.out / "feedback").rglob("*.*"):
        assert b"in a call" not in path.read_bytes()
