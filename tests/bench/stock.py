"""Races the daemon against LLVM's own tools."""
import re
import subprocess
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from bench.corpus import Program
from bench.measure import Setup, best_times
from bench.service import Service, serve

STOCK = "opt -O2 | llc"
ROUNDS = {"small": 7, "gpu": 3, "cpu": 3, "large": 2}


class Times(NamedTuple):
    program: Program
    stock: float
    miss: float
    hit: float


def opt_then_llc(program: Program) -> bytes:
    opt = ["opt-22", "-O2", f"-mcpu={program.cpu}"]
    llc = ["llc-22", f"-mcpu={program.cpu}", f"-filetype={program.emit}"]
    with program.path.open("rb") as module, subprocess.Popen(opt, stdin=module, stdout=subprocess.PIPE) as optimiser:
        return subprocess.run(llc, stdin=optimiser.stdout, capture_output=True, check=True).stdout


def essence_of(program: Program, output: bytes) -> bytes:
    """Comments in assembly name blocks, whose names may differ between one process and two."""
    return re.sub(rb"[ \t]*(//|#).*", b"", output) if program.emit == "asm" else output


def race_program(service: Service, program: Program) -> Times:
    module = program.path.read_bytes()
    sides: list[Callable[[], bytes]] = [
        lambda: opt_then_llc(program),
        lambda: service.output(module, {**program.fields, "cache": "refresh"}),
        lambda: service.output(module, program.fields, hit=True),
    ]
    return Times(program, *best_times(program.path.name, sides, ROUNDS[program.kind], partial(essence_of, program)))


@cache
def race_corpus(setup: Setup) -> list[Times]:
    """One run serves the rows of both misses and hits, since the stock tools take most of it."""
    with serve(setup.build) as service:
        return [race_program(service, program) for program in setup.programs]
