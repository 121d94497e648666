"""A whole `irmill compile` process on a hit, against a ccache hit for the C file that the module came from."""
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.measure import Row, Sample, Setup, Target, race
from bench.service import serve

CLANG = "/usr/bin/clang-22"  # by path, since PATH may hold ccache's links
ROUNDS = 15


def race_ccache(irmill: Path, source: Path, environment: dict[str, str]) -> Sample:
    def run(*command: str) -> bytes:
        return subprocess.check_output(command, cwd=environment["HOME"], env=environment)

    flags = ["-O2", "-w", str(source)]
    run(CLANG, *flags, "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-S", "-o", "module.ll")
    ccache = ["ccache", CLANG, *flags, "-c", "-o", "peer.o"]
    ours = [str(irmill), "compile", "--passes=default<O2>", "--emit=obj", "module.ll", "-o", "ours.o"]
    for warming in (ccache, ours, ["ccache", "--zero-stats"]):
        run(*warming)
    sample = race(source.name, lambda: run(*ccache), lambda: run(*ours), ROUNDS)
    if f"direct_cache_hit\t{ROUNDS}".encode() not in run("ccache", "--print-stats").splitlines():
        sys.exit(f"{source}: ccache did not answer in its direct mode")
    return sample


def measure(setup: Setup) -> list[Row]:
    with serve(setup.build) as service, tempfile.TemporaryDirectory(prefix="irmill-bench-") as scratch:
        environment = {"PATH": os.defpath, "HOME": scratch, "CCACHE_DIR": scratch, "IRMILL_SERVER": service.address}
        sources = sorted((setup.corpus / "sources").resolve().glob("*.c"))
        samples = [race_ccache(setup.build.resolve() / "irmill", source, environment) for source in sources]
    return [Row("A whole irmill compile, on a hit", "a ccache hit", samples, Target(2.5, is_ceiling=True))]
