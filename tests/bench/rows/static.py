"""Hits by digest under wrk, against nginx serving the same bytes from a file."""
import re
import socket
import subprocess
import sys
import tempfile
import time
import urllib.parse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.corpus import Program
from bench.measure import CORES, Row, Sample, Setup, Target
from bench.service import Service, serve

ROUNDS = 3
WRK = ["wrk", f"--threads={max(1, CORES // 2)}", f"--connections={16 * CORES}", "--duration=1s"]
# As Debian sets it up, but on loopback, and with connections that are never recycled.
NGINX_CONFIG = """
daemon off; pid pid; worker_processes {cores};
events {{}}
http {{
    access_log access.log; sendfile on; tcp_nopush on; keepalive_requests 1000000000;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; root .; }}
}}
"""


def await_listener(process: subprocess.Popen[bytes], port: int) -> None:
    for _ in range(1000):
        with socket.socket() as probe:
            if process.poll() is None and probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.01)
    sys.exit("nginx did not start")


@contextmanager
def serve_folder(nginx: Path, folder: Path) -> Iterator[str]:
    """Yields the folder's URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    folder.chmod(0o755)  # started by root, its workers run as another user
    (folder / "nginx.conf").write_text(NGINX_CONFIG.format(cores=CORES, port=port))
    with subprocess.Popen([str(nginx), "-e", "stderr", "-p", str(folder), "-c", "nginx.conf"]) as process:
        try:
            await_listener(process, port)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def microseconds_each(*arguments: str) -> float:
    report = subprocess.check_output([*WRK, *arguments], text=True)
    rate = re.search(r"^Requests/sec:\s*([\d.]+)", report, re.MULTILINE)
    if not rate or "Non-2xx" in report or "Socket errors" in report:
        sys.exit(f"some of wrk's requests failed:\n{report}")
    return 1e6 / float(rate[1])


def race_nginx(service: Service, folder: Path, url: str, program: Program) -> Sample:
    fields, output = service.store(program.path.read_bytes(), program.fields)
    (folder / "output").write_bytes(output)
    (folder / "output").chmod(0o644)
    (folder / "post.lua").write_text('wrk.method = "POST"\nwrk.headers["Accept"] = "application/octet-stream"\n')
    ours = [f"--script={folder}/post.lua", f"http://{service.address}/v1/compile?{urllib.parse.urlencode(fields)}"]
    rounds = [(microseconds_each(f"{url}/output"), microseconds_each(*ours)) for _ in range(ROUNDS)]
    best: list[float] = [min(side) for side in zip(*rounds)]
    return Sample(f"{program.path.name}, {len(output)} bytes", *best)


def measure(setup: Setup) -> list[Row]:
    programs = [next(program for program in setup.programs if program.kind == kind) for kind in ("small", "gpu")]
    with serve(setup.build) as service, tempfile.TemporaryDirectory(prefix="irmill-bench-") as scratch:
        with serve_folder(setup.nginx, Path(scratch)) as url:
            samples = [race_nginx(service, Path(scratch), url, program) for program in programs]
    return [Row("Hits a second, by digest", "nginx", samples, Target(0.5), "µs")]
