"""train.py BUILD CORPUS: gives an instrumented worker the mix of jobs that users send, through the real daemon."""
import itertools
import sys
from pathlib import Path

from bench.corpus import Program, read_corpus
from bench.service import Service, serve

# Small jobs are mostly set-up, which would otherwise weigh nothing in the profile.
SMALL_REPEATS = 9


def in_one_job(service: Service, module: bytes, fields: dict[str, str]) -> None:
    service.output(module, fields)


def as_opt_then_llc(service: Service, module: bytes, fields: dict[str, str]) -> None:
    optimised = service.output(module, {**fields, "passes": "default<O3>", "emit": "ir"})
    service.output(optimised, {**fields, "passes": "verify", "emit": "asm", "codegen_opt_level": "3"})


def from_bitcode(service: Service, module: bytes, fields: dict[str, str]) -> None:
    service.output(service.output(module, {**fields, "passes": "verify", "emit": "bitcode"}), fields)


def train(service: Service, programs: list[Program]) -> None:
    # Three ways, so that each meets both of the GPU back ends, which alternate in the corpus.
    ways = itertools.cycle((in_one_job, as_opt_then_llc, from_bitcode))
    for program in programs:
        fields = {**program.fields, "cache": "bypass"}
        for way in itertools.islice(ways, SMALL_REPEATS if program.kind == "small" else 1):
            way(service, program.path.read_bytes(), fields)


if __name__ == "__main__":
    # One job at a time, since BOLT drops the indirect calls that it cannot count at once. A primed process
    # would write a profile of its own over this one.
    with serve(Path(sys.argv[1]), "--workers", "1", "--prime", "none") as instrumented:
        train(instrumented, read_corpus(Path(sys.argv[2])))
