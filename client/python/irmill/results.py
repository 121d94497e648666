"""What the server's replies say."""
from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Diagnostic:
    severity: str
    message: str
    file: str | None = None
    line: int | None = None
    column: int | None = None
    function: str | None = None
    hint: str | None = None

    def __str__(self) -> str:
        place = "".join(f"{part}:" for part in (self.file, self.line, self.column) if part)
        return f"{place} {self.severity}: {self.message}".lstrip() + (f" ({self.hint})" if self.hint else "")


@dataclass(frozen=True)
class Kernel:
    name: str
    resources: dict[str, int]


@dataclass(frozen=True)
class Result:
    """The output and artifacts have been checked against their digests. `reply` has the rest of the server's JSON."""

    output: bytes = field(repr=False)
    artifacts: dict[str, bytes] = field(repr=False)
    reply: dict[str, Any]

    @property
    def text(self) -> str:
        return self.output.decode()

    @property
    def cached(self) -> bool:
        return bool(self.reply["cached"])

    @property
    def reports(self) -> dict[str, Any]:
        return dict(self.reply.get("reports", {}))

    @property
    def diagnostics(self) -> list[Diagnostic]:
        known = Diagnostic.__annotations__
        return [Diagnostic(**{name: value for name, value in diagnostic.items() if name in known})
                for diagnostic in self.reply.get("diagnostics", [])]

    @property
    def kernels(self) -> list[Kernel]:
        return [Kernel(kernel["name"], kernel.get("resources", {})) for kernel in self.reports.get("kernels", [])]


@dataclass(frozen=True)
class Check:
    """It is true only if something was compared and nothing differed, so `assert irmill.check(...)` is a test."""

    verdict: str
    report: dict[str, Any]
    result: Result = field(repr=False)

    def __bool__(self) -> bool:
        return self.verdict == "same"
