"""Each exception keeps its arguments as they came, so that it can be pickled across a pool of processes."""
from __future__ import annotations

from typing import Any

from .results import Result


class Error(Exception):
    """The base of all that this package raises about a server or a job."""


class NoAnswer(Error):
    """The server could not be reached, or its reply was late, damaged or not an irmill server's."""


class Refused(Error):
    """The server did not take the request. `code` is stable, and `error` has the whole refusal."""

    def __init__(self, http_status: int, error: dict[str, Any]) -> None:
        super().__init__(http_status, error)
        self.http_status = http_status
        self.error = error
        self.code: str = error["code"]
        self.field: str | None = error.get("field")
        self.hint: str | None = error.get("hint")

    def __str__(self) -> str:
        return f"{self.error.get('message')}" + (f" ({self.hint})" if self.hint else "")


class JobFailed(Error):
    """A job ran, and gave no output."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result
        self.status: str = result.reply["status"]
        self.diagnostics = result.diagnostics


class CompileError(JobFailed):
    """The input is at fault."""

    def __str__(self) -> str:
        errors = [str(diagnostic) for diagnostic in self.diagnostics if diagnostic.severity == "error"]
        return "\n".join(errors) or str(self.result.reply.get("stderr", "the job failed"))


class CompilerCrash(JobFailed):
    """The compiler crashed, or ran out of time or memory."""

    @property
    def crash(self) -> dict[str, Any]:
        return dict(self.result.reply.get("crash", {}))

    def __str__(self) -> str:
        facts = ("id", "kind", "signal", "message", "stage", "pass", "function")
        return "the compiler failed: " + ", ".join(f"{name} {self.crash[name]}" for name in facts if name in self.crash)
