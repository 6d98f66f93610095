"""The marking app that `tilegrade review` serves."""
