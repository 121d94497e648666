"""A trace finds each change that opt and llc print, and gives it to the pass that made it."""
import collections
import re
import subprocess

from harness import INPUTS, VERSIONS, DaemonTest, clang_for, read_input, stock

RUN_OF_OPT = re.compile(
    r"^\*\*\* IR (?:Dump After|Deleted After|Pass) (.+?) (?:on .*?|(?=invalidated))"
    r"(no change|ignored|invalidated|) ?\*\*\*$",
    re.M,
)
DUMP_OF_LLC = re.compile(r"^(?:# )?\*\*\* IR Dump (Before|After) (.*?)(?: \([\w-]*\))? ?\*\*\*:?", re.M)
# A trace shows neither a function's properties and incoming registers, nor the numbers of instructions' slots.
LEFT_OUT = re.compile(r"^# Machine code.*\n|^Function Live Ins.*\n|^(\d+B)?\s+", re.M)


def front_end(llvm, source, *flags):
    return stock(clang_for(llvm), "-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-S", "-o-", *flags, source)


def dumps(*command, stdin):
    done = subprocess.run([*command, "-o", "/dev/null"], input=stdin, capture_output=True, timeout=120, check=True)
    return done.stderr.decode(errors="replace")


def changes_by_opt(llvm, module, passes):
    """For each run of a pass, its class and whether opt saw a change, or None where opt cannot tell."""
    runs = RUN_OF_OPT.findall(dumps(f"opt-{llvm}", f"-passes={passes}", "-print-changed", stdin=module))
    managers = re.compile("PassManager|PassAdaptor|RepeatedPass|InlinerWrapper|VerifierPass|BitcodeWriterPass")
    verdicts = {"": True, "no change": False}
    return [(name, verdicts.get(verdict)) for name, verdict in runs if not managers.search(name)]


def changes_by_llc(llvm, module, *flags):
    """For each pass and function, whether each run changed the text."""
    _, *parts = DUMP_OF_LLC.split(dumps(f"llc-{llvm}", "-print-before-all", "-print-after-all", *flags, stdin=module))
    changes, before = collections.defaultdict(list), {}
    for when, name, text in zip(parts[::3], parts[1::3], parts[2::3]):
        function = re.search(r'^(?:# Machine code for function |define [^@]*@"?)([^:("]*)', text, re.M)
        if function and "; ModuleID" not in text:
            if when == "Before":
                before[name] = text
            elif name in before:
                changes[name, function[1]].append(LEFT_OUT.sub("", before.pop(name)) != LEFT_OUT.sub("", text))
    return changes


