"""Carries values and calls between a course's tests and the student's code in the sandbox.

Both processes run `peer.py`. Plain values cross by copy (`copies.py`). Any other object stays
where it is, and the other side holds a handle to it (`handles.py`). `student.py` is the
sandbox's end; the tests' end is in `tilegrade.examine.pytests`.
"""
