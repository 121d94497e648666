"""A daemon on loopback, reached over one open connection so that a timing holds no process start."""
import hashlib
import http.client
import json
import re
import subprocess
import sys
import tempfile
import time
import urllib.parse
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

WAIT_SECONDS = 600


@dataclass
class Service:
    process: subprocess.Popen[bytes]
    connection: http.client.HTTPConnection

    @property
    def address(self) -> str:
        return f"{self.connection.host}:{self.connection.port}"

    @contextmanager
    def another(self) -> Iterator["Service"]:
        """The same daemon over a new connection, for another thread."""
        with closing(http.client.HTTPConnection(self.address, timeout=WAIT_SECONDS)) as connection:
            yield Service(self.process, connection)

    def store(self, module: bytes, fields: dict[str, str]) -> tuple[dict[str, str], bytes]:
        """Compiles the module. Returns the fields that ask for its result by digest, and the output."""
        return {**fields, "input_sha256": hashlib.sha256(module).hexdigest()}, self.output(module, fields)

    def upload(self, module: bytes, accept: str, fields: dict[str, str],
               route: str = "compile") -> tuple[http.client.HTTPResponse, bytes]:
        headers = {"Content-Type": "application/octet-stream", "Accept": accept}
        self.connection.request("POST", f"/v1/{route}?{urllib.parse.urlencode(fields)}", module, headers)
        reply = self.connection.getresponse()
        return reply, reply.read()

    def get(self, path: str) -> Any:
        self.connection.request("GET", path)
        return json.load(self.connection.getresponse())

    def result(self, module: bytes, fields: dict[str, str]) -> Any:
        return json.loads(self.upload(module, "application/json", fields)[1])

    def output(self, module: bytes, fields: dict[str, str], *, hit: bool = False) -> bytes:
        """The bare output of a request that must succeed, and must be a cache hit or a miss as stated."""
        reply, body = self.upload(module, "application/octet-stream", fields)
        if reply.status != 200:
            sys.exit(f"{fields} got HTTP {reply.status}: {body[:2000].decode(errors='replace')}")
        if (reply.headers["Irmill-Cache"] == "hit") != hit:
            sys.exit(f"{fields} was an unexpected cache {reply.headers['Irmill-Cache']}")
        return body


def announced_address(process: subprocess.Popen[bytes], log: Path) -> str:
    deadline = time.monotonic() + WAIT_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        if found := re.search(r"listening on http://([\d.:]+)\D", log.read_text()):
            return found[1]
        time.sleep(0.01)
    sys.exit(f"the daemon did not start:\n{log.read_text()}")


@contextmanager
def serve(build: Path, *flags: str) -> Iterator[Service]:
    """Runs that build's daemon with an empty cache."""
    if not (build / "irmilld").exists():
        sys.exit(f"{build}/irmilld is missing: `make` or `make tuned` builds it")
    with tempfile.TemporaryDirectory(prefix="irmill-bench-") as scratch:
        log = Path(scratch, "log")
        command = [str(build.resolve() / "irmilld"), "--listen", "127.0.0.1:0", "--db", f"{scratch}/irmill.db", *flags]
        with log.open("wb") as sink, subprocess.Popen(command, stdout=sink, stderr=sink) as process:
            try:
                address = announced_address(process, log)
                with closing(http.client.HTTPConnection(address, timeout=WAIT_SECONDS)) as connection:
                    yield Service(process, connection)
            finally:
                process.terminate()
