"""Waiting on a condition, so that no test needs a sleep."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

# How long anything may take. Only a failing test waits this long.
PATIENCE = 60.0


def wait_until(condition: Callable[[], T | None], what: str = "", timeout: float = PATIENCE) -> T:
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    pause = 0.005
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what or condition}")
        time.sleep(pause)
        pause = min(pause * 2, 0.1)
    return result
