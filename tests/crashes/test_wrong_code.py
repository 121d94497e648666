"""A miscompile's record, its bundle and its replay."""
# mypy: allow-untyped-calls
import json
import os
import re
import subprocess
import tarfile
from pathlib import Path
from typing import Any

from bundle_tools import BundleTest
from crash_tools import groups_of, save_bundle
from harness import BUILD, ROOT, VERSIONS, clean_environment
from wrong_code_tools import PLUGIN, PROGRAM, WIDEN, with_plugin

X86 = 'target triple = "x86_64-pc-linux-gnu"\n'
# The instruction selector of LLVM 22.1 gets this wrong.
SHIFT = X86 + """
define <8 x i16> @scale(i8 %gain) {
  %wide = sext i8 %gain to i64
  %one = insertelement <8 x i64> zeroinitializer, i64 %wide, i64 0
  %product = mul <8 x i64> %one, <i64 3, i64 3, i64 3, i64 3, i64 3, i64 3, i64 3, i64 3>
  %top = lshr <8 x i64> %product, <i64 27, i64 27, i64 27, i64 27, i64 27, i64 27, i64 27, i64 27>
  %narrow = trunc <8 x i64> %top to <8 x i16>
  ret <8 x i16> %narrow
}
"""


def widening(heading: str, *lines: str, before: str = "") -> str:
    """A function that has %wide, the sign-extension of its %x."""
    return "\n".join([before, f"define {heading} {{", "%wide = sext i8 %x to i32", *lines, "}\n"])


class WrongCodeTest(BundleTest):
    def found(self, module: str, *flags: str) -> Any:
        done = self.daemon.client("check", "--json", *(flags or with_plugin()), stdin=module.encode())
        self.assertEqual(done.returncode, 6, done.stdout + done.stderr)
        return json.loads(done.stdout)["crash"]

    def saved(self, module: str, *flags: str) -> Path:
        path: Path = save_bundle(self.daemon, self.found(module, *flags), self.scratch() / "wrong.tar.gz")
        return path

    def assert_replay(self, status: int, words: str, *arguments: str | Path) -> None:
        done = self.daemon.client("replay", *arguments)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        self.assertRegex(done.stdout.decode(), words)


class Records(WrongCodeTest):
    def test_it_is_listed_only_for_those_who_ask(self) -> None:
        crash = self.found(WIDEN, *with_plugin(), "--arguments=-3", "--function", "widen")
        self.assertEqual((crash["kind"], crash["stage"], crash["pass"]), ("miscompile", "passes", "drop-signs"))
        self.assertEqual(groups_of(self.daemon), {})
        listed = self.daemon.request("/v1/crashes?include=miscompiles").json["groups"]
        self.assertEqual([group["latest_id"] for group in listed], [crash["id"]])
        self.assertEqual(self.daemon.request("/v1/crashes?include=all").json["error"]["field"], "include")
        self.assertIn(b"drop-signs", self.daemon.client("crashes").stdout)
        self.assertRegex(self.daemon.client("crashes", crash["id"]).stdout,
                         rb"(?s)^miscompile on LLVM.*@widen\(-3\)\n +expected +-3\n +got +253")


