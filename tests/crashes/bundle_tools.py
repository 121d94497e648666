"""Unpacks bundles, and runs their scripts and lit tests with the stock tools."""
# mypy: allow-untyped-calls
import os
import shutil
import subprocess
import tarfile
from pathlib import Path
from typing import Any

from crash_tools import save_bundle
from harness import Daemon, DaemonTest

LIT = "/usr/lib/llvm-22/bin/lit"


class BundleTest(DaemonTest):
    daemon: Daemon

    def bundle(self, module: str | bytes, **fields: object) -> Path:
        """The folder of the failure's bundle, under an awkward name."""
        result = self.daemon.compile(module, **fields)
        self.assertIn("crash", result)
        return self.unpack(result["crash"])

    def unpack(self, crash: dict[str, Any]) -> Path:
        folder: Path = self.scratch() / "é x"
        with tarfile.open(save_bundle(self.daemon, crash, self.scratch() / "a.tar.gz")) as archive:
            archive.extractall(folder)
        return folder / f"crash-{crash['id']}"

    def script(self, folder: Path, **environment: str) -> subprocess.CompletedProcess[str]:
        environment = {**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1", **environment}
        return subprocess.run([folder / "reproduce.sh"], cwd=folder.parent, env=environment, check=False,
                              capture_output=True, text=True, errors="replace", timeout=120)

    def assert_crashes(self, folder: Path, *words: str) -> None:
        done = self.script(folder)
        self.assertGreater(done.returncode, 128, done.stderr)
        for word in words:
            self.assertIn(word, done.stderr)
        self.assertNotIn("Not confirmed", (folder / "report.md").read_text())

    def assert_unconfirmed(self, folder: Path, *words: str) -> None:
        for name in "report.md", "reproduce.sh", "test.ll":
            self.assertIn("Not confirmed", (folder / name).read_text())
        for word in words:
            self.assertIn(word, (folder / "report.md").read_text())

    def lit(self, folder: Path, *flags: str) -> str:
        plain = shutil.copytree(folder, self.scratch() / "suite")
        done = subprocess.run([LIT, "-a", *flags, plain], capture_output=True, text=True, check=False)
        return done.stdout + done.stderr
