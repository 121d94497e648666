"""The slowest hits while every core compiles, against an ordinary hit on an idle daemon."""
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

from bench.corpus import Program
from bench.measure import CORES, Row, Sample, Setup, Target
from bench.service import Service, serve

HITS = 1000
PAUSE_SECONDS = 0.002
ROUNDS = 3


def time_hits(service: Service, fields: dict[str, str]) -> list[float]:
    times = []
    for _ in range(HITS):
        time.sleep(PAUSE_SECONDS)
        start = time.perf_counter()
        service.output(b"", fields, hit=True)
        times.append((time.perf_counter() - start) * 1000)
    return times


def keep_compiling(service: Service, programs: list[Program], name: str, over: threading.Event) -> None:
    with service.another() as own:
        for program in cycle(programs):
            own.output(program.path.read_bytes(), {**program.fields, "cache": "refresh", "name": name})
            if over.is_set():
                return


def time_hits_under_load(service: Service, fields: dict[str, str], programs: list[Program]) -> list[float]:
    over = threading.Event()
    with ThreadPoolExecutor(2 * CORES) as pool:
        loads = [pool.submit(keep_compiling, service, programs, f"{number}.ll", over) for number in range(2 * CORES)]
        try:
            times = time_hits(service, fields)
        finally:
            over.set()
    for load in loads:
        load.result()
    return times


def measure(setup: Setup) -> list[Row]:
    asked = next(program for program in setup.programs if program.kind == "small")
    load = [program for program in setup.programs if program.kind == "gpu"]
    idle, busy = [], []
    with serve(setup.build) as service:
        fields, _ = service.store(asked.path.read_bytes(), asked.fields)
        for _round in range(ROUNDS):
            idle += time_hits(service, fields)
            busy += time_hits_under_load(service, fields, load)
    sample = Sample(asked.path.name, statistics.median(idle), statistics.quantiles(busy, n=100)[98])
    return [Row("Hit under load, 99th percentile", "the idle median", [sample], Target(10, is_ceiling=True))]
