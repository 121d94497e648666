"""A batch of misses that keeps every core busy, against xargs -P over the stock tools."""
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.corpus import CLASSES, Program
from bench.measure import CORES, Row, Sample, Setup, Target, best_times
from bench.service import Service, serve
from bench.stock import essence_of

JOBS_PER_CORE = {"small": 24, "gpu": 8}
ROUNDS = 3
PIPELINE = 'opt-22 -O2 -mcpu="$1" <"$0" | llc-22 -mcpu="$1" -filetype="$2" >"$3"'


def with_xargs(batch: list[Program], folder: Path) -> list[bytes]:
    outputs = [folder / str(number) for number in range(len(batch))]
    words = "".join(f"{job.path}\0{job.cpu}\0{job.emit}\0{output}\0" for job, output in zip(batch, outputs))
    subprocess.run(["xargs", "-0", "-n4", f"-P{CORES}", "sh", "-c", PIPELINE], input=words.encode(), check=True)
    return [output.read_bytes() for output in outputs]


def with_service(batch: list[Program], service: Service) -> list[bytes]:
    outputs = [b""] * len(batch)

    def drain(numbers: Iterator[int]) -> None:
        with service.another() as own:
            for number in numbers:
                # Under its own name, since equal requests would share one job.
                fields = {**batch[number].fields, "cache": "refresh", "name": f"{number}.ll"}
                outputs[number] = own.output(batch[number].path.read_bytes(), fields)

    clients = 2 * CORES  # so that a job is waiting whenever one ends
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(drain, [iter(range(len(batch)))] * clients))
    return outputs


def race_batch(setup: Setup, service: Service, kind: str) -> Sample:
    programs = [program for program in setup.programs if program.kind == kind]
    batch = programs * max(1, JOBS_PER_CORE[kind] * CORES // len(programs))
    with tempfile.TemporaryDirectory(prefix="irmill-bench-") as scratch:
        sides: list[Callable[[], list[bytes]]] = [lambda: with_xargs(batch, Path(scratch)),
                                                  lambda: with_service(batch, service)]
        times = best_times(CLASSES[kind], sides, ROUNDS, lambda outputs: tuple(map(essence_of, batch, outputs)))
    return Sample(CLASSES[kind], *(milliseconds / len(batch) for milliseconds in times))


def measure(setup: Setup) -> list[Row]:
    with serve(setup.build) as service:
        samples = [race_batch(setup, service, kind) for kind in JOBS_PER_CORE]
    return [Row("Misses a second, every core busy", "xargs -P", samples, Target(2))]
