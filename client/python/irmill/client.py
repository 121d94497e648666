"""Requests to one server, with the uploads that they need."""
from __future__ import annotations

import base64
import json
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from .errors import CompileError, CompilerCrash, Error, JobFailed, NoAnswer, Refused
from .request import Fields, Source, Upload, Value, query, sha256
from .results import Check, Result
from .transport import BUSY_PATIENCE_S, Call, Transport

GRACE_S = 600  # on top of a job's own limit, for the queue and the transfers
LONGEST_PATH = 6000  # servers and proxies limit the request line
MOST_ROUNDS = 6  # without progress: files can be evicted between an upload and its request
MOST_VARIANTS = 4096  # of one request; more take several
JSON, BYTES = "application/json", "application/octet-stream"


@dataclass(frozen=True)
class Variant:
    """How one variant of a batch ended."""

    index: int
    label: str | None
    outcome: Result | Error

    @property
    def error(self) -> Error | None:
        return self.outcome if isinstance(self.outcome, Error) else None

    def result(self) -> Result:
        """Raises what `compile` would have raised."""
        if isinstance(self.outcome, Error):
            raise self.outcome
        return self.outcome


def _take_bytes(described: dict[str, Any]) -> bytes:
    text, encoded = described.pop("text", None), described.pop("base64", "")
    contents = base64.b64decode(encoded) if text is None else str(text).encode()
    if sha256(contents) != described.get("sha256"):
        raise NoAnswer("an output was damaged on its way: it does not match its digest")
    return contents


def _outcome(reply: dict[str, Any]) -> Result | JobFailed:
    status = reply.get("status")
    if status not in ("ok", "error", "crash", "timeout", "memory"):
        raise NoAnswer("the server's reply is not the result of a job")
    output = _take_bytes(reply.get("output", {})) if status == "ok" else b""
    result = Result(output, {artifact["name"]: _take_bytes(artifact) for artifact in reply.get("artifacts", [])}, reply)
    return result if status == "ok" else CompileError(result) if status == "error" else CompilerCrash(result)


