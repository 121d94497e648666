"""A crash that needs files, other modules or MIR is bundled, replayed and reduced like any other."""
import json
import os
import subprocess

from bundle_tools import BundleTest
from crash_tools import NVPTX, calling
from harness import VERSIONS, Daemon, read_input

CALLER = """declare float @f(float)
define float @main(float %x) {
  %y = call float @f(float %x)
  ret float %y
}
"""
LIBRARY = calling("sin") + "define void @unused() {\n  ret void\n}\n"
# It fails only if ATTRIBUTES keeps @f from being inlined, after which its work is dead.
INLINED = calling("sin").replace("define", "define internal") + """define void @main(float %x) {
  call float @f(float %x)
  ret void
}
"""
INLINING = {"passes": "forceattrs,cgscc(inline),function(dce)", "llvm": "22", **NVPTX}
ATTRIBUTES = "f,noinline\n"
MIR = read_input("aarch64-cannot-legalize.mir").decode()


class WithFiles(BundleTest):
    def crash(self, module, files=None, **fields):
        contents = {name: {"text": text} for name, text in (files or {}).items()}
        result = self.daemon.post_json("/v1/compile", {"ir": module, "files": contents, **fields}).json
        self.assertIn("crash", result)
        return result["crash"]

    def assert_replays(self, daemon, *sources):
        done = daemon.client("replay", "--json", *sources)
        verdicts = [json.loads(line).get("verdict") for line in done.stdout.splitlines()]
        self.assertEqual(verdicts, ["same_crash"] * len(sources), done.stderr)

    def reduce(self, *arguments, cwd=None):
        done = self.daemon.client("reduce", "--json", *arguments, cwd=cwd)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)["result"], done.stderr.decode()

    def test_modules_go_through_llvm_link(self):
        for version in VERSIONS:
            with self.subTest(version):
                crash = self.crash(CALLER, {"-a é.ll": LIBRARY}, llvm=version, **{"with": ["-a é.ll"]}, **NVPTX)
                folder = self.unpack(crash)
                self.assert_crashes(folder, "Cannot select")
                self.assertIn("llvm-link ../input.ll './-a é.ll' | llc", (folder / "report.md").read_text())
        self.assertRegex(self.lit(folder), r"(?s)FAIL: crash :: test.ll \(1 of 1\).*Cannot select")

    def test_what_llvm_link_cannot_do_is_done_already(self):
        for field, text in ("link", LIBRARY), ("with", "\ufeff" + LIBRARY):
            with self.subTest(field):
                crash = self.crash(CALLER, {"lib.ll": text}, **{field: ["lib.ll"]}, **NVPTX)
                folder = self.unpack(crash)
                self.assert_crashes(folder, "Cannot select")
                self.assertEqual("@unused" in (folder / "reproducer.ll").read_text(), field == "with")
                self.assert_replays(self.daemon, folder)

    def test_any_name_stays_inside_the_bundle_and_replays_anywhere(self):
        outside = self.scratch()
        needed = f"{outside}/a b.csv"
        names = "../../up", "a", "a/b", "_up/_up/up", "x" * 300, "crash.json", "input.bc", "é/[*]\\n"
        options = [f"-forceattrs-csv-path={needed}", "-pass-remarks-output", f"{outside}/remarks"]
        files = {needed: ATTRIBUTES, **{name: name for name in names}}
        crash = self.crash(INLINED, files, llvm_args=options, **INLINING)
        folder = self.unpack(crash)
        self.assert_crashes(folder, "Cannot select")
        self.assertEqual(list(outside.iterdir()), [])
        places = json.loads((folder / "files.json").read_text())
        self.assertEqual({name: (folder / place).read_text() for name, place in places.items()}, files)
        self.assertEqual([place for place in places.values() if not place.startswith("files/") or ".." in place], [])
        packed = self.scratch() / "a.tar.gz"
        self.daemon.client("crashes", crash["id"], "--bundle", packed)
        self.assert_replays(self.daemon, crash["id"])
        with Daemon() as other:
            self.assert_replays(other, packed, folder)
        (folder / places[needed]).write_text("f,alwaysinline\n")
        self.assertEqual(self.daemon.client("replay", folder).returncode, 0)

    def test_a_bundle_cannot_name_a_file_of_the_user(self):
        folder = self.unpack(self.crash(CALLER, {"a": ""}, passes="trigger-crash-module"))
        (folder.parent / "private").write_text("")
        (folder / "files/link").symlink_to(folder.parent / "private")
        for place, words in (("files/../../private", b"damaged"), ("files/link", b"out of the bundle"),
                             ("files/b", b"files/b")):
            (folder / "files.json").write_text(json.dumps({"a": place}))
            done = self.daemon.client("replay", folder)
            self.assertEqual(done.returncode, 1)
            self.assertIn(words, done.stderr)

    def test_a_reduction_takes_modules_in_and_keeps_only_the_files_that_it_needs(self):
        folder = self.scratch()
        for name, text in ("main.ll", CALLER), ("lib.ll", LIBRARY), ("spare", ""):
            (folder / name).write_text(text)
        target = [f"--{name}={value}" for name, value in NVPTX.items()]
        for flag in "--with", "--link":
            result, _ = self.reduce(flag, "lib.ll", "--file", "spare", *target, "main.ll", cwd=folder)
            self.assertEqual({"files", "with", "link"} & set(result["request"]), set())
            self.assertEqual((result["ir"].count("define"), "llvm.sin" in result["ir"]), (1, True))

    def test_a_reduction_of_a_record_has_its_files(self):
        options = ["-basic-block-sections=list"]
        files = {"list": "v1\nnot a list\n", "spare": "", "zero": ""}
        crash = self.crash(CALLER, files, llvm_args=options, llvm="22", triple="x86_64-linux-gnu", emit="asm")
        result, said = self.reduce("--crash", crash["id"])
        self.assertEqual(list(result["request"]["files"]), ["list"])
        self.assertIn("--file list", said)
        self.assert_replays(self.daemon, result["crash"]["id"])
        self.assertIn("invalid profile", self.script(self.unpack(result["crash"])).stderr)

    def test_mir(self):
        for version in VERSIONS:
            with self.subTest(version):
                crash = self.crash(MIR, llvm=version, triple="aarch64", emit="asm",
                                   llvm_args=["-run-pass=aarch64-prelegalizer-combiner,legalizer"])
                folder = self.unpack(crash)
                self.assertEqual((folder / "input.mir").read_text(), MIR)
                self.assertIn("unable to legalize", self.script(folder).stderr)
                self.assertNotIn("Not confirmed", (folder / "report.md").read_text())
                self.assertRegex(self.lit(folder), r"(?s)FAIL: crash :: test.mir \(1 of 1\).*unable to legalize")
                self.assert_replays(self.daemon, crash["id"], folder)
                result, _ = self.reduce("--crash", crash["id"])
                self.assertEqual(result["request"]["llvm_args"], ["-run-pass=legalizer"])
                # LLVM 14's llvm-reduce cannot read generic instructions, so only whole lines go.
                self.assertLessEqual(len(result["ir"].splitlines()), 12 if version == "14" else 9, result["ir"])
                self.assertNotIn("fine", result["ir"])
                llc = [f"llc-{version}", "-x=mir", "-mtriple=aarch64", "-run-pass=legalizer"]
                done = subprocess.run(llc, input=result["ir"], text=True, capture_output=True, check=False,
                                      env={"PATH": os.environ["PATH"], "LLVM_DISABLE_SYMBOLIZATION": "1"})
                self.assertRegex(done.stderr, "unable to legalize.*G_FCANONICALIZE")
