"""Runs each fuzz target from its seeds: a fixed number of inputs in `make test`, and by the clock in `make soak`."""
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import BUILD, ROOT
from soak import scale

HERE = Path(__file__).parent
TARGETS = sorted(source.stem for source in HERE.glob("*.c"))
# GLib's slices would hide faults and leaks, and a broken precondition would only be logged.
ENVIRONMENT = {**os.environ, "G_SLICE": "always-malloc", "G_DEBUG": "fatal-warnings"}


class Fuzz(unittest.TestCase):
    def fuzz(self, target):
        seeds = HERE / "seeds" / target
        self.assertTrue(any(seeds.iterdir()))
        length = scale.scaled("-runs=5000", f"-max_total_time={max(1, round(scale.SECONDS / len(TARGETS)))}")
        flags = [length, f"-seed={scale.SEED}", "-timeout=30", "-reload=0", "-print_funcs=0", "-print_final_stats=1"]
        with tempfile.TemporaryDirectory(prefix="irmill-test-") as found:
            command = [BUILD / "fuzz" / target, *flags, f"-artifact_prefix={BUILD}/fuzz/{target}-", found, seeds]
            done = subprocess.run(command, cwd=ROOT, env=ENVIRONMENT, capture_output=True, check=False)
        log = done.stderr.decode(errors="replace")
        self.assertEqual(done.returncode, 0, log[-6000:])
        inputs, edges = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", log).groups()
        scale.report(f"Fuzzing {target}: {int(inputs):,} inputs reached {edges} edges")

    def test_no_input_breaks_a_parser(self):
        for target in TARGETS:
            with self.subTest(target):
                self.fuzz(target)
