"""HTTP exchanges that are tried again with back-off. Each has its own connection, so threads and forks are safe."""
from __future__ import annotations

import functools
import http.client
import itertools
import json
import os
import random
import re
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .errors import NoAnswer, Refused

DEFAULT_SERVER = "http://127.0.0.1:7417"
DEFAULT_RETRIES = 4
CONNECT_S = 10
BUSY_PATIENCE_S = 60
LARGEST_REPLY = 2 << 30
RETRIED_STATUSES = 429, 502, 503, 504
LINES_TYPE = "application/x-ndjson"


class _Unanswered(NoAnswer):
    """Another try may work."""


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    body: bytes
    content_type: str
    route: str  # lets a cluster's front choose the node
    wait_s: float


def _saved_token() -> str | None:
    named = os.environ.get("IRMILL_TOKEN_FILE")
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "irmill", "token")
    return Path(named or usual).read_text("utf-8-sig") if named or usual.exists() else None


@functools.cache
def _tls(ca_file: str | None) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=ca_file)


class Transport:
    def __init__(self, server: str | None, token: str | None, namespace: str | None, ca_file: str | None,
                 retries: int | None) -> None:
        self.server = server or os.environ.get("IRMILL_SERVER") or DEFAULT_SERVER
        self.socket = self.server.removeprefix("unix:") if self.server.startswith("unix:") else None
        address = "localhost" if self.socket else self.server
        self.url = urlsplit(address if "://" in address else f"http://{address}")
        if self.url.scheme not in ("http", "https") or not self.url.hostname or self.url.query or self.url.username:
            raise ValueError("a server's address is a URL without a password or query, HOST:PORT or unix:PATH")
        self.ca_file = ca_file or os.environ.get("IRMILL_CA_FILE") or None
        self.retries = int(os.environ.get("IRMILL_RETRIES") or DEFAULT_RETRIES) if retries is None else retries
        self.headers = {"Accept": "application/json", "User-Agent": "irmill-python"}
        token = token or os.environ.get("IRMILL_TOKEN") or _saved_token()
        if token is not None:
            if not re.fullmatch(r"[!-~]+", token.strip()):
                raise ValueError("a token, or its file, must hold the secret alone")
            self.headers["Authorization"] = f"Bearer {token.strip()}"
        if namespace := namespace or os.environ.get("IRMILL_NAMESPACE"):
            self.headers["Irmill-Namespace"] = namespace

    def replies(self, call: Call) -> Iterator[dict[str, Any]]:
        """Gives a reply's JSON, or a batch's lines. After a broken connection it starts again from the first."""
        began = time.monotonic()
        for tries in itertools.count():
            pause = min(0.1 * 2 ** min(tries, 10), 5) * random.uniform(0.5, 1.25)
            try:
                yield from self._exchange(call)
                return
            except _Unanswered as failure:
                cause, retry_after_s = failure.args
            pause += retry_after_s
            is_patient = time.monotonic() - began + pause <= BUSY_PATIENCE_S if retry_after_s else tries < self.retries
            if not self.retries or not is_patient:
                raise cause
            time.sleep(pause)

    def _connect(self, connection: http.client.HTTPConnection, wait_s: float) -> None:
        if self.socket:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(CONNECT_S)
            connection.sock.connect(self.socket)
        else:
            connection.connect()
        connection.sock.settimeout(wait_s)

    def _send(self, connection: http.client.HTTPConnection, call: Call) -> http.client.HTTPResponse:
        self._connect(connection, call.wait_s)
        headers = {**self.headers, "Content-Type": call.content_type, "Irmill-Route": call.route}
        try:
            connection.request(call.method, self.url.path.rstrip("/") + call.path, call.body, headers)
        except ConnectionError:
            pass  # A refusal may have come before the body's end.
        return connection.getresponse()

    def _exchange(self, call: Call) -> Iterator[dict[str, Any]]:
        host = self.url.netloc
        connection = (http.client.HTTPSConnection(host, timeout=CONNECT_S, context=_tls(self.ca_file))
                      if self.url.scheme == "https" else http.client.HTTPConnection(host, timeout=CONNECT_S))
        try:
            with closing(connection), self._send(connection, call) as response:
                if response.headers.get_content_type() == LINES_TYPE:
                    while (line := response.readline(LARGEST_REPLY)).endswith(b"\n"):
                        yield self._parse(line, response.status)
                else:
                    yield self._whole_reply(response)
        except (OSError, http.client.HTTPException) as error:
            failure = NoAnswer(f"no answer from {self.server}: {error}")
            if isinstance(error, (TimeoutError, ssl.SSLCertVerificationError)):
                raise failure from error
            raise _Unanswered(failure, 0) from error

    def _whole_reply(self, response: http.client.HTTPResponse) -> dict[str, Any]:
        if (response.length or 0) > LARGEST_REPLY:
            raise NoAnswer(f"the reply from {self.server} is larger than {LARGEST_REPLY >> 20} MiB")
        body = response.read(None if response.length else LARGEST_REPLY)
        try:
            reply = self._parse(body, response.status) if body or response.status // 100 != 2 else {}
            if "error" in reply:
                raise Refused(response.status, reply["error"])
            return reply
        except (NoAnswer, Refused) as failure:
            if response.status not in RETRIED_STATUSES:
                raise
            retry_after = response.getheader("Retry-After", "")
            raise _Unanswered(failure, int(retry_after) if retry_after.isdecimal() else 0) from None

    def _parse(self, text: bytes, status: int) -> dict[str, Any]:
        try:
            reply = json.loads(text)
            if isinstance(reply, dict) and ("error" not in reply or isinstance(reply["error"]["code"], str)):
                return reply
        except (ValueError, TypeError, KeyError):
            pass
        raise NoAnswer(f"the reply from {self.server} (HTTP {status}) is not an irmill server's")
