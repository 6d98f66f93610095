"""The code that runs inside check.html. `publishing/check_page.py` packs it."""
