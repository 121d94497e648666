"""A daemon with tokens, and requests in somebody's name."""
import hashlib
import http.client
import itertools
import json
import signal
import subprocess
import tempfile
import urllib.parse
from pathlib import Path

from harness import BUILD, Daemon, Reply, clean_environment, wait_until

TOKENS = {"alice": "compile 4", "bob": "compile 4", "root": "admin 4", "farm": "compile 1",
          "ann": "compile 4 team", "ben": "compile 4 team"}
_numbers = itertools.count()


def secret(name):
    return f"secret-of-{name}-0123456789"


def bearer(name):
    return {"Authorization": f"Bearer {secret(name)}"} if name else {}


def new_module():
    return f"define i32 @f() {{\n  ret i32 {next(_numbers)}\n}}\n".encode()


def tokens_text(tokens):
    """Bob's secret is given by its digest."""
    hashed = {"bob": "sha256:" + hashlib.sha256(secret("bob").encode()).hexdigest()}
    return "".join(f"{name}\t{rest}  {hashed.get(name, secret(name))}\n" for name, rest in tokens.items())


class Guarded(Daemon):
    def __init__(self, *flags):
        self.settings = tempfile.TemporaryDirectory(prefix="irmill-test-")
        self.tokens = Path(self.settings.name) / "clés du serveur"
        self.tokens.write_bytes(("\ufeff# The team\n\n" + tokens_text(TOKENS)).replace("\n", "\r\n").encode())
        super().__init__("--tokens", self.tokens, *flags)

    def close(self):
        with self.settings:
            super().close()

    def reload(self, text, logged):
        self.tokens.write_text(text)
        self.process.send_signal(signal.SIGHUP)
        wait_until(lambda: logged in self.log_text(), f"the log says {logged}")

    def send(self, name, route, body=None, headers=()):
        """Leaves the reply unread. A body that is not bytes goes as JSON."""
        headers = {**bearer(name), **dict(headers)}
        if isinstance(body, dict):
            body, headers["Content-Type"] = json.dumps(body).encode(), "application/json"
        connection = http.client.HTTPConnection(self.address, timeout=60)
        connection.request(*route.split(), body, headers)
        return connection

    def ask(self, name, route, body=None, headers=()):
        return receive(self.send(name, route, body, headers))

    def compile_as(self, name, module, **fields):
        return self.ask(name, f"POST /v1/compile?{urllib.parse.urlencode(fields)}", module).json

    def crash_as(self, name):
        return self.compile_as(name, new_module(), passes="trigger-crash-module")["crash"]["id"]


def complaint(folder, *flags):
    """What a daemon that must not start says."""
    command = [BUILD / "irmilld", "--listen", "127.0.0.1:0", "--db", folder / "db", *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30, env=clean_environment(), check=False)
    assert done.returncode in (1, 2), done.stderr
    return done.stderr


def receive(connection):
    response = connection.getresponse()
    reply = Reply(response.status, {name.lower(): value for name, value in response.getheaders()}, response.read())
    connection.close()
    return reply


def refusal(reply):
    return reply.status, reply.json["error"]["code"]
