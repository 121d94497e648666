"""An instrumented program with barriers and joins finishes, with exact counts."""
import itertools
import shutil

import harness


class Threads(harness.DaemonTest):
    def check(self, instrument, *flags):
        program = self.scratch() / "threads"
        versions = [version for version in harness.VERSIONS if shutil.which(f"clang-{version}")]
        self.assertTrue(versions)
        for version, level in itertools.product(versions, ("O0", "O2")):
            with self.subTest(llvm=version, level=level):
                front_end = [f"clang-{version}", f"-{level}", "-g", "-Xclang", "-disable-llvm-passes", *flags]
                module = harness.stock(*front_end, "-c", "-emit-llvm", "-o", "-", harness.INPUTS / "threads.c")
                passes = f"{instrument},default<{level}>,check-allocas"
                fields = dict(llvm=version, passes=passes, emit="obj", reloc="pic")
                self.assertEqual(self.daemon.compile(module, **fields)["diagnostics"], [])
                program.with_suffix(".o").write_bytes(self.daemon.output(module, **fields))
                harness.stock("cc", "-pthread", program.with_suffix(".o"), "-o", program)
                self.assertEqual(harness.stock(program), b"total 400000, main 1, worker 4, step 400000\n")

    def test_hook(self):
        self.check("instrument-entry")

    def test_counters(self):
        self.check("instrument-entry<count>", "-DCOUNTERS")
