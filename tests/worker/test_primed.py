"""A job that inherits ready-made target machines gives the bytes of one that builds its own."""
from harness import INPUTS, VERSIONS, Daemon, DaemonTest, children_of, read_input, stock

LOOP = read_input("loop.ll")
FLOATS = b"""
declare float @llvm.minnum.f32(float, float)
declare void @use(float*)
define float @f(float %a, float %b) ATTRIBUTES {
  %slot = alloca float
  call void @use(float* %slot)
  %m = call float @llvm.minnum.f32(float %a, float %b)
  %d = fdiv float %m, 3.0
  ret float %d
}
"""
STACK_FLAG = b'!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"override-stack-alignment", i32 64}\n'
X86 = {"triple": "x86_64-pc-linux-gnu", "cpu": "skylake"}


class Primed(DaemonTest):
    flags = ("--workers", "1")

    def assert_same_when_primed(self, module, **fields):
        """The first job asks for priming, and the spare that was forked before it takes the second."""
        fields |= {"passes": "default<O2>", "cache": "bypass"}
        expected = self.daemon.output(module, fresh_worker=1, **fields)
        self.assertEqual([self.daemon.output(module, **fields) for _ in range(3)], [expected] * 3)

    def test_each_target(self):
        for llvm in VERSIONS:
            program = stock(f"clang-{llvm}", "-O2", "-g", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-S", "-o-",
                            INPUTS / "program.cpp")
            self.assert_same_when_primed(program, llvm=llvm, emit="obj")
            self.assert_same_when_primed(LOOP, llvm=llvm, emit="asm", triple="amdgcn-amd-amdhsa", cpu="gfx90a")
            self.assert_same_when_primed(FLOATS.replace(b"ATTRIBUTES", b""), llvm=llvm, emit="asm", cpu="sm_70",
                                         triple="nvptx64-nvidia-cuda", features="+ptx63")
        self.assertEqual(len(children_of(self.daemon.process.pid)), 2 * len(VERSIONS))

    def test_what_a_subtarget_would_have_been_built_with(self):
        plain = FLOATS.replace(b"ATTRIBUTES", b"")
        relaxed = FLOATS.replace(b"ATTRIBUTES", b'"unsafe-fp-math"="true" "no-nans-fp-math"="true"')
        for llvm in VERSIONS:
            for module, more in (plain, {}), (relaxed, {}), (plain + STACK_FLAG, {}), (plain, {"reloc": "pic"}):
                self.assert_same_when_primed(module, llvm=llvm, emit="asm", **X86, **more)

    def test_each_type_of_file_has_its_pipeline_and_a_trace_builds_its_own(self):
        for llvm in VERSIONS:
            for emit in "asm", "obj":
                self.assert_same_when_primed(LOOP, llvm=llvm, emit=emit, **X86)
            steps = self.daemon.compile(LOOP, llvm=llvm, emit="asm", trace=1, **X86)["trace"]
            self.assertIn("X86 DAG->DAG Instruction Selection", [step["pass"] for step in steps])

    def test_an_option_that_llvm_reads_only_once_still_counts(self):
        self.assert_same_when_primed(LOOP, emit="asm", **X86)
        flags = ["-regalloc=basic", "-debug-pass=Structure"]
        result = self.daemon.compile(LOOP, emit="asm", llvm_args=flags, **X86)
        self.assertIn("Basic Register Allocator", result["stderr"])

    def test_only_plain_requests_with_known_names_prime(self):
        with Daemon("--workers", "1", "--default-llvm", VERSIONS[0]) as daemon:
            daemon.output(LOOP, emit="asm", llvm_args="-asm-verbose=0", **X86)
            self.assertEqual(len(children_of(daemon.process.pid)), len(VERSIONS))
            # LLVM would complain of this feature in the log, which the warm process shares.
            odd = FLOATS.replace(b"ATTRIBUTES", b'"target-features"="+no-such-thing"')
            for _ in range(3):
                daemon.output(odd, emit="asm", cache="bypass", **X86)
            self.assertEqual(len(children_of(daemon.process.pid)), len(VERSIONS) + 1)
            self.assertNotIn("no-such-thing", daemon.log_text())
