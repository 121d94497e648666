"""A proxy that notes requests, and goes wrong when it is told to."""
import http.client
import http.server
import threading
import time
from collections.abc import Sequence
from typing import Any

from harness import Daemon


class Relay(http.server.ThreadingHTTPServer):
    """Stands before the daemon and notes each request. The first ones get the `faults` instead."""

    def __init__(self, daemon: Daemon, faults: Sequence[int | str] = ()) -> None:
        super().__init__(("127.0.0.1", 0), RelayHandler)
        self.target, self.faults = daemon.address, list(faults)
        self.seen: list[dict[str, Any]] = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class RelayHandler(http.server.BaseHTTPRequestHandler):
    server: Relay
    protocol_version = "HTTP/1.1"

    def log_message(self, format: str, *args: object) -> None:
        pass

    def do_POST(self) -> None:
        self.body, self.time = self.rfile.read(int(self.headers["Content-Length"])), time.monotonic()
        self.server.seen.append({name: getattr(self, name) for name in ("path", "body", "time", "client_address")})
        fault = self.server.faults.pop(0) if self.server.faults else None
        if fault == "drop":
            self.close_connection = True
            return
        own_headers = []
        if isinstance(fault, int):
            status, body = fault, b'{"error": {"code": "queue_full", "message": "busy"}}'
        else:
            onward = http.client.HTTPConnection(self.server.target)
            onward.request("POST", self.path, self.body, dict(self.headers))
            with onward.getresponse() as reply:
                status, body = reply.status, reply.read()
                own_headers = [header for header in reply.getheaders()
                               if header[0].startswith(("Irmill-", "Content-Type"))]
            onward.close()
        self.send_response(status)
        for header in own_headers:
            self.send_header(*header)
        if fault != "unsized":
            self.send_header("Content-Length", str(len(body)))
        if status == 503:
            self.send_header("Retry-After", "1")
        if status == 429:
            self.send_header("Retry-After", "Mon, 01 Jan 2001 00:00:00 GMT")
        self.end_headers()
        self.wfile.write({"cut": body[:-1], "damage": body.replace(b"define", b"DEFINE")}.get(str(fault), body))
        self.close_connection |= fault in ("cut", "unsized")
