"""A crash, a timeout or running out of memory costs one request, and says where it happened."""
from harness import VERSIONS, DaemonTest, read_input

LOOP = read_input("loop.ll")
NVPTX = {"triple": "nvptx64-nvidia-cuda", "cpu": "sm_70", "emit": "asm"}


def cycle_of_globals(length):
    node = "%node = type { %node* }\n"
    return node + "".join(f"@g{i} = global %node {{ %node* @g{(i + 1) % length} }}\n" for i in range(length))


def calling(intrinsic, function):
    return (
        f"declare float @llvm.{intrinsic}.f32(float)\n"
        f"define float @{function}(float %x) {{\n %y = call float @llvm.{intrinsic}.f32(float %x)\n ret float %y\n}}\n"
    )


class Failures(DaemonTest):
    def failure(self, status, module, **fields):
        reply = self.daemon.upload(module, **fields)
        self.assertEqual((reply.status, reply.json.get("status"), reply.json.get("cached")), (422, status, False))
        self.assertEqual(self.daemon.compile(LOOP, cache="bypass")["status"], "ok")
        self.assertRegex(reply.json["crash"]["signature"], r"^s1:[a-z_]+:[0-9a-f]{16}$")
        return reply.json["crash"]

    def place(self, crash):
        return [crash.get(member) for member in ("kind", "stage", "pass", "function")]

    def test_a_signal(self):
        fields = {"passes": "codegenprepare", "triple": "x86_64-linux-gnu"}
        crash = self.failure("crash", read_input("opt-codegenprepare-alone.ll"), **fields)
        self.assertEqual(self.place(crash), ["signal", "passes", "codegenprepare", "bigger"])
        self.assertEqual(crash["signal"], "SIGSEGV")
        self.assertIn("CodeGenPrepare::_run(llvm::Function&)", "\n".join(crash["stack"][:3]))
        self.assertEqual(self.failure("crash", LOOP, **fields)["signature"], crash["signature"])

    def test_a_fatal_error_in_code_generation(self):
        crash = self.failure("crash", calling("sin", "wave"), **NVPTX)
        self.assertEqual(self.place(crash)[:2] + [crash["function"]], ["fatal_error", "codegen", "wave"])
        self.assertIn("Instruction Selection", crash["pass"])
        self.assertIn("Cannot select", crash["message"])

    def test_signatures_tell_bugs_apart_and_not_inputs(self):
        modules = [calling("sin", "a"), calling("sin", "b"), calling("cos", "a"), *map(cycle_of_globals, (2, 5))]
        signatures = [self.failure("crash", module, **NVPTX)["signature"] for module in modules]
        self.assertEqual([signatures.index(signature) for signature in signatures], [0, 0, 2, 3, 3])

    def test_the_fixpoint_check_has_a_hint(self):
        module = read_input("opt-instcombine-fixpoint.ll")
        result = self.daemon.compile(module, passes="instcombine")
        self.assertIn("no-verify-fixpoint", result["diagnostics"][0]["hint"])
        for name in b"@other", b"@on", b"@did":
            renamed = self.failure("crash", module.replace(b"@record", name), passes="instcombine")
            self.assertEqual(renamed["signature"], result["crash"]["signature"])

    def test_a_pass_that_leaves_invalid_ir(self):
        self.assertEqual(self.failure("crash", LOOP, passes="trigger-verifier-error")["kind"], "invalid_ir")
        crash = self.failure("crash", LOOP, passes="globaldce,trigger-verifier-error,globaldce", verify_each=1)
        self.assertEqual(crash["pass"], "trigger-verifier-error")

    def test_a_stack_overflow(self):
        crashes = [self.failure("crash", "%t = type " + "{" * n + "i8" + "}" * n) for n in (100000, 120001)]
        self.assertEqual(self.place(crashes[0]), ["stack_overflow", "parse", None, None])
        self.assertEqual(crashes[0]["signature"], crashes[1]["signature"])

    def test_a_timeout(self):
        fields = {"triple": "x86_64-linux-gnu", "emit": "asm", "timeout_ms": 1500}
        crash = self.failure("timeout", read_input("x86-selection-slow.ll"), **fields)
        self.assertEqual(self.place(crash), ["timeout", "codegen", "X86 DAG->DAG Instruction Selection", "copy"])
        self.assertIn("1500 ms", crash["message"])

    def test_out_of_memory(self):
        crash = self.failure("memory", read_input("opt-huge-vector.ll"), passes="instsimplify")
        self.assertEqual(self.place(crash), ["memory", "passes", "instsimplify", "seed"])
        many_globals = "".join(f"@g{i} = global i32 {i}\n" for i in range(200000))
        self.assertIn("16 MiB", self.failure("memory", many_globals, memory_mb=16)["message"])

    def test_a_crash_near_the_memory_limit_is_still_a_crash(self):
        """The C library recovers from some failed calls, and leaves ENOMEM behind."""
        module = "".join(f"@g{i} = global i32 {i}\n" for i in range(20000)) + LOOP.decode()
        fields = {"triple": "x86_64-linux-gnu", "emit": "none", "cache": "bypass", "passes": "codegenprepare"}
        faulty_frame = self.failure("crash", module, **fields)["stack"][0]
        # How much is enough varies by a few MiB with the heap's layout, so the stack tells which came first.
        results = [self.daemon.compile(module, memory_mb=mb, **fields) for mb in range(4, 20)]
        for result in results:
            expected = ("crash", "SIGSEGV") if faulty_frame in result["crash"]["stack"] else ("memory", None)
            self.assertEqual((result["status"], result["crash"].get("signal")), expected, result["crash"])
        self.assertEqual([results[0]["status"], results[-1]["status"]], ["memory", "crash"])

    def test_one_heap_or_the_other_shows_a_read_past_a_block(self):
        module = read_input("opt-fix-irreducible-switch.ll")
        for llvm, heap in {"19": "system", "22": "scribbled"}.items():
            if llvm in VERSIONS:
                crash = self.failure("crash", module, passes="fix-irreducible", llvm=llvm, heap=heap)
                self.assertEqual(crash["pass"], "fix-irreducible")

    def test_what_llvm_would_die_of_reading_is_refused(self):
        deep = "function(" * 300 + "sroa" + ")" * 300
        cases = [("passes", "module(" * 8000 + "verify" + ")" * 8000), ("llvm_args", f"-passes-ep-peephole={deep}")]
        cases += [("llvm_args", f"-pass-remarks{kind}=(") for kind in ("", "-missed", "-analysis")]
        crashes = self.daemon.metric("irmill_crashes_total")
        for llvm in VERSIONS:
            for field, value in cases:
                error = self.daemon.post_json("/v1/compile", {"ir": "", "llvm": llvm, field: (
                    [value] if field == "llvm_args" else value)}).json["error"]
                self.assertEqual((error["code"], error["field"]), ("invalid_value", field))
        self.assertEqual(self.daemon.metric("irmill_crashes_total"), crashes)
