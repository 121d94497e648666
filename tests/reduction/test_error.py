"""irmill reduce --error: a module that gives some diagnostic."""
import json

from harness import VERSIONS, DaemonTest, read_input

FILLER = b"".join(b"define i32 @f%d(i32 %%x) {\n  %%y = mul i32 %%x, 3\n  ret i32 %%y\n}\n" % n for n in range(30))
TOO_BIG = read_input("amdgpu-lds-too-big.ll") + FILLER
FOR_GPU = ("--triple", "amdgcn-amd-amdhsa", "--cpu", "gfx90a", "--emit", "asm")


class Errors(DaemonTest):
    def reduce(self, status, module, *flags):
        done = self.daemon.client("reduce", *flags, "-", stdin=module)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def assert_small(self, module, message, *flags):
        self.assertNotIn(b"mul", module)
        self.assertLessEqual(len(module.splitlines()), 10, module)
        self.assertRegex(self.daemon.client("compile", *flags, stdin=module).stderr, message)

    def test_an_error_of_the_back_end_stays_and_nothing_is_recorded(self):
        for llvm in VERSIONS[:2]:
            with self.subTest(llvm):
                done = self.reduce(0, TOO_BIG, "--llvm", llvm, "--error", "^local memory .* exceeds", *FOR_GPU)
                self.assert_small(done.stdout, b"error: .*local memory", "--llvm", llvm, *FOR_GPU)
                self.assertRegex(done.stderr, b"message +local memory")
        self.assertEqual(self.daemon.request("/v1/crashes").json["groups"], [])

    def test_a_remark_keeps_its_pass_alone(self):
        module = FILLER + b"define i32 @g() {\n  ret i32 1\n}\n"
        module += b"define i32 @h() {\n  %x = call i32 @g()\n  ret i32 %x\n}\n"
        flags = ("--json", "--passes", "default<O2>", "--remarks", "inline", "--error", "remark: 'g' inlined")
        result = json.loads(self.reduce(0, module, *flags).stdout)["result"]
        self.assertEqual(result["request"], {"llvm": VERSIONS[0], "passes": "inline", "remarks": "inline"})
        self.assertEqual((result["diagnostic"]["severity"], result["diagnostic"]["pass"]), ("remark", "inline"))
        self.assertNotIn("mul", result["ir"])

    def test_text_that_llvm_reduce_cannot_read_loses_its_lines(self):
        for broken, message in ((read_input("opt-verifier-use-before-def.ll"), "does not dominate"),
                                (b"define i32 @g() {\n  ret i64 0\n}\n", "doesn't match function result")):
            with self.subTest(message):
                module = (FILLER + broken + FILLER.replace(b"@f", b"@other")).replace(b"\n", b"\r\n")
                self.assert_small(self.reduce(0, module, "--error", message).stdout, message.encode())

    def test_no_match_quotes_what_llvm_said(self):
        done = self.reduce(1, TOO_BIG, "--error", "no such words", *FOR_GPU)
        self.assertRegex(done.stderr, b"(?s)no message of LLVM .* matches.*first message is: local memory")

    def test_a_bad_pattern_is_refused(self):
        for pattern, words in (("(", "missing"), ("a)(b", "at char 1"), ("", "1 to 1024"), ("a" * 1025, "1 to 1024"),
                               ("(*LIMIT_MATCH=999999999)a", "may not start with"), (7, "regular expression")):
            with self.subTest(pattern):
                reply = self.daemon.post_json("/v1/reductions", {"ir": "", "error": pattern})
                self.assertEqual((reply.status, reply.json["error"]["field"]), (400, "error"))
                self.assertIn(words, reply.json["error"]["message"])
        self.assertIn(b"not both", self.reduce(2, FILLER, "--error", "a", "--miscompile").stderr)
        self.assertIn(b"no bundle", self.reduce(2, FILLER, "--error", "a", "--bundle", self.scratch() / "a").stderr)

    def test_a_pattern_without_end_meets_a_limit(self):
        module = b"define i32 @f() {\n  ret i32 %" + b"a" * 200 + b"\n}\n"
        self.assertIn(b"more than 1000000 steps", self.reduce(2, module, "--error", r"(a+)+\d").stderr)
