"""A build of every fifth of irmill's own C files, one at a time, by clang, the launcher, ccache, and both."""
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench.measure import Row, Sample, Setup, Target
from bench.service import serve

ROOT = Path(__file__).resolve().parents[3]
FOLDERS = ("client", "passes", "schema", "server", "support")
CLANG = "/usr/bin/clang-22"  # by path, since PATH may hold ccache's links
FLAGS = ["-std=c17", "-D_GNU_SOURCE", '-DLIBCURL_SONAME="libcurl.so.4"', "-I.",
         "-isystem", "/usr/lib/llvm-22/include", "-O2", "-g"]


def time_builds(source: Path, flags: list[str], irmill: Path, environment: dict[str, str]) -> dict[str, float]:
    """Milliseconds for each way to compile the file. All must give one object."""
    launcher = [str(irmill), "cc"]
    alone = ["env", "CCACHE_NAMESPACE=alone", "CCACHE_PREFIX=", "ccache"]
    behind = ["env", "CCACHE_NAMESPACE=behind", f"CCACHE_PREFIX={irmill}-cc", "ccache"]
    ways: dict[str, list[str]] = {"clang": [], "cold": launcher, "warm": launcher, "cold ccache": alone,
                                  "filling": behind, "warm ccache": alone, "warm, behind ccache": behind}
    output = Path(environment["CCACHE_DIR"], "output.o")
    times, objects = {}, set()
    for way, prefix in ways.items():
        command = [*prefix, CLANG, *flags, "-c", str(source), "-o", str(output)]
        start = time.perf_counter()
        done = subprocess.run(command, cwd=ROOT, env=environment, stderr=subprocess.PIPE, text=True, check=False)
        times[way] = (time.perf_counter() - start) * 1000
        if done.returncode or (prefix == launcher and " on the server" not in done.stderr):
            sys.exit(f"{source}, {way}: {done.stderr}")
        objects.add(output.read_bytes())
        output.unlink()
    if len(objects) != 1:
        sys.exit(f"{source}: the builds gave different objects")
    return times


def embeds_files(source: Path, flags: list[str]) -> bool:
    """The server cannot read what the assembler would, so the launcher compiles such a file locally."""
    return b".incbin" in subprocess.check_output([CLANG, *flags, "-E", source], cwd=ROOT)


def measure(setup: Setup) -> list[Row]:
    sources = sorted(path.relative_to(ROOT) for folder in FOLDERS for path in (ROOT / folder).rglob("*.c"))[::5]
    flags = FLAGS + subprocess.check_output(["pkg-config", "--cflags", "glib-2.0"], text=True).split()
    sources = [source for source in sources if not embeds_files(source, flags)]
    with serve(setup.build) as service, tempfile.TemporaryDirectory(prefix="irmill-bench-") as scratch:
        environment = {"PATH": os.defpath, "HOME": scratch, "CCACHE_DIR": scratch, "IRMILL_VERBOSE": "1",
                       "IRMILL_SERVER": service.address}
        times = [time_builds(source, flags, setup.build.resolve() / "irmill", environment) for source in sources]

    def row(ours: str, peer: str, target: Target | None = None) -> Row:
        total = Sample(f"{len(sources)} files", sum(t[peer] for t in times), sum(t[ours] for t in times))
        return Row(f"Launcher build, {ours}", peer, [total], target)

    return [row("cold", "clang"), row("warm", "clang"),
            row("warm, behind ccache", "warm ccache", Target(1.2, is_ceiling=True))]
