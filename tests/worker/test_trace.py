"""A trace lists every pass run, and gives each change's before and after."""
from harness import INPUTS, VERSIONS, Daemon, DaemonTest, clang_for, read_input, stock

LOOP = read_input("loop.ll")
X86 = {"triple": "x86_64-linux-gnu"}


class Trace(DaemonTest):
    def step(self, result, listed, daemon=None):
        reply = (daemon or self.daemon).request(f"{result['url']}/trace/{listed['step']}")
        self.assertEqual(reply.status, 200, reply.body)
        self.assertEqual({name: reply.json[name] for name in listed}, listed)
        return reply.json

    def test_steps_and_their_texts(self):
        for llvm in VERSIONS:
            result = self.daemon.compile(LOOP, passes="function(dce),cgscc(inline),globaldce", trace=1, llvm=llvm)
            steps = [(step["pass"], step.get("function"), step["changed"]) for step in result["trace"]]
            self.assertEqual(steps[:3], [("dce", "twice", False), ("dce", "total", False), ("inline", "twice", False)])
            self.assertEqual(steps[3], ("inline", "total", True))
            inlined = self.step(result, result["trace"][3])
            self.assertIn("call i64 @twice", inlined["before"])
            self.assertIn("shl i64 %value, 1", inlined["after"])
            self.assertIn(inlined["after"].strip(), result["output"]["text"])
            self.assertNotIn("before", self.step(result, result["trace"][0]))

    def test_a_module_pass_shows_only_what_it_changed(self):
        module = LOOP + b"@dead = internal global i32 7\ndefine internal void @unused() {\n  ret void\n}\n"
        result = self.daemon.compile(module, passes="globaldce", trace=1)
        step = self.step(result, result["trace"][0])
        self.assertEqual(step["before"].split(), "@dead = internal global i32 7 define internal void @unused() "
                         "{ ret void }".split())
        self.assertEqual(step["after"], "")

    def test_each_change_starts_where_the_last_one_ended(self):
        for llvm in VERSIONS:
            result = self.daemon.compile(LOOP, passes="default<O2>", emit="asm", trace=1, llvm=llvm, **X86)
            changes = [s for s in result["trace"] if s["changed"] and s["stage"] == "codegen" and "function" in s]
            texts = [self.step(result, listed) for listed in changes]
            self.assertIn("X86 DAG->DAG Instruction Selection", [step["pass"] for step in texts])
            self.assertEqual([step["before"] for step in texts[1:]], [step["after"] for step in texts[:-1]])
            self.assertRegex(texts[-1]["after"], r"(?s)^# Machine code for function total\n.*RET64 .*\$rax")

    def test_tracing_does_not_change_the_output(self):
        for llvm in VERSIONS:
            program = stock(clang_for(llvm), "-O2", "-g", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-S", "-o-",
                            INPUTS / "program.cpp")
            for module, target in [
                (program, {"emit": "obj"}),
                (program, {"emit": "ir"}),
                (LOOP, {"triple": "amdgcn-amd-amdhsa", "cpu": "gfx900", "emit": "obj"}),
                (LOOP, {"cpu": "sm_70", "emit": "ptx"}),
            ]:
                fields = {"passes": "default<O2>", "llvm": llvm, **target}
                self.assertEqual(self.daemon.output(module, trace=1, **fields), self.daemon.output(module, **fields))

    def test_a_trace_survives_a_crash_and_a_timeout(self):
        result = self.daemon.compile(LOOP, passes="cgscc(inline),function(trigger-crash-function)", trace=1)
        self.assertEqual(result["status"], "crash")
        self.assertIn("shl", self.step(result, result["trace"][1])["after"])
        guilty = self.step(result, result["trace"][-1])
        self.assertEqual([guilty[k] for k in ("pass", "unfinished")], ["trigger-crash-function", True])
        self.assertIn(f"@{guilty['function']}(", guilty["before"])

        result = self.daemon.compile(read_input("x86-selection-slow.ll"), emit="asm", timeout_ms=1500, trace=1, **X86)
        self.assertEqual((result["status"], result["trace"][-1]["pass"]), ("timeout", result["crash"]["pass"]))
        self.assertIn("40000 x i8", self.step(result, result["trace"][-1])["before"])

    def test_many_chunks(self):
        module = "".join(f"define i32 @f{i}(i32 %x) {{\n %y = add i32 %x, 0\n ret i32 %y\n}}\n" for i in range(5000))
        result = self.daemon.compile(module, passes="instsimplify", emit="none", trace=1)
        for number in 0, 1700, 4999:
            self.assertIn(f"@f{number}(", self.step(result, result["trace"][number])["after"])
        for missing, status in ("5000", 404), ("-1", 400), ("x", 400):
            self.assertEqual(self.daemon.request(f"{result['url']}/trace/{missing}").status, status)

    def test_a_trace_outlasts_a_restart_and_goes_with_its_result(self):
        with Daemon() as daemon:
            first = daemon.compile(LOOP, passes="inline", trace=1)
            daemon.stop()
            daemon.start()
            again = daemon.compile(LOOP, passes="inline", trace=1)
            self.assertEqual((again["cached"], again["trace"]), (True, first["trace"]))
            self.assertIn("shl", self.step(again, again["trace"][1], daemon)["after"])
            self.assertEqual(daemon.request(again["url"], "-X", "DELETE").status, 204)
            self.assertEqual(daemon.request(f"{again['url']}/trace/1").status, 404)

    def test_the_client_prints_the_diffs(self):
        done = self.daemon.client("compile", "--trace", "--passes", "inline", "-", stdin=LOOP)
        self.assertEqual(done.returncode, 0)
        self.assertRegex(done.stderr.decode(), r"(?s)^=== step 1: inline on @total .*\n-  %doubled = call.*\n\+  %y")
        self.assertIn(b"define i64 @total", done.stdout)
        self.assertEqual(self.daemon.client("compile", "--trace", "--cache", "bypass", "-", stdin=LOOP).returncode, 2)
