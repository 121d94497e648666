"""The demo, the package script and the test runner itself."""
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from harness import BUILD, ROOT, clean_environment


class SetupTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="irmill-test-")))

    def execute(self, *command, **environment):
        environment = clean_environment(**environment)
        return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=200)

    def test_the_demo_shows_each_step_and_leaves_nothing(self):
        done = self.execute(ROOT / "tools/demo", BUILD, TMPDIR=str(self.folder))
        self.assertEqual((done.returncode, done.stderr), (0, ""), done.stdout)
        for shown in ("ptx_kernel", ".target sm_90", "AMD GPU", '\n"cached":true', "compiler crashed", "1 crash",
                      "miscompile by loop-vectorize in @stripe"):
            self.assertIn(shown, done.stdout)
        self.assertNotIn("alloca", done.stdout)
        self.assertEqual(list(self.folder.iterdir()), [])

    def install(self, purpose="lint", **stand_ins):
        """Runs the script on a made-up system that has only these programs and the basic tools."""
        for tool in ("awk", "dirname", "env", "grep", "sed", "xargs", "echo"):
            (self.folder / tool).symlink_to(shutil.which(tool))
        for name, body in stand_ins.items():
            program = self.folder / name.replace("_", "-")
            program.write_text(f"#!/bin/sh\n{body}\n")
            program.chmod(0o755)
        return self.execute(ROOT / "tools/packages", "install", purpose, PATH=str(self.folder))

    def test_only_missing_packages_are_installed_through_sudo(self):
        present = "printf 'installed %s\\n' clang-format clang-tidy shellcheck; echo config-files mypy"
        done = self.install(dpkg_query=present, apt_get="exit 1", id="echo 1000", sudo='echo sudo "$@"')
        self.assertRegex(done.stdout, r"update\n.*missing: flake8 mypy\nsudo .* install [-a-z ]* flake8 mypy\n$")

    def test_the_newest_packaged_llvm_is_installed(self):
        stand_ins = {"dpkg_query": "echo installed dash", "apt_get": "true", "id": "echo 0"}
        done = self.install("build", apt_cache='[ "$2" != llvm-22-dev ]', **stand_ins)
        self.assertIn(" llvm-19-dev ", done.stdout)
        self.assertNotRegex(done.stdout, "-(22|14|NN)")

    def test_node_is_installed_where_there_is_none(self):
        done = self.install("web", dpkg_query="echo installed dash", apt_get="true", id="echo 0")
        self.assertIn("missing: nodejs npm\n", done.stdout)

    def test_a_node_from_elsewhere_is_left_alone(self):
        done = self.install("web", dpkg_query="echo installed dash", apt_get="exit 1", id="echo 0", node="true")
        self.assertEqual((done.returncode, done.stdout), (0, ""))

    def test_without_sudo_the_command_for_root_is_given(self):
        done = self.install(dpkg_query="echo installed dash", apt_get="exit 0", id="echo 1000")
        self.assertEqual(done.returncode, 1)
        self.assertIn("apt-get install clang-format", done.stderr)

    def test_other_systems_get_the_list(self):
        done = self.install()
        self.assertEqual(done.returncode, 0)
        self.assertIn("clang-format clang-tidy", done.stdout)

    def test_a_worker_is_rebuilt_when_its_lld_arrives_with_an_old_date(self):
        config = self.folder / "llvm-config"
        config.write_text(f'#!/bin/sh\ncase $1 in --libdir | --includedir) echo "{self.folder}" ;; esac\n')
        config.chmod(0o755)
        goal = f"{self.folder}/build/obj/worker-own/support/io.o"
        make = ["make", "-C", ROOT, f"BUILD={self.folder}/build", "WORKERS=own", f"LLVM_CONFIG_own={config}", goal]
        builds = [f"CC    {goal}" in self.execute(*make, MAKEFLAGS="").stdout for _ in range(2)]
        for name in "liblldELF.a", "lld/Common/Driver.h":
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).touch()
            os.utime(self.folder / name, (0, 0))
            builds.append(f"CC    {goal}" in self.execute(*make, MAKEFLAGS="").stdout)
        self.assertEqual(builds, [True, False, True, True])

    def add_toolchain(self, version, **stand_ins):
        """Runs the script on a made-up system without apt."""
        programs = self.folder / "bin"
        programs.mkdir(exist_ok=True)
        for tool in {"dirname", "mkdir", "rm", "touch", "chmod"} - set(os.listdir(programs)):
            (programs / tool).symlink_to(shutil.which(tool))
        for name, body in stand_ins.items():
            (programs / name).write_text(f"#!/bin/sh\n{body}\n")
            (programs / name).chmod(0o755)
        return self.execute(ROOT / "tools/toolchain", version, self.folder / "added", PATH=str(programs))

    def workers_of(self, goal):
        make = ["make", "-C", ROOT, "--print-data-base", "--question", f"--old-file={goal}", goal]
        listing = self.execute(*make, f"BUILD={self.folder}/build", TOOLCHAINS=f"{self.folder}/added", MAKEFLAGS="")
        return set(re.findall(r"^\S+/irmill-worker-(\d+): \S+/ext.o", listing.stdout, re.M))

    def test_a_toolchain_that_cannot_be_had_says_why_and_leaves_nothing(self):
        for version, stand_ins, words in (
            ("13", {}, "from 14 to 22"),
            ("21", {}, "Install micromamba"),
            ("21", {"micromamba": 'mkdir "$5"; exit 1'}, "could not install LLVM 21"),
            ("21", {"micromamba": 'mkdir "$5"'}, "did not bring"),
        ):
            done = self.add_toolchain(version, **stand_ins)
            self.assertEqual(done.returncode, 1)
            self.assertIn(words, done.stderr)
            self.assertEqual(list(self.folder.glob("added/*")), [])

    def test_an_added_toolchain_is_built_by_make_but_not_for_the_tests(self):
        files = "bin/llvm-config include/llvm-c/Core.h lib/libLLVMCore.a"
        script = f'echo "$@"; mkdir -p "$5/bin" "$5/lib" "$5/include/llvm-c"; cd "$5"; touch {files}; chmod +x bin/*'
        before = self.workers_of("all")
        done = self.add_toolchain("21", micromamba=script)
        self.assertIn("--override-channels --channel conda-forge llvmdev=21 lld=21 llvm-tools=21", done.stdout)
        self.assertEqual(self.add_toolchain("21", micromamba="exit 1").returncode, 0)
        self.assertEqual(self.workers_of("all"), before | {"21"})
        for goal in "test-now", "demo-now":
            self.assertEqual(self.workers_of(goal), before)

    def test_the_runner_counts_every_kind_of_failure(self):
        case = "import unittest\nclass T(unittest.TestCase):\n"
        files = {
            "mixed": case + " def test_a(s): pass\n def test_b(s): s.fail()\n def test_c(s): s.skipTest('')",
            "broken": "import no_such_module",
            "dies": case + " def test_a(s): __import__('os')._exit(0)",
            "empty": "",
            "hangs": "import time; time.sleep(100)",
        }
        (self.folder / "a").mkdir()
        for name, text in files.items():
            (self.folder / f"a/test_{name}.py").write_text(text)
        runner = shutil.copy(ROOT / "tests/run.py", self.folder)
        done = self.execute(sys.executable, runner, "mixed", "broken", "dies", "empty")
        self.assertEqual((done.returncode, done.stdout.splitlines()[-1]), (1, "1 passed, 4 failed, 1 skipped"))
        done = self.execute(sys.executable, runner, "--limit", "0.2", "hangs")
        self.assertTrue(re.search(r"stopped after 0.2 s\s+0 passed, 1 failed\n$", done.stdout), done.stdout)
