"""Carries a test's calls to the student's code in another sandbox, for the second run.

Plain values cross by copy (`copies.py`). Any other object of the student's stays where it is, and
the test holds a handle to it (`handles.py`). What does not fit fails the test, which costs no
points: it only holds the student for staff, or makes the test one that cannot be confirmed.
"""
