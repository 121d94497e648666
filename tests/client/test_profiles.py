"""A C program built with a profile through irmill has the bytes that opt and llc give."""
from harness import INPUTS, DaemonTest, stock

SAMPLES = "main:900000:1\n 1: 1\n 2: 100000\n 3: 100000\n 4: 100000 common:100000\n 6: 0\n 7: 1\n"


class Profiles(DaemonTest):
    def setUp(self):
        self.folder = self.scratch()
        self.module = self.folder / "program.bc"

    def front_end(self, *flags):
        stock("clang-22", "-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", *flags, INPUTS / "profiled.c",
              "-o", self.module)

    def irmill(self, *arguments, **options):
        done = self.daemon.client(*arguments, IRMILL_FALLBACK="0", **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def build(self, kind=None, profile=None, link=()):
        """Gives the object, and leaves the program in the folder."""
        options = [f"-pgo-kind=pgo-{kind}-pipeline", f"-profile-file={profile}"] if kind else []
        optimised = stock("opt-22", "-passes=default<O2>", *options, self.module)
        self.assertEqual(self.irmill("opt", "-passes=default<O2>", *options, self.module), optimised)
        files = ["--file", profile] if profile and profile.exists() else []
        made = self.irmill("compile", "--passes=default<O2>", "--emit=obj", "--reloc=pic", *files,
                           *(f"--llvm-args={option}" for option in options), self.module)
        self.assertEqual(made, stock("llc-22", "-filetype=obj", "-relocation-model=pic", stdin=optimised))
        (self.folder / "program.o").write_bytes(made)
        stock("clang-22", *link, self.folder / "program.o", "-o", self.folder / "program")
        return made

    def test_instrumented(self):
        self.front_end()
        raw, profile = self.folder / "program.profraw", self.folder / "program.profdata"
        self.build("instr-gen", raw, link=["-fprofile-generate"])
        printed = stock(self.folder / "program")
        stock("llvm-profdata-22", "merge", raw, "-o", profile)
        self.assertNotEqual(self.build(), self.build("instr-use", profile))
        self.assertEqual(stock(self.folder / "program"), printed)

    def test_sampled(self):
        profile = self.folder / "program.prof"
        profile.write_text(SAMPLES)
        self.front_end("-gline-tables-only", f"-fprofile-sample-use={profile}")
        hot = self.build("sample-use", profile)
        profile.write_text(SAMPLES.replace(" 4: 100000 common:100000\n 6: 0", " 4: 0\n 6: 100000 rare:100000"))
        self.assertEqual(len({self.build(), hot, self.build("sample-use", profile)}), 3)
