"""irmill-dtlto runs lld's back ends on the server, and the binary is that of lld's own ThinLTO."""
import os
import pty
import re
import shutil
import subprocess

from farm_tools import CLANG, CRASHING, FarmTest, recipe
from harness import BUILD, Daemon

LINK = f"{CLANG} -O2 -flto=thin -fuse-ld=lld"
DISTRIBUTED = f"{LINK} -fthinlto-distributor={BUILD}/irmill-dtlto"
SOURCES = {
    "main_c": "int a(int), b(int), c(int);\nint main(int n, char **v) { return a(n) + b(n) + c(n) != 13; }\n",
    "a_c": "int shared(int);\nstatic int count;\nint a(int x) { return shared(x) + ++count; }\n",
    "b_c": "int shared(int);\nint b(int x) { return shared(x + 1); }\n",
    "c_c": "__attribute__((noinline)) int c(int x) { return x * 3; }\n",
    "shared_c": "int shared(int x) { return x * 3; }\n",
}
OBJECTS = "main.o a.o b.o c.o shared.o"


class ThinTest(FarmTest):
    def setUp(self):
        super().setUp()
        # A name of its own keeps each test from hitting on another's modules.
        self.write(**{name: f"{text}int {name}_{self._testMethodName};\n" for name, text in SOURCES.items()})

    def compile_all(self, flags=""):
        self.shell(f"{CLANG} -O2 -flto=thin {flags} -c *.c")

    def link(self, inputs=OBJECTS, **environment):
        """Returns what the distributed link said. Its binary must be lld's own."""
        self.shell(f"{LINK} {inputs} -o expected")
        said = self.shell(f"{DISTRIBUTED} {inputs} -o program", **environment)
        self.assertTrue((self.folder / "program").read_bytes() == (self.folder / "expected").read_bytes())
        self.assertEqual(self.execute("./program").returncode, 0)
        return said

    def missed(self, said, jobs=5):
        self.assertEqual(said.count(" on the server"), jobs, said)
        return sorted(re.findall(r"(\w+)\.o\b.* on the server \(cache miss\)", said))


