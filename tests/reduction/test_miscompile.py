"""irmill reduce --miscompile: the guilty pass alone, and a few lines without undefined behaviour."""
import json
import re
import unittest

from harness import VERSIONS, DaemonTest
from wrong_code_tools import PLUGIN, PROGRAM, WIDEN, with_plugin

FILLER = "".join(f"define i32 @f{n}(i32 %x) {{\n  %y = mul i32 %x, 3\n  ret i32 %y\n}}\n" for n in range(10))


class Miscompiles(DaemonTest):
    def reduce(self, module, *flags):
        done = self.daemon.client("reduce", "--json", *flags, *(["-"] if module else []), stdin=module.encode())
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout)["result"]

    def check(self, module, *flags):
        return json.loads(self.daemon.client("check", "--json", *flags, stdin=module.encode()).stdout)

    def test_a_program_shrinks_to_one_function_and_one_pass(self):
        result = self.reduce(PROGRAM + FILLER, "--miscompile", *with_plugin("function(sroa,drop-signs),default<O2>"))
        self.assertEqual(re.findall(r"= (\w+)", result["ir"]), ["sext"], result["ir"])
        self.assertEqual((result["pass"], result["check"]["function"]), ("drop-signs", "widen"))
        self.assertEqual({name: value for name, value in result["request"].items() if name != "files"},
                         {"action": "check", "llvm": VERSIONS[0], "passes": "drop-signs", "plugins": [str(PLUGIN)]})
        self.assertEqual(self.check(result["ir"], *with_plugin())["verdict"], "miscompile")
        self.assertEqual(self.daemon.client("replay", result["crash"]["id"]).returncode, 3)

    def test_main_stays_one_that_a_script_can_run(self):
        module = PROGRAM.replace("call i32 @widen(i8 %x)", "sext i8 %x to i32")
        result = self.reduce(module, "--miscompile", *with_plugin())
        self.assertRegex(result["ir"], r"define (i\d+|void) @main\((i\d+ [^,]*(, ptr [^,]*){0,2})?\)")
        self.assertFalse(result["check"].get("arguments"), result["check"])

    def test_a_record_brings_its_plugin_and_its_call(self):
        crash = self.check(FILLER + WIDEN, *with_plugin(), "--function", "widen", "--arguments=-3")["crash"]
        result = self.reduce("", "--crash", crash["id"])
        self.assertEqual(re.findall(r"= (\w+)", result["ir"]), ["sext"], result["ir"])
        self.assertEqual(result["crash"]["signature"], crash["signature"])

    def test_a_pass_with_state_keeps_the_runs_that_it_needs(self):
        two_functions = FILLER[:FILLER.index("define i32 @f2")]
        result = self.reduce(two_functions + WIDEN, "--miscompile", *with_plugin("third-time"))
        self.assertNotIn("mul", result["ir"])
        self.assertEqual(self.check(result["ir"], *with_plugin("third-time"))["verdict"], "miscompile")

    @unittest.skipUnless("19" in VERSIONS, "this bug of gvn is LLVM 19's")
    def test_a_wrong_value_is_not_traded_for_poison(self):
        module = """declare i8 @llvm.ctpop.i8(i8)
                    define i8 @f(i8 %x) {
                      %unused = call range(i8 1, 9) i8 @llvm.ctpop.i8(i8 %x)
                      %bits = call i8 @llvm.ctpop.i8(i8 %x)
                      %none = icmp eq i8 %bits, 0
                      %answer = select i1 %none, i8 10, i8 20
                      ret i8 %answer
                    }"""
        result = self.reduce(module, "--miscompile", "--llvm", "19", "--passes", "gvn")
        self.assertRegex(result["check"]["got"], r"^\d+$|true|false")

    def test_without_a_miscompile_it_says_what_there_is(self):
        undefined = "define i32 @main() {\n  %y = udiv i32 1, 0\n  ret i32 %y\n}\n"
        for module, passes, words in ((WIDEN, "instcombine", b"finds no difference"),
                                      ("define wrong", "dce", b"reports an error"),
                                      (undefined, "instcombine", b"the input has undefined behaviour"),
                                      (WIDEN, "trigger-crash-module", b"leave out --miscompile")):
            with self.subTest(words):
                done = self.daemon.client("reduce", "--miscompile", "--passes", passes, "-", stdin=module.encode())
                self.assertEqual(done.returncode, 1, done.stderr)
                self.assertIn(words, done.stderr)

    def test_the_fields_of_a_check_need_miscompile(self):
        for fields, field in ({"tries": 5}, "tries"), ({"miscompile": "perhaps"}, "miscompile"):
            with self.subTest(field):
                reply = self.daemon.post_json("/v1/reductions", {"ir": WIDEN, **fields})
                self.assertEqual((reply.status, reply.json["error"]["field"]), (400, field))
