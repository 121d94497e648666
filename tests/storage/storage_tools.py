"""What the tests of storage share: a daemon on a given file, and one thing of each kind for it to keep."""
# mypy: allow-untyped-calls
import http.client
import json
import shutil
import sqlite3
import urllib.parse
from contextlib import closing
from pathlib import Path
from typing import Any

import harness

SAMPLES = Path(__file__).resolve().parent / "samples"
KEEP_OLD_CRASHES = "--crash-days", "36500"


class StoringDaemon(harness.Daemon):
    """Uses the database `db`, and is asked without curl, since these tests ask often."""

    def __init__(self, db: Path, *flags: str, **options: Any) -> None:
        self.given_db = db
        super().__init__("--workers", "1", "--links-per-minute", "100000", *KEEP_OLD_CRASHES, *flags, **options)

    def start(self) -> None:
        self.db = self.given_db
        super().start()

    def ask(self, path: str, body: bytes | None = None, **headers: str) -> Any:
        with closing(http.client.HTTPConnection(self.address, timeout=280)) as connection:
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request("GET" if body is None else "POST", path, body, named)
            reply = connection.getresponse()
            received = {name.lower(): value for name, value in reply.getheaders()}
            return harness.Reply(reply.status, received, reply.read())

    def request(self, path: str, *options: str, body: bytes | None = None) -> Any:
        return super().request(path, *options, body=body) if options else self.ask(path, body)

    def add_link(self, text: str) -> Any:
        return self.ask("/v1/links", json.dumps({"ir": text}).encode(), Content_Type="application/json")

    def add_crash(self, text: str) -> Any:
        return self.compile(f"; {text}\n", passes="trigger-crash-module")["crash"]

    def bare_output(self, module: bytes, **fields: str) -> Any:
        return self.ask(f"/v1/compile?{urllib.parse.urlencode(fields)}", module, Accept="application/octet-stream")

    def settle(self) -> None:
        harness.wait_until(lambda: self.metric("irmill_cache_unwritten") == 0, "the cache is written", 120)

    def is_writable(self) -> bool:
        writable: bool = self.ask("/v1/stats").json["database"]["writable"]
        assert self.metric("irmill_database_writable") == writable
        return writable


def returning(number: int) -> str:
    """A module that is its own output, but for the two lines of a header."""
    return f"define i32 @f() {{\n  ret i32 {number}\n}}\n"


def sql(db: Path, statement: str, *parameters: object) -> list[Any]:
    with closing(sqlite3.connect(db)) as connection, connection:
        return connection.execute(statement, parameters).fetchall()


def copy_sample(db: Path, name: str = "format-3") -> dict[str, Any]:
    """Puts a sample at `db`. Returns what each path must give: JSON, or the hex of other bytes."""
    shutil.copyfile(SAMPLES / f"{name}.db", db)
    replies: dict[str, Any] = json.loads((SAMPLES / f"{name}.json").read_text())
    return replies


def content_of(reply: Any) -> Any:
    return reply.json if reply.headers["content-type"].startswith("application/json") else reply.body.hex()


def is_within(old: Any, new: Any) -> bool:
    """A later release may add members to a reply, and may change nothing else."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(name in new and is_within(value, new[name]) for name, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return bool(old == new)
