"""irmill run against LLVM's own interpreter, on a program that both can run."""
import json
import subprocess
from pathlib import Path

from bench.measure import Row, Setup, Target, race
from bench.service import serve

SOURCE = Path(__file__).resolve().parent.parent / "interpreted.c"
WORKS = ("SIEVE", "MATRICES", "RECURSION", "SORTING")
LEVELS = {"unoptimised": "function(no-op-function)", "in registers": "function(sroa,early-cse,simplifycfg)"}
ROUNDS = 3


def output_of(*command: str | Path, stdin: bytes = b"") -> bytes:
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout


def module_for(work: str, passes: str) -> bytes:
    """Other passes would bring in intrinsics that lli lacks."""
    front_end = output_of("clang-22", "-Xclang", "-disable-O0-optnone", f"-DWORK={work}", "-c", "-emit-llvm", "-o", "-",
                          SOURCE)
    return output_of("opt-22", f"-passes={passes}", stdin=front_end)


def measure(setup: Setup) -> list[Row]:
    with serve(setup.build) as service:
        def ours(module: bytes) -> bytes:
            reply = service.upload(module, "application/json", {"llvm": "22", "cache": "refresh"}, "run")[1]
            return str(json.loads(reply)["reports"]["run"]["stdout"]).encode()

        samples = []
        for work in WORKS:
            for level, passes in LEVELS.items():
                module = module_for(work, passes)
                samples.append(race(f"{work.lower()}, {level}",
                                    lambda: output_of("lli-22", "-force-interpreter", stdin=module),
                                    lambda: ours(module), ROUNDS))
    return [Row("Running a program", "lli -force-interpreter", samples, Target(3))]
