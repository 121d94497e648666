"""irmill cc gives what clang alone gives, and does the work on the server wherever that is safe."""
import os
import pty
import re
import shutil
import signal
import subprocess

from harness import BUILD, INPUTS, ROOT, VERSIONS, Daemon, DaemonTest, clean_environment, stock, wait_until

CLANG = "clang-22"
CLANGS = [f"clang-{version}" for version in ("19", "22") if version in VERSIONS]
SAMPLE = INPUTS / "launcher.c"
SMALL = "int f(int x) { return x + 1; }\n"
# The back end makes a thunk for the indirect call, and the front end a resolver for the clones.
WITHOUT_ATTRIBUTES = """
int (*next)(int);
int forward(int x) { return next(x) + 1; }
#ifdef __x86_64__
__attribute__((target_clones("avx2", "default"))) void add(int *p) { for (int i = 0; i < 64; i++) p[i]++; }
void call(int *p) { add(p); }
#endif
"""
OWN_FLAGS = ["-std=c17", "-D_GNU_SOURCE", f"-I{ROOT}", "-O2", "-g", "-fstack-protector-strong", "-D_FORTIFY_SOURCE=2"]


def recipe(title):
    return re.search(rf"### {title}\n.*?```sh\n(.*?)```", (ROOT / "docs/build-farms.md").read_text(), re.DOTALL)[1]


class LauncherTest(DaemonTest):
    def setUp(self):
        self.folder = self.scratch()
        home = self.scratch()
        self.environment = clean_environment(
            IRMILL_SERVER=self.daemon.url, IRMILL_VERBOSE="1", PATH=f"{BUILD}:/usr/bin:/bin", HOME=str(home),
            XDG_RUNTIME_DIR=str(home), XDG_CACHE_HOME=str(home), MAKEFLAGS="", MAKELEVEL="")

    def write(self, **files):
        for name, text in files.items():
            (self.folder / name.replace("_", ".")).write_text(text)

    def execute(self, *command, stdin=b"", **environment):
        return subprocess.run(command, input=stdin, cwd=self.folder, env={**self.environment, **environment},
                              capture_output=True, timeout=300, check=False)

    def files(self, pattern="*"):
        return {path: path.read_bytes() for path in self.folder.rglob(pattern) if path.is_file()}

    def outcome(self, *command, **options):
        """All that a command leaves behind, which is then removed; and irmill's own lines."""
        before = self.files()
        done = self.execute(*command, **options)
        made = {path: data for path, data in self.files().items() if path not in before}
        for path in made:
            path.unlink()
        ours = re.compile(rb"(?m)^irmill: .*\n")
        return (done.returncode, done.stdout, ours.sub(b"", done.stderr), made), b"".join(ours.findall(done.stderr))

    def expect(self, words, *command, **options):
        """Returns the stderr that the compiler gives, with and without the launcher."""
        with self.subTest(command=command):
            expected, _ = self.outcome(*command, **options)
            actual, said = self.outcome("irmill", "cc", *command, **options)
            self.assertIn(words, said.decode())
            self.assertEqual(actual[:3], expected[:3])
            self.assertTrue(actual[3] == expected[3], f"{list(actual[3])} differ from clang's {list(expected[3])}")
            return actual[2].decode()

    def expect_remote(self, *command):
        return self.expect(" on the server", *command, IRMILL_FALLBACK="0")


