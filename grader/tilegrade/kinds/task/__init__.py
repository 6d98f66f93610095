"""A part made of a task: cases that are called in a sandbox, and judged outside it."""
