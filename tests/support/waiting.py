"""Waiting on a condition instead of the clock."""

import time

PATIENCE = 30


def wait_for(condition, describe=lambda: "", seconds=PATIENCE):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out\n{describe()}"
        time.sleep(0.01)
    return value