class Bundles(WrongCodeTest):
    def shown(self, status: int, module: str, *flags: str) -> str:
        done = self.script(self.unpack(self.found(module, *flags)))
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout

    def test_a_program_shows_both_outputs_until_opt_is_mended(self) -> None:
        folder = self.unpack(self.found(PROGRAM, *with_plugin("function(sroa,drop-signs),default<O2>")))
        done = self.script(folder)
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertRegex(done.stdout, r"(?s)Before the passes\n-103\n.*After the passes\n153\n.*answers differ")
        self.assertRegex((folder / "report.md").read_text(), r"(?s)^# Miscompile in `drop-signs`.*expected +-103")
        mended = self.scratch() / "opt"
        mended.write_text(f'#!/bin/bash\nexec opt-{VERSIONS[0]} "${{@//drop-signs/sroa}}"\n')
        mended.chmod(0o755)
        self.assertEqual(self.script(folder, OPT=str(mended)).returncode, 0)
        self.assertEqual(self.script(folder, OPT="false").returncode, 2)

    def test_the_driver_shows_all_that_a_caller_sees(self) -> None:
        cases = {
            "a result": (widening("fastcc i32 @\"f %s\"(i8 signext %x)", "ret i32 %wide"), "-3",
                         "returns -3\n", "returns 253\n"),
            "an aggregate with a hole": (
                widening("{double, i8, i128} @f(i8 %x)", "%real = sitofp i32 %wide to double",
                         "%all = insertvalue {double, i8, i128} {double 0.0, i8 poison, i128 -1}, double %real, 0",
                         "ret {double, i8, i128} %all"), "-3", "{-3, _, 0x" + "f" * 32 + "}", "{253, _, 0x"),
            "a buffer": (widening("void @f(i8 %x, ptr %p)", "store i32 %wide, ptr %p", "ret void"), "-3,i32[7]",
                         "0 to 3: 0xfffffffd\n", "0 to 3: 0xfd\n"),
            "a pointer": (widening("ptr @f(i8 %x, ptr %p)", "%q = getelementptr i8, ptr %p, i32 %wide", "ret ptr %q"),
                          "-3,buffer1+8", "returns buffer1+5\n", "returns buffer1+261\n"),
            "a variable": (widening("void @f(i8 %x)", "store i32 %wide, ptr @g", "ret void",
                                    before="@g = global i32 0"),
                           "-3", "g, bytes 0 to 3: 0xfffffffd\n", "g, bytes 0 to 3: 0xfd\n"),
            "beside a main": (WIDEN + "define i32 @main() {\nret i32 0\n}", "-3", "returns -3\n", "returns 253\n"),
            "a call": (widening("void @f(i8 %x)", "call void @tell(i32 %wide)", "ret void",
                                before="declare void @tell(i32)"),
                       "-3", "calls tell(-3)\n", "calls tell(253)\n"),
        }
        for name, (module, arguments, right, wrong) in cases.items():
            with self.subTest(name):
                function = re.findall('define[^@]*@"?([^"(]*)', module)[0]
                shown = self.shown(1, X86 + module, *with_plugin(), "--function", function, f"--arguments={arguments}")
                before, after = shown.split("== Before the passes")[1].split("== After the passes")
                self.assertIn(right, before)
                self.assertIn(wrong, after)

    def test_the_driver_gives_the_answers_that_were_made_up(self) -> None:
        module = """
            @outside = external global i8
            declare i8 @next()
            declare i8 @pure(i32) memory(none) nounwind willreturn
            define <4 x i32> @f() {
              %a = call i8 @next()
              %b = call i8 @next()
              %c = call i8 @pure(i32 1)
              %d = call i8 @pure(i32 2)
              %e = load i8, ptr @outside
              %f = xor i8 %d, %e
              %1 = insertelement <4 x i8> poison, i8 %a, i32 0
              %2 = insertelement <4 x i8> %1, i8 %b, i32 1
              %3 = insertelement <4 x i8> %2, i8 %c, i32 2
              %4 = insertelement <4 x i8> %3, i8 %f, i32 3
              %wide = sext <4 x i8> %4 to <4 x i32>
              ret <4 x i32> %wide
            }"""
        shown = self.shown(1, module)
        self.assertEqual(re.findall("(?m)^returns {(.*)}", shown), re.findall("(?m)^(?:expected|got) +<(.*)>", shown))

    def test_a_back_end_is_compared_with_the_interpreter(self) -> None:
        self.assertRegex(self.shown(1, SHIFT, "--emit", "obj"),
                         r"(?s)as interpreted.*returns \{-1, 0.*machine code\nreturns \{31, 0")

    def test_llc_gets_a_plugin_that_has_a_part_in_code_generation(self) -> None:
        if int(VERSIONS[0]) < 22:
            self.skipTest("an older llc takes no plugins")
        self.shown(1, X86 + WIDEN, "--plugin", str(PLUGIN), "--emit", "obj")

    def test_what_machine_code_may_hide_is_never_called_agreement(self) -> None:
        poison = widening("i32 @f(i8 %x)", "%same = add nsw i32 %wide, 2147483500", "ret i32 %same")
        kernel = 'target triple = "nvptx64-nvidia-cuda"\n' + widening("ptx_kernel void @f(i8 %x, ptr %p)",
                                                                      "store i32 %wide, ptr %p", "ret void")
        for module, words in (poison, "new poison"), (kernel, "code for a GPU"):
            with self.subTest(words):
                folder = self.unpack(self.found(module))
                self.assertRegex(self.script(folder).stdout, f"(?s){words}.*\\n\\+[^\\n]*zext")
                self.assertNotIn("The answers agree", (folder / "reproduce.sh").read_text())


