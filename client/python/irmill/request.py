"""From Python's values to a request's fields, files and module."""
from __future__ import annotations

import base64
import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Union
from urllib.parse import quote, urlencode

# A string is always contents, never a path.
Source = Union[str, bytes, bytearray, memoryview, "os.PathLike[str]"]
Value = Union[None, str, int, Sequence[str], Mapping[str, Union[Source, int]]]
Fields = dict[str, Any]

LISTS = {"with", "link", "plugins", "load", "llvm_args", "cc1", "kernel_attributes"}
NUMERIC_NAMES = {"llvm", "ptx_version", "codegen_opt_level"}  # strings in JSON
SMALLEST_ASKED_BY_DIGEST = 64 * 1024


def sha256(contents: bytes) -> str:
    return hashlib.sha256(contents).hexdigest()


def read(source: Source) -> bytes:
    if isinstance(source, os.PathLike):
        return Path(source).read_bytes()
    return source.encode() if isinstance(source, str) else bytes(memoryview(source))


class Upload:
    """A module, and the files of the requests for it, by digest."""

    def __init__(self, module: Source) -> None:
        self.module = read(module)
        self.digest = sha256(self.module)
        self.default_name = os.fspath(module) if isinstance(module, os.PathLike) else None
        self.files: dict[str, bytes] = {}

    def fields(self, values: Mapping[str, Any]) -> Fields:
        return {name.rstrip("_"): self._field(name.rstrip("_"), value) for name, value in values.items()}

    def shared_fields(self, values: Mapping[str, Any]) -> Fields:
        named = {**values, "name": values.get("name") or self.default_name}
        return self.fields({name: value for name, value in named.items() if value is not None})

    def can_wait(self, fields: Fields) -> bool:
        """Whether to ask by the module's digest first."""
        uses_cache = fields.get("cache") in (None, "use") and not fields.get("fresh_worker")
        return uses_cache and len(self.module) >= SMALLEST_ASKED_BY_DIGEST

    def as_member(self) -> Fields:
        try:
            if b"\0" not in self.module:
                return {"ir": self.module.decode()}
        except UnicodeDecodeError:
            pass
        return {"bitcode": base64.b64encode(self.module).decode()}

    def _field(self, name: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            if name == "files":
                return {file: {"sha256": self._keep(source)} for file, source in value.items()}
            if name != "kernel_attributes":
                raise TypeError(f"{name} cannot be a mapping")
            return [f"{attribute}={setting}" for attribute, setting in value.items()]
        if isinstance(value, str) and name in LISTS:
            return [value]
        if isinstance(value, (list, tuple)):
            return ",".join(value) if name in ("cpu", "features", "passes") else list(value)
        if value is not None and not isinstance(value, (str, int)):
            raise TypeError(f"{name} cannot be a {type(value).__name__}")
        return str(value) if name in NUMERIC_NAMES and value is not None else value

    def _keep(self, source: Source) -> str:
        contents = read(source)
        digest = sha256(contents)
        self.files[digest] = contents
        return digest


def query(fields: Fields) -> str:
    pairs = {name: str(value).lower() if isinstance(value, bool) else value for name, value in fields.items()}
    pairs["file"] = [f"{name}:{file['sha256']}" for name, file in pairs.pop("files", {}).items()]
    return urlencode(pairs, doseq=True, quote_via=quote)