class Links(ThinTest):
    def test_the_recipe(self):
        self.assertEqual(len(self.missed(self.shell(recipe("ThinLTO")))), 5)
        self.assertEqual(self.execute("./program").returncode, 0)

    def test_each_module_is_uploaded_once_and_an_edit_compiles_what_it_reaches(self):
        self.compile_all("-g")
        logged = len(self.daemon.log_text())
        self.assertEqual(len(self.missed(self.link())), 5)
        uploads = re.findall(r"PUT /v1/files/(\w+)", self.daemon.log_text()[logged:])
        self.assertEqual((len(uploads), len(set(uploads))), (10, 10))  # modules and indexes
        self.write(b_c="int shared(int);\nint b(int x) { return shared(2 * x); }\n")
        self.compile_all("-g")
        self.assertEqual(self.missed(self.link()), ["b", "main"])

    def test_archives_and_absolute_paths_hit_from_another_folder(self):
        self.compile_all("-g -ffile-prefix-map=$PWD=.")
        self.shell("llvm-ar-22 rcs 'lib é.a' a.o b.o; llvm-ar-22 rcsT libthin.a c.o shared.o")
        inputs = '''"$PWD"/main.o "$PWD/lib é.a" libthin.a'''
        self.assertEqual(len(self.missed(self.link(inputs))), 5)
        self.folder = shutil.copytree(self.folder, self.scratch() / "another checkout")
        self.assertEqual(self.missed(self.link(inputs)), [])

    def test_paths_with_accents_link_with_and_without_a_server(self):
        self.compile_all()
        self.shell("mkdir josé; mv main.o josé; mv a.o café.o; mv shared.o 共; llvm-ar-22 rcs libé.a b.o c.o")
        inputs = "josé/main.o café.o 共 libé.a"
        self.assertEqual(self.link(inputs).count(" on the server"), 5)
        said = self.link(inputs, IRMILL_SERVER=f"unix:{self.folder}/none", IRMILL_RETRIES="0")
        self.assertEqual(said.count(" locally: "), 5)

    def test_a_sample_profile_travels_with_the_jobs(self):
        self.write(profile="c:9000:3000\n 0: 3000\nmain:10:0\n 0: 0\n")
        self.compile_all("-g -fprofile-sample-use=profile")
        self.assertEqual(len(self.missed(self.link(f"-fprofile-sample-use=profile {OBJECTS}"))), 5)
        self.write(profile="c:1:0\n 0: 0\n")
        self.assertEqual(len(self.missed(self.link(f"-fprofile-sample-use=profile {OBJECTS}"))), 5)

    def test_a_module_that_is_split_for_devirtualisation(self):
        self.write(v_cpp="struct S { virtual int f(); };\nint S::f() { return 0; }\nS s, *p = &s;\n"
                         "__attribute__((constructor)) static void call() { p->f(); }\n")
        flags = "-fwhole-program-vtables -fsplit-lto-unit -fvisibility=hidden -fno-rtti"
        self.compile_all(f"{flags} v.cpp")
        self.assertEqual(len(self.missed(self.link(f"{OBJECTS} v.o"), 6)), 6)

    def test_other_kinds_of_link_are_the_same_or_warned_of(self):
        self.compile_all("-g")
        for flags in "-no-pie", "-static", "-O3 -march=x86-64-v2":
            self.assertNotIn("warning", self.link(f"{flags} {OBJECTS}"))
        for flags, option in (("-g -gsplit-dwarf", "dwo_dir"), ("-O1", "O1"), ("-femulated-tls", "-emulated-tls")):
            self.assertRegex(self.shell(f"{DISTRIBUTED} {flags} {OBJECTS}"), f"warning: .*-plugin-opt={option}")

    def test_only_quiet_ends_the_warning_of_a_lost_option(self):
        self.compile_all()
        self.write(options="--lto-O0\n", wrapper=f'#!/bin/sh\n{BUILD}/irmill-dtlto "$@"\nexit\n')
        (self.folder / "wrapper").chmod(0o755)
        for flags in ("-Wl,--lto-O0,--thinlto-remote-compiler-arg=-w", "-Wl,@options",
                      "-Wl,--lto-O0 -fthinlto-distributor=./wrapper", "-Wl,--plugin-opt,O0"):
            self.assertRegex(self.shell(f"{DISTRIBUTED} {flags} {OBJECTS}"), "warning: .* obey --(lto-|plugin-opt=)O0,")
        self.assertNotIn("warning", self.shell(f"{DISTRIBUTED} -Wl,--lto-O0 -Xthinlto-distributor=--quiet {OBJECTS}"))

    def test_a_terminal_shows_progress(self):
        self.compile_all()
        ours, theirs = pty.openpty()
        with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
            subprocess.run([*DISTRIBUTED.split(), *OBJECTS.split()], stderr=terminal, cwd=self.folder, check=True,
                           env={**self.environment, "TERM": "xterm", "IRMILL_VERBOSE": ""})
            self.assertRegex(screen.read(4096).decode(), r"\] 3 of 5, .*5 back ends, of which 0 ran here")
        self.assertEqual(self.shell(f"{DISTRIBUTED} {OBJECTS}", IRMILL_VERBOSE=""), "")