class Replays(WrongCodeTest):
    def altered(self, bundle: Path, **fields: object) -> Path:
        """The bundle with another request, which stands for a compiler that has changed."""
        folder, path = self.scratch(), self.scratch() / "altered.tar.gz"
        with tarfile.open(bundle) as archive:
            archive.extractall(folder)
        [file] = folder.glob("*/crash.json")
        record = json.loads(file.read_text())
        record["request"].update(fields)
        file.write_text(json.dumps(record))
        with tarfile.open(path, "w:gz") as archive:
            archive.add(file.parent, file.parent.name)
        return Path(path)

    def test_each_verdict(self) -> None:
        bundle = self.saved(WIDEN)
        self.assert_replay(3, "same miscompile on", bundle)
        self.assert_replay(0, "fixed on", self.altered(bundle, passes="instcombine"))
        self.assert_replay(5, "another failure", self.altered(bundle, passes="drop-all-signs"))
        self.assert_replay(5, "another failure", self.altered(bundle, passes="trigger-crash-module"))
        self.assert_replay(5, "cannot tell.*assembly", self.altered(bundle, passes="drop-signs,add-assembly"))

    def test_other_calls_do_not_vouch_for_the_recorded_one(self) -> None:
        bundle = self.saved("define i32 @first(i32 %x) {\nret i32 %x\n}\n" + WIDEN)
        hidden = {"passes": "internalize", "llvm_args": ["-internalize-public-api-list=first"]}
        self.assert_replay(5, "cannot tell.*no longer exported", self.altered(bundle, **hidden))
        self.assert_replay(3, "same miscompile", self.altered(bundle, tries=1))

    def test_a_back_end_that_was_not_run_is_not_mended(self) -> None:
        bundle = self.saved(SHIFT, "--emit", "obj", "--passes", "dce")
        self.assert_replay(3, "same miscompile", bundle)
        self.assert_replay(5, "cannot tell.*back end's code was not run", self.altered(bundle, no_machine_code=True))
        if "19" in VERSIONS:
            self.assert_replay(3, "(?s)LLVM 19 +compiles it.*miscompiles it", bundle, "--llvm", f"19,{VERSIONS[0]}")

    def test_the_commands_of_the_manual(self) -> None:
        folder = self.scratch()
        (folder / "examples").symlink_to(ROOT / "examples")
        page = (ROOT / "docs/wrong-code.md").read_text()
        environment = clean_environment(IRMILL_SERVER=self.daemon.url, PATH=f"{BUILD}:{os.environ['PATH']}")
        printed = ""
        for command in re.findall(r"(?s)```sh\n(.*?)```", page)[0].splitlines():
            done = subprocess.run(command, shell=True, cwd=folder, env=environment, capture_output=True, text=True)
            self.assertEqual(done.returncode, int(command.partition("# exits with ")[2] or 0), command + done.stderr)
            printed += done.stdout + done.stderr
        self.assertIn(re.findall(r"(?s)```\n\$ irmill check[^\n]*\n(.*?)```", page)[0], printed)
        self.assertIn("--passes loop-vectorize\n", printed)
        self.assertLessEqual(len((folder / "small.ll").read_text().splitlines()), 25)
