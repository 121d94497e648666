"""Runs lit over */*.ll, once for each LLVM. LIT_FILTER=REGEX in the environment selects files."""
import json
import re
import subprocess
from pathlib import Path

import harness

SUITE = Path(__file__).resolve().parent
TOOLS = Path("/usr/lib/llvm-22/bin")


class Lit(harness.DaemonTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.results = {version: cls.run_lit(version) for version in harness.VERSIONS}

    @classmethod
    def run_lit(cls, version):
        scratch = cls.daemon.folder / version
        report = cls.daemon.folder / f"{version}.json"
        parameters = dict(
            llvm=version, server=cls.daemon.url, client=harness.BUILD / "irmill", tools=TOOLS, scratch=scratch
        )
        command = [TOOLS / "lit", "-j2", "-o", report, SUITE, *(f"-D{k}={v}" for k, v in parameters.items())]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert report.exists(), done.stdout + done.stderr
        return {test["name"].split(" :: ")[1]: test for test in json.loads(report.read_text())["tests"]}


def case_for(name, version):
    def test(self):
        result = self.results[version].get(name, {"code": "EXCLUDED"})
        if result["code"] in ("UNSUPPORTED", "EXCLUDED"):
            self.skipTest(result["code"].lower())
        self.assertEqual(result["code"], "PASS", result["output"])

    return test


for path in SUITE.glob("*/*.ll"):
    for llvm in harness.VERSIONS:
        file = str(path.relative_to(SUITE))
        setattr(Lit, re.sub(r"\W", "_", f"test_{file}_{llvm}"), case_for(file, llvm))
