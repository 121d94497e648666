"""One case on several toolchains: the tables of replay and reduce, and irmill diff."""
# mypy: allow-untyped-calls
import json
import shutil
import subprocess
import unittest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from crash_tools import CRASH, LOOP, save_bundle
from harness import BUILD, ROOT, VERSIONS, Daemon, DaemonTest, read_input, stock

FIXPOINT = read_input("opt-instcombine-fixpoint.ll")
PLAIN = b"define i32 @f(i32 %x) {\n  ret i32 %x\n}\n"
NEW_SYNTAX = b"define i1 @f(i32 %x) {\n  %y = icmp samesign ult i32 %x, 1\n  ret i1 %y\n}\n"


@unittest.skipUnless({"14", "19", "22"} <= set(VERSIONS), "needs LLVM 14, 19 and 22")
class Versions(DaemonTest):
    daemon: Daemon

    def expect(self, status: int, *arguments: str | Path, **options: Any) -> str:
        done: subprocess.CompletedProcess[bytes] = self.daemon.client(*arguments, **options)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return (done.stdout if "--json" in arguments else done.stdout + done.stderr).decode()

    def table(self, status: int, module: bytes, **fields: str) -> tuple[list[str], dict[str, str]]:
        crash = self.daemon.compile(module, **fields)["crash"]
        line = json.loads(self.expect(status, "replay", crash["id"], "--llvm", "22,14,19", "--json"))
        self.assertEqual([row["llvm"] for row in line["versions"]], ["14", "19", "22"])
        return [row["finding"] for row in line["versions"]], line["history"]

    def test_a_bug_that_came(self) -> None:
        findings, history = self.table(3, FIXPOINT, passes="instcombine", llvm="22")
        self.assertEqual((findings[0], findings[2]), ("compiles", "same_crash"))
        self.assertEqual((history["absent_from"], history["last_with_bug"]), ("14", "22"))
        self.assertNotIn("mended_in", history)

    def test_a_bug_that_went(self) -> None:
        module = (b"declare half @llvm.exp2.f16(half)\n"
                  b"define half @f(half %x) {\n  %y = call half @llvm.exp2.f16(half %x)\n  ret half %y\n}\n")
        findings, history = self.table(0, module, llvm="19", triple="nvptx64", cpu="sm_80", emit="asm")
        self.assertEqual(findings[1:], ["same_crash", "compiles"])
        self.assertEqual((history["last_with_bug"], history["mended_in"]), ("19", "22"))

    def test_an_older_release_has_mended_nothing(self) -> None:
        module = ROOT / "examples/wrong-code.ll"
        crash = json.loads(self.expect(6, "check", "--json", "--llvm=22", "--passes=default<O2>", module))["crash"]
        self.assertRegex(self.expect(5, "replay", crash["id"], "--llvm=19,19"), "cannot tell on LLVM 19.*is older")

    def test_a_release_that_cannot_run_the_case_tells_nothing(self) -> None:
        findings, history = self.table(3, NEW_SYNTAX, llvm="22", **CRASH)
        self.assertEqual(findings, ["cannot_read", "cannot_read", "same_crash"])
        self.assertEqual(history, {"first_with_bug": "22", "last_with_bug": "22"})
        findings, history = self.table(3, LOOP, llvm="19", passes="pgo-force-function-attrs,trigger-crash-module")
        self.assertEqual(findings[0], "no_such_pass")
        self.assertNotIn("absent_from", history)

    def test_the_tables_for_people(self) -> None:
        crash = self.daemon.compile(FIXPOINT, passes="instcombine", llvm="22")["crash"]
        junit = self.scratch() / "out.xml"
        for text in (self.expect(3, "replay", crash["id"], "--llvm=all", "--junit", junit),
                     self.expect(0, "reduce", "--crash", crash["id"])):
            self.assertRegex(text, r"(?s)LLVM 14 +compiles it.*LLVM 22 +fails with this signature.*the bug +first seen")
            self.assertEqual(text.count("\n  LLVM "), len(VERSIONS))
        self.assertEqual([node.get("type") for node in ElementTree.parse(junit).iter("failure")], ["same crash"])
        self.assertIn("no LLVM '9'", self.expect(2, "replay", crash["id"], "--llvm=9,22"))

    def test_a_toolchain_that_does_not_start_has_mended_nothing(self) -> None:
        crash = self.daemon.compile(FIXPOINT, passes="instcombine", llvm="22")["crash"]
        folder = self.scratch()
        shutil.copy(BUILD / "irmilld", folder)
        (folder / "irmill-worker-14").symlink_to(BUILD / "irmill-worker-14")
        (folder / "irmill-worker-22").symlink_to("/bin/false")
        bundle = save_bundle(self.daemon, crash, folder / "a.tar.gz")
        with Daemon(program=folder / "irmilld") as other:
            text = self.expect(5, "replay", bundle, "--llvm=all", IRMILL_SERVER=other.url)
            self.assertRegex(text, "cannot tell.*\n  LLVM 14 +compiles it\n  LLVM 22 +was not tried")
            self.assertRegex(self.expect(0, "info", IRMILL_SERVER=other.url), "do not start.*LLVM 22")

    def test_diff_shows_what_the_stock_tools_differ_in(self) -> None:
        path = ROOT / "examples/saxpy.amdgpu.ll"
        line = json.loads(self.expect(1, "diff", "--llvm=19,22", "--emit=asm", "--cpu=gfx90a", "--json", path))
        old, new = (stock(f"llc-{llvm}", "-mcpu=gfx90a", path, "-o", "-") for llvm in ("19", "22"))
        self.assertEqual([result["size"] for result in line["results"]], [len(old), len(new)])
        added = {text[1:] for text in line["text"].splitlines()[2:] if text[0] == "+"}
        self.assertLessEqual(set(new.decode().splitlines()) - set(old.decode().splitlines()), added)
        self.assertEqual((line["verdict"], bool(added)), ("different", True))

    def test_diff_compares_kernels_and_the_text_of_an_object(self) -> None:
        module, fields = (ROOT / "examples/saxpy.amdgpu.ll").read_bytes(), {"emit": "obj", "cpu": "gfx90a"}
        old, new = (self.daemon.compile(module, llvm=llvm, **fields)["reports"]["kernels"][0] for llvm in ("19", "22"))
        text = self.expect(1, "diff", "--llvm=19,22", "--emit=obj", "--cpu=gfx90a", "-", stdin=module)
        changed = [f"{old['name']}: {name} {value} -> {new['resources'][name]}"
                   for name, value in old["resources"].items() if value != new["resources"][name]]
        self.assertTrue(changed)
        self.assertEqual([line[13:] for line in text.splitlines() if line.startswith("  kernel ")], changed)
        self.assertIn("+++ <stdin> (LLVM 22, as assembly)\n@@", text)

    def test_diff_of_a_folder(self) -> None:
        folder = self.scratch()
        (folder / "a é.ll").write_bytes(PLAIN)
        self.assertEqual(self.expect(0, "diff", "--llvm=19,22", ".", cwd=folder), "./a é.ll: same\n")
        (folder / "b.ll").write_bytes(NEW_SYNTAX)
        self.assertRegex(self.expect(1, "diff", "--llvm=19,22", folder), "LLVM 19 +error: .*\n  LLVM 22 +ok, ")
        (folder / "c.ll").write_text("define wrong")
        text = self.expect(2, "diff", "--llvm=19,22", "-j3", "--brief", folder)
        self.assertRegex(text, "(?s)same\n.*different\n.*both fail\n.*1 the same, 1 different, 1 not compared")

    def test_diff_compares_remarks_and_artifacts(self) -> None:
        flags = "diff", "--llvm=14,22", "--json", "-"
        line = json.loads(self.expect(1, *flags, "--emit=asm", "--remarks=prologepilog", stdin=PLAIN))
        self.assertIn("diagnostics", line["differences"])
        self.assertIn("\n+remark: in f: 0 stack bytes in function 'f'\n", line["text"])
        line = json.loads(self.expect(1, *flags, "--emit=none", "--passes=dot-cfg", stdin=PLAIN))
        self.assertEqual(line["differences"], ["artifacts"])

    def test_diff_keeps_status_1_for_a_difference(self) -> None:
        self.assertIn("crash in", self.expect(3, "diff", "--llvm=14,22", "--passes=instcombine", "-", stdin=FIXPOINT))
        self.assertIn("No such file", self.expect(2, "diff", "--llvm=19,22", "missing.ll"))
        for llvm, words in ("22", "two toolchains"), ("14,19,22", "two toolchains"), ("9,22", "no LLVM '9'"):
            self.assertIn(words, self.expect(2, "diff", "--llvm", llvm, "-", stdin=PLAIN))

    def test_info_lists_device_libraries(self) -> None:
        for toolchain in self.daemon.request("/v1/info").json["toolchains"]:
            expected = ", ".join(toolchain["libraries"]) or "none"
            self.assertIn(f"\n  libraries {expected}\n", self.expect(0, "info", "--llvm", toolchain["llvm"]))
