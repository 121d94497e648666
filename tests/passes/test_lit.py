"""Runs lit over */*.ll, once for each LLVM. LIT_FILTER=REGEX in the environment selects files."""
import json
import os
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
        # lit's other variables could make it leave tests out, or pass them without running them.
        environment = {k: v for k, v in os.environ.items() if k == "LIT_FILTER" or not k.startswith("LIT_")}
        done = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
        assert report.exists(), done.stdout + done.stderr
        return {test["name"].split(" :: ")[1]: test for test in json.loads(report.read_text())["tests"]}


def is_for_other_versions(name, version):
    """Only a line that names a known LLVM excuses a test, so that a misspelt feature cannot switch one off."""
    line = r"^; (REQUIRES|UNSUPPORTED): llvm-(1[4-9]|2[0-2])(-or-later)?$"
    return any((version >= named if or_later else version == named) == (word == "UNSUPPORTED")
               for word, named, or_later in re.findall(line, (SUITE / name).read_text(), re.M))


def case_for(name, version):
    def test(self):
        if not re.search(os.environ.get("LIT_FILTER", ""), f"irmill-{version} :: {name}", re.I):
            self.skipTest("not selected by LIT_FILTER")
        self.assertIn(name, list(self.results[version]), "lit did not run this test")
        result = self.results[version][name]
        if result["code"] == "UNSUPPORTED" and is_for_other_versions(name, version):
            self.skipTest("for another LLVM")
        self.assertEqual(result["code"], "PASS", result["output"])

    return test


for path in SUITE.rglob("*.ll"):
    for llvm in harness.VERSIONS:
        file = str(path.relative_to(SUITE))
        setattr(Lit, re.sub(r"\W", "_", f"test_{file}_{llvm}"), case_for(file, llvm))
