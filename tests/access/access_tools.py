"""A daemon with tokens, and requests in somebody's name."""
# mypy: allow-untyped-calls
import hashlib
import http.client
import itertools
import json
import signal
import subprocess
import tempfile
import urllib.parse
from pathlib import Path
from typing import Any

from harness import BUILD, Daemon, Reply, clean_environment, wait_until, with_defaults

TOKENS = {"alice": "compile 4", "bob": "compile 4", "root": "admin 4", "farm": "compile 1",
          "ann": "compile 4 team", "ben": "compile 4 team"}
_numbers = itertools.count()


def secret(name: str) -> str:
    return f"secret-of-{name}-0123456789"


def bearer(name: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {secret(name)}"} if name else {}


def new_module() -> bytes:
    return f"define i32 @f() {{\n  ret i32 {next(_numbers)}\n}}\n".encode()


def tokens_text(tokens: dict[str, str]) -> str:
    """Bob's secret is given by its digest."""
    hashed = {"bob": "sha256:" + hashlib.sha256(secret("bob").encode()).hexdigest()}
    return "".join(f"{name}\t{rest}  {hashed.get(name, secret(name))}\n" for name, rest in tokens.items())


class Guarded(Daemon):
    def __init__(self, *flags: str) -> None:
        self.settings = tempfile.TemporaryDirectory(prefix="irmill-test-")
        self.tokens = Path(self.settings.name) / "clés du serveur"
        self.tokens.write_bytes(("\ufeff# The team\n\n" + tokens_text(TOKENS)).replace("\n", "\r\n").encode())
        super().__init__("--tokens", self.tokens, *flags)

    def close(self) -> None:
        with self.settings:
            super().close()

    def reload(self, text: str, logged: str) -> None:
        self.tokens.write_text(text)
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: logged in self.log_text(), f"the log says {logged}")

    def send(self, name: str | None, route: str, body: Any = None, headers: Any = ()) -> http.client.HTTPConnection:
        """Leaves the reply unread. A body that is not bytes goes as JSON."""
        headers = {**bearer(name), **dict(headers)}
        if isinstance(body, dict):
            body, headers["Content-Type"] = json.dumps(body).encode(), "application/json"
        connection = http.client.HTTPConnection(self.address, timeout=60)
        method, target = route.split()
        connection.request(method, target, body, headers)
        return connection

    def ask(self, name: str | None, route: str, body: Any = None, headers: Any = ()) -> Reply:
        return receive(self.send(name, route, body, headers))

    def compile_as(self, name: str | None, module: bytes, **fields: object) -> Any:
        return self.ask(name, f"POST /v1/compile?{urllib.parse.urlencode(fields)}", module).json

    def crash_as(self, name: str | None) -> Any:
        return self.compile_as(name, new_module(), passes="trigger-crash-module")["crash"]["id"]


def complaint(folder: Path, *flags: str) -> str:
    """What a daemon that must not start says."""
    command = [str(BUILD / "irmilld"), *with_defaults(flags, listen="127.0.0.1:0", db=folder / "db")]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30, env=clean_environment(), check=False)
    assert done.returncode in (1, 2), done.stderr
    return done.stderr


def receive(connection: http.client.HTTPConnection) -> Reply:
    response = connection.getresponse()
    reply = Reply(response.status, {name.lower(): value for name, value in response.getheaders()}, response.read())
    connection.close()
    return reply


def refusal(reply: Reply) -> tuple[int, str]:
    return reply.status, reply.json["error"]["code"]
