"""What the tests of the daemon share: small modules, and requests that stay open."""
# mypy: allow-untyped-calls
import http.client
import itertools
import subprocess
import urllib.parse
from pathlib import Path

from harness import with_defaults

_numbers = itertools.count()


def new_module(padding: str = "") -> bytes:
    """A valid module that no daemon of this process has seen. `padding` reaches its output."""
    data = f'@data = constant [{len(padding)} x i8] c"{padding}"\n' if padding else ""
    return f"{data}define i32 @f() {{\n  ret i32 {next(_numbers)}\n}}\n".encode()


def send_compile(address: str, module: bytes, **fields: object) -> http.client.HTTPConnection:
    """Sends a raw request, and leaves its reply unread."""
    connection = http.client.HTTPConnection(address, timeout=60)
    connection.request("POST", f"/v1/compile?{urllib.parse.urlencode(fields)}", module)
    return connection


def refusal_at_start(program: Path, db: Path, *flags: str) -> tuple[int, str]:
    """The exit status and message of a daemon that must not start."""
    command = [str(program), *with_defaults(flags, listen="127.0.0.1:0", db=db)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30, check=False)
    return done.returncode, done.stderr
