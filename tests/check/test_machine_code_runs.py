"""A check of the back end: real machine code beside the interpreter, in a process of its own."""
import json
import os
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from harness import BUILD, VERSIONS, Daemon, DaemonTest, children_of, wait_until, with_defaults

X86 = "x86_64-pc-linux-gnu"
PLUGIN = BUILD / "tests/plugins/wrong-code-22.so"
TWICE = "define i32 @twice(i32 %x) {\n  %y = add i32 %x, %x\n  ret i32 %y\n}\n"

FUNCTIONS = """
@count = global i32 7
@last = global i32* null
@mine = thread_local global i16 3
@theirs = external global i32
declare i32 @ask(i32, double)
declare i32 @pure(i32) readnone nounwind willreturn
declare void @llvm.trap()

define i128 @wide(i128 %a, i64 %b) {
  %odd = or i64 %b, 1
  %divisor = zext i64 %odd to i128
  %q = udiv i128 %a, %divisor
  ret i128 %q
}
define {i1, <4 x float>} @mixed(<4 x float> %v, i8 signext %c, double %d) {
  %sum = fadd <4 x float> %v, %v
  %f = sitofp i8 %c to double
  %rest = frem double %d, %f
  %less = fcmp olt double %rest, 1.0
  %first = insertvalue {i1, <4 x float>} undef, i1 %less, 0
  %both = insertvalue {i1, <4 x float>} %first, <4 x float> %sum, 1
  ret {i1, <4 x float>} %both
}
define i32* @memory(i32* %p) {
  %old = load i32, i32* @count
  %given = load i32, i32* %p
  %outer = load i32, i32* @theirs
  %part = add i32 %old, %given
  %sum = add i32 %part, %outer
  store i32 %sum, i32* @count
  %next = getelementptr i32, i32* %p, i64 1
  store i32 %sum, i32* %next
  store i32* %next, i32** @last
  %own = load i16, i16* @mine
  %more = add i16 %own, 1
  store i16 %more, i16* @mine
  ret i32* %next
}
define i32 @calls(i32 %x) {
  %unused = call i32 @pure(i32 1)
  %a = call i32 @ask(i32 %x, double 0.5)
  %b = call i32 @pure(i32 %a)
  %c = call i32 @ask(i32 %b, double 2.0)
  ret i32 %c
}
define void @ends(i32 %x) {
  switch i32 %x, label %on [i32 0, label %trap]
trap:
  call void @llvm.trap()
  unreachable
on:
  ret void
}
define i32 @left_open(i32 %x) {
  %slot = alloca i32
  %address = ptrtoint i32* %slot to i32
  %poison = shl nuw i32 %x, 31
  %frozen = freeze i32 %poison
  %sum = add i32 %address, %frozen
  ret i32 %sum
}
"""

PROGRAM = """
@format = private constant [7 x i8] c"%d %s\\0A\\00"
@seen = internal global i32 0
@stderr = external global i8*
@llvm.global_ctors = appending global [1 x {i32, void()*, i8*}] [{i32, void()*, i8*} {i32 1, void()* @say, i8* null}]
@llvm.global_dtors = appending global [1 x {i32, void()*, i8*}] [{i32, void()*, i8*} {i32 1, void()* @say, i8* null}]
declare i32 @fprintf(i8*, i8*, ...)
declare i32 @puts(i8*)
declare i32 @atexit(void()*)
declare i8* @strdup(i8*)
declare void @free(i8*)
define internal void @say() {
  %n = atomicrmw add i32* @seen, i32 1 monotonic
  %format = getelementptr [7 x i8], [7 x i8]* @format, i64 0, i64 0
  %stream = load i8*, i8** @stderr
  call i32 (i8*, i8*, ...) @fprintf(i8* %stream, i8* %format, i32 %n, i8* %format)
  ret void
}
define i32 @main(i32 %count, i8** %words) {
  call i32 @atexit(void()* @say)
  %name = load i8*, i8** %words
  %copy = call i8* @strdup(i8* %name)
  call i32 @puts(i8* %copy)
  call void @free(i8* %copy)
  ret i32 %count
}
"""


def widening(rest: str, more: str = "") -> str:
    """A function whose %wide the plugin makes 253."""
    return f"define i32 @f(i8 %x, i32* %p) {{\n  %wide = sext i8 %x to i32\n  {rest}\n}}\n{more}\n"


def if_positive(then: str) -> str:
    return f"%is = icmp sgt i32 %wide, 0\n br i1 %is, label %yes, label %no\nno:\n ret i32 0\nyes:\n {then}"


def check(daemon: Daemon, module: str, *flags: str) -> Any:
    fields = with_defaults(flags, triple=X86, emit="obj")
    return json.loads(daemon.client("check", "--json", *fields, stdin=module.encode()).stdout)


