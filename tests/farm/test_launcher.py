"""What the launcher leaves to the local compiler, and what it tells a build."""
import json

from farm_tools import CLANG, CRASHING, SAMPLE, SMALL, FarmTest
from harness import Daemon


class Local(FarmTest):
    def test_commands_that_need_the_local_compiler(self):
        self.write(a_c=SMALL, b_c=SMALL, c_s="nop\n", rsp="-c -MJ a.json")
        jobs = self.daemon.metric("irmill_jobs_total")
        for words, flags in (
            ("the flag -flto=thin needs", "-c -flto=thin a.c"),
            ("the flag -emit-llvm needs", "-c -emit-llvm a.c"),
            ("the flag -Rpass=inline needs", "-c -O2 -Rpass=inline a.c"),
            ("the flag -fsave-optimization-record needs", "-c -fsave-optimization-record a.c"),
            ("the flag -save-temps needs", "-c -save-temps a.c"),
            ("the flag -fembed-bitcode needs", "-c -fembed-bitcode a.c"),
            ("the flag -fno-discard-value-names needs", "-S -fno-discard-value-names a.c"),
            ("the language objective-c needs", "-c -x objective-c a.c"),
            ("-MJ", "@rsp a.c"),
            ("-###", "-### -c a.c"),
            ("the target arm64-apple", "--target=arm64-apple-macos -c a.c"),
            ("links", "-shared a.c"),
            ("several", "-c a.c b.c"),
            ("not a regular file", "-c -x c -"),
            ("does not compile C", "-c c.s"),
            ("the flag -MF needs", "-c -MD -MF - a.c"),
            ("the driver", "-c -fno-such-flag a.c"),
            ("the driver", "-c -Werror -lm a.c"),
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


class Telling(FarmTest):
    def test_a_crash_names_its_record_and_leaves_a_bundle(self):
        self.write(a_c=CRASHING)
        done = self.execute("irmill-cc", CLANG, "-O2", "-DNOTE=a b", "-fno-crash-diagnostics", "-c", "a.c",
                            IRMILL_CRASH_DIR="kept/é", IRMILL_VERBOSE="", LLVM_DISABLE_SYMBOLIZATION="1")
        self.assertEqual(done.returncode, 70)
        self.assertIn(b"fatal error: error in backend: Cannot select", done.stderr)
        record, reduced = self.reduce_and_reproduce(done.stderr.decode(), "kept/é")
        self.assertIn(f"a.c, by: {CLANG} -O2 '-DNOTE=a b' -fno-crash-diagnostics -c a.c", record)
        self.assertRegex(record, r"stage +codegen")
        self.assertIn("crc32", reduced)
        self.assertNotIn("unrelated", reduced)

    def test_the_counts_are_one_builds(self):
        self.write(a_c="int counted;\n", b_c="int f(void) { return missing; }\n")
        compile_it = f"irmill-cc {CLANG} -c"
        self.shell(f"{compile_it} -flto a.c; irmill cc --zero-stats")
        said = self.shell(f"{compile_it} a.c; {compile_it} a.c & {compile_it} a.c; wait; ! {compile_it} b.c\n"
                          f"{compile_it} -flto a.c; {compile_it} -flto a.c; IRMILL_STATS_FILE=other {compile_it} a.c")
        self.assertEqual((said.count("on the server (cache miss)"), said.count("on the server (cache hit)")), (1, 3))
        self.assertEqual(json.loads(self.shell("irmill cc --show-stats --json")), {
            "hits": 2, "misses": 1, "local": 3,
            "reasons": {"the front end failed": 1, "the flag -flto needs the local compiler": 2}})
        self.assertRegex(self.shell("irmill cc --show-stats"), r"local +3\n +2  the flag -flto .*\n +1  the front end")
        done = self.execute("irmill", "cc", "--zero-stats", IRMILL_STATS_FILE="a.c")
        self.assertIn(b"holds no counts", done.stderr)
        self.assertEqual((self.folder / "a.c").read_text(), "int counted;\n")

    def test_two_checkouts_share_what_clang_would_make_equal(self):
        for flags, shares in (("-O2 -g", True), ("-O2 -g -gsplit-dwarf", True), ("-O2 -fopenmp", True),
                              ("-O2 -fsanitize=undefined -fsanitize-undefined-strip-path-components=-1", True),
                              ("-O1 -fsanitize=address", False), ("-O2 -fprofile-generate", False)):
            objects, said = [], ""
            for checkout in "one", "thé other":
                self.folder = self.scratch() / checkout
                self.folder.mkdir()
                self.write(a_c=SAMPLE.read_text() + "int from(int x) { return x + __FILE__[x]; }\n")
                command = (CLANG, *flags.split(), f"-ffile-prefix-map={self.folder}=.", f"-I{self.folder}", "-c",
                           self.folder / "a.c")
                said = self.execute("irmill-cc", *command).stderr.decode()
                objects.append((self.folder / "a.o").read_bytes())
                self.execute(*command)
                self.assertTrue(objects[-1] == (self.folder / "a.o").read_bytes(), flags)
            self.assertEqual((objects[0] == objects[1], "cache hit" in said), (shares, shares), flags)

    def test_the_kept_inputs_of_two_builds_show_why_they_differ(self):
        self.write(a_c="const char *built = WHEN;\n")
        self.shell(f"IRMILL_KEEP_INPUTS=one irmill-cc {CLANG} -DWHEN='\"Monday\"' -c a.c -o $PWD/a.o\n"
                   f"IRMILL_KEEP_INPUTS=two irmill-cc {CLANG} -DWHEN='\"Friday\"' -ffunction-sections -c a.c")
        difference = self.execute("diff", "-r", "one", "two").stdout.decode()
        self.assertRegex(difference, r'(?s)a\.o\.json.*> +"-ffunction-sections".*a\.o\.ll.*<.*Monday.*>.*Friday')

    def test_strict_mode_fails_where_the_build_would_go_on_locally(self):
        self.write(a_c=SMALL, tokens="farm compile 4 the-right-secret-0123456789\n")
        with Daemon("--tokens", self.folder / "tokens") as daemon:
            self.environment.update(IRMILL_SERVER=daemon.url, IRMILL_TOKEN="the-wrong-secret-0123456789")
            self.expect("the server refuses", CLANG, "-c", "a.c", IRMILL_FALLBACK="0")
            done = self.execute("irmill-cc", CLANG, "-c", "a.c", IRMILL_STRICT="1")
            self.assertEqual((done.returncode, self.files("*.o")), (2, {}))
            self.assertIn(b"token", done.stderr)
            self.expect("-flto", CLANG, "-c", "-flto", "a.c", IRMILL_STRICT="1")
            self.environment["IRMILL_TOKEN"] = "the-right-secret-0123456789"
            self.expect_remote(CLANG, "-c", "a.c")


class Field(FarmTest):
    MODULE = "define i32 @f(i32 %x) {\n  %y = add i32 %x, 0\n  ret i32 %y\n}\n"
    FLAGS = ["-triple", "x86_64-pc-linux-gnu", "-O2", "-x", "ir"]

    def test_it_gives_what_clang_cc1_gives(self):
        for emit, action in ("obj", "-emit-obj"), ("asm", "-S"), ("ir", "-emit-llvm"):
            self.write(a_ll=self.MODULE)
            expected = self.execute(CLANG, "-cc1", *self.FLAGS, action, "a.ll", "-o", "-").stdout
            self.assertEqual(self.daemon.output(self.MODULE, cc1=self.FLAGS, emit=emit, name="a.ll"), expected)

    def test_what_it_refuses(self):
        for words, fields in (
            ("unknown argument", {"cc1": ["-no-such-flag"]}),
            ("-fpass-plugin does not belong", {"cc1": ["-fpass-plugin=a.so"]}),
            ("-load does not belong", {"cc1": ["-load", "a.so"]}),
            ("-mllvm does not belong", {"cc1": ["-mllvm", "-help"]}),
            ("-ftime-report does not belong", {"cc1": ["-ftime-report"]}),
            ("would read a file", {"cc1": ["-mdebug-pass", "@flags"]}),
            ("needs the file 'absent'", {"cc1": ["-O2", "-fprofile-sample-use=absent"]}),
            ("passes does not work with cc1", {"cc1": ["-O2"], "passes": "sroa"}),
            ("emit must be", {"cc1": ["-O2"], "emit": "hsaco"}),
            ("lacks the back end of clang 14", {"cc1": ["-O2"], "llvm": "14"}),
        ):
            self.assertIn(words, self.daemon.compile(self.MODULE, **fields)["error"]["message"])
