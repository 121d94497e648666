"""The most memory that the daemon holds while a module of 100 MB passes through it."""
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from bench.measure import Row, Sample, Setup, Target
from bench.service import serve

MEGABYTE = 10**6


def in_memory_files(process: Path) -> int:
    """Bytes that are the daemon's, though they are not in its resident set until it reads them."""
    files = {}
    for descriptor in (process / "fd").iterdir():
        with suppress(FileNotFoundError):
            if os.readlink(descriptor).startswith("/memfd:"):
                status = descriptor.stat()
                files[status.st_ino] = status.st_blocks * 512
    return sum(files.values())


def measure(setup: Setup) -> list[Row]:
    module = b"".join(b'@table%d = constant [%d x i8] c"%s"\n' % (n, MEGABYTE, b"x" * MEGABYTE) for n in range(100))
    with serve(setup.build) as service, ThreadPoolExecutor(1) as pool:
        process = Path("/proc", str(service.process.pid))
        request = pool.submit(service.output, module, {"passes": "default<O2>", "emit": "none"})
        files = 0
        while not request.done():
            files = max(files, in_memory_files(process))
            time.sleep(0.005)
        request.result()
        [resident_kib] = re.findall(r"^VmHWM:\s*(\d+)", (process / "status").read_text(), re.MULTILINE)
    sample = Sample("100 MB of constants", len(module) / MEGABYTE, (int(resident_kib) * 1024 + files) / MEGABYTE)
    return [Row("The daemon's peak memory", "a 100 MB module", [sample], Target(1.5, is_ceiling=True), "MB")]
