"""A primed machine serves only a module that asks for exactly what was primed, and gives llc's bytes."""
import subprocess

from harness import BUILD, INPUTS, VERSIONS, Daemon, DaemonTest, children_of, read_input, stock

LOOP = read_input("loop.ll")
FLOATS = """
declare float @llvm.minnum.f32(float, float)
declare void @use(float*)
define <8 x i32> @f(float %a, float %b, <8 x i32> %v) ATTRIBUTES {
  %slot = alloca float
  %m = call float @llvm.minnum.f32(float %a, float %b)
  %d = fdiv float %m, 3.0
  store float %d, float* %slot
  call void @use(float* %slot)
  %twice = add <8 x i32> %v, %v
  ret <8 x i32> %twice
}
"""
STACK_FLAG = b'!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"override-stack-alignment", i32 64}\n'
X86 = {"triple": "x86_64-pc-linux-gnu", "cpu": "haswell"}
TARGETS = ["x86_64-pc-linux-gnu/haswell/avx+fma", "amdgcn-amd-amdhsa/gfx90a", "nvptx64-nvidia-cuda/sm_70"]


def floats(attributes=""):
    return FLOATS.replace("ATTRIBUTES", attributes).encode()


class Primed(DaemonTest):
    flags = ("--workers", "1", *(f"--prime={llvm}:{target}" for llvm in VERSIONS for target in TARGETS))

    def is_primed(self, module, llvm, triple, cpu=None, emit="asm", flags=(), **fields):
        """Also compares the output with that of the tools."""
        target = [f"-mtriple={triple}", *([f"-mcpu={cpu}"] if cpu else []), *flags]
        optimised = stock(f"opt-{llvm}", "-passes=default<O2>", *target, stdin=module)
        expected = stock(f"llc-{llvm}", f"-filetype={emit}", *target, stdin=optimised)
        before = self.daemon.metric("irmill_jobs_primed_total")
        fields |= {"llvm": llvm, "triple": triple, "cpu": cpu or "", "emit": emit, "llvm_args": flags}
        self.assertEqual(self.daemon.output(module, passes="default<O2>", cache="bypass", **fields), expected)
        return self.daemon.metric("irmill_jobs_primed_total") > before

    def test_each_target_and_type_of_file(self):
        for llvm in VERSIONS:
            self.assertTrue(self.is_primed(LOOP, llvm, **X86))
            self.assertTrue(self.is_primed(LOOP, llvm, emit="obj", **X86))
            self.assertTrue(self.is_primed(LOOP, llvm, X86["triple"]))
            self.assertTrue(self.is_primed(floats('"target-cpu"="haswell" "target-features"="+avx,+fma"'), llvm, **X86))
            self.assertTrue(self.is_primed(LOOP, llvm, "amdgcn-amd-amdhsa", "gfx90a", emit="obj"))
            self.assertTrue(self.is_primed(floats(), llvm, "nvptx64-nvidia-cuda", "sm_70"))

    def test_anything_else_gets_new_machines(self):
        attributes = ['"tune-cpu"="haswell"', '"target-cpu"="haswell" "tune-cpu"=""', '"target-features"="+avx"',
                      '"unsafe-fp-math"="true" "no-nans-fp-math"="true"', '"of-a-later-llvm"']
        for llvm in VERSIONS:
            for module in *map(floats, attributes), floats() + STACK_FLAG:
                self.assertFalse(self.is_primed(module, llvm, **X86))
            self.assertFalse(self.is_primed(floats(), llvm, X86["triple"], "skylake"))
            self.assertFalse(self.is_primed(floats(), llvm, flags=["-regalloc=basic"], **X86))
            self.assertFalse(self.is_primed(floats(), llvm, fresh_worker=1, **X86))

    def test_a_trace_builds_its_own_pipeline(self):
        for llvm in VERSIONS:
            steps = self.daemon.compile(LOOP, llvm=llvm, emit="asm", trace=1, **X86)["trace"]
            self.assertIn("X86 DAG->DAG Instruction Selection", [step["pass"] for step in steps])

    def test_no_job_reaches_a_warm_process(self):
        before = set(children_of(self.daemon.process.pid))
        for attributes in '"target-features"="-64bit"', '"target-features"="+no-such-thing"':
            for _ in range(3):
                self.daemon.compile(floats(attributes), emit="none", cache="bypass", **X86)
        self.assertTrue(self.is_primed(LOOP, VERSIONS[0], **X86))
        self.assertEqual(set(children_of(self.daemon.process.pid)), before)
        self.assertNotIn("no-such-thing", self.daemon.log_text())

    def test_the_default_serves_what_clang_writes(self):
        program = stock(f"clang-{VERSIONS[0]}", "-O2", "-g", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-S",
                        "-o-", "--target=x86_64-pc-linux-gnu", INPUTS / "program.cpp")
        with Daemon("--workers", "1") as self.daemon:
            self.assertTrue(self.is_primed(program, VERSIONS[0], X86["triple"], emit="obj"))

    def test_bad_settings(self):
        with Daemon("--prime", "x86_64-pc-linux-gnu/nope,sparc-linux/v9") as self.daemon:
            self.assertFalse(self.is_primed(LOOP, VERSIONS[0], **X86))
            self.assertIn("nope is not primed: this LLVM has no such CPU", self.daemon.log_text())
            self.assertIn("v9 is not primed: only x86_64", self.daemon.log_text())
        for target in "x86_64-pc-linux-gnu/pentium4", "amdgcn-amd-amdhsa/generic":
            with Daemon("--prime", f"{TARGETS[0]},{target}") as self.daemon:
                self.assertFalse(self.is_primed(LOOP, VERSIONS[0], **X86))
                self.assertEqual(self.daemon.log_text().count("one of the CPUs of " + target.split("/")[0]), 1)
        with Daemon("--prime", "none") as daemon:
            self.assertEqual(len(children_of(daemon.process.pid)), 1)
        done = subprocess.run([BUILD / "irmilld", "--prime", "haswell"], capture_output=True, text=True, timeout=60)
        self.assertEqual(done.returncode, 2)
        self.assertIn("--prime has 'haswell'", done.stderr)
