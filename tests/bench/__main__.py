"""Runs benchmarks, and prints how many times better than its peer irmill does in each."""
import argparse
import dataclasses
import importlib
import json
import os
import pkgutil
import re
from pathlib import Path

from bench import rows
from bench.corpus import read_corpus
from bench.measure import Row, Setup

LINE = "{:28} {:20} {:>7} {:>9} {:>9} {:>9}"


def describe_machine() -> dict[str, object]:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return {"cpu": model[1] if model else os.uname().machine, "cores": os.cpu_count(), "load": os.getloadavg()[0]}


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(rows.__path__)]
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="ROW", help=f"any of {', '.join(known)} (default: all)")
    parser.add_argument("--build", type=Path, required=True, help="the folder of the programs to measure")
    parser.add_argument("--corpus", type=Path, required=True, help="the folder that tools/corpus/measured filled")
    parser.add_argument("--json", type=Path, required=True, help="the file for every sample")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"there is no benchmark named '{unknown[0]}'; there are {', '.join(known)}")

    setup = Setup(options.build, read_corpus(options.corpus), read_corpus(options.corpus, ["crash"]))
    machine = describe_machine()
    records = []
    print(LINE.format("Measure", "Against", "Samples", "Ratio", "Least", "Most"), flush=True)
    for name in options.names or known:
        measured: list[Row] = importlib.import_module(f"bench.rows.{name}").measure(setup)
        for row in measured:
            figures = (f"{ratio:.2f}x" for ratio in (row.ratio, min(row.ratios), max(row.ratios)))
            print(LINE.format(row.title, row.peer, len(row.samples), *figures), flush=True)
            records.append({"benchmark": name, "ratio": row.ratio, **dataclasses.asdict(row)})
    report = {"build": str(setup.build), "machine": machine, "rows": records}
    options.json.write_text(json.dumps(report, indent=2) + "\n")
    print(f"The samples are in {options.json}")


main()
