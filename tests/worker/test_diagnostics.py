"""Mistakes in a module or a request are named, located and hinted at."""
from harness import VERSIONS, DaemonTest, read_input, stock

LOOP = read_input("loop.ll")
USE_BEFORE_DEF = read_input("opt-verifier-use-before-def.ll")
DEBUG_VERSION = b'!llvm.module.flags = !{!0}\n!0 = !{i32 2, !"Debug Info Version", i32 3}\n'


class Diagnostics(DaemonTest):
    def first_error(self, module, **fields):
        result = self.daemon.compile(module, **fields)
        self.assertEqual(result.get("status"), "error", result)
        self.assertNotIn("output", result)
        return next(d for d in result["diagnostics"] if d["severity"] == "error")

    def refusal(self, module=LOOP, **fields):
        reply = self.daemon.upload(module, **fields)
        self.assertEqual(reply.status, 400, reply.body)
        return reply.json["error"]

    def test_the_parser_gives_line_and_column(self):
        for llvm in VERSIONS:
            error = self.first_error("define void @f() {\n  ret i32 %missing\n}\n", name="k.ll", llvm=llvm)
            self.assertEqual([error[k] for k in ("stage", "file", "line", "column")], ["parse", "k.ll", 2, 7])

    def test_the_verifier_names_the_function(self):
        for llvm in VERSIONS:
            error = self.first_error(USE_BEFORE_DEF, llvm=llvm)
            self.assertEqual((error["stage"], error["function"], error["line"]), ("verify", "early", 6))
            self.assertIn("does not dominate", error["message"])

    def test_invalid_ir_with_debug_info_is_no_crash(self):
        self.assertEqual(self.first_error(USE_BEFORE_DEF + DEBUG_VERSION)["function"], "early")
        for llvm in VERSIONS:
            self.first_error(USE_BEFORE_DEF + DEBUG_VERSION, llvm=llvm)

    def test_a_fault_outside_functions(self):
        self.assertIn("common", self.first_error("@g = common global i32 1\n")["message"])

    def test_back_end_errors(self):
        fields = {"triple": "amdgcn-amd-amdhsa", "cpu": "gfx900", "emit": "obj"}
        error = self.first_error(read_input("amdgpu-lds-too-big.ll"), **fields)
        self.assertEqual((error["stage"], error["function"]), ("codegen", "fill"))
        error = self.first_error(read_input("x86-bad-inline-asm.ll"), triple="x86_64-linux-gnu", emit="obj")
        self.assertEqual((error["file"], error["function"]), ("<inline asm>", "typo"))

    def test_remarks_are_filtered_and_carry_their_pass(self):
        for llvm in VERSIONS:
            fields = {"passes": "default<O2>", "triple": "x86_64-linux-gnu", "llvm": llvm}
            self.assertEqual(self.daemon.compile(LOOP, **fields)["diagnostics"], [])
            for selection in {"remarks": "^inline$"}, {"llvm_args": "-pass-remarks=inline"}:
                [remark] = self.daemon.compile(LOOP, **fields, **selection)["diagnostics"]
                found = [remark[k] for k in ("severity", "pass", "function", "remark_kind")]
                self.assertEqual(found, ["remark", "inline", "total", "passed"])
        self.assertEqual(self.refusal(remarks="(")["field"], "remarks")

    def test_what_a_job_prints_comes_back_capped(self):
        self.assertIn("DominatorTree for function: total", self.daemon.compile(LOOP, passes="print<domtree>")["stderr"])
        big = b'@text = constant [1000000 x i8] c"' + b"x" * 1000000 + b'"\n'
        result = self.daemon.compile(big, passes=",".join(["print"] * 5), emit="none")
        self.assertEqual((result["status"], len(result["stderr"])), ("ok", 4 << 20))
        self.assertIn("bytes of stderr were left out", result["diagnostics"][-1]["message"])

    def test_pipeline_hints(self):
        for passes, hint in [
            ("instcombin", "'instcombine'"),
            ("function(sroa,gvm)", "'gvn'"),
            ("O2", "default<O2>"),
            ("sroa,globaldce", "module pass"),
        ]:
            self.assertIn(hint, self.first_error(LOOP, passes=passes)["hint"])

    def test_hints_for_what_is_not_ir(self):
        bitcode = stock(f"opt-{VERSIONS[0]}", stdin=LOOP)
        for module, hint in [
            (LOOP.decode().encode("utf-16"), "UTF-16"),
            (LOOP.decode().encode("utf-16-le"), "UTF-16"),
            (b"#include <stdio.h>\nint main(void) {}\n", "-emit-llvm"),
            (self.daemon.output(LOOP, emit="obj"), "object file"),
            (self.daemon.output(LOOP, emit="ptx"), "PTX"),
            (bitcode[:400], "cut short"),
        ]:
            self.assertIn(hint, self.first_error(module)["hint"])

    def test_another_version_reads_it(self):
        if not {"14", "22"} <= set(VERSIONS):
            self.skipTest("needs LLVM 14 and 22")
        only_old = "@g = global i32 0\n@h = global i64 zext (i32 ptrtoint (i32* @g to i32) to i64)\n"
        last_reader = max(int(llvm) for llvm in VERSIONS if int(llvm) < 18)
        self.assertIn(f"set llvm to {last_reader}", self.first_error(only_old)["hint"])
        new_bitcode = stock("opt-22", stdin=LOOP)
        self.assertRegex(self.first_error(new_bitcode, llvm="14")["hint"], "comes from LLVM 22.*set llvm to 22")
        self.assertNotIn("hint", self.first_error("define nonsense"))

    def test_no_other_version_is_named_for_a_fault_in_a_linked_file(self):
        for field in "with", "link":
            request = {"ir": LOOP.decode(), "files": {"lib.ll": {"text": "define nonsense"}}, field: ["lib.ll"]}
            (error,) = self.daemon.post_json("/v1/compile", request).json["diagnostics"]
            self.assertEqual((error["stage"], error["file"], error.get("hint")), ("parse", "lib.ll", None), field)

    def test_no_objects_for_nvptx(self):
        self.assertIn("ptx", self.first_error(LOOP, triple="nvptx64-nvidia-cuda", emit="obj")["hint"])
        self.assertEqual(self.refusal(triple="x86_64-linux-gnu", emit="ptx")["code"], "wrong_target")

    def test_unknown_cpus_and_targets(self):
        for llvm in VERSIONS:
            for fields in {"emit": "asm"}, {"passes": "sroa"}:
                error = self.refusal(triple="x86_64-linux-gnu", cpu="skylak", llvm=llvm, **fields)
                self.assertEqual((error["field"], error["hint"]), ("cpu", "did you mean 'skylake'?"))
        for fields in {"cpu": "native"}, {"llvm_args": "-mcpu=native"}, {"cpu": "help"}:
            self.assertEqual(self.refusal(emit="asm", **fields)["code"], "unknown_cpu")
        self.assertEqual(self.refusal(triple="amdgnc-amd-amdhsa")["hint"], "did you mean 'amdgcn'?")
        self.assertIn("no target", self.first_error('target triple = "pdp11-dec"\n', emit="asm")["message"])
        self.assertEqual(self.refusal(data_layout="nonsense")["field"], "data_layout")

    def test_a_bad_pass_to_start_or_stop_at_is_no_crash(self):
        for llvm in VERSIONS:
            for option in "-stop-after=nope", "-start-after=nope", "-start-before=isel,x":
                error = self.refusal(llvm_args=option, emit="asm", llvm=llvm)
                self.assertEqual((error["code"], error["field"]), ("invalid_value", "llvm_args"), option)

    def test_options_are_refused_by_name(self):
        for option, code in [
            ("-inline-treshold=5", "unknown_option"),
            ("-inline-threshold=many", "invalid_value"),
            ("-inline-threshold", "invalid_value"),
            ("@flags.txt", "invalid_value"),
            ("-help", "forbidden_option"),
            ("--version", "forbidden_option"),
            ("-o=x", "forbidden_option"),
            ("-run-twice", "unsupported_option"),
            ("-time-trace", "unsupported_option"),
            ("-binutils-version=2.", "invalid_value"),
            ("-pgo-kind=nonesuch", "invalid_value"),
            ("-profile-file=x", "invalid_value"),
            ("-thinlto-bc", "invalid_value"),
            ("-split-dwarf-file=x", "invalid_value"),
            ("-exec-on-ir-change=x", "forbidden_option"),
            ("-load-pass-plugin=x", "forbidden_option"),
            ("-print-changed=diff", "forbidden_option"),
            ("-filetype=obj", "forbidden_option"),
        ]:
            error = self.refusal(llvm_args=option)
            self.assertEqual((error["code"], error["field"]), (code, "llvm_args"), option)
            self.assertIn(option.lstrip("-").split("=")[0], error["message"])
        self.assertEqual(self.refusal(llvm_args="-inline-treshold")["hint"], "did you mean '-inline-threshold'?")