class RightCode(DaemonTest):
    def assert_all_ran(self, module: str, functions: int, *flags: str) -> None:
        with self.subTest(flags):
            report = check(self.daemon, module, "--tries=12", *flags)
            self.assertEqual(report["verdict"], "same", report)
            self.assertIn("machine_code", report["coverage"], report)
            ran = report["coverage"]["machine_code"]
            self.assertEqual((len(ran["compared"]), ran["not_compared"]), (functions, []), ran)

    def test_values_memory_and_calls(self) -> None:
        for llvm in VERSIONS:
            self.assert_all_ran(FUNCTIONS, 6, "--llvm", llvm)
            self.assert_all_ran(FUNCTIONS, 6, "--llvm", llvm, "--emit=asm", "--codegen-opt-level=0")
        self.assert_all_ran(FUNCTIONS, 6, "--passes=default<O2>", "--reloc=pic")

    def test_a_whole_program(self) -> None:
        for llvm in VERSIONS:
            self.assert_all_ran(PROGRAM, 1, "--llvm", llvm)

    def test_what_cannot_run_is_named_and_is_not_the_same(self) -> None:
        drawing = "declare i32 @rand()\ndefine i32 @main() {\n %r = call i32 @rand()\n ret i32 %r\n}"
        copying = "declare void @g(i8*)\ndefine void @f(i8* %p) {\n call void @g(i8* byval(i8) %p)\n ret void\n}"
        for module, flags, reason in ((drawing, [], "rand"), (copying, [], "in another way than declared"),
                                      (TWICE, ["--no-machine-code"], "the right machine-code"),
                                      (TWICE, ["--triple=x86_64-apple-macosx"], "ELF"),
                                      (TWICE, ["--triple=riscv64"], "only for x86-64")):
            with self.subTest(reason):
                report = check(self.daemon, module, *flags)
                self.assertEqual(report["verdict"], "inconclusive")
                self.assertIn(reason, json.dumps(report["coverage"]))


@unittest.skipUnless("22" in VERSIONS and PLUGIN.exists(), "only the llc of LLVM 22 lets a plugin change its code")
class WrongCode(DaemonTest):
    def check(self, module: str, *flags: str) -> Any:
        return check(self.daemon, module, "--llvm=22", f"--plugin={PLUGIN}", "--function=f", "--arguments=-3,buffer",
                     *flags)

    def test_each_kind_of_difference(self) -> None:
        declared = "declare void @tell(i32)\ndeclare i32 @putchar(i32)\ndeclare void @exit(i32)"
        for rest, expected, got in (
                ("ret i32 %wide", "-3", "253"),
                ("store i32 %wide, ptr %p\n ret i32 0", "+1 holds ff ff ff", "+1 holds 00 00 00"),
                ("call void @tell(i32 %wide)\n ret i32 0", "@tell(-3)", "@tell(253)"),
                (if_positive("call void @tell(i32 1)\n ret i32 0"), "no such call", "@tell"),
                (if_positive("call i32 @putchar(i32 65)\n ret i32 0"), '""', '"A"'),
                (if_positive("call void @exit(i32 9)\n ret i32 0"), "0", "exit status 9"),
                (if_positive("store volatile i32 0, ptr inttoptr (i64 8 to ptr)\n ret i32 0"), "0", "signal 11"),
                (if_positive("br label %yes"), "0", "no end")):
            with self.subTest(got):
                report = self.check(widening(rest, declared), "--no-bisect")
                self.assertEqual((report["verdict"], report.get("stage")), ("miscompile", "codegen"), report)
                self.assertIn(expected, report["expected"])
                self.assertIn(got, report["got"])

    def test_the_guilty_pass_is_named(self) -> None:
        for emit in "obj", "asm":
            report = self.check(widening("ret i32 %wide"), "--emit", emit)
            self.assertEqual((report.get("pass"), report.get("pass_function")), ("Drop signs", "f"), report)

    def test_a_difference_that_the_module_may_allow_is_no_miscompile(self) -> None:
        report = self.check(widening("ret i32 %wide", "define i128 @__divti3(i128 %a) {\n ret i128 %a\n}"))
        self.assertEqual(report["verdict"], "inconclusive")
        self.assertIn("@__divti3 may allow that", report["coverage"]["not_compared"][0]["reason"])


class Confinement(unittest.TestCase):
    def test_without_the_right_only_the_passes_are_checked(self) -> None:
        with Daemon("--no-machine-code", "--prime=none") as daemon:
            coverage = check(daemon, TWICE, "--passes=instcombine")["coverage"]
            self.assertIn("Only the passes were checked", coverage["summary"])
            self.assertNotIn("machine_code", coverage)
            for step in "codegen", "bisect-codegen":
                reply = daemon.post_json("/v1/check", {"ir": TWICE, "emit": "obj", "check_step": step})
                self.assertEqual((reply.status, reply.json["error"]["code"]), (403, "forbidden_machine_code"))

    def test_the_runner_has_only_a_socket_to_its_job_and_ends_with_that(self) -> None:
        endless = {"ir": "define i32 @main() {\n br label %a\na:\n br label %a\n}", "emit": "obj",
                   "triple": X86, "check_step": "codegen", "max_steps": 10**12, "timeout_ms": 60_000}
        with Daemon("--workers=1", "--prime=none") as daemon, ThreadPoolExecutor() as pool:
            worker = children_of(daemon.process.pid)[0]
            reply = pool.submit(daemon.post_json, "/v1/check", endless, "--max-time", "60")

            def confined_runner() -> tuple[int, int] | None:
                return next(((job, runner) for job in children_of(worker) for runner in children_of(job)
                             if "Seccomp:\t2" in Path(f"/proc/{runner}/status").read_text()), None)

            job, runner = wait_until(confined_runner, "the runner is confined")
            self.assertEqual(os.listdir(f"/proc/{runner}/fd"), ["0"])
            theirs = {os.readlink(path) for path in Path(f"/proc/{job}/fd").iterdir()}
            self.assertNotIn(os.readlink(f"/proc/{runner}/fd/0"), theirs)
            daemon.kill()
            wait_until(lambda: not is_alive(runner), "the runner has ended")
            reply.exception()


def is_alive(pid: int) -> bool:
    try:
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return False