class Objects(LauncherTest):
    def test_every_level_with_and_without_debug_info(self):
        for version in sorted({"19", "22"} & set(VERSIONS)):
            for flags in ("-O0", "-O0 -g", "-O1 -g", "-O2", "-O2 -g", "-O3", "-Os", "-Oz -g"):
                self.expect_remote(f"clang-{version}", *flags.split(), "-c", SAMPLE)
            self.expect_remote(f"clang++-{version}", "-O2", "-g", "-c", INPUTS / "program.cpp")

    def test_flags_that_the_back_end_reads(self):
        for flags in (
            "-fno-pic -mcmodel=kernel -fno-addrsig -fno-zero-initialized-in-bss -fno-vectorize",
            "-fPIC -ffunction-sections -fdata-sections -fno-unique-section-names -fno-unroll-loops",
            "-march=haswell -ffp-contract=fast -fno-slp-vectorize -gline-tables-only -mrelax-all",
            "-O1 -funroll-loops -fvectorize -gdwarf-4 -fno-builtin -fcf-protection -fno-plt -fvisibility=hidden",
            "--target=aarch64-linux-gnu -g",
        ):
            self.expect_remote(CLANG, "--target=x86_64-linux-gnu", "-O2", *flags.split(), "-c", SAMPLE)

    def test_a_function_keeps_its_own_features(self):
        self.write(a_c='__attribute__((target("avx2"))) void f(int *p) { for (int i = 0; i < 64; i++) p[i]++; }')
        self.expect_remote(CLANG, "--target=x86_64-linux-gnu", "-O2", "-mno-avx", "-c", "a.c")

    def test_code_without_attributes_gets_the_commands_features(self):
        self.write(a_c=WITHOUT_ATTRIBUTES)
        for clang in CLANGS:
            for flags in ("-mretpoline -mharden-sls=all", "-O2 -mretpoline -mharden-sls=all", "-O2 -mharden-sls=all",
                          "-O2 -mlvi-cfi", "-O2 -mbmi -mno-avx", "-O2 --target=aarch64-linux-gnu -mharden-sls=all"):
                self.expect_remote(clang, "--target=x86_64-linux-gnu", *flags.split(), "-c", "a.c")

    def test_thread_locals_follow_clang_and_not_the_targets_default(self):
        for clang in CLANGS:
            for flags in ("--target=aarch64-linux-android24 -fno-emulated-tls", "--target=aarch64-linux-android24",
                          "--target=x86_64-linux-android24 -fno-emulated-tls", "--target=aarch64-linux-android29",
                          "--target=x86_64-linux-musl -femulated-tls", "--target=x86_64-linux-gnux32",
                          "--target=x86_64-linux-gnu -mtls-dialect=gnu2", "--target=aarch64-linux-musl"):
                self.expect_remote(clang, "-O2", "-fPIC", *flags.split(), "-c", SAMPLE)

    def test_irmills_own_sources_and_a_second_build_hits(self):
        flags = OWN_FLAGS + stock("pkg-config", "--cflags", "glib-2.0").decode().split()
        for source in ("support/blob.c", "schema/request.c", "client/launcher/plan.c"):
            self.expect_remote(CLANG, *flags, "-c", ROOT / source)
        before = self.daemon.request("/v1/stats").json["cache"]["hits"]
        self.execute("irmill", "cc", CLANG, *flags, "-c", ROOT / source, "-o", "elsewhere.o")
        self.assertEqual(self.daemon.request("/v1/stats").json["cache"]["hits"], before + 1)

    def test_warnings_dependencies_and_awkward_names(self):
        name = 'a "b" $é\\.c'
        self.write(**{name: '#include "h.h"\nchar *f(void) { int unused; return TEXT; }\n'}, h_h="", rsp="-c -O2 -g")
        warnings = self.expect_remote(CLANG, "@rsp", "-Wall", "-MD", "-MP", '-DTEXT="`$x\\n"', name, "-o", "o o.o")
        self.assertEqual(warnings.count("warning: unused variable"), 1)

    def test_warnings_have_colours_on_a_terminal(self):
        self.write(a_c="#warning careful\n")
        ours, theirs = pty.openpty()
        with open(ours, "rb", buffering=0) as screen, open(theirs, "wb") as terminal:
            subprocess.run(["irmill", "cc", CLANG, "-c", "a.c"], stderr=terminal, cwd=self.folder, check=True,
                           env={**self.environment, "TERM": "xterm", "NO_COLOR": ""})
            self.assertIn(b"\x1b[", screen.read(4096))


