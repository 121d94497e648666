"""Reads what the scripts in tools/corpus build."""
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

CLASSES = {"small": "small inputs", "gpu": "GPU programs", "cpu": "C files", "large": "large modules"}


@dataclass(frozen=True)
class Program:
    kind: str  # one of CLASSES, or "crash"
    path: Path
    cpu: str
    emit: str

    @property
    def fields(self) -> dict[str, str]:
        """The request that stands for `opt -O2 | llc`."""
        return {"llvm": "22", "passes": "default<O2>", "cpu": self.cpu, "emit": self.emit}


def read_corpus(folder: Path, kinds: Container[str] = CLASSES) -> list[Program]:
    lines = (line.split("\t") for line in (folder / "index.tsv").read_text().splitlines())
    return [Program(kind, folder / name, cpu, emit) for kind, name, cpu, emit in lines if kind in kinds]
