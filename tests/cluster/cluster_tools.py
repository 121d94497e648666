"""The real HAProxy with the configuration that we ship, in front of real daemons."""
import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import urllib.parse
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent.parent
HAPROXY = shutil.which("haproxy", path=f"{os.defpath}:/usr/sbin:/usr/local/sbin") or "haproxy"


class Front:
    """Its socket outlives each HAProxy, so the address stays when the list of nodes changes."""

    def __init__(self, stack: ExitStack) -> None:
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="irmill-test-")))
        shutil.copytree(ROOT / "deploy" / "haproxy", self.folder, dirs_exist_ok=True)
        self.listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.url = f"http://{self.address}"
        self.running = stack.enter_context(ExitStack())

    def serve(self, servers: list[str], **environment: str) -> int:
        self.running.close()
        nodes = self.folder / "nodes.cfg"
        kept = re.sub(r"(?m)^ *server .*\n", "", nodes.read_text())
        nodes.write_text(kept + "".join(f"    server {server}\n" for server in servers))
        fd = self.listener.fileno()
        environment["IRMILL_FRONT"] = f"fd@{fd}"
        process = subprocess.Popen([HAPROXY, "-f", self.folder], env=environment, pass_fds=[fd])
        self.running.enter_context(process)
        self.running.callback(process.kill)
        return process.pid

    @contextmanager
    def sending(self, module: bytes, **fields: object) -> Iterator[http.client.HTTPConnection]:
        """A raw request with no Irmill-Route, whose reply is still unread."""
        with closing(http.client.HTTPConnection(self.address, timeout=60)) as connection:
            connection.request("POST", f"/v1/compile?{urllib.parse.urlencode(fields)}", module)
            yield connection

    def compile(self, module: bytes, **fields: object) -> Any:
        with self.sending(module, **fields) as connection:
            return json.load(connection.getresponse())
