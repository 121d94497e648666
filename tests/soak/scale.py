"""How hard the tests of reliability try: briefly in `make test`, at length in `make soak`.

`make soak` runs every test file that imports this module, as `scale` or from another folder as `soak.scale`.
"""
import os
from typing import TypeVar

T = TypeVar("T")

SECONDS = float(os.environ.get("IRMILL_SOAK_SECONDS", "0"))  # for a test that runs by the clock; 0 in `make test`
LONG = SECONDS > 0
SEED = int(os.environ.get("IRMILL_SOAK_SEED", "1"))


def scaled(quick: T, long: T) -> T:
    return long if LONG else quick


def report(line: str) -> None:
    """A figure of what was tried. `make soak` prints them all at its end."""
    print(line)
    with open(os.environ.get("IRMILL_SOAK_FIGURES", os.devnull), "a", encoding="utf-8") as figures:
        print(line, file=figures)
