"""Runs a course's test files with pytest, in this process, and apart from everything else in it."""
