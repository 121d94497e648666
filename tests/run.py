"""Runs the C unit programs and tests/*/test_*.{py,mjs}, a few files at a time and each under a time limit."""
import argparse
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

TESTS = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("IRMILL_BUILD", TESTS.parent / "build")).resolve()
SLOW_SECONDS = 30
running: set[int] = set()  # the process group of each file in progress


@dataclass
class Counts:
    passed: int = 0
    failed: int = 0
    skipped: int = 0

    def __str__(self) -> str:
        return f"{self.passed} passed, {self.failed} failed" + (f", {self.skipped} skipped" if self.skipped else "")


@dataclass
class Outcome:
    name: str
    counts: Counts
    output: str
    seconds: float


class CountingResult(unittest.TextTestResult):
    passed = 0

    def addSuccess(self, test: unittest.TestCase) -> None:
        super().addSuccess(test)
        self.passed += 1


def run_cases(path: Path, report: Path) -> None:
    """Runs one Python file's cases in this process, and leaves their counts in `report`."""
    sys.path.insert(1, str(path.parent))
    suite = unittest.defaultTestLoader.loadTestsFromName(path.stem)
    result = unittest.TextTestRunner(resultclass=CountingResult, verbosity=2).run(suite)
    assert isinstance(result, CountingResult)
    failed = len(result.failures) + len(result.errors) + len(result.unexpectedSuccesses)
    report.write_text(json.dumps([result.passed, failed, len(result.skipped) + len(result.expectedFailures)]))


def count_tap(output: str) -> Counts:
    good = re.findall(r"^ok \d+.*", output, re.MULTILINE)
    skipped = sum("# SKIP" in line for line in good)
    return Counts(len(good) - skipped, len(re.findall(r"^not ok ", output, re.MULTILINE)), skipped)


def kill_group(group: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


def run_limited(command: list[str], log: Path, limit: float) -> str:
    """Returns what went wrong, if anything. Nothing that the command started outlives it."""
    with log.open("wb") as sink:
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink, cwd=TESTS.parent, start_new_session=True
            )
        except OSError as error:
            return f"could not start: {error}"
    running.add(process.pid)
    try:
        status = process.wait(limit)
        return f"exited with status {status}" if status else ""
    except subprocess.TimeoutExpired:
        return f"was stopped after {limit:g} s"
    finally:
        kill_group(process.pid)
        process.wait()
        running.discard(process.pid)


def name_of(path: Path) -> str:
    return str(path.relative_to(TESTS))


def run_file(path: Path, limit: float) -> Outcome:
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="irmill-run-") as scratch:
        log, report = Path(scratch, "log"), Path(scratch, "report")
        if path.suffix == ".c":
            command = [str(BUILD / "tests" / path.stem), "--tap", "--keep-going"]
        elif path.suffix == ".mjs":
            command = ["node", "--test-reporter=tap", str(path)]
        else:
            command = [sys.executable, str(TESTS / "run.py"), "--report", str(report), str(path)]
        trouble = run_limited(command, log, limit)
        output = log.read_text(errors="replace")
        counts = Counts(*json.loads(report.read_text())) if report.exists() else count_tap(output)
    if trouble or counts == Counts():
        counts.failed = max(counts.failed, 1)
        output += f"\n{name_of(path)} {trouble or 'holds no tests'}\n"
    return Outcome(name_of(path), counts, output, time.monotonic() - start)


def find_files(filters: list[str]) -> list[Path]:
    files = [path for kind in ("*/test_*.mjs", "*/test_*.py", "unit/test_*.c") for path in sorted(TESTS.glob(kind))]
    for word in filters:
        if not any(word in name_of(path) for path in files):
            sys.exit(f"no test file has '{word}' in its name")
    return [path for path in files if not filters or any(word in name_of(path) for word in filters)]


def run_files(files: list[Path], jobs: int, limit: float) -> list[Outcome]:
    outcomes = []
    pool = ThreadPoolExecutor(jobs)
    try:
        for future in as_completed([pool.submit(run_file, path, limit) for path in files]):
            outcome = future.result()
            outcomes.append(outcome)
            verdict = "FAIL" if outcome.counts.failed else "ok"
            slow = " (slow)" if outcome.seconds > SLOW_SECONDS else ""
            cases = outcome.counts.passed + outcome.counts.failed + outcome.counts.skipped
            print(f"  {verdict:5} {outcome.name:40} {cases:4} tests {outcome.seconds:6.1f} s{slow}", flush=True)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for group in list(running):
            kill_group(group)
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filters", nargs="*", metavar="WORD", help="run only the files with one of these in their path")
    parser.add_argument("--jobs", type=int, default=2, help="files at a time (default: %(default)s)")
    parser.add_argument("--limit", type=float, default=300, help="seconds for each file (default: %(default)s)")
    parser.add_argument("--report", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.report:
        run_cases(Path(options.filters[0]), options.report)
        return 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    outcomes = run_files(find_files(options.filters), options.jobs, options.limit)
    total = Counts()
    for outcome in outcomes:
        total.passed += outcome.counts.passed
        total.failed += outcome.counts.failed
        total.skipped += outcome.counts.skipped
        if outcome.counts.failed:
            print(f"\n==== {outcome.name} ====\n{outcome.output}")
    print(total)
    return 1 if total.failed or not outcomes else 0


if __name__ == "__main__":
    sys.exit(main())
