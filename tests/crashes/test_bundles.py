"""A bundle's script and lit test fail stock opt and llc as the job failed."""
import os
import re
import tarfile
from unittest import mock

from bundle_tools import BundleTest
from crash_tools import CRASH, LOOP, NVPTX, calling, groups_of, save_bundle
from harness import BUILD, VERSIONS, Daemon, read_input, stock

KERNEL = 'target triple = "nvptx64-nvidia-cuda"\n' + calling("amdgcn.rcp").replace(
    "%x) {", '%x) "target-cpu"="sm_80" "target-features"="+ptx78" {'
)
ROCM_USER = """target triple = "amdgcn-amd-amdhsa"
declare float @__ocml_fabs_f32(float)
define float @f(float %x) {
  %y = call float @__ocml_fabs_f32(float %x)
  ret float %y
}
"""


class Bundles(BundleTest):
    def test_each_version_gets_its_own_tools(self):
        for version in VERSIONS:
            with self.subTest(version):
                folder = self.bundle(calling("sin"), llvm=version, passes="default<O2>", codegen_opt_level="1", **NVPTX)
                self.assert_crashes(folder, "Cannot select", f"llc-{version}", "-O=1")
                self.assertEqual((folder / "input.ll").read_text(), calling("sin"))
                self.assertIn("CannotYetSelect", (folder / "stack.txt").read_text())
                self.assertIn(calling("sin"), (folder / "report.md").read_text())

    def test_the_lit_test_fails_until_the_bug_is_fixed(self):
        folder = self.bundle("; RUN: false\n" + calling("sin"), passes="function(sroa)", **NVPTX)
        self.assertRegex(self.lit(folder), r"(?s)FAIL: crash :: test.ll \(1 of 1\).*Cannot select")
        test = folder / "test.ll"
        test.write_text(test.read_text().replace("llvm.sin", "llvm.fabs"))
        self.assertIn("PASS: crash :: test.ll", self.lit(folder))

    def test_it_finds_an_added_llvm_and_lit_takes_no_other(self):
        folder, data = self.bundle(LOOP, **CRASH), self.scratch()
        for name in "reproduce.sh", "lit.cfg.py":  # as for an LLVM that Debian lacks
            (folder / name).write_text(re.sub(rf'(?<=[-/"]){VERSIONS[0]}\b', "99", (folder / name).read_text()))
        with mock.patch.dict(os.environ, XDG_DATA_HOME=str(data), TOOLCHAINS=""):
            self.assertIn("there is no opt-99", self.lit(folder))
            (data / "irmill/toolchains/99/bin").mkdir(parents=True)
            (data / "irmill/toolchains/99/bin/opt").write_text("#!/bin/sh\necho the added opt\n")
            (data / "irmill/toolchains/99/bin/opt").chmod(0o755)
            self.assertIn("the added opt", self.lit(folder))
            self.assertIn("the added opt", self.script(folder).stdout)

    def test_what_the_job_settled_is_spelt_out(self):
        folder = self.bundle(KERNEL, emit="ptx", gpu_math="fast")
        self.assert_crashes(folder, "Cannot select", "-mcpu=sm_80", "-mattr=+ptx78", "-nvptx-prec-divf32=0")

    def test_options_go_to_the_tool_that_has_them(self):
        options = ["-asm-verbose=false", "-strip-debug", "-inline-threshold", "5", "-disable-builtin", "puts"]
        self.assert_crashes(self.bundle(calling("sin"), passes="sroa", llvm_args=options, **NVPTX), "Cannot select")

    def test_bitcode_and_a_byte_order_mark(self):
        for module in stock(f"llvm-as-{VERSIONS[0]}", stdin=LOOP), b"\xef\xbb\xbf" + LOOP:
            folder = self.bundle(module, **CRASH)
            self.assert_crashes(folder, "trigger-crash-module")
            self.assertEqual(next(folder.glob("input.*")).read_bytes(), module)
            self.assertIn("define", (folder / "test.ll").read_text())

    def test_users_text_stays_text(self):
        text = "a'b\"c $HOME `true` %s; é\\d"
        folder = self.bundle(b"; ```\n" + LOOP, llvm_args=[f"-filter-print-funcs={text}"], **CRASH)
        self.assertIn(f"-filter-print-funcs={text} ", self.script(folder, OPT="/bin/echo").stdout)
        self.assertIn("````llvm\n; ```\n", (folder / "report.md").read_text())
        tools = self.scratch()
        (tools / "opt").symlink_to("/bin/echo")
        self.assertIn(f"# | -filter-print-funcs={text} ", self.lit(folder, f"-Dtools={tools}"))

    def test_own_passes_have_run_already(self):
        own = "instrument-entry<hook=on_entry>"
        for passes, fields, word in (
            (f"function(sroa),{own},verify,trigger-crash-module,list-kernels", {}, "=verify,trigger-crash-module "),
            (own, NVPTX, "Cannot select"),
        ):
            with self.subTest(passes):
                folder = self.bundle(calling("sin"), passes=passes, **fields)
                self.assert_crashes(folder, word)
                self.assertIn("call void @on_entry", (folder / "reproducer.ll").read_text())

    def test_own_passes_after_the_crash_are_left_out(self):
        self.assert_crashes(self.bundle(LOOP, passes="trigger-crash-module,list-kernels"), "trigger-crash-module")

    def test_libraries_are_linked_in_and_its_jobs_are_not_counted(self):
        before = sum(group["count"] for group in groups_of(self.daemon).values())
        folder = self.bundle(ROCM_USER, link="rocm", cpu="gfx90a", emit="hsaco", **CRASH)
        self.assert_crashes(folder, "trigger-crash-module")
        self.assertRegex((folder / "reproducer.ll").read_text(), r"define internal .*@__ocml_fabs_f32")
        self.assertEqual(sum(group["count"] for group in groups_of(self.daemon).values()), before + 1)

    def test_the_report_says_when_nothing_could_be_confirmed(self):
        with Daemon() as daemon:
            crash = daemon.compile(KERNEL, emit="ptx")["crash"]
            daemon.stop()
            workers = self.scratch()
            (workers / "irmill-worker-other").symlink_to(BUILD / f"irmill-worker-{VERSIONS[0]}")
            daemon.flags = ("--worker-dir", workers)
            daemon.start()
            with tarfile.open(save_bundle(daemon, crash, self.scratch() / "a.tar.gz")) as archive:
                self.assertIn(b"Not confirmed", archive.extractfile(f"crash-{crash['id']}/report.md").read())

    def test_limits_hold_in_the_script(self):
        slow = self.bundle(read_input("x86-aggregate-slow.ll"), triple="x86_64-linux-gnu", emit="asm", timeout_ms=300)
        self.assertEqual(self.script(slow).returncode, 124)
        large = self.bundle(read_input("opt-huge-vector.ll"), passes="instsimplify", memory_mb=200)
        self.assert_crashes(large, "out of memory")

    def test_a_limit_that_the_tools_would_not_meet_is_not_confirmed(self):
        module = "".join(f"define void @f{n}() {{ ret void }}\n" for n in range(8000))
        folder = self.bundle(module, passes="sroa", memory_mb=5)
        self.assertEqual(self.script(folder).returncode, 0)
        self.assert_unconfirmed(folder, "status was ok")

    def test_a_failure_of_our_tracing_is_not_confirmed(self):
        """A trace prints the function, in which the metadata string is spelt out for each of its uses."""
        call = f'  call void @llvm.foo(metadata !"{"x" * 20000}")\n'
        text = "declare void @llvm.foo(metadata)\ndefine void @f() {\n" + call * 4000 + "  ret void\n}\n"
        module = stock(f"llvm-as-{VERSIONS[0]}", stdin=text.encode())
        folder = self.bundle(module, passes="sroa", emit="none", trace=1, memory_mb=32)
        self.assertEqual(self.script(folder).returncode, 0)
        self.assert_unconfirmed(folder, "was traced")

    def test_a_pass_of_ours_that_cannot_be_cut_out_is_not_confirmed(self):
        folder = self.bundle(calling("sin"), passes="default<O1>", llvm_args="-passes-ep-pipeline-start=list-kernels",
                             **NVPTX)
        self.assertIn("unknown pass name 'list-kernels'", self.script(folder).stderr)
        self.assert_unconfirmed(folder, "opt lacks irmill's pass list-kernels")

    def test_a_crash_that_comes_and_goes(self):
        """Which jobs show it is a matter of layout."""
        for heap, words in ("system", "the system's"), ("scribbled", "irmill's scribbled"):
            result = self.daemon.compile(read_input("opt-fix-irreducible-switch.ll"), passes="fix-irreducible",
                                         llvm="22", heap=heap)
            if heap == "system" and "crash" not in result:
                continue
            report = (self.unpack(result["crash"]) / "report.md").read_text()
            sights = re.findall(r"^- On the system's heap.*: (.*)\.$", report, re.MULTILINE)
            if "Not confirmed" in report:
                self.assertEqual(sights, ["not this failure"] * 3)
            elif sights:
                self.assertEqual(sights[-1], "the same failure")
            self.assertEqual(f"The job that was recorded had {words} heap" in report, bool(sights))

    def test_an_option_that_is_given_twice_appears_once(self):
        options = ["-inline-threshold=1", "--inline-threshold", "-5", "-relocation-model=static", "-function-sections",
                   "-pass-remarks=a", "-mcpu=sm_60", "-mcpu=sm_75", "-mattr=+ptx63", "-mattr=+ptx64", "-asm-verbose",
                   "-asm-verbose=false"]
        for version in VERSIONS:
            with self.subTest(version):
                folder = self.bundle(calling("sin"), llvm=version, passes="sroa", reloc="pic", function_sections=1,
                                     remarks="b", llvm_args=options, **NVPTX)
                self.assert_crashes(folder, "Cannot select")
                llc = (folder / "reproduce.sh").read_text().split('"$LLC"')[1].split()
                names = [word.lstrip("-").split("=")[0] for word in llc]
                self.assertEqual({name for name in names if names.count(name) > 1}, {"mattr"})
                self.assertLessEqual({"-5", "-relocation-model=pic", "-mcpu=sm_75", "-asm-verbose=false"}, set(llc))

    def test_a_fatal_error_that_blames_the_usage(self):
        folder = self.bundle(read_input("opt-instcombine-fixpoint.ll"), passes="instcombine", llvm="22")
        self.assertIn("did not reach a fixpoint", self.script(folder).stderr)
        self.assertNotIn("Not confirmed", (folder / "report.md").read_text())

    def test_a_crash_that_needs_no_scribbling(self):
        folder = self.bundle(LOOP, heap="scribbled", **CRASH)
        self.assert_crashes(folder, "trigger-crash-module")
        self.assertNotIn("scribbled", (folder / "report.md").read_text())

    def test_a_back_end_crash_after_clangs_pipeline(self):
        module = ('target triple = "x86_64-linux-gnu"\ndeclare i32 @llvm.x86.sse42.crc32.32.32(i32, i32)\n'
                  "define i32 @mix(i32 %a) {\n  %b = call i32 @llvm.x86.sse42.crc32.32.32(i32 %a, i32 7)\n"
                  "  ret i32 %b\n}\n")
        folder = self.bundle(module, passes="clang<O2;keep-attributes>", emit="obj")
        self.assert_crashes(folder, "Cannot select")
        self.assertIn("tail call i32 @llvm.x86.sse42.crc32", (folder / "reproducer.ll").read_text())

    def test_a_failure_inside_clangs_pipeline(self):
        folder = self.bundle(read_input("opt-huge-vector.ll"), passes="clang<O2;unroll-loops>", emit="obj",
                             memory_mb=200)
        self.assert_crashes(folder, "out of memory", "default<O2>")

    def test_a_guilty_pass_of_ours_is_named(self):
        module = "".join(f"define void @f{n}() {{ ret void }}\n" for n in range(2000))
        passes = ",".join(f"instrument-entry<hook=h{n}>" for n in range(1000))
        folder = self.bundle(module, passes=passes, memory_mb=16)
        self.assertRegex((folder / "report.md").read_text(), "(?s)to irmill, not to LLVM.*the pass instrument-entry")
        self.assertFalse((folder / "reproduce.sh").exists())
