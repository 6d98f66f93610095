"""The squares that a picture marks."""

from tilegrade.reports.picture_layout import dark_square, marked_squares

__all__ = ["dark_square", "marked_squares"]
