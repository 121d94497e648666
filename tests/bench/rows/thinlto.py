"""A ThinLTO link of irmill's own client, by lld alone and with its back ends on the server."""
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.measure import CORES, Row, Sample, Setup, Target
from bench.rows.launcher import CLANG, FLAGS, ROOT
from bench.service import serve

ROUNDS = 3
LIBRARIES = ["-ljansson", "-lglib-2.0", "-lnettle", "-lzstd"]


def compile_client(folder: Path) -> list[str]:
    sources = sorted(path for part in ("client", "schema", "support") for path in (ROOT / part).rglob("*.c")
                     if "node_modules" not in path.parts)
    glib = subprocess.check_output(["pkg-config", "--cflags", "glib-2.0"], text=True).split()

    def compile_one(number: int) -> str:
        output = str(folder / f"{number}.o")
        subprocess.run([CLANG, *FLAGS, *glib, "-flto=thin", "-c", sources[number], "-o", output], cwd=ROOT, check=True)
        return output

    with ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(compile_one, range(len(sources))))


def link(objects: list[str], flags: list[str], environment: dict[str, str]) -> tuple[float, float, bytes]:
    """Milliseconds of the clock and of the link's own processes, and the binary."""
    output = Path(objects[0]).with_name("program")
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([CLANG, "-O2", "-flto=thin", "-fuse-ld=lld", *flags, *objects, *LIBRARIES, "-o", output],
                   env=environment, check=True)
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return seconds * 1000, used * 1000, output.read_bytes()


def measure(setup: Setup) -> list[Row]:
    distributed = [f"-fthinlto-distributor={setup.build.resolve()}/irmill-dtlto"]
    own, cold, warm = [], [], []
    with tempfile.TemporaryDirectory(prefix="irmill-bench-") as scratch:
        objects = compile_client(Path(scratch))
        for _ in range(ROUNDS):
            with serve(setup.build) as service:
                environment = {"PATH": os.defpath, "HOME": scratch, "IRMILL_SERVER": service.address}
                own.append(link(objects, ["-Wl,--thinlto-jobs=all"], environment))
                cold.append(link(objects, distributed, environment))
                warm.append(link(objects, distributed, environment))
    if len({binary for _, _, binary in own + cold + warm}) != 1:
        sys.exit("the links gave different binaries")
    name = f"{len(objects)} files"
    cpu = Sample(name, min(used for _, used, _ in own), min(used for _, used, _ in cold))
    return [Row("ThinLTO link, cold: client's CPU", "lld's own", [cpu], Target(0.1, is_ceiling=True)),
            Row("ThinLTO link, cold", "lld's own", [Sample(name, min(own)[0], min(cold)[0])]),
            Row("ThinLTO link, warm", "lld's own", [Sample(name, min(own)[0], min(warm)[0])], Target(10))]
