"""A request that uploads its module and is answered from the cache."""
from bench.measure import Row, Sample, Setup, Target
from bench.stock import STOCK, race_corpus


def measure(setup: Setup) -> list[Row]:
    samples = [Sample(times.program.path.name, times.stock, times.hit) for times in race_corpus(setup)]
    return [Row("Hit, with upload", STOCK, samples, Target(90))]
