"""Files as people save and name them give, through every command, what a clean file gives."""
import gzip
import json
import os
import re
import subprocess
import tarfile

from harness import DaemonTest, stock

MODULE = """; café
source_filename = "m"
target triple = "nvptx64-nvidia-cuda"
declare float @llvm.sin.f32(float)
define i32 @harmless(i32 %a) { ; naïve
  %same = add i32 %a, 0
  ret i32 %same
}
define float @f(float %x) {
  %y = call float @llvm.sin.f32(float %x)
  ret float %y
}
"""
FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "Latin-1": lambda text: text.encode("latin-1"),
    "no final newline": lambda text: text.rstrip().encode(),
}
NAMES = ["a b", "é漢", "it's \"q\" $x `y` \\", "caf\udce9", "two\nlines", "-dash", "a&b=%41+#?;:*", "n" * 247]
COMPILE = ("compile", "--passes", "instcombine")
CRASH = ("--cpu", "sm_70", "--emit", "asm")  # NVPTX cannot select sin


def without_name(ir):
    return ir[ir.index(b"source_filename"):]


def without_times(trace):
    return re.sub(rb"[\d.]+ ms", b"", trace)


class SavedFiles(DaemonTest):
    def setUp(self):
        self.folder = self.scratch()

    def save(self, name, contents):
        (self.folder / name).write_bytes(contents)
        return name

    def read(self, name):
        return (self.folder / name).read_bytes()

    def irmill(self, *arguments, status=0, **environment):
        done = self.daemon.client(*arguments, cwd=self.folder, **{"IRMILL_FALLBACK": "0", **environment})
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def cases(self, text, extension):
        """Each name, and with it the forms in turn."""
        forms = list(FORMS.values())
        return [self.save(name + extension, forms[i % len(forms)](text)) for i, name in enumerate(NAMES)]

    def test_compile_gives_the_same_output_and_trace(self):
        clean = self.irmill(*COMPILE, "--trace", self.save("clean.ll", MODULE.encode()))
        self.assertIn(b"-  %same = add", clean.stderr)
        names = self.cases(MODULE, ".ll")
        self.irmill(*COMPILE, "-j4", "--out-dir", "-é out", "--", *names)
        for name in names:
            with self.subTest(name):
                self.assertEqual(without_name(self.read(f"-é out/{name}")), without_name(clean.stdout))
                traced = self.irmill(*COMPILE, "--trace", "-o", f"{name}.out", "--", name)
                self.assertEqual(self.read(f"{name}.out"), self.read(f"-é out/{name}"))
                self.assertEqual(without_times(traced.stderr), without_times(clean.stderr))

    def test_a_key_is_explained_one_fact_to_a_line(self):
        def facts(name):
            lines = self.irmill(*COMPILE, "--explain-key", "--", name).stdout.decode().splitlines()
            return [line.split()[0] for line in lines]

        clean = facts(self.save("clean.ll", MODULE.encode()))
        for name in self.cases(MODULE, ".ll"):
            self.assertEqual(facts(name), clean)

    def test_a_mistake_is_shown_at_its_place(self):
        typo, invalid = MODULE.replace("i32 %same", "i32 %sane"), MODULE.replace("i32 %a, 0", "i32 %same, 0")
        for text, place in ((typo, b"m.ll:7:11: "), (invalid, b"m.ll:6:3: ")):
            clean = self.irmill("compile", self.save("m.ll", text.encode()), status=1).stderr
            self.assertIn(place, clean)
            for form, encode in FORMS.items():
                with self.subTest(form):
                    self.assertEqual(self.irmill("compile", self.save("m.ll", encode(text)), status=1).stderr, clean)

    def test_utf16_is_named(self):
        for encoding in ("utf-16", "utf-16-le", "utf-16-be"):
            name = self.save("m.ll", MODULE.encode(encoding))
            for command in ("compile", "reduce"):
                with self.subTest(encoding=encoding, command=command):
                    self.assertIn(b"this is UTF-16 text", self.irmill(command, name, status=1).stderr)

    def test_reduce_gives_the_same_module(self):
        def reduced(name):
            done = self.irmill("reduce", *CRASH, "-o", f"{name}.out", "--", name)
            return self.read(f"{name}.out"), re.search(rb"Reduced (.*?) in", done.stderr)[1]

        clean = reduced(self.save("clean.ll", MODULE.encode()))
        self.assertNotIn(b"harmless", clean[0])
        for name in self.cases(MODULE, ".ll")[:len(FORMS)]:
            with self.subTest(name):
                self.assertEqual(reduced(name), clean)

    def bundle(self, name):
        crash = json.loads(self.irmill("compile", "--json", *CRASH, "--", name, status=3).stdout)["crash"]
        self.irmill("crashes", crash["id"], "--bundle", f"{name}.tgz", "--input", f"{name}.out")
        with tarfile.open(self.folder / f"{name}.tgz") as archive:
            archive.extractall(self.folder / f"{name}.d")
        return f"{name}.tgz", f"{name}.d/crash-{crash['id']}"

    def test_a_bundle_reproduces_and_replays(self):
        for name in self.cases(MODULE, ".ll"):
            with self.subTest(name):
                packed, unpacked = self.bundle(name)
                self.assertEqual(self.read(f"{name}.out"), self.read(name))
                script = subprocess.run([f"./{unpacked}/reproduce.sh"], cwd=self.folder, capture_output=True,
                                        env={**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"}, check=False)
                self.assertIn(b"Cannot select", script.stderr)
                self.assertIn("  ret float %y\n", (self.folder / unpacked / "report.md").read_text())
                replayed = self.irmill("replay", "--", packed, unpacked, status=3)
                self.assertEqual(replayed.stdout.count(b"same crash"), 2)

    def test_a_bundle_replays_after_a_browser_or_an_editor_had_it(self):
        packed, unpacked = self.bundle(self.save("m.ll", MODULE.encode()))
        self.irmill("replay", self.save("host:unzipped.tar", gzip.decompress(self.read(packed))), status=3)
        record = self.read(f"{unpacked}/crash.json").decode()
        for form in ("CRLF", "BOM"):
            self.save(f"{unpacked}/crash.json", FORMS[form](record))
            self.irmill("replay", unpacked, status=3)

    def test_the_drop_ins_give_what_the_tools_give_for_a_clean_file(self):
        text = MODULE.replace("llvm.sin.f32", "sine")
        for tool, flags in (("opt", ["-S", "-O1"]), ("llc", ["-mcpu=sm_70"])):
            for name in self.cases(text, ".ll"):
                with self.subTest(tool=tool, name=name):
                    # Only the local tool can put a name that is not UTF-8 into its output.
                    self.irmill(tool, *flags, "-o", "out", "--", name, IRMILL_LLVM="22",
                                IRMILL_FALLBACK="1" if "\udce9" in name else "0", PATH="/usr/bin")
                    self.save(name, text.encode())
                    subprocess.run([f"{tool}-22", *flags, "-o", "clean", "--", name], cwd=self.folder, check=True)
                    self.assertEqual(self.read("out"), self.read("clean"))

    def test_response_files(self):
        name = self.save("é\f m.ll", MODULE.encode())
        words = "-S\n-passes=instcombine\né\f\\ m.ll\n"
        clean = self.irmill("opt", "-S", "-passes=instcombine", name).stdout
        for form in FORMS.keys() - {"Latin-1"}:
            self.assertEqual(self.irmill("opt", "@" + self.save("é args", FORMS[form](words))).stdout, clean, form)
        wide = "@" + self.save("wide", words.encode("utf-16"))
        self.assertIn(b"'wide' is not UTF-8", self.irmill("opt", wide, status=1).stderr)
        self.assertEqual(self.irmill("opt", wide, IRMILL_FALLBACK="1", IRMILL_LLVM="22").stdout, clean)

    def test_the_launcher_gives_clangs_object(self):
        for name in self.cases("// café\nint f(int x) {\n  return x + __LINE__;\n}\n", ".c"):
            with self.subTest(name):
                command = ["clang-22", "-O1", "-g", "-c", self.folder / name, f"-fdebug-compilation-dir={self.folder}"]
                done = self.irmill("cc", *command, "-o", f"./{name}.o", IRMILL_VERBOSE="1")
                self.assertIn(b"line break" if "\n" in name else b"on the server", done.stderr)
                self.assertEqual(self.read(f"{name}.o"), stock(*command, "-o", "-"))
