"""Searches for a small edit that makes a failing part pass, to prove which line is at fault."""
