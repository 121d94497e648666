"""Whole programs and kernels: what they compute, and what faulty passes do to them."""
import json
import subprocess

from harness import INPUTS, VERSIONS, clang_for, stock
from running import NEWEST, WRONG_CODE, InterpreterTest, to_ir

PROGRAMS = INPUTS / "interpreted"

# Each block reverses its part through shared memory, and adds 100 to the odd numbers.
KERNEL = """
target triple = "{triple}"
@shared = internal addrspace(3) global [8 x i32] undef
define {convention} void @reverse(ptr addrspace(1) %numbers) {{
  %thread = call i32 @llvm.{thread}.x()
  %block = call i32 @llvm.{block}.x()
  %own = getelementptr [8 x i32], ptr addrspace(1) %numbers, i32 %block, i32 %thread
  %mine = load i32, ptr addrspace(1) %own
  %slot = getelementptr i32, ptr addrspace(3) @shared, i32 %thread
  store i32 %mine, ptr addrspace(3) %slot
  call void @llvm.{barrier}()
  %mirror = sub i32 7, %thread
  %other = getelementptr i32, ptr addrspace(3) @shared, i32 %mirror
  %theirs = load i32, ptr addrspace(3) %other
  store i32 %theirs, ptr addrspace(1) %own
  %is_odd = trunc i32 %theirs to i1
  br i1 %is_odd, label %odd, label %done
odd:
  atomicrmw add ptr addrspace(1) %own, i32 100 monotonic
  br label %done
done:
  ret void
}}
declare void @llvm.{barrier}()
"""
KERNELS = [KERNEL.format(triple="nvptx64-nvidia-cuda", convention="ptx_kernel", thread="nvvm.read.ptx.sreg.tid",
                         block="nvvm.read.ptx.sreg.ctaid", barrier="nvvm.barrier0"),
           KERNEL.format(triple="amdgcn-amd-amdhsa", convention="amdgpu_kernel", thread="amdgcn.workitem.id",
                         block="amdgcn.workgroup.id", barrier="amdgcn.s.barrier")]


class Programs(InterpreterTest):
    def run_natively(self, source):
        program = self.scratch() / "program"
        stock(clang_for(NEWEST), source, "-lm", "-lstdc++", "-pthread", "-o", program)
        done = subprocess.run([program], capture_output=True, text=True, timeout=60, check=False)
        return "finished", done.stdout, done.returncode

    def test_they_do_what_they_do_natively(self):
        for source in sorted(PROGRAMS.iterdir()):
            native = self.run_natively(source)
            for llvm, level in (*((llvm, "-O2") for llvm in VERSIONS), (NEWEST, "-O0")):
                # Older clangs reach a thread-local variable in a way that is not supported.
                if source.name == "queue.c" and int(llvm) < 16:
                    continue
                with self.subTest(source.name, llvm=llvm, level=level):
                    report = self.report("run", to_ir(source, level, llvm=llvm), llvm=llvm)
                    self.assertEqual((report["outcome"], report["stdout"], report.get("exit_status")), native, report)

    def test_they_are_the_same_after_optimisation(self):
        for source in sorted(PROGRAMS.iterdir()):
            with self.subTest(source.name):
                module = to_ir(source, "-O2", "-Xclang", "-disable-llvm-passes")
                report = self.report("check", module, passes="default<O3>")
                self.assertEqual(report["verdict"], "same", report)

    def test_a_kernel_has_thread_ids_shared_memory_and_barriers(self):
        expected = [number + number % 2 * 100 for block in (0, 8) for number in reversed(range(block, block + 8))]
        for kernel in KERNELS:
            report = self.report("run", kernel, function="reverse", arguments=f"i32{list(range(16))}")
            self.assertEqual(report.get("memory"), [f"i32{expected}"], report)

    def test_a_kernel_without_a_target_stays_one_when_its_last_intrinsic_goes(self):
        module = """declare i32 @llvm.amdgcn.workitem.id.x()
            define amdgpu_kernel void @count(ptr addrspace(1) %p) {
              atomicrmw add ptr addrspace(1) %p, i32 1 monotonic
              ret void
            }"""
        self.assertEqual(self.report("check", module, passes="globalopt")["verdict"], "same")

    def check_with_faulty(self, name, module):
        done = self.daemon.client("check", "--json", "--plugin", WRONG_CODE, "--passes",
                                  f"function(sroa,instcombine,{name},early-cse)", stdin=module.encode())
        report = json.loads(done.stdout)
        self.assertEqual([report.get(member) for member in ("verdict", "pass")], ["miscompile", name], report)
        return report

    def test_an_instrumentation_that_deadlocks(self):
        module = to_ir(PROGRAMS / "queue.c", "-O2", "-Xclang", "-disable-llvm-passes")
        self.assertRegex(self.check_with_faulty("lock-functions", module)["got"],
                         "^a deadlock: .*thread 1 waits for a lock in @work")

    def test_a_pass_that_breaks_a_kernels_cfg(self):
        for kernel in KERNELS:
            self.assertEqual(self.report("check", kernel, passes="default<O3>")["verdict"], "same")
            report = self.check_with_faulty("skip-first-arm", kernel)
            self.assertRegex(report["message"], "^buffer1 differs at offset")
            self.assertEqual(report["function"], "reverse")
