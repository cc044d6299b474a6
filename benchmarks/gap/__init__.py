"""The parts of `reply_gap.py`."""