class WhatLldLeavesOut(FarmTest):
    """The commands and indexes that lld lists would by themselves give other bytes than its own back ends."""

    def setUp(self):
        super().setUp()
        self.write(a_c="extern int total, table[]; extern __thread int mine; int b(int); float f(float);\n"
                       "int (*volatile hook)(int);\n"
                       "int _start(int x) { hook = b; return total++ + table[x] + b(x + mine) + f(x); }\n",
                   b_c="int total, table[100]; __thread int mine;\n"
                       "__attribute__((noinline)) int b(int x) { table[x] = total++; return x; }\n"
                       "__attribute__((noinline)) float f(float x) { return x * total; }\n")

    def assert_same(self, flags, link_flags, sources="a.c b.c"):
        """On the server, and without one."""
        with self.subTest(flags=flags, link_flags=link_flags):
            self.shell(f"{CLANG} -O2 -flto=thin {flags} -c {sources}")
            rest = f"{flags} {link_flags} -nostdlib -Wl,--unresolved-symbols=ignore-all a.o b.o"
            self.shell(f"{LINK} {rest} -o expected")
            said = self.shell(f"{DISTRIBUTED} {rest} -o served")
            self.assertEqual((said.count(" on the server"), "warning" in said), (2, False), said)
            self.shell(f"{DISTRIBUTED} {rest} -o local", IRMILL_SERVER=f"unix:{self.folder}/none", IRMILL_RETRIES="0")
            self.shell("cmp expected served; cmp expected local")

    def test_globals_that_the_link_defines_are_reached_directly(self):
        for flags, link_flags in ("", "-pie"), ("", "-static"), ("-fno-plt", "-pie"), ("-fPIC", "-shared"):
            self.assert_same(flags, link_flags)

    def test_so_is_a_table_of_virtual_functions_that_lld_compiles_itself(self):
        self.write(a_cpp="struct S { virtual int f() { return 1; } } *volatile p;\n"
                         'extern "C" void _start() { p = new S; }\n')
        self.assert_same("-fwhole-program-vtables", "-pie", "a.cpp b.c")

    def test_the_target_is_the_modules_and_not_the_drivers_default(self):
        for target in ("riscv32-unknown-elf -march=rv32i -mabi=ilp32", "riscv32-unknown-elf -march=rv32e -mabi=ilp32e",
                       "riscv64-linux-gnu", "armv7-linux-gnueabihf", "thumbv7em-none-eabihf -mcpu=cortex-m4",
                       "aarch64-linux-gnu", "i686-linux-gnu", "powerpc64le-linux-gnu"):
            self.assert_same(f"--target={target}", "-static")

    def test_mips_gets_a_warning(self):
        self.shell(f"{CLANG} -O2 -flto=thin --target=mipsel-linux-gnu -fno-pic -c a.c b.c")
        said = self.shell(f"{DISTRIBUTED} --target=mipsel-linux-gnu -nostdlib -r a.o b.o")
        self.assertIn("warning: clang takes the ABI flags of MIPS", said)

    def test_a_relocatable_link_keeps_each_modules_relocation_model(self):
        for first, second in ("-fPIC", "-fno-pic"), ("-fno-pic", "-fPIC"):
            self.shell(f"{CLANG} -O2 -flto=thin {first} -c a.c")
            self.assert_same(second, "-r", "b.c")


class Trouble(ThinTest):
    def test_without_a_server_the_jobs_run_locally(self):
        self.compile_all()
        with Daemon() as gone:
            self.environment.update(IRMILL_SERVER=gone.url, IRMILL_RETRIES="0")
        self.assertEqual(self.link().count("locally: the server gives no answer"), 5)
        done = self.execute(*DISTRIBUTED.split(), *OBJECTS.split(), IRMILL_STRICT="1")
        self.assertEqual((done.returncode, done.stderr.count(b"irmill: error: ")), (1, 1))

    def test_local_jobs_keep_to_the_cores_that_the_link_may_use(self):
        self.compile_all()
        self.write(alone=f'#!/bin/sh\nmkdir busy && {CLANG} "$@" && rmdir busy\n')
        (self.folder / "alone").chmod(0o755)
        said = self.shell(f"taskset -c {min(os.sched_getaffinity(0))} {DISTRIBUTED} {OBJECTS} -o program "
                          '-Wl,--thinlto-remote-compiler="$PWD/alone"')
        self.assertEqual(said.count(" locally: "), 5, said)
        self.assertEqual(self.execute("./program").returncode, 0)

    def test_a_crash_is_recorded_with_its_files_and_reduces(self):
        self.write(c_c=CRASHING + "__attribute__((noinline)) int c(int x) { return mix(x, x) + unrelated(x); }\n",
                   shared_c="int c(int);\nint shared(int x) { return c(x); }\n")
        self.compile_all()
        done = self.execute(*DISTRIBUTED.split(), *OBJECTS.split(), IRMILL_CRASH_DIR="kept",
                            TMPDIR=str(self.scratch()), LLVM_DISABLE_SYMBOLIZATION="1")
        self.assertEqual(done.returncode, 1)
        record, reduced = self.reduce_and_reproduce(done.stderr.decode(), "kept")
        self.assertRegex(record, r"(?s)file +index\.bc.*made from +c\.o, in the link of a\.out, by: \S*clang .*codegen")
        self.assertLess(len(reduced.splitlines()), 15, reduced)

    def test_a_file_that_is_no_list_of_jobs(self):
        self.write(empty_json="{}", text_json="jobs")
        for arguments, status, words in ((["empty.json"], 1, b"needs common.args"), (["text.json"], 1, b"not JSON"),
                                         ([], 2, b"-fthinlto-distributor"),
                                         (["--jobs=0", os.devnull], 2, b"from 1 to")):
            done = self.execute("irmill-dtlto", *arguments)
            self.assertEqual(done.returncode, status)
            self.assertIn(words, done.stderr)
