"""Turns sources into IR, and compiles that whole and split."""
# mypy: allow-untyped-calls
import base64
import re
from pathlib import Path
from typing import Any

from harness import DaemonTest, stock

FIELDS = {"passes": "default<O2>", "emit": "obj", "reloc": "pic"}


def front_end(source: str, *flags: str, language: str = "c", llvm: str = "22") -> bytes:
    return stock(f"clang-{llvm}", "-x", language, "-O2", "-w", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm",
                 "-fPIC", *flags, "-o", "-", "-", stdin=source.encode())


def output_of(result: dict[str, Any]) -> bytes:
    return base64.b64decode(result["output"]["base64"])


def symbols(code: bytes, *flags: str) -> list[str]:
    """Each with its kind, and without its address."""
    return sorted(re.findall(r"(?m)^.* (\w \S+)$", stock("llvm-nm-22", *flags, "-", stdin=code).decode()))


def missed(result: dict[str, Any]) -> list[str]:
    return [part["name"] for part in result["parts"] if not part["cached"]]


class SplitTest(DaemonTest):
    def setUp(self) -> None:
        self.folder: Path = self.scratch()

    def split(self, module: bytes | str, **fields: Any) -> Any:
        """The result of a compile that must succeed in parts."""
        result = self.daemon.compile(module, **{**FIELDS, "split": "true", **fields})
        self.assertEqual((result.get("status"), "parts" in result), ("ok", True), result.get("diagnostics", result))
        return result

    def whole(self, module: bytes | str, **fields: Any) -> bytes:
        return bytes(self.daemon.output(module, **{**FIELDS, **fields}))

    def link(self, *objects: bytes, flags: tuple[str, ...] = ()) -> Path:
        for number, code in enumerate(objects):
            (self.folder / f"{number}.o").write_bytes(code)
        stock("clang++-22", *(self.folder / f"{n}.o" for n in range(len(objects))), *flags, "-o", self.folder / "a.out")
        return self.folder / "a.out"
