"""What a benchmark is given, what it returns, and how two sides are timed."""
import os
import statistics
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from bench.corpus import Program

SETTLE_SECONDS = 0.02
CORES = len(os.sched_getaffinity(0))

Output = TypeVar("Output")


@dataclass(frozen=True, eq=False)
class Setup:
    build: Path
    corpus: Path
    nginx: Path
    plugin: Path
    programs: list[Program]
    crashes: list[Program]


@dataclass(frozen=True)
class Sample:
    """The cost of one piece of work to each side. Less is better."""

    name: str
    peer: float
    ours: float


@dataclass(frozen=True)
class Target:
    """How many times as good as the peer we must be or, for a ceiling, how many times its cost ours may be."""

    times: float
    is_ceiling: bool = False

    def __str__(self) -> str:
        return f"{'at most' if self.is_ceiling else 'at least'} {self.times:g}x"

    def margin(self, ratio: float) -> float:
        """1 or more where the target is met."""
        return self.times / ratio if self.is_ceiling else ratio / self.times


@dataclass(frozen=True)
class Row:
    title: str
    peer: str
    samples: list[Sample]
    target: Target | None = None
    unit: str = "ms"

    @property
    def ratios(self) -> list[float]:
        if self.target and self.target.is_ceiling:
            return [sample.ours / sample.peer for sample in self.samples]
        return [sample.peer / sample.ours for sample in self.samples]

    @property
    def ratio(self) -> float:
        return statistics.geometric_mean(self.ratios)


def best_times(name: str, sides: Sequence[Callable[[], Output]], rounds: int,
               essence: Callable[[Output], Hashable]) -> list[float]:
    """Runs the sides in turn and keeps the best milliseconds of each. The `essence` of all outputs must be equal."""
    best = [float("inf")] * len(sides)
    outputs = set()
    for _ in range(rounds):
        for side, work in enumerate(sides):
            time.sleep(SETTLE_SECONDS)  # the other side may still be cleaning up
            start = time.perf_counter()
            output = work()
            best[side] = min(best[side], (time.perf_counter() - start) * 1000)
            outputs.add(essence(output))
    if len(outputs) != 1:
        raise SystemExit(f"{name}: the sides gave different output")
    return best


def race(name: str, peer: Callable[[], bytes], ours: Callable[[], bytes], rounds: int,
         essence: Callable[[bytes], bytes] = bytes) -> Sample:
    return Sample(name, *best_times(name, (peer, ours), rounds, essence))
