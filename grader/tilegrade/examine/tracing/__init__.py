"""Records a failing call, and works back to the lines at fault. Start at `traces.py`."""
