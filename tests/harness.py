"""Starts the real daemon on loopback and drives it with curl and the client."""
import atexit
import functools
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
import urllib.parse
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("IRMILL_BUILD", ROOT / "build")).resolve()
RUNTIME = tempfile.TemporaryDirectory(prefix="irmill-test-")  # where clients note that a server is down
atexit.register(RUNTIME.cleanup)
INPUTS = ROOT / "tests" / "inputs"
BUILT = sorted((m[1] for p in BUILD.glob("irmill-worker-*") if (m := re.search(r"-(\d+)$", p.name))), reverse=True)
# `make test-toolchains` names them all.
VERSIONS = [llvm for llvm in BUILT if llvm in os.environ.get("IRMILL_TEST_LLVM", "22 19 14").split()] or BUILT[:1]
os.environ["PATH"] += f"{os.pathsep}{BUILD / 'stock'}"


@functools.cache
def tested_workers() -> Path:
    """A folder with the programs of BUILD, less those of the LLVMs that are not under test."""
    folder = Path(RUNTIME.name, "workers")
    folder.mkdir()
    for program in (*BUILD.glob("irmill-*"), *BUILD.glob("llvm-reduce-*")):
        if program.name.rpartition("-")[2] not in set(BUILT) - set(VERSIONS):
            (folder / program.name).symlink_to(program)
    return folder


def stock_folder(llvm: str) -> Path:
    """Where that LLVM's own tools have their plain names."""
    return Path(shutil.which(f"opt-{llvm}") or f"/usr/lib/llvm-{llvm}/bin/opt").resolve().parent


def clang_for(llvm: str) -> str:
    """The newest clang whose IR that LLVM reads."""
    return next(name for major in range(int(llvm), 13, -1) if shutil.which(name := f"clang-{major}"))


def read_input(name: str) -> bytes:
    return (INPUTS / name).read_bytes()


def wait_until(condition, what, seconds=30):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting until {what}")
        time.sleep(0.01)
    return value


def children_of(pid: int) -> list[int]:
    """The ids of a process's children, whichever of its threads started them."""
    listing = subprocess.run(["ps", "-o", "pid=", "--ppid", str(pid)], capture_output=True, check=False).stdout
    return [int(child) for child in listing.split()]


def clean_environment(**extra):
    """The caller's own irmill settings must not reach a test."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("IRMILL")}
    folders = {"XDG_RUNTIME_DIR": RUNTIME.name, "XDG_CONFIG_HOME": RUNTIME.name, "XDG_STATE_HOME": RUNTIME.name}
    return {**inherited, "IRMILL_AUTOSTART": "0", **folders, **extra}


def with_defaults(flags, **defaults):
    """The daemon refuses two values for one flag, so a default is added only where `flags` has none."""
    given = {str(flag).split("=")[0] for flag in flags}
    return [*(f"--{name}={value}" for name, value in defaults.items() if f"--{name}" not in given), *flags]


def stock(*command: str | Path, stdin: bytes = b"") -> bytes:
    """What one of LLVM's own tools prints. It must succeed."""
    return subprocess.run(command, input=stdin, capture_output=True, timeout=120, check=True).stdout


@dataclass
class Reply:
    status: int
    headers: dict  # by lower-case name
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def curl(url, *options, body=None):
    command = ["curl", "-sS", "--globoff", "--noproxy", "*", "--max-time", "120", *options, url]
    command += ["--write-out", "%{stderr}%{http_code} %{header_json}"]
    if body is not None:
        command += ["--data-binary", "@-"]
    done = subprocess.run(command, input=body or b"", capture_output=True, check=False)
    if done.returncode:
        raise ConnectionError(done.stderr.decode())
    status, headers = done.stderr.decode().split(" ", 1)
    return Reply(int(status), {name: values[-1] for name, values in json.loads(headers).items()}, done.stdout)


class Daemon:
    """A daemon on a port of its own choosing, with its database and log in a scratch folder."""

    def __init__(self, *flags, program=BUILD / "irmilld", environment=None) -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="irmill-test-")
        self.folder = Path(self.scratch.name)
        self.db = self.folder / "irmill.db"
        self.log = self.folder / "log"
        self.program, self.flags, self.environment = program, flags, environment or {}
        self.address = "127.0.0.1:0"
        self.start()

    def start(self):
        """Also starts a stopped daemon again, on the same port and database."""
        with self.log.open("wb") as log:
            command = [self.program, *with_defaults(self.flags, listen=self.address, db=self.db)]
            environment = clean_environment(**self.environment)
            if VERSIONS != BUILT and self.program == BUILD / "irmilld":
                environment.setdefault("IRMILLD_WORKER_DIR", str(tested_workers()))
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment)
        self.url = wait_until(self._announced_url, "the daemon listens")[1]
        self.address = urllib.parse.urlsplit(self.url).netloc or self.address

    def _announced_url(self):
        if self.process.poll() is not None:
            raise AssertionError(f"the daemon exited with {self.process.returncode}:\n{self.log_text()}")
        return re.search(r"listening on (\S+)\s", self.log_text())

    def log_text(self):
        return self.log.read_text(errors="replace")

    def stop(self):
        """A sanitizer's report changes the exit status, so every test checks for one here."""
        if self.process.returncode is None:
            self.process.terminate()
            try:
                status = self.process.wait(60)
            finally:
                self.kill()
            assert status == 0, f"the daemon exited with {status}:\n{self.log_text()[-8000:]}"

    def freeze(self):
        """Waits for the stop, since other threads serve on until one has taken the signal."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        with self.scratch:
            self.stop()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def request(self, path: str, *options: str, body: bytes | None = None) -> Reply:
        return curl(self.url + path, *options, body=body)

    def post_json(self, path, value, *options):
        return self.request(path, "-H", "Content-Type: application/json", *options, body=json.dumps(value).encode())

    def upload(self, module, *options, **fields):
        """POST /v1/compile in its raw form."""
        body = module.encode() if isinstance(module, str) else module
        return self.request(f"/v1/compile?{urllib.parse.urlencode(fields, doseq=True)}", *options, body=body)

    def put_file(self, content, *options, query=""):
        path = f"/v1/files/{hashlib.sha256(content).hexdigest()}{query}"
        return self.request(path, "-X", "PUT", *options, body=content)

    def compile(self, module, **fields):
        """The reply's JSON, be it a result or a refusal."""
        return self.upload(module, **fields).json

    def output(self, module, **fields):
        """The bare output of a request that must succeed."""
        reply = self.upload(module, "-H", "Accept: application/octet-stream", **fields)
        assert reply.status == 200, reply.body.decode(errors="replace")
        return reply.body

    def metric(self, name):
        """The sum over the series of this name, or whose name and labels start so."""
        starts = name if "{" in name else (name + " ", name + "{")
        lines = self.request("/metrics").body.decode().splitlines()
        return sum(float(line.rsplit(" ", 1)[1]) for line in lines if line.startswith(starts))

    def client(self, *arguments, stdin=b"", cwd=None, **environment):
        environment = clean_environment(**{"IRMILL_SERVER": self.url, **environment})
        command = [BUILD / "irmill", *arguments]
        return subprocess.run(
            command, input=stdin, capture_output=True, cwd=cwd, env=environment, timeout=300, check=False
        )


class DaemonTest(unittest.TestCase):
    """The tests of one class share a daemon, started with `flags`."""

    daemon: Daemon
    flags = ()
    maxDiff = 4000

    @classmethod
    def setUpClass(cls):
        cls.daemon = cls.enterClassContext(Daemon(*cls.flags))

    def scratch(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory(prefix="irmill-test-")))
