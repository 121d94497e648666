"""A crash in code generation, reduced by irmill and by llvm-reduce with a script around the stock tools."""
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.corpus import Program
from bench.measure import Row, Sample, Setup, race
from bench.service import serve

MOST_LINES = 20
SCRIPT = """#!/bin/sh
export LLVM_DISABLE_SYMBOLIZATION=1
opt-22 -O2 -mcpu={cpu} "$1" | llc-22 -mcpu={cpu} -o /dev/null 2>&1 | grep -q 'LLVM ERROR: '
"""


def small_enough(module: bytes) -> bytes:
    """The sides need not find the same case, but each must find a small one."""
    if not 0 < len(module.splitlines()) <= MOST_LINES:
        sys.exit(f"a reduction ended with {len(module.splitlines())} lines")
    return b""


def with_script(program: Program) -> bytes:
    with tempfile.TemporaryDirectory(prefix="irmill-bench-") as scratch:
        script = Path(scratch, "interesting")
        script.write_text(SCRIPT.format(cpu=program.cpu))
        script.chmod(0o700)
        command = ["llvm-reduce-22", f"--test={script}", str(program.path.resolve())]
        subprocess.run(command, cwd=scratch, capture_output=True, check=True)
        return Path(scratch, "reduced.ll").read_bytes()


def race_script(setup: Setup, server: str, program: Program) -> Sample:
    flags = [f"--{name}={value}" for name, value in program.fields.items()]
    command = [str(setup.build / "irmill"), "reduce", "--server", server, *flags, str(program.path)]
    return race(
        program.path.name,
        lambda: with_script(program),
        lambda: subprocess.run(command, capture_output=True, check=True).stdout,
        1,
        small_enough,
    )


def measure(setup: Setup) -> list[Row]:
    with serve(setup.build) as service:
        samples = [race_script(setup, service.address, program) for program in setup.crashes]
    return [Row("Reducing a crash", "llvm-reduce, script", samples)]
