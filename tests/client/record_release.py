"""Records what the released client sent and what the released daemon answered, for test_released_requests.py.

With a build of that release: IRMILL_BUILD=DIR PYTHONPATH=tests python3 tests/client/record_release.py
"""
# mypy: allow-untyped-calls
import base64
import hashlib
import http.server
import json
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness import BUILD, Daemon, Reply
from released_commands import COMMANDS, RECORDING, run_line

LONGEST_TEXT = 100
Exchange = dict[str, Any]


def outline(value: Any) -> Any:
    """Keeps the members of objects, but only the start of lists and texts."""
    if isinstance(value, dict):
        return {name: outline(member) for name, member in value.items()}
    if isinstance(value, list):
        return [outline(item) for item in value[:1]]
    return value[:LONGEST_TEXT] if isinstance(value, str) else value


def send(daemon: Daemon, request: Exchange) -> Reply:
    headers = [word for name, value in request["headers"].items() for word in ("-H", f"{name}: {value}")]
    reply: Reply = daemon.request(request["path"], "--http1.0", "-X", request["method"], *headers,
                                  body=base64.b64decode(request["body"]) if request["method"] == "POST" else None)
    return reply


def describe(reply: Reply) -> Exchange:
    is_json = reply.headers["content-type"].startswith("application/json")
    headers = {name: value for name, value in reply.headers.items() if name.startswith(("irmill-", "content-type"))}
    described: Exchange = {"status": reply.status, "headers": headers}
    if is_json:
        described["json"] = outline(reply.json)
    elif "gzip" not in headers["content-type"]:  # a bundle holds its id and its time
        described["sha256"] = hashlib.sha256(reply.body).hexdigest()
    return described


def relay_to(daemon: Daemon, note: Callable[[Exchange, Reply], None]) -> http.server.HTTPServer:
    class Relay(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            headers = {name: value for name, value in self.headers.items()
                       if name not in ("Host", "Connection", "Content-Length")}
            request = {"method": self.command, "path": self.path, "headers": headers,
                       "body": base64.b64encode(body).decode()}
            reply = send(daemon, request)
            note(request, reply)
            self.send_response_only(reply.status)
            for name, value in reply.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body)

        do_POST = do_GET

    return http.server.HTTPServer(("127.0.0.1", 0), Relay)


def main() -> None:
    exchanges: list[Exchange] = []
    lines: list[str] = []

    def note(request: Exchange, reply: Reply) -> None:
        described = describe(reply)
        if request["method"] != "GET" or described.get("json", {}).get("state") != "running":
            exchanges.append({"command": lines[-1], "request": request, "reply": described})

    with Daemon() as daemon, relay_to(daemon, note) as relay, tempfile.TemporaryDirectory() as folder:
        def run(status: int, line: str) -> bytes:
            lines.append(line)
            done = run_line(BUILD / "irmill", line, f"http://127.0.0.1:{relay.server_port}", Path(folder))
            assert done.returncode == status, done.stderr
            return done.stdout

        threading.Thread(target=relay.serve_forever, daemon=True).start()
        crash = json.loads(run(3, "compile --json --passes sroa,trigger-crash-function m.ll"))["crash"]["id"]
        run(0, "crashes")
        run(0, f"crashes {crash} --bundle crash.tar.gz --input input.ll")
        run(3, f"replay {crash} crash.tar.gz")
        run(0, f"reduce --crash {crash} -o small.ll")
        for status, line, _ in COMMANDS:
            run(status, line)
        run(0, "stats")
    RECORDING.write_text("".join(json.dumps(exchange) + "\n" for exchange in exchanges))


if __name__ == "__main__":
    main()