class Local(LauncherTest):
    def test_commands_that_are_not_known_to_be_safe(self):
        self.write(a_c=SMALL, b_c=SMALL, c_s="nop\n", rsp="-c -MJ a.json")
        jobs = self.daemon.metric("irmill_jobs_total")
        for words, flags in (
            ("-fsanitize=address", "-c -fsanitize=address a.c"),
            ("-fprofile-instrument", "-c -fprofile-generate a.c"),
            ("is not known to be safe", "-c -flto a.c"),
            ("is not known to be safe", "-c -g -gsplit-dwarf a.c"),
            ("-mllvm -inline-threshold=1", "-c -mllvm -inline-threshold=1 a.c"),
            ("-MJ", "@rsp a.c"),
            ("-###", "-### -c a.c"),
            ("i386", "-m32 -c a.c"),
            ("ohos", "--target=aarch64-linux-ohos -c a.c"),
            ("links", "-shared a.c"),
            ("several", "-c a.c b.c"),
            ("not a regular file", "-c -x c -"),
            ("does not compile C", "-c c.s"),
            ("standard stream", "-c -MD -MF - a.c"),
            ("the driver", "-c -fno-such-flag a.c"),
            ("unused", "-c -lm a.c"),
        ):
            self.expect(words, CLANG, *flags.split(), stdin=SMALL.encode(), IRMILL_FALLBACK="0")
        self.expect("clang 14.", "clang-14", "-c", "a.c")
        self.expect("gcc is not clang", "gcc", "-c", "a.c")
        self.assertEqual(self.daemon.metric("irmill_jobs_total"), jobs)

    def test_the_driver_still_writes_its_own_files(self):
        self.write(a_c=SMALL, json_cfg="-MJ a.json\n", marked="\ufeff-MJa.json -c")
        (self.folder / "wide").write_bytes("-MJ a.json".encode("utf-16"))
        self.expect("-MJ", CLANG, "--config=./json.cfg", "-c", "a.c")
        self.expect("-MJ", CLANG, "@marked", "a.c")
        self.expect("not UTF-8", CLANG, "@wide", "-c", "a.c")
        self.expect("CCC_OVERRIDE_OPTIONS", CLANG, "-c", "a.c", CCC_OVERRIDE_OPTIONS="# +-MJa.json")
        for name in ("CC_PRINT_OPTIONS", "CC_PRINT_HEADERS", "CC_LOG_DIAGNOSTICS"):
            self.expect(name, CLANG, "-c", "a.c", **{name: "1", f"{name}_FILE": "log"})
        # Its times differ from run to run.
        self.execute("irmill", "cc", CLANG, "-c", "a.c", CC_PRINT_PROC_STAT="1", CC_PRINT_PROC_STAT_FILE="log")
        self.assertRegex((self.folder / "log").read_text(), r'^"clang[^"]*","a\.o",[\d,]+\n$')

    def test_messages_are_in_clangs_own_words(self):
        self.write(data="bytes")
        for words, source in (
            ("front end failed", "int f(void) { return missing; }"),
            ("back end says", 'void f(void) { __asm__("nonsense"); }'),
            ("back end says", '__asm__(".incbin \\"data\\"");'),
            ("back end says", "void g(char *); void f(void) { char big[999]; g(big); }"),
            ("back end says", '__attribute__((warning("no"))) void g(void); void f(void) { g(); }'),
            ("back end says", 'int g(void); void f(void) { _Pragma("clang loop vectorize(enable)") while (g()); }'),
        ):
            self.write(a_c=f"#warning once\n{source}\n")
            self.expect(words, CLANG, "-O2", "-Wframe-larger-than=500", "-MD", "-c", "a.c", IRMILL_FALLBACK="0")

    def test_another_version_than_the_servers(self):
        self.write(a_c=SMALL)
        self.write(clang=f"""#!/bin/sh
            [ "$1" = '-###' ] || exec {CLANG} "$@"
            {CLANG} "$@" 2>&1 | sed 's/clang version [^ ]*/clang version 22.0.99/' >&2""")
        (self.folder / "clang").chmod(0o755)
        self.expect("clang is 22.0.99, but the server's LLVM is", "./clang", "-c", "a.c", IRMILL_FALLBACK="0")

    def test_mistakes(self):
        for arguments, words in (((), b"needs a compiler"), (("-c", "a.c"), b"the compiler comes first")):
            done = self.execute("irmill", "cc", *arguments)
            self.assertEqual(done.returncode, 2)
            self.assertIn(words, done.stderr)
        for passes in ("clang<O4>", "clang<O2;unrol-loops>"):
            self.assertEqual(self.daemon.compile("", passes=passes)["status"], "error")


class Builds(LauncherTest):
    def setUp(self):
        super().setUp()
        shutil.copy(SAMPLE, self.folder / "a.c")
        self.write(b_cpp='extern "C" void greet(int); int elsewhere; int main() { greet(7); }\n',
                   Makefile="CFLAGS = -O2\nprogram: a.o b.o\n\t$(CXX) $^ -o $@\n",
                   CMakeLists_txt="cmake_minimum_required(VERSION 3.20)\nproject(p C CXX)\n"
                                  "add_executable(program a.c b.cpp)\n")

    def shell(self, script, **environment):
        done = self.execute("sh", "-ec", script, **environment)
        self.assertEqual(done.returncode, 0, (done.stdout + done.stderr).decode())
        return done.stderr.decode()

    def expect_same_objects_from(self, script, pattern="*.o"):
        objects = self.files(pattern)
        self.assertEqual(len(objects), 2)
        for path in objects:
            path.unlink()
        self.assertNotIn("irmill", self.shell(script))
        self.assertTrue(self.files(pattern) == objects, "the objects differ from a local build's")

    def test_the_make_recipe(self):
        self.assertEqual(self.shell(recipe("Make")).count(" on the server"), 2)
        self.assertEqual(self.execute("./program").stdout, b"7\none\ntwo\nthree\n")
        self.expect_same_objects_from("make CC=clang-22 CXX=clang++-22")

    def test_the_cmake_recipe(self):
        self.assertEqual(self.shell(recipe("CMake")).count(" on the server"), 2)
        self.assertEqual(self.execute("build/program").stdout, b"7\none\ntwo\nthree\n")
        self.expect_same_objects_from("cmake -B build -DCMAKE_C_COMPILER_LAUNCHER= -DCMAKE_CXX_COMPILER_LAUNCHER=\n"
                                      "cmake --build build", "[ab].c*.o")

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
            self.assertIn(" on the server", self.shell(recipe("Make").strip() + " a.o"))
            os.kill(daemon.process.pid, signal.SIGSTOP)
            with subprocess.Popen(["sh", "-ec", recipe("Make")], cwd=self.folder, env=self.environment, text=True,
                                  stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as build:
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
