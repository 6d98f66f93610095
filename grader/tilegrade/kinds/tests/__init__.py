"""A part made of tests. pytest decides, beside the student's code, and a second run confirms."""
