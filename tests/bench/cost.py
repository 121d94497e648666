"""What a job costs, for sizing a cluster. Usage: PYTHONPATH=tests python3 -m bench.cost BUILD-FOLDER CORPUS-FOLDER"""
import re
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import mean

from .corpus import CLASSES, Program, read_corpus
from .service import Service, serve


def family_of(process: Path) -> Iterator[Path]:
    yield process
    with suppress(OSError):
        for listing in process.glob("task/*/children"):
            for child in listing.read_text().split():
                yield from family_of(Path("/proc", child))


def sample(service: Service, seconds: dict[Path, float]) -> int:
    """Notes the CPU time of each thread of the daemon, workers and jobs. Returns the jobs' largest resident KiB."""
    peak = 0
    for process in family_of(Path("/proc", str(service.process.pid))):
        with suppress(OSError):
            for thread in process.glob("task/*/schedstat"):
                seconds[thread] = int(thread.read_text().split()[0]) / 1e9
            found = re.search(r"^RssAnon:\s*(\d+)", (process / "status").read_text(), re.M)
            peak = max(peak, int(found[1]) if found and process.name != str(service.process.pid) else 0)
    return peak


def sampled_cost(service: Service, program: Program) -> tuple[float, int]:
    """Nobody waits for a job's process, so there is no rusage, and /proc is read while it runs."""
    seconds: dict[Path, float] = {}
    peak = sample(service, seconds)
    before = sum(seconds.values())
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(service.output, program.path.read_bytes(), program.fields)
        while not job.done():
            peak = max(peak, sample(service, seconds))
            time.sleep(0.001)
        job.result()
    sample(service, seconds)
    return sum(seconds.values()) - before, peak


def main() -> None:
    build, corpus = map(Path, sys.argv[1:])
    for kind, name in CLASSES.items():
        programs = read_corpus(corpus, [kind])
        with serve(build, "--workers", "1") as service:
            seconds, peaks = zip(*(sampled_cost(service, program) for program in programs))
            time.sleep(1)  # results are written after their replies
            service.connection.request("GET", "/metrics")
            [stored] = re.findall(rb"^irmill_cache_bytes (\d+)", service.connection.getresponse().read(), re.M)
        upload = mean(program.path.stat().st_size for program in programs)
        print(
            f"{len(programs)} {name}: CPU {mean(seconds) * 1000:.0f} ms (most {max(seconds) * 1000:.0f}), "
            f"peak {max(peaks) / 1024:.0f} MiB, module {upload / 1024:.0f} KiB, "
            f"stored {int(stored) / len(programs) / 1024:.1f} KiB"
        )


if __name__ == "__main__":
    main()
