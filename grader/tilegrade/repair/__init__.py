"""Proposes small edits of a program: to repair it and so find the faulty line, or as bugs."""
