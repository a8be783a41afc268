"""The seeds of the randomised tests: LISTWATCH_SEEDS, as 7 or 1-20."""

import os

_first, _, _last = os.environ.get("LISTWATCH_SEEDS", "1").partition("-")
SEEDS = range(int(_first), int(_last or _first) + 1)


def seeds_times(count: int) -> range:
    """`count` seeds for each of SEEDS, for a test whose runs are cheap."""
    return range(SEEDS.start * count, SEEDS.stop * count)
