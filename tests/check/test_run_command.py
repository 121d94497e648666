"""irmill run and POST /v1/run: their answers, their exit statuses, and the line of a fault."""
import json
from subprocess import CompletedProcess
from typing import Any

from harness import VERSIONS, DaemonTest, stock

HELLO = r"""
@text = constant [3 x i8] c"hi\00"
declare i32 @puts(ptr)
define i32 @main() {
  call i32 @puts(ptr @text)
  ret i32 3
}
"""

DIVIDE = """
define i32 @divide(i32 %a, i32 %b) {
  %unused = udiv i32 1, %a
  %part = udiv i32 %a, %b
  ret i32 %part
}
"""

# All that could be miscounted comes before the second of two equal instructions.
TANGLED = r"""; define i32 @"f g"() { add
@add = global [2 x i32] [i32 0, i32 1]
@text = constant [10 x i8] c"define @f{"
define { i32, i32 } @other() { ret { i32, i32 } zeroinitializer }
define i32 @"f\20g"(i32 %udiv) "add"="{" {
br:
  %add = load i32, i32* getelementptr inbounds ([2 x i32], [2 x i32]* @add, i64 0, i64 1) ; sub
  %old = atomicrmw volatile add i32* bitcast ([2 x i32]* @add to i32*), i32 1 seq_cst
  switch i32 %udiv, label %ret [
    i32 1, label %"store }"
  ]
"store }": %x = add i32 1, 1  udiv i32 1, %old
  ret i32 0
ret:
  udiv i32 1,
     %old
  ret i32 0
}
"""