class Changes(DaemonTest):
    def trace(self, module, **fields):
        result = self.daemon.compile(module, trace=1, **fields)
        self.assertEqual(result["status"], "ok", result.get("diagnostics"))
        return result

    def changed(self, module, **fields):
        """The steps that changed something, with their texts."""
        result = self.trace(module, **fields)
        return [self.daemon.request(f"{result['url']}/trace/{s['step']}").json for s in result["trace"] if s["changed"]]

    def compare_with_opt(self, llvm, module, passes):
        steps = self.trace(module, passes=passes, emit="none", llvm=llvm)["trace"]
        steps = [step for step in steps if step["pass"] not in ("verify", "(unattributed)")]
        printed = changes_by_opt(llvm, module, passes)
        self.assertEqual(len(steps), len(printed))
        self.assertEqual([step for step, (_, changed) in zip(steps, printed) if changed and not step["changed"]], [])
        # For a loop opt prints only that loop, and it says nothing of what is around a function.
        unseen = [step for step, (_, changed) in zip(steps, printed) if changed is False and step["changed"]]
        self.assertLess(len(unseen), len(steps) / 100, unseen)

    def compare_with_llc(self, llvm, module, triple, level, *flags):
        traced = collections.defaultdict(list)
        fields = {"triple": triple, "codegen_opt_level": level, "llvm_args": flags, "emit": "asm"}
        for step in self.trace(module, llvm=llvm, **fields)["trace"]:
            traced[step["pass"], step.get("function")].append(step["changed"])
        printed = changes_by_llc(llvm, module, f"-mtriple={triple}", f"-O{level}", *flags)
        # llc also lists the passes that run only because another needs them.
        comparable = [run for run in printed if len(printed[run]) == len(traced[run])]
        self.assertGreater(len(comparable), len(printed) * 0.7)
        missed = [run for run in comparable if any(p and not t for p, t in zip(printed[run], traced[run]))]
        self.assertEqual(missed, [])

    def test_passes_agree_with_opt(self):
        for llvm in VERSIONS:
            for source, passes in ("program.cpp", "default<O3>"), ("launcher.c", "default<Os>"):
                with self.subTest(llvm=llvm, source=source):
                    self.compare_with_opt(llvm, front_end(llvm, INPUTS / source, "-g"), passes)

    def test_code_generation_agrees_with_llc(self):
        for llvm in VERSIONS:
            program = front_end(llvm, INPUTS / "program.cpp", "-g", "--target=x86_64-linux-gnu")
            optimized = stock(f"opt-{llvm}", "-O2", stdin=program)
            for module, *target in [
                (optimized, "x86_64-linux-gnu", 2),
                (read_input("loop.ll"), "aarch64-linux-gnu", 2, "-global-isel"),
                (read_input("loop.ll"), "amdgcn-amd-amdhsa", 3, "-mcpu=gfx900"),
                (read_input("loop.ll"), "thumbv7-linux-gnueabihf", 2),
                (read_input("loop.ll"), "riscv64-linux-gnu", 0),
            ]:
                with self.subTest(llvm=llvm, target=target):
                    self.compare_with_llc(llvm, module, *target)

    def test_a_pass_that_denies_its_change(self):
        for llvm in [llvm for llvm in VERSIONS if int(llvm) >= 19]:  # those with debug records
            [step] = self.changed(read_input("trace-adce-debug-record.ll"), passes="adce,instcombine", llvm=llvm)
            self.assertEqual(step["pass"], "adce")
            self.assertEqual(["#dbg_value" in step[side] for side in ("before", "after")], [True, False])

    def test_an_alignment_in_code_generation(self):
        module = """declare void @llvm.memset.p0i8.i64(i8*, i8, i64, i1)
        define void @f(i8* align 16 %p, i64 %n) {
          call void @llvm.memset.p0i8.i64(i8* align 1 %p, i8 0, i64 %n, i1 false)
          ret void
        }"""
        for llvm in VERSIONS:
            step = self.changed(module, triple="armv7-linux-gnueabi", emit="asm", llvm=llvm)[0]
            self.assertEqual(step["pass"], "CodeGen Prepare")
            self.assertIn("align 16 %p, i8 0", step["after"])

    def test_a_predicate_in_code_generation(self):
        module = """declare i64 @llvm.ctpop.i64(i64)
        define i1 @f(i64 %x) {
          %odd = or i64 %x, 1
          %bits = call i64 @llvm.ctpop.i64(i64 %odd)
          %c = icmp eq i64 %bits, 1
          ret i1 %c
        }"""
        step = self.changed(module, triple="x86_64-linux-gnu", features="+popcnt", emit="asm", llvm="22")[0]
        self.assertEqual(step["pass"], "CodeGen Prepare")
        self.assertIn("icmp ult", step["after"])

    def test_what_a_function_pass_does_to_the_module(self):
        module = """target triple = "x86_64-linux-gnu"
        @format = constant [4 x i8] c"hi\\0A\\00"
        declare i32 @printf(i8*, ...)
        define void @f() {
          call i32 (i8*, ...) @printf(i8* getelementptr ([4 x i8], [4 x i8]* @format, i64 0, i64 0))
          ret void
        }"""
        for llvm in VERSIONS:
            [step] = self.changed(module, passes="function(instcombine),globaldce", llvm=llvm)[:1]
            self.assertEqual(step["pass"], "instcombine")
            self.assertRegex(step["after"], r'@str = .*c"hi\\00"')
            self.assertRegex(step["after"], r"declare .*@puts\(")

    def test_what_a_call_graph_pass_does_to_other_functions(self):
        module = """define internal i32 @callee(i32* %p) {
          %v = load i32, i32* %p
          ret i32 %v
        }
        define i32 @caller(i32* %q) {
          %r = call i32 @callee(i32* %q)
          ret i32 %r
        }"""
        for llvm in VERSIONS:
            steps = self.changed(module, passes="cgscc(argpromotion),cgscc(inline),globaldce", llvm=llvm)
            self.assertEqual([step["pass"] for step in steps[:2]], ["argpromotion", "inline"])
            self.assertIn("call i32 @callee(i32 %q.val)", steps[0]["after"])
            # The inliner deletes the callee itself, or leaves that to the end of the walk. globaldce finds nothing.
            self.assertIn(steps[-1]["pass"], ("inline", "(unattributed)"))
            self.assertIn("define internal i32 @callee", steps[-1]["before"])
            self.assertNotIn("@callee", steps[-1]["after"])

    def test_a_new_string_attribute(self):
        module = 'define void @f() "kept" "instrument-function-entry"="mcount" {\n ret void\n}'
        [step] = self.changed(module, passes="ee-instrument")
        self.assertEqual([re.findall(r"#\S+", step[side]) for side in ("before", "after")], [["#0"], ["#1"]])

    def test_unnamed_types_and_globals_keep_their_numbers(self):
        module = """%0 = type { i8 }
        %1 = type { i16 }
        @0 = global %0 zeroinitializer
        define %1 @1(%1 %x) {
          %unused = load %0, %0* @0
          ret %1 %x
        }"""
        for llvm in VERSIONS:
            [step] = self.changed(module, passes="cgscc(function(dce))", llvm=llvm)
            self.assertRegex(step["before"], r"define %1 @1\(%1 %x\) {\n  %unused = load %0, \S+ @0")

    def test_a_step_holds_only_its_own_share_of_a_large_module(self):
        module = "".join(
            f"@g{i} = global i32 0\ndefine void @f{i}() {{\n %a = alloca i32\n store i32 1, i32* @g{i}\n ret void\n}}\n"
            for i in range(20000)
        )
        result = self.trace(module, passes="sroa", emit="none")
        self.assertEqual([step["changed"] for step in result["trace"]], [True] * 20000)
        last = self.daemon.request(f"{result['url']}/trace/19999").json
        self.assertEqual(set(re.findall(r"@\w+", last["before"] + last["after"])), {"@f19999", "@g19999"})
