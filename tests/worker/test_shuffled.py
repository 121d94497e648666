"""Whatever came before it, and beside it, a request gives the bytes of the stock tools."""
import itertools
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

from harness import VERSIONS, DaemonTest

MODULE = """
declare float @llvm.minnum.f32(float, float)
define <8 x i32> @f(<8 x i32> %a, <8 x i32> %b, float %x, float* %out) {attributes} {{
  %least = call float @llvm.minnum.f32(float %x, float 1.0)
  %third = fdiv float %least, 3.0
  store float %third, float* %out
  %sum = add <8 x i32> %a, %b
  ret <8 x i32> %sum
}}
"""
COMMON = ["", '"no-nans-fp-math"="true"', '"frame-pointer"="all"', '"no-frame-pointer-elim"="true"']
# Several of these give one key in LLVM's own table of subtargets.
X86_ATTRIBUTES = ['"tune-cpu"="haswell"', '"target-cpu"="haswell" "tune-cpu"=""', '"target-cpu"="haswell"',
                  '"target-cpu"="x86-64" "tune-cpu"=""', '"target-features"="+avx2"', '"min-legal-vector-width"="256"',
                  '"target-cpu"="x86-64" "tune-cpu"="generic" "target-features"="+cx8,+fxsr,+mmx,+sse,+sse2,+x87"']
TARGETS = [
    *itertools.product(["x86_64-pc-linux-gnu"], ["", "x86-64", "haswell"], COMMON + X86_ATTRIBUTES),
    *itertools.product(["amdgcn-amd-amdhsa"], ["gfx90a", "gfx900"], COMMON + ['"target-features"="+xnack"']),
    *itertools.product(["nvptx64-nvidia-cuda"], ["sm_80", "sm_70"], COMMON),
]
# The tools' flags, and the same as fields.
OPTIONS = [([], {}), (["-O0"], {"codegen_opt_level": "0"}), (["-enable-misched=0"], {"llvm_args": "-enable-misched=0"})]


def with_stock_tools(case):
    llvm, (triple, cpu, attributes), passes, (flags, _) = case
    target, data = [f"-mtriple={triple}", f"-mcpu={cpu}"], MODULE.format(attributes=attributes).encode()
    commands = [[f"opt-{llvm}", f"-passes={passes}", *target]] if passes else []
    for command in *commands, [f"llc-{llvm}", *target, *flags]:
        data = subprocess.run(command, input=data, capture_output=True, timeout=120, check=True).stdout
    return data


class Shuffled(DaemonTest):
    flags = ("--workers", "4")

    def with_irmill(self, case, heap):
        llvm, (triple, cpu, attributes), passes, (_, fields) = case
        return self.daemon.output(MODULE.format(attributes=attributes), llvm=llvm, triple=triple, cpu=cpu, emit="asm",
                                  passes=passes, heap=heap, cache="refresh", **fields)

    def test_hundreds_of_requests(self):
        chance = random.Random(13)
        cases = [(VERSIONS[0], target, chance.choice(["", "default<O2>"]), OPTIONS[0]) for target in TARGETS]
        cases += chance.sample(list(itertools.product(VERSIONS, TARGETS, ["", "default<O2>"], OPTIONS)), 80)
        requests = list(itertools.product(range(len(cases)), ["system", "system", "scribbled"]))
        chance.shuffle(requests)
        with ThreadPoolExecutor(4) as pool:
            expected = list(pool.map(with_stock_tools, cases))
            outputs = list(pool.map(lambda request: self.with_irmill(cases[request[0]], request[1]), requests))
        self.assertGreater(len(requests), 300)
        self.assertEqual([(cases[i], heap) for (i, heap), got in zip(requests, outputs) if got != expected[i]], [])
        self.assertGreater(self.daemon.metric("irmill_jobs_primed_total"), 10)