class Run(DaemonTest):
    def run_client(self, module: str | bytes, *flags: str) -> CompletedProcess[bytes]:
        return self.daemon.client("run", *flags, stdin=module.encode() if isinstance(module, str) else module)

    def report(self, module: str | bytes, *flags: str) -> Any:
        return json.loads(self.run_client(module, "--json", *flags).stdout)

    def test_a_program_prints_and_ends(self) -> None:
        done = self.run_client(HELLO)
        self.assertEqual((done.returncode, done.stdout), (0, b"hi\n"))
        self.assertIn(b"exited with status 3", done.stderr)
        line = self.report(HELLO)
        self.assertEqual([line[name] for name in ("outcome", "stdout", "exit_status", "cached")],
                         ["finished", "hi\n", 3, True])

    def test_a_function_gives_its_value(self) -> None:
        done = self.run_client(DIVIDE, "--function", "divide", "--arguments", "12,4")
        self.assertEqual((done.returncode, done.stdout), (0, b"3\n"))

    def test_every_form_of_the_request_has_one_key(self) -> None:
        raw = self.daemon.request("/v1/run?function=divide&arguments=9,3", body=DIVIDE.encode()).json
        fields = {"ir": DIVIDE, "function": "divide", "arguments": "9,3"}
        self.assertEqual(raw["reports"]["run"]["value"], "3")
        self.assertEqual(self.daemon.post_json("/v1/run", fields).json["key"], raw["key"])
        self.assertEqual(self.daemon.post_json("/v1/keys", {**fields, "action": "run"}).json["key"], raw["key"])

    def test_a_fault_has_its_line(self) -> None:
        done = self.run_client(DIVIDE, "--name", "a.ll", "--function", "divide", "--arguments", "1,0")
        self.assertEqual(done.returncode, 1)
        self.assertIn(b"a.ll:4: undefined behaviour: in function 'divide': ", done.stderr)

    def test_lines_are_exact_however_the_text_is_laid_out(self) -> None:
        for llvm in VERSIONS:
            for start, line_end in ("", "\n"), ("\ufeff", "\r\n"), ("", "\r"):
                for argument, line in ("1", 12), ("2", 15):
                    with self.subTest(llvm=llvm, line_end=line_end, argument=argument):
                        report = self.report(start + TANGLED.replace("\n", line_end), "--llvm", llvm,
                                             "--function", "f g", "--arguments", argument)
                        self.assertEqual((report["outcome"], report["line"]), ("undefined_behaviour", line))

    def test_a_linked_module_has_lines_of_its_own(self) -> None:
        (folder := self.scratch()).joinpath("lib.ll").write_text(DIVIDE)
        flags = "--json", "--with", "lib.ll", "--function", "divide", "--arguments", "1,0"
        report = json.loads(self.daemon.client("run", *flags, stdin=HELLO.encode(), cwd=folder).stdout)
        self.assertEqual((report["file"], report["line"]), ("lib.ll", 4))

    def test_no_line_is_made_up_for_bitcode_or_after_passes(self) -> None:
        call = "--function", "divide", "--arguments", "1,0"
        bitcode = stock(f"llvm-as-{VERSIONS[0]}", stdin=DIVIDE.encode())
        for report in self.report(bitcode, *call), self.report(DIVIDE, *call, "--passes", "dce"):
            self.assertEqual((report["outcome"], report.get("line")), ("undefined_behaviour", None))

    def test_the_passes_run_first(self) -> None:
        call = "--function", "divide", "--arguments", "0,1"
        self.assertEqual(self.report(DIVIDE, *call)["outcome"], "undefined_behaviour")
        self.assertEqual(self.report(DIVIDE, *call, "--passes", "dce")["value"], "0")

    def test_an_endless_program_cannot_be_told(self) -> None:
        done = self.run_client("define i32 @main() {\n br label %a\na:\n br label %a\n}", "--max-steps", "100")
        self.assertEqual(done.returncode, 7)
        self.assertIn(b"--max-steps raises the limit", done.stderr)

    def test_output_that_is_no_text_keeps_its_bytes(self) -> None:
        calls = "".join(f"call i32 @putchar(i32 {byte})\n" for byte in (255, 0, 65))
        done = self.run_client(f"declare i32 @putchar(i32)\ndefine i32 @main() {{\n{calls}ret i32 0\n}}")
        self.assertEqual(done.stdout, b"\xff\0A")

    def test_memory_that_was_given_is_printed_and_bounded(self) -> None:
        module = "define void @f(i32* %p) {\n store i32 5, i32* %p\n ret void\n}"
        self.assertEqual(self.run_client(module, "--function", "f", "--arguments", "i32[1, 2]").stdout, b"i32[5, 2]\n")
        done = self.run_client(module, "--function", "f", "--arguments", "i8[0*67108864, 1, 0*99999999999]")
        self.assertEqual(done.returncode, 2)
        self.assertIn(b"64 MiB", done.stderr)

    def test_a_failure_of_the_interpreter_is_no_crash_of_llvm(self) -> None:
        endless = "define i32 @main() {\n br label %a\na:\n br label %a\n}"
        greedy = ("declare i8* @calloc(i64, i64)\n"
                  "define i32 @main() {\n call i8* @calloc(i64 250000000, i64 1) ret i32 0 }")
        for action in "run", "check":
            for module, limit, message in ((endless, "--timeout-ms=1500", b"ran out of time"),
                                           (greedy, "--memory-mb=400", b"ran out of memory")):
                with self.subTest(action=action, limit=limit):
                    done = self.daemon.client(action, "--passes=verify", "--max-steps=1000000000000", limit,
                                              stdin=module.encode())
                    self.assertEqual(done.returncode, 7, done)
                    self.assertIn(message, done.stdout + done.stderr)
        listed = self.daemon.client("crashes")
        self.assertIn(b"no crashes", listed.stdout + listed.stderr)
        self.assertEqual(self.report(greedy, "--passes=verify", "--max-steps=1000000000000")["outcome"], "finished")

    def test_mistakes_are_named(self) -> None:
        for status, module, flags, message in (
            (1, "define wrong", (), "<stdin>:1:8: error"),
            (2, DIVIDE, (), "main"),
            (2, DIVIDE, ("--function", "multiply"), "multiply"),
            (2, HELLO, ("--emit", "obj"), "emit cannot be obj"),
            (2, HELLO, ("--trace",), "a run takes no trace"),
            (2, HELLO, ("--tries", "2"), "no option '--tries'"),
            (2, HELLO, ("--max-steps", "1000000000001"), "from 1 to 1000000000000"),
            (2, "---\nname: f\n...\n", (), "this is MIR"),
            (2, "", ("a.ll", "b.ll"), "takes one file"),
        ):
            with self.subTest(flags):
                done = self.run_client(module, *flags)
                self.assertEqual(done.returncode, status)
                self.assertIn(message, done.stderr.decode())

    def test_a_route_takes_only_the_fields_of_its_action(self) -> None:
        for target, field in (("compile?function=f", "function"), ("run?tries=2", "tries"),
                              ("run?action=check", "action"), ("check?check_step=bisect:3-3", "check_step")):
            error = self.daemon.request(f"/v1/{target}", body=HELLO.encode()).json["error"]
            self.assertEqual((error["code"], error["field"]), ("invalid_value", field))
