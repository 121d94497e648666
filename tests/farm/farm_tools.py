"""Runs compilers and builds in a scratch folder, with and without irmill."""
# mypy: allow-untyped-calls
import re
import subprocess
from pathlib import Path
from typing import Any

from harness import BUILD, INPUTS, ROOT, VERSIONS, DaemonTest, clean_environment

CLANG = "clang-22"
CLANGS = [f"clang-{version}" for version in ("19", "22") if version in VERSIONS]
SAMPLE = INPUTS / "launcher.c"
SMALL = "int f(int x) { return x + 1; }\n"
# The intrinsic needs SSE 4.2, so code generation gives up.
CRASHING = """extern unsigned crc(unsigned, unsigned) __asm__("llvm.x86.sse42.crc32.32.32");
int unrelated(int x) { return x * 7; }
unsigned mix(unsigned a, unsigned b) { return crc(a, b) + a; }
"""


def recipe(title: str) -> str:
    page = (ROOT / "docs/build-farms.md").read_text()
    return str(re.findall(rf"# {title}\n.*?```sh\n(.*?)```", page, re.DOTALL)[0])


class FarmTest(DaemonTest):
    def setUp(self) -> None:
        self.folder: Path = self.scratch()
        home = str(self.scratch())
        self.environment = clean_environment(
            IRMILL_SERVER=self.daemon.url, IRMILL_VERBOSE="1", PATH=f"{BUILD}:/usr/bin:/bin", HOME=home,
            XDG_RUNTIME_DIR=home, XDG_CACHE_HOME=home, XDG_STATE_HOME=home, CCACHE_DIR=home, MAKEFLAGS="", MAKELEVEL="")

    def write(self, **files: str) -> None:
        for name, text in files.items():
            (self.folder / name.replace("_", ".")).write_text(text)

    def execute(self, *command: str | Path, stdin: bytes = b"",
                **environment: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(command, input=stdin, cwd=self.folder, env={**self.environment, **environment},
                              capture_output=True, timeout=300, check=False)

    def shell(self, script: str, **environment: Any) -> str:
        """All that a script prints. It must succeed."""
        done = self.execute("sh", "-ec", script, **environment)
        printed = (done.stdout + done.stderr).decode()
        self.assertEqual(done.returncode, 0, printed)
        return printed

    def files(self, pattern: str = "*") -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in self.folder.rglob(pattern) if path.is_file()}

    def outcome(self, *command: str | Path, **options: Any) -> tuple[tuple[Any, ...], bytes]:
        """All that a command leaves behind, which is then removed; and irmill's own lines."""
        before = self.files()
        done = self.execute(*command, **options)
        made = {path: data for path, data in self.files().items() if path not in before}
        for path in made:
            path.unlink()
        ours = re.compile(rb"(?m)^irmill: .*\n")
        return (done.returncode, done.stdout, ours.sub(b"", done.stderr), made), b"".join(ours.findall(done.stderr))

    def expect(self, words: str, *command: str | Path, **options: Any) -> str:
        """Returns the stderr that the compiler gives, with and without the launcher."""
        with self.subTest(command=command):
            expected, _ = self.outcome(*command, **options)
            actual, said = self.outcome("irmill-cc", *command, **options)
            self.assertIn(words, said.decode())
            self.assertEqual(actual[:3], expected[:3])
            self.assertTrue(actual[3] == expected[3], f"{list(actual[3])} differ from clang's {list(expected[3])}")
            return str(actual[2].decode())
        return ""

    def expect_remote(self, *command: str | Path) -> str:
        return self.expect(" on the server", *command, IRMILL_STRICT="1")

    def reduce_and_reproduce(self, said: str, crash_folder: str) -> tuple[str, str]:
        """Follows the advice after a crash. Both bundles' scripts must crash. Gives the record and the reduced IR."""
        crash = re.findall(r"the crash's id is (\S+)", said)[0]
        self.shell(re.findall(r"to reduce it: (.*)", said)[0] + f" --bundle {crash_folder}/reduced.tar.gz")
        self.shell(f"cd {crash_folder}; tar xf crash-{crash}.tar.gz; tar xf reduced.tar.gz")
        scripts = list((self.folder / crash_folder).glob("*/reproduce.sh"))
        self.assertEqual(len(scripts), 2)
        for script in scripts:
            done = self.execute(script, LLVM_DISABLE_SYMBOLIZATION="1")
            self.assertIn(b"Cannot select", done.stderr, script.read_text())
            self.assertNotEqual(done.returncode, 0)
            self.assertNotIn("Not confirmed", script.with_name("report.md").read_text())
        return self.shell(f"irmill crashes {crash}"), (self.folder / "reduced.ll").read_text()
