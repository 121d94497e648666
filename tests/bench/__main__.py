"""Runs benchmarks, and prints each ratio to a peer beside its target."""
import argparse
import dataclasses
import importlib
import json
import os
import pkgutil
import re
import time
from pathlib import Path

from bench import rows
from bench.corpus import read_corpus
from bench.measure import CORES, Row, Setup
from bench.plot import plot

LINE = "{:36} {:20} {:>7} {:>9} {:>9} {:>9}  {}"


def describe_machine() -> dict[str, object]:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return {"cpu": model[1] if model else os.uname().machine, "cores": CORES, "load": os.getloadavg()[0]}


def print_row(row: Row) -> None:
    figures = (f"{ratio:.2f}x" for ratio in (row.ratio, min(row.ratios), max(row.ratios)))
    verdict = f"{row.target}: {'met' if row.target.margin(row.ratio) >= 1 else 'SHORT'}" if row.target else ""
    print(LINE.format(row.title, row.peer, len(row.samples), *figures, verdict).rstrip(), flush=True)


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(rows.__path__)]
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="ROW", help=f"any of {', '.join(known)} (default: all)")
    parser.add_argument("--build", type=Path, required=True, help="the folder of the programs to measure")
    parser.add_argument("--corpus", type=Path, required=True, help="the folder that tools/corpus/measured filled")
    parser.add_argument("--nginx", type=Path, required=True, help="nginx's program")
    parser.add_argument("--plugin", type=Path, required=True, help="the example plugin, built for LLVM 22")
    parser.add_argument("--json", type=Path, required=True, help="the file for every sample")
    parser.add_argument("--plot", type=Path, required=True, help="the SVG file for the rows that have a target")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"there is no benchmark named '{unknown[0]}'; there are {', '.join(known)}")

    programs, crashes = read_corpus(options.corpus), read_corpus(options.corpus, ["crash"])
    setup = Setup(options.build, options.corpus, options.nginx, options.plugin, programs, crashes)
    machine = describe_machine()
    measured: list[tuple[str, Row]] = []
    seconds = {}
    print(LINE.format("Measure", "Against", "Samples", "Ratio", "Least", "Most", "Target"), flush=True)
    for name in options.names or known:
        start = time.monotonic()
        for row in importlib.import_module(f"bench.rows.{name}").measure(setup):
            print_row(row)
            measured.append((name, row))
        seconds[name] = round(time.monotonic() - start, 1)
    records = [{"benchmark": name, "ratio": row.ratio, **dataclasses.asdict(row)} for name, row in measured]
    report = {"build": str(setup.build), "machine": machine, "seconds": seconds, "rows": records}
    options.json.write_text(json.dumps(report, indent=2) + "\n")
    options.plot.write_text(plot(row for _, row in measured))
    print(f"That took {sum(seconds.values()):.0f} s. The samples are in {options.json}, the plot in {options.plot}")


main()
