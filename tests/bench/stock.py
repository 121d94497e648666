"""Races the daemon against LLVM's own tools."""
import re
import subprocess

from bench.corpus import Program
from bench.measure import Sample, race
from bench.service import Service

STOCK = "opt -O2 | llc"
ROUNDS = {"small": 7, "gpu": 3, "cpu": 3, "large": 2}


def opt_then_llc(program: Program) -> bytes:
    opt = ["opt-22", "-O2", f"-mcpu={program.cpu}"]
    llc = ["llc-22", f"-mcpu={program.cpu}", f"-filetype={program.emit}"]
    with program.path.open("rb") as module, subprocess.Popen(opt, stdin=module, stdout=subprocess.PIPE) as optimiser:
        return subprocess.run(llc, stdin=optimiser.stdout, capture_output=True, check=True).stdout


def without_comments(assembly: bytes) -> bytes:
    """They name blocks, whose names may differ between one process and two."""
    return re.sub(rb"[ \t]*(//|#).*", b"", assembly)


def race_stock(service: Service, program: Program, *, hit: bool) -> Sample:
    module = program.path.read_bytes()
    fields = {**program.fields, "cache": "use" if hit else "refresh"}
    if hit:
        service.output(module, fields)
    return race(
        program.path.name,
        lambda: opt_then_llc(program),
        lambda: service.output(module, fields, hit=hit),
        ROUNDS[program.kind],
        lambda output: without_comments(output) if program.emit == "asm" else output,
    )
