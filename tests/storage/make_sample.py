"""Writes samples/format-N.db for today's schema, and beside it the replies that it must give for ever.

Run it once for each new schema: PYTHONPATH=tests python3 tests/storage/make_sample.py
"""
# mypy: allow-untyped-calls
import json
import sys
import tempfile
from pathlib import Path

from storage_tools import SAMPLES, StoringDaemon, content_of, returning, sql

FOLDABLE = "define i32 @f(i32 %x) {\n  %y = add i32 %x, 0\n  ret i32 %y\n}\n"


def fill(daemon: StoringDaemon) -> list[str]:
    """Returns the paths of all that was stored."""
    code = daemon.compile(returning(1), emit="obj", triple="x86_64-unknown-linux-gnu")["url"]
    traced = daemon.compile(FOLDABLE, passes="instcombine", trace="true")["url"]
    paths = [code, f"{code}/output", traced, f"{traced}/trace/0", daemon.compile("not IR")["url"]]
    for text in "first", "second":
        crash = daemon.add_crash(text)["url"]
        paths += [crash, f"{crash}/input", daemon.add_link(f"; the {text} café").json["url"]]
    request = {"ir": "", "passes": "trigger-crash-module", "files": {"a/é": {"text": "kept"}, "b": {"base64": "/wA="}}}
    crash = daemon.post_json("/v1/compile", request).json["crash"]["url"]
    for owner in crash, daemon.post_json("/v1/links", request).json["url"]:
        paths += [owner, *(f"{owner}/files/{file['sha256']}" for file in daemon.ask(crash).json["files"])]
    return [*paths, "/v1/crashes"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        db = Path(folder, "irmill.db")
        with StoringDaemon(db) as daemon:
            replies = {path: content_of(daemon.ask(path)) for path in fill(daemon)}
        sample = SAMPLES / f"format-{sql(db, 'PRAGMA user_version')[0][0]}.db"
        if sample.exists():
            sys.exit(f"{sample} exists, and a sample is never replaced")
        sample.write_bytes(db.read_bytes())
        sample.with_suffix(".json").write_text(json.dumps(replies, indent=1) + "\n")


if __name__ == "__main__":
    main()
