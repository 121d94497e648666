"""The manual's recipes for build systems, as they stand there."""
import shutil
import subprocess

from farm_tools import CLANG, SAMPLE, FarmTest, recipe
from harness import Daemon, wait_until


class Builds(FarmTest):
    def setUp(self):
        super().setUp()
        shutil.copy(SAMPLE, self.folder / "a.c")
        self.write(b_cpp='extern "C" void greet(int); int elsewhere; int main() { greet(7); }\n',
                   Makefile="CFLAGS = -O2\nprogram: a.o b.o\n\t$(CXX) $^ -o $@\n",
                   CMakeLists_txt="cmake_minimum_required(VERSION 3.20)\nproject(p C CXX)\n"
                                  "add_executable(program a.c b.cpp)\n")

    def expect_same_objects_from(self, script, pattern="*.o"):
        objects = self.files(pattern)
        self.assertEqual(len(objects), 2)
        for path in objects:
            path.unlink()
        self.assertNotIn("irmill: ", self.shell(script))
        self.assertTrue(self.files(pattern) == objects, "the objects differ from a local build's")

    def build_twice(self, title, program, pattern, clean):
        """The second build comes from ccache alone, and repeats none of irmill's lines."""
        script = recipe("Behind ccache") + recipe(title)
        self.assertRegex(self.shell(script), r"(?s)compiled \S*(a\.c|b\.cpp) on.*compiled \S*(a\.c|b\.cpp) on")
        self.assertEqual(self.execute(program).stdout, b"7\none\ntwo\nthree\n")
        objects = self.files(pattern)
        self.assertNotRegex(self.shell(f"{clean}\n{script}"), r"compiled \S*(a\.c|b\.cpp) on")
        self.assertTrue(self.files(pattern) == objects)
        local = script.replace("CCACHE_PREFIX=irmill-cc", "CCACHE_DISABLE=1")
        self.expect_same_objects_from(f"{clean}\n{local}", pattern)

    def test_the_make_recipe(self):
        self.build_twice("Make", "./program", "*.o", "rm -f *.o")

    def test_the_cmake_recipe(self):
        self.build_twice("CMake with Ninja", "build/program", "[ab].c*.o", "rm -r build")

    def test_the_meson_recipe(self):
        self.write(meson_build="project('p', 'c', 'cpp')\nexecutable('program', 'a.c', 'b.cpp')\n")
        self.build_twice("Meson", "build/program", "[ab].c*.o", "rm -r build")

    def test_ccache_may_also_be_given_two_words(self):
        self.assertIn("a.c on the server", self.shell("ccache clang-22 -c a.c", CCACHE_PREFIX="irmill cc"))

    def test_the_recipe_without_ccache(self):
        self.assertEqual(self.shell(recipe("Without ccache")).count(" on the server"), 2)
        self.expect_same_objects_from("make CC=clang-22 CXX=clang++-22")

    def test_the_lit_recipe(self):
        for name in ("test", "bin"):
            (self.folder / name).mkdir()
        (self.folder / "bin/lit").symlink_to("/usr/lib/llvm-22/bin/lit")
        (self.folder / "test/lit.cfg").write_text(
            "import os, lit.formats\nconfig.name = 'recipe'\nconfig.suffixes = ['.ll']\n"
            "config.test_format = lit.formats.ShTest()\nconfig.environment.update(os.environ)\n")
        (self.folder / "test/sum.ll").write_text(
            "; RUN: opt -passes=instcombine -S %s | llc -mtriple=x86_64 | FileCheck-22 %s\n; CHECK: movl $5, %eax\n"
            "define i32 @f() {\n  %sum = add i32 2, 3\n  ret i32 %sum\n}\n")
        jobs = self.daemon.metric("irmill_jobs_total")
        self.shell(recipe("lit"), PATH=f"{self.folder}/bin:{self.environment['PATH']}")
        self.assertEqual(self.daemon.metric("irmill_jobs_total"), jobs + 2)

    def test_killing_the_daemon_in_the_middle_of_a_build(self):
        with Daemon() as daemon:
            self.environment["IRMILL_SERVER"] = daemon.url
            self.assertIn(" on the server", self.shell(recipe("Without ccache").strip() + " a.o"))
            daemon.freeze()
            with subprocess.Popen(["sh", "-ec", recipe("Without ccache")], cwd=self.folder, env=self.environment,
                                  text=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as build:
                try:
                    wait_until(lambda: has_unread_request(daemon), "a request is under way")
                finally:
                    daemon.kill()
                self.assertEqual(build.communicate(timeout=120)[1].count(" locally: "), 2)  # b.cpp, and the link
            self.assertEqual(build.returncode, 0)
        self.expect_same_objects_from("make CC=clang-22 CXX=clang++-22")
        done = self.execute("irmill", "cc", CLANG, "-c", "a.c", "-o", "new.o", IRMILL_FALLBACK="0")
        self.assertEqual((done.returncode, self.files("new.o")), (4, {}))


def has_unread_request(daemon):
    port = f":{int(daemon.address.split(':')[1]):04X}"
    with open("/proc/net/tcp", encoding="ascii") as table:
        sockets = [line.split() for line in table]
    return any(row[1].endswith(port) and row[3] == "01" and int(row[4].split(":")[1], 16) for row in sockets)
