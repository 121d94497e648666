"""The client of the first release, built from the project's history, against today's daemon and today's client."""
import json
import os
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import BUILD, ROOT, DaemonTest, stock
from released_commands import COMMANDS, MODULE, run_line

RELEASE = "4f38bf4"


def build_released_client(folder):
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE, "client", "schema", "support"],
                             capture_output=True, check=False)
    if archive.returncode:
        print(f"This tree's history lacks {RELEASE}, so only a recording of that client is tested", file=sys.stderr)
        raise unittest.SkipTest(f"needs the commit {RELEASE}")
    stock("tar", "-x", "-C", folder, stdin=archive.stdout)
    libraries = ("glib-2.0", "jansson", "nettle", "libzstd")
    flags = ["-w", "-D_GNU_SOURCE", '-DLIBCURL_SONAME="libcurl.so.4"', f"-I{folder}"]
    flags += stock("pkg-config", "--cflags", *libraries).split()
    (folder / "glib_once.h").write_text("#include <glib.h>\n#include <jansson.h>\n")
    stock("gcc", *flags, folder / "glib_once.h")  # precompiled, which halves the time
    sources = list(folder.rglob("*.c"))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda c: stock("gcc", *flags, "-include", "glib_once.h", "-c", c, "-o", f"{c}.o"), sources))
    objects = [f"{source}.o" for source in sources]
    stock("gcc", "-o", folder / "irmill", *objects, *stock("pkg-config", "--libs", *libraries).split())
    return folder / "irmill"


class ReleasedClient(DaemonTest):
    @classmethod
    def setUpClass(cls):
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="irmill-test-")))
        cls.released = build_released_client(folder)
        super().setUpClass()

    def setUp(self):
        self.folder = self.scratch()

    def expect(self, status, line, program=None):
        done = run_line(program or self.released, line, self.daemon.url, self.folder)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def take_files(self):
        files = {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}
        for path in files:
            path.unlink()
        return files

    def test_its_commands_work_and_mean_the_same_today(self):
        for status, line, words in COMMANDS:
            with self.subTest(line):
                old = self.expect(status, line)
                self.assertIn(words, (old.stdout + old.stderr).decode())
                expected = self.take_files()
                new = self.expect(status, line, BUILD / "irmill")
                self.assertEqual(self.take_files(), expected)
                if "--version" not in line:
                    self.assertEqual(new.stdout, old.stdout)

    def test_its_drop_ins_leave_a_command_with_files_to_the_local_tool(self):
        (self.folder / "keep.txt").write_text("f\n")
        for flags in ("-passes=internalize -internalize-public-api-file=keep.txt", "-passes=dot-cfg"):
            done = self.expect(1, f"opt -S {flags} m.ll")  # since it may not fall back here
            self.assertEqual(done.stdout, b"")
            self.assertIn(b"the job wrote files, or looked for files", done.stderr)

    def test_json_keeps_its_members(self):
        line = "compile --json --emit asm m.ll"
        old, new = (json.loads(self.expect(0, line, program).stdout) for program in (None, BUILD / "irmill"))
        self.assertEqual(old["output"]["text"].encode(), stock("llc-22", self.folder / "m.ll", "-o", "-"))
        released = {"status", "key", "url", "cached", "llvm", "llvm_version", "output", "diagnostics", "reports"}
        self.assertLessEqual(released, set(old))
        self.assertLessEqual(set(old), set(new))
        self.assertRegex(self.expect(0, "stats").stdout.decode(), r"hits +\d+ of [1-9]")

    def test_a_crash_is_listed_bundled_replayed_and_reduced(self):
        crashed = self.expect(3, "compile --json --passes sroa,trigger-crash-function m.ll")
        crash = json.loads(crashed.stdout)["crash"]
        self.assertIn(crash["signature"], self.expect(0, "crashes").stdout.decode())
        self.expect(0, f"crashes {crash['id']} --bundle crash.tar.gz --input input.ll")
        self.assertEqual((self.folder / "input.ll").read_bytes(), MODULE)
        self.assertEqual(self.expect(3, f"replay {crash['id']} crash.tar.gz").stdout.count(b"same crash"), 2)
        self.expect(0, f"reduce --crash {crash['id']} -o small.ll")
        self.assertNotIn(" add ", (self.folder / "small.ll").read_text())
