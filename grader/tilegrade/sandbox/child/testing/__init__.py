"""Runs a course's tests with stock pytest, in the sandbox. Only such a child imports this."""
