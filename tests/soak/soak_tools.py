"""What the soak tests share: a client that keeps its connection, modules with known outputs, and a look at /proc."""
import http.client
import itertools
import json
import os
import re
import tempfile
import urllib.parse
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from harness import BUILD, VERSIONS, Daemon, children_of, read_input, stock

NEWEST = BUILD / f"irmill-worker-{VERSIONS[0]}"
X86 = "x86_64-unknown-linux-gnu"
OPTIMISE = {"passes": "default<O2>", "triple": X86}
CRASH = {"passes": "trigger-crash-module"}
SLOW = read_input("x86-aggregate-slow.ll")
MARK = b"100000001"
numbers = itertools.count(int(MARK))


def module_with(number: int, padding: int = 0) -> bytes:
    return read_input("loop.ll") + b"@number = global i32 %d\n@padding = global [%d x i8] c\"%s\"\n" % (
        number, padding + 1, b"x" * (padding + 1))


@cache
def stock_output(padding: int) -> bytes:
    command = f"opt-{VERSIONS[0]}", "-S", "-passes=default<O2>", f"-mtriple={X86}"
    return stock(*command, stdin=module_with(int(MARK), padding))


def right_output(number: int, padding: int = 0) -> str:
    """What opt makes of `module_with` under OPTIMISE."""
    return stock_output(padding).replace(MARK, b"%d" % number).decode()


@contextmanager
def lone_daemon(*flags: str, **options: object) -> Iterator[Any]:
    """A daemon with only the newest LLVM, which starts sooner."""
    with tempfile.TemporaryDirectory(prefix="irmill-test-") as folder:
        Path(folder, NEWEST.name).symlink_to(NEWEST)
        with Daemon("--worker-dir", folder, *flags, **options) as daemon:
            yield daemon


class Client(http.client.HTTPConnection):
    def __init__(self, address: str) -> None:
        super().__init__(address, timeout=120)

    def reply(self) -> tuple[int, Any]:
        response = self.getresponse()
        return response.status, json.load(response)

    def get(self, path: str) -> tuple[int, Any]:
        self.request("GET", path)
        return self.reply()

    def send_compile(self, module: bytes, **fields: object) -> None:
        self.request("POST", f"/v1/compile?{urllib.parse.urlencode(fields)}", module)

    def compile(self, module: bytes, **fields: object) -> Any:
        self.send_compile(module, **fields)
        return self.reply()[1]

    def send_json(self, path: str, value: object) -> None:
        self.request("POST", path, json.dumps(value), {"Content-Type": "application/json"})


def status_of(pid: int, name: str) -> str:
    """A value in /proc/PID/status; empty if the process is gone."""
    try:
        found = re.search(rf"^{name}:\s*(\S+)", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE)
    except (FileNotFoundError, ProcessLookupError):
        return ""
    return found[1] if found else ""


def megabytes(pid: int, name: str) -> float:
    return int(status_of(pid, name)) / 1024


def is_sanitized(pid: int) -> bool:
    """A sanitizer's own memory hides the program's."""
    return bool(re.search(r"lib[at]san", Path(f"/proc/{pid}/maps").read_text()))


def descriptors_of(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))


def workers_and_jobs(pid: int) -> tuple[list[int], list[int]]:
    workers = children_of(pid)
    return workers, [job for worker in workers for job in children_of(worker)]
