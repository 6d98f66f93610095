import json

import pytest

from tilegrade.assignment.folder import BUILT_IN, load_assignment
from tilegrade.model.errors import InputError
from tilegrade.workflows.gradescope import read_metadata, student_dates

CLASS = {"due_date": "2028-11-02T21:00:00.000000-07:00", "late_due_date": "2028-11-04T04:00:00Z"}
SPRING = {"due_date": "2028-03-02T05:00:00Z"}
EXTENDED = {"due_date": "2028-11-05T04:00:00Z", "late_due_date": None}


@pytest.mark.parametrize(
    ("usual", "members", "due", "late_until"),
    [
        (CLASS, [CLASS], "11-02 22:00", "11-03 22:00"),
        (CLASS, [None], "11-02 22:00", "11-03 22:00"),
        (None, [], "11-02 22:00", "11-03 22:00"),
        (CLASS, [EXTENDED], "11-04 22:00", "11-05 22:00"),  # The clocks go back between these.
        (CLASS, [CLASS, EXTENDED], "11-04 22:00", "11-05 22:00"),
        (CLASS, [{**CLASS, "late_due_date": "2028-11-09T05:00:00Z"}], "11-02 22:00", "11-08 22:00"),
        ({**CLASS, "late_due_date": "2028-12-01T05:00:00Z"}, [None], "11-02 22:00", "11-03 22:00"),
        # The handout's deadline is a promise, unless it is another term's.
        ({"due_date": "2028-11-02T22:00:00Z"}, [None], "11-02 22:00", "11-03 22:00"),
        (CLASS, [{"due_date": "2028-10-01T04:00:00Z"}], "11-02 22:00", "11-03 22:00"),
        (SPRING, [None], "03-01 22:00", "03-02 22:00"),
        (SPRING, [{"due_date": "2028-03-05T05:00:00Z"}], "03-04 22:00", "03-05 22:00"),
        (SPRING, [{"due_date": "2028-02-20T05:00:00Z"}], "03-01 22:00", "03-02 22:00"),
        ({"due_date": "2029-03-02T05:00:00Z"}, [None], "03-01 22:00", "03-02 22:00"),
    ],
)
def test_a_student_has_their_own_dates(tmp_path, usual, members, due, late_until):
    path = tmp_path / "metadata.json"
    users = [{"sid": None, "assignment": own} for own in members]
    path.write_text(json.dumps({"assignment": usual, "users": users}))

    dates = student_dates(read_metadata(path), load_assignment(BUILT_IN).settings.dates)

    assert (f"{dates.due:%m-%d %H:%M}", f"{dates.late_until:%m-%d %H:%M}") == (due, late_until)


@pytest.mark.parametrize("text", ["", "[]", '{"created_at": "2028-11-02T22:00:00"}'])
def test_metadata_that_cannot_be_trusted_is_refused(tmp_path, text):
    (tmp_path / "metadata.json").write_text(text)

    with pytest.raises(InputError, match="cannot be read"):
        read_metadata(tmp_path / "metadata.json")
