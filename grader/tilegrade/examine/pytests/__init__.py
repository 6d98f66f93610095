"""Examines a part made of pytest tests. They run here, and the student's code in the sandbox."""
