"""A request that is compiled and stored, for each class of program."""
from bench.corpus import CLASSES
from bench.measure import Row, Sample, Setup, Target
from bench.stock import STOCK, race_corpus

TARGETS = {"small": 2.7, "gpu": 1.4, "cpu": 1.35, "large": 1.2}


def measure(setup: Setup) -> list[Row]:
    rows = []
    for kind, title in CLASSES.items():
        of_kind = (times for times in race_corpus(setup) if times.program.kind == kind)
        samples = [Sample(times.program.path.name, times.stock, times.miss) for times in of_kind]
        rows.append(Row(f"Miss, {title}", STOCK, samples, Target(TARGETS[kind])))
    return rows