class Client:
    """What is not given comes from the variables and token file of the `irmill` command, at the time of each call.

    Keyword arguments of its methods are the fields of the HTTP API, with `with_` for `with`.
    """

    def __init__(self, server: str | None = None, *, token: str | None = None, namespace: str | None = None,
                 ca_file: str | None = None, retries: int | None = None, wait_s: float | None = None) -> None:
        self._settings = server, token, namespace, ca_file, retries
        self._wait_s = wait_s

    def compile(self, module: Source, *, passes: str | None = None, cpu: str | list[str] | None = None,
                emit: str | None = None, files: Mapping[str, Source] | None = None, **fields: Value) -> Result:
        """Raises CompileError or CompilerCrash if the job fails, and Refused or NoAnswer if none ran."""
        return self._job("compile", module, dict(fields, passes=passes, cpu=cpu, emit=emit, files=files))

    def run(self, module: Source, **fields: Value) -> dict[str, Any]:
        """Interprets the module, and gives the report, whose "outcome" says how the program ended."""
        return dict(self._job("run", module, fields).reports["run"])

    def check(self, module: Source, **fields: Value) -> Check:
        """Compares what the module does before and after its passes."""
        result = self._job("check", module, fields)
        return Check(result.reports["check"]["verdict"], result.reports["check"], result)

    def batch(self, module: Source, variants: Iterable[Mapping[str, Value]], **shared: Value) -> Iterator[Variant]:
        """Gives each variant once, as it ends. Its fields replace the shared ones, and it may have a "label".

        Closing the iterator cancels those that are left.
        """
        upload, transport = Upload(module), Transport(*self._settings)
        fields = upload.shared_fields(shared)
        left = dict(enumerate(map(upload.fields, variants)))
        sends_module = not all(upload.can_wait({**fields, **variant}) for variant in left.values())
        idle_rounds, idle_since = 0, time.monotonic()
        while left:
            sent = list(left)[:MOST_VARIANTS]
            member = upload.as_member() if sends_module else {"input_sha256": upload.digest}
            body = json.dumps({**fields, **member, "variants": [left[index] for index in sent]}, ensure_ascii=False)
            wait_s = max(self._wait_for({**fields, **left[index]}) for index in sent)
            put_off: list[Refused] = []
            for line in transport.replies(Call("POST", "/v1/batch", body.encode(), JSON, upload.digest, wait_s)):
                if line.get("index") not in range(len(sent)):
                    raise NoAnswer("the server's reply is not that of a batch")
                index = sent[line.pop("index")]
                outcome = Refused(line["http_status"], line["error"]) if "error" in line else _outcome(line)
                if isinstance(outcome, Refused) and (_is_busy(outcome) or _asks_for_bytes(outcome, sends_module)):
                    put_off.append(outcome)
                elif left.pop(index, None) is not None:
                    idle_rounds, idle_since = 0, time.monotonic()
                    yield Variant(index, line.get("label"), outcome)
            sends_module |= any(refusal.code == "not_cached" for refusal in put_off)
            self._send_files(transport, upload, put_off)
            if busy := next(filter(_is_busy, put_off), None):
                if not transport.retries or time.monotonic() - idle_since > BUSY_PATIENCE_S:
                    raise busy
                time.sleep(1)
            elif (idle_rounds := idle_rounds + 1) > MOST_ROUNDS:
                raise put_off[0] if put_off else NoAnswer("the server's replies keep ending before the batch does")

    def _wait_for(self, fields: Fields) -> float:
        timeout_ms = fields.get("timeout_ms")
        return self._wait_s or GRACE_S + (timeout_ms / 1000 if isinstance(timeout_ms, int) else 0)

    def _call(self, action: str, upload: Upload, fields: Fields, sends_module: bool) -> Call:
        named = fields if sends_module else {**fields, "input_sha256": upload.digest}
        path, body, content_type = f"/v1/{action}?{query(named)}", upload.module if sends_module else b"", BYTES
        if len(path) > LONGEST_PATH:
            whole = {**named, **upload.as_member()} if sends_module else named
            path, body, content_type = f"/v1/{action}", json.dumps(whole, ensure_ascii=False).encode(), JSON
        return Call("POST", path, body, content_type, upload.digest, self._wait_for(fields))

    def _job(self, action: str, module: Source, values: Mapping[str, Any]) -> Result:
        upload, transport = Upload(module), Transport(*self._settings)
        fields = upload.shared_fields(values)
        sends_module = not upload.can_wait(fields)
        for _ in range(MOST_ROUNDS):
            try:
                replies = list(transport.replies(self._call(action, upload, fields, sends_module)))
                return Variant(0, None, _outcome(replies[0] if replies else {})).result()
            except Refused as refusal:
                if not _asks_for_bytes(refusal, sends_module):
                    raise
                sends_module |= refusal.code == "not_cached"
                self._send_files(transport, upload, [refusal])
        raise NoAnswer("the server still lacks files after several uploads; its cache may be too small for them all")

    def _send_files(self, transport: Transport, upload: Upload, refusals: list[Refused]) -> None:
        wanted = {digest: refusal.error.get("node", "") for refusal in refusals if refusal.code == "missing_files"
                  for digest in refusal.error.get("missing", []) if digest in upload.files}
        for digest, node in wanted.items():
            path = f"/v1/files/{digest}" + (f"?node={quote(node, safe='')}" if node else "")
            list(transport.replies(Call("PUT", path, upload.files[digest], BYTES, upload.digest, self._wait_for({}))))


def _is_busy(refusal: Refused) -> bool:
    return refusal.http_status in (429, 503)


def _asks_for_bytes(refusal: Refused, has_module: bool) -> bool:
    return refusal.code == "missing_files" or (refusal.code == "not_cached" and not has_module)
