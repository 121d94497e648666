"""Generated programs print the same before and after each transforming pass. IRMILL_SEED picks other programs."""
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import harness

sys.path.insert(0, str(Path(__file__).resolve().parent))
from random_programs import random_program  # noqa: E402

SEED = int(os.environ.get("IRMILL_SEED", "1"))
SIZE = 60


def run(module, version):
    return harness.stock(f"lli-{version}", "-O0", stdin=module.encode()).split()


def llvm_loops(module, version):
    """The header, depth and blocks of the loops that LLVM's analysis finds."""
    command = [f"opt-{version}", "-disable-output", "-passes=print<loops>"]
    printed = subprocess.run(command, input=module, capture_output=True, text=True, check=True).stderr
    return sorted(
        (re.search(r"%(\w+)<header>", blocks)[1], int(depth), sorted(re.findall(r"%(\w+)", blocks)))
        for depth, blocks in re.findall(r"Loop at depth (\d+) containing: (.*)", printed)
    )


def whole_loops(entry):
    """Each loop's blocks by its header, with those of its inner loops."""
    blocks = {loop["header"]: list(loop["blocks"]) for loop in entry["loops"]}
    for loop in reversed(entry["loops"]):
        if loop["parent"]:
            blocks[loop["parent"]] += blocks[loop["header"]]
    return blocks


class Properties:
    version = None

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.seed = SEED * 100 + int(cls.version)
        cls.program, cls.functions = random_program(cls.seed, SIZE)
        cls.expected = run(cls.program, cls.version)
        assert len(set(cls.expected)) == SIZE

    def compile(self, passes):
        result = self.daemon.compile(self.program, passes=passes, llvm=self.version)
        self.assertEqual(result["status"], "ok", (self.seed, result.get("crash"), result.get("diagnostics", result)))
        return result

    def assert_same_output(self, module):
        self.assertEqual(run(module, self.version), self.expected, f"seed {self.seed}")

    def transformed(self, passes):
        module = self.compile(passes)["output"]["text"]
        self.assert_same_output(module)
        return module

    def test_clone_block_with_a_flag(self):
        rng = random.Random(self.seed)
        chosen = [(f.name, block) for f in self.functions for block in rng.sample(range(len(f.successors)), 2)]
        module = self.transformed(",".join(f"clone-block<function={f};block=b{block}>" for f, block in chosen))
        raised, count = re.subn(r"(?m)^(@irmill_clone_.* i32) 0", r"\1 1", module)
        self.assertEqual(count, len(chosen))
        self.assert_same_output(raised)

    def test_clone_block_for_an_edge(self):
        rng = random.Random(self.seed)
        passes = []
        for f in self.functions:
            edges = sorted({(pred, block) for pred, targets in enumerate(f.successors) for block in targets})
            for pred, block in rng.sample(edges, 2):
                passes.append(f"clone-block<function={f.name};block=b{block};pred=b{pred}>")
        module = self.transformed(",".join(passes))
        self.assertEqual(len(re.findall(r"(?m)^b\d+\.clone\d*:", module)), len(passes))

    def test_structurize(self):
        result = self.compile("structurize,check-cfg")
        self.assert_same_output(result["output"]["text"])
        for entry in result["reports"]["cfg"]:
            successors = {block["name"]: block["successors"] for block in entry["blocks"]}
            self.assertEqual((entry["irreducible_cycles"], entry["unreachable"]), ([], []))
            self.assertEqual(list(successors.values()).count([]), 1)
            self.assertLessEqual(max(map(len, successors.values())), 2)
            for blocks in whole_loops(entry).values():
                ways_out = [(block, to) for block in blocks for to in successors[block] if to not in blocks]
                self.assertEqual(len(ways_out), 1, (self.seed, entry["function"], ways_out))

    def test_expand_constexpr(self):
        self.assertNotRegex(self.transformed("expand-constexpr"), r"(getelementptr|bitcast)[a-z ]* \(")

    def test_instrument_entry(self):
        self.assertGreaterEqual(self.transformed("instrument-entry").count("call void @irmill_enter("), SIZE)
        self.assertGreaterEqual(self.transformed("instrument-entry<count>").count("atomicrmw add"), SIZE)

    def test_check_cfg_finds_the_loops_that_llvm_finds(self):
        found = []
        for entry in self.compile("check-cfg")["reports"]["cfg"]:
            blocks = whole_loops(entry)
            found += [(loop["header"], loop["depth"], sorted(blocks[loop["header"]])) for loop in entry["loops"]]
        self.assertGreater(len(found), SIZE)
        self.assertEqual(sorted(found), llvm_loops(self.program.replace("optnone", ""), self.version))

    def test_check_cfg_agrees_with_the_definitions(self):
        entries = self.compile("check-cfg<function=f*>")["reports"]["cfg"]
        self.assertTrue(any(entry["irreducible_cycles"] for entry in entries))
        for f, entry in zip(self.functions, entries, strict=True):
            edges = {(source, to) for source in f.dominators for to in f.successors[source]}
            back = {(source, to) for source, to in edges if to in f.dominators[source]}
            self.assertCountEqual(entry["back_edges"], [{"from": f"b{a}", "to": f"b{b}"} for a, b in back])
            self.assertCountEqual(entry["reverse_post_order"], [f"b{block}" for block in f.dominators])
            rest = type(f)(f.name, [[b for a, b in edges - back if a == block] for block in range(len(f.successors))])
            on_cycles = {f"b{source}" for source, to in edges - back if source in rest.reached_from(to)}
            self.assertCountEqual([b for cycle in entry["irreducible_cycles"] for b in cycle["blocks"]], on_cycles)


for llvm in harness.VERSIONS:
    globals()[f"Llvm{llvm}"] = type(f"Llvm{llvm}", (Properties, harness.DaemonTest), {"version": llvm})
