"""What a benchmark is given, what it returns, and how two sides are timed."""
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.corpus import Program

SETTLE_SECONDS = 0.02


@dataclass(frozen=True)
class Setup:
    build: Path
    programs: list[Program]
    crashes: list[Program]


@dataclass(frozen=True)
class Sample:
    """The cost of one piece of work to each side. Less is better."""

    name: str
    peer: float
    ours: float


@dataclass(frozen=True)
class Row:
    title: str
    peer: str
    samples: list[Sample]
    unit: str = "ms"

    @property
    def ratios(self) -> list[float]:
        return [sample.peer / sample.ours for sample in self.samples]

    @property
    def ratio(self) -> float:
        return statistics.geometric_mean(self.ratios)


def race(name: str, peer: Callable[[], bytes], ours: Callable[[], bytes], rounds: int,
         essence: Callable[[bytes], bytes] = bytes) -> Sample:
    """Runs the sides in turn and keeps the best time of each. The `essence` of all outputs must be equal."""
    best = [float("inf")] * 2
    outputs = set()
    for _ in range(rounds):
        for side, work in enumerate((peer, ours)):
            time.sleep(SETTLE_SECONDS)  # the other side may still be cleaning up
            start = time.perf_counter()
            output = work()
            best[side] = min(best[side], (time.perf_counter() - start) * 1000)
            outputs.add(essence(output))
    if len(outputs) != 1:
        raise SystemExit(f"{name}: the two sides gave different output")
    return Sample(name, peer=best[0], ours=best[1])
