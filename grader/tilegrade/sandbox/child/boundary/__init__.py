"""Carries values and calls between a course's tests and the student's code in the sandbox.

Each process has one `Peer`: `StudentEnd` here, and `GraderEnd` in `tilegrade.examine.pytests`.
Plain values cross by copy (`copies.py`). Any other object stays where it is, and the other side
holds a proxy for it (`proxies.py`).
"""
