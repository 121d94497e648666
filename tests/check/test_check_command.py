"""irmill check and POST /v1/check: verdicts, the search for the guilty pass, and many files."""
import hashlib
import json
from subprocess import CompletedProcess
from typing import Any
from xml.etree import ElementTree

from harness import BUILD, VERSIONS, DaemonTest

WIDEN = """
define i32 @first(i32 %x) {
  ret i32 %x
}
define i32 @widen(i8 %x) {
  %wide = sext i8 %x to i32
  ret i32 %wide
}
"""

PROGRAM = """
@byte = global i8 -3
define internal i32 @widen(i8 %x) noinline {
  %wide = sext i8 %x to i32
  ret i32 %wide
}
define i32 @main() {
  %x = load i8, i8* @byte
  %wide = call i32 @widen(i8 %x)
  %top = lshr i32 %wide, 28
  ret i32 %top
}
"""

WITH_TBAA = PROGRAM.replace("  %wide = sext", "  load i8, i8* @byte, !tbaa !0\n  %wide = sext") + """
!0 = !{!1, !1, i64 0}
!1 = !{!"char", !2, i64 0}
!2 = !{!"root"}
"""

SOUND = "define i32 @twice(i32 %x) {\n  %y = add i32 %x, %x\n  ret i32 %y\n}\n"
UNDEFINED = "define i32 @main() {\n  %x = add i32 0, 0\n  %y = udiv i32 1, %x\n  ret i32 %y\n}\n"
OPAQUE = 'define i32 @main() {\n  call void asm sideeffect "cpuid", ""()\n  ret i32 0\n}\n'


def with_plugin(passes: str, llvm: str = VERSIONS[0]) -> list[str]:
    return ["--llvm", llvm, "--plugin", str(BUILD / f"tests/plugins/wrong-code-{llvm}.so"), "--passes", passes]


class CheckTest(DaemonTest):
    def check(self, module: str, *flags: str) -> CompletedProcess[bytes]:
        return self.daemon.client("check", *flags, stdin=module.encode())

    def report(self, module: str, *flags: str) -> Any:
        return json.loads(self.check(module, "--json", *flags).stdout)

    def assert_has(self, report: Any, **members: object) -> None:
        self.assertEqual({name: report.get(name) for name in members}, members, report)


class Verdicts(CheckTest):
    def test_each_has_its_exit_status(self) -> None:
        for module, verdict, status in ((SOUND, "same", 0), (WIDEN, "miscompile", 6),
                                        (UNDEFINED, "undefined_behaviour", 1), (OPAQUE, "inconclusive", 7)):
            with self.subTest(verdict):
                done = self.check(module, "--json", *with_plugin("drop-signs"))
                self.assertEqual((json.loads(done.stdout)["verdict"], done.returncode), (verdict, status))

    def test_a_miscompile_is_shown_with_its_call_and_diff(self) -> None:
        done = self.check(WIDEN, *with_plugin("drop-signs"), "--function", "widen", "--arguments=-3")
        self.assertRegex(done.stdout.decode(), r"(?s)^<stdin>: miscompile by drop-signs in @widen\n.*@widen\(.*-3\)"
                                               r".*expected .*-3.*got .*253.*\n-  %wide = sext.*\n\+  %\w+ = zext")

    def test_undefined_behaviour_has_its_line(self) -> None:
        self.assert_has(self.report(UNDEFINED, "--passes", "instcombine"), line=3, instruction="%y = udiv i32 1, %x")

    def test_nothing_is_same_unless_a_pass_ran(self) -> None:
        self.assert_has(self.report(SOUND), verdict="inconclusive", pass_runs=0)

    def test_a_back_end_that_was_not_run_is_named(self) -> None:
        report = self.report(SOUND, "--passes", "instcombine", "--triple", "aarch64-linux-gnu", "--emit", "obj")
        self.assertEqual(report["verdict"], "same")
        self.assertIn("Only the passes were checked", report["coverage"]["summary"])

    def test_a_failed_compile_is_reported_as_such(self) -> None:
        for module, flags, status in (("define wrong", [], 1), (SOUND, ["--passes", "trigger-crash-module"], 3),
                                      (SOUND, ["--passes", "dce", "--triple", "nvptx64", "--emit", "obj"], 1)):
            with self.subTest(flags):
                checked = self.check(module, "--json", *flags)
                compiled = self.daemon.client("compile", "--json", *flags, stdin=module.encode())
                ours, theirs = json.loads(checked.stdout), json.loads(compiled.stdout)
                self.assertEqual((checked.returncode, compiled.returncode), (status, status))
                self.assert_has(ours, verdict=None, status=theirs["status"], diagnostics=theirs["diagnostics"])

    def test_a_comparison_that_runs_out_of_time_is_inconclusive(self) -> None:
        endless = "define i32 @main() {\n br label %a\na:\n br label %a\n}"
        report = self.report(endless, "--passes", "dce", "--max-steps", "1000000000000", "--timeout-ms", "2000")
        self.assertEqual(report["verdict"], "inconclusive")
        self.assertIn("ran out of time", report["message"])

    def test_a_difference_that_rests_on_an_unchecked_promise_is_no_miscompile(self) -> None:
        report = self.report(WITH_TBAA, *with_plugin("beside-tbaa"))
        self.assert_has(report, verdict="inconclusive", stage=None)
        self.assertRegex(report["message"], "goes away .* !?tbaa")
        self.assert_has(self.report(WITH_TBAA, *with_plugin("drop-signs")), verdict="miscompile",
                        **{"pass": "drop-signs"})

    def test_a_result_is_cached_and_found_by_its_digest(self) -> None:
        first = self.daemon.request("/v1/check?passes=early-cse&tries=7", body=SOUND.encode()).json
        jobs = self.daemon.metric("irmill_jobs_total")
        fields = {"input_sha256": hashlib.sha256(SOUND.encode()).hexdigest(), "passes": "early-cse", "tries": 7}
        self.assertEqual(self.daemon.post_json("/v1/check", fields).json, {**first, "cached": True})
        self.assertEqual(self.daemon.metric("irmill_jobs_total"), jobs)
        self.assertEqual(first["reports"]["check"]["verdict"], "same")


