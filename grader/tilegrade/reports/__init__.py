"""Renders results as terminal text, pages, pictures, JSON, CSV and LMS uploads."""