class Bisection(CheckTest):
    def blame(self, module: str, passes: str, llvm: str = VERSIONS[0]) -> list[str | None]:
        report = self.report(module, *with_plugin(passes, llvm))
        self.assert_has(report, verdict="miscompile", stage="passes")
        return [report.get(name) for name in ("pass", "pass_function", "pass_pipeline")]

    def test_between_whole_pipelines(self) -> None:
        for llvm in (llvm for llvm in VERSIONS if (BUILD / f"irmill-plugins-{llvm}").exists()):
            with self.subTest(llvm):
                self.assertEqual(self.blame(WIDEN, "default<O1>,function(drop-signs),default<O2>", llvm),
                                 ["drop-signs", "widen", "function(drop-signs)"])

    def test_at_every_place_of_a_pipeline(self) -> None:
        for place in range(10):
            passes = ",".join(["no-op-module"] * place + ["drop-all-signs"] + ["no-op-module"] * (9 - place))
            self.assert_has(self.report(PROGRAM, *with_plugin(passes)), pass_run=place + 1, pass_runs=10,
                            pass_function="widen", pass_pipeline="drop-all-signs")

    def test_never_an_adaptor_nor_a_part_of_a_pass(self) -> None:
        self.assertEqual(self.blame(PROGRAM, "cgscc(devirt<2>(function(dce,delegate)))"),
                         ["delegate", "widen", "function(delegate)"])

    def test_a_pass_with_state_that_claims_to_change_nothing(self) -> None:
        # The third run is the first on the second function. By itself, the pass runs only twice.
        self.assertEqual(self.blame(WIDEN, "function(third-time,third-time),default<O1>"),
                         ["third-time", "widen", None])

    def test_a_state_that_cannot_be_run_is_neither_right_nor_wrong(self) -> None:
        hidden = "function(add-assembly),function(" + "dce," * 20 + "dce),function(remove-assembly)"
        self.assertEqual(self.blame(PROGRAM, hidden + ",function(drop-signs)")[0], "drop-signs")
        report = self.report(PROGRAM, *with_plugin(hidden.replace("dce)", "drop-signs)")))
        self.assert_has(report, verdict="miscompile", **{"pass": None})
        self.assertIn("could not be compared", report["why_no_pass"])

    def test_a_fault_that_is_undone_does_not_mislead(self) -> None:
        passes = "function(" + "drop-signs,add-signs," * 12 + "drop-signs)"
        self.assertEqual(self.blame(PROGRAM, passes)[0], "drop-signs")

    def test_the_output_is_what_the_guilty_pass_got(self) -> None:
        plugin = (BUILD / f"tests/plugins/wrong-code-{VERSIONS[0]}.so").read_bytes()
        self.daemon.put_file(plugin)
        fields = {"ir": PROGRAM, "files": {"p": {"sha256": hashlib.sha256(plugin).hexdigest()}}, "plugins": ["p"]}
        passes = "cgscc(function-attrs),function(drop-signs)"
        result = self.daemon.post_json("/v1/check", {**fields, "passes": passes}).json
        self.assertEqual(result["output"]["text"], self.daemon.output(PROGRAM, passes="function-attrs").decode())

    def test_it_can_be_left_out(self) -> None:
        jobs = self.daemon.metric("irmill_jobs_total")
        report = self.report(WIDEN, *with_plugin("sroa,drop-signs"), "--no-bisect")
        self.assert_has(report, verdict="miscompile", function="widen", **{"pass": None})
        self.assertEqual(self.daemon.metric("irmill_jobs_total"), jobs + 2)


class ManyFiles(CheckTest):
    def test_a_folder_with_junit(self) -> None:
        folder = self.scratch()
        for name, module in {"a": SOUND, "b": WIDEN, "c": UNDEFINED, "d": OPAQUE, "e": "define wrong"}.items():
            (folder / f"{name}.ll").write_text(module)
        done = self.daemon.client("check", "-j2", "--json", "--junit", "out.xml", *with_plugin("drop-signs"), ".",
                                  cwd=folder)
        self.assertEqual(done.returncode, 6)
        self.assertEqual(len(done.stdout.splitlines()), 5)
        self.assertIn(b"1 same, 1 miscompiled, 1 with undefined behaviour, 1 inconclusive, 1 failed", done.stderr)
        cases = ElementTree.parse(folder / "out.xml").iter("testcase")
        self.assertEqual([(case[0].tag, case[0].get("type")) for case in cases],
                         [("system-out", None), ("failure", "miscompile"), ("failure", "undefined_behaviour"),
                          ("skipped", "inconclusive"), ("failure", "error")])
