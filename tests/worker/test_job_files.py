"""LLVM's code reads a request's files and writes artifacts, and gives the bytes that the tools give on a disk."""
import base64
import subprocess

from harness import VERSIONS, DaemonTest, read_input

X86 = 'target triple = "x86_64-unknown-linux-gnu"\n'
MAIN = X86 + """
declare i32 @twice(i32)
define internal i32 @local() {
  ret i32 1
}
define i32 @main() {
  %one = call i32 @local()
  %two = call i32 @twice(i32 %one)
  ret i32 %two
}
"""
LIBRARY = X86 + """
declare i32 @add(i32, i32)
define internal i32 @local() {
  ret i32 2
}
define i32 @twice(i32 %x) {
  %sum = call i32 @add(i32 %x, i32 %x)
  ret i32 %sum
}
define i32 @unused() {
  %two = call i32 @local()
  ret i32 %two
}
"""
ADD = X86 + "define i32 @add(i32 %a, i32 %b) {\n  %sum = add i32 %a, %b\n  ret i32 %sum\n}\n"
DEBUG = X86 + """
define i32 @f(i1 %c) #0 !dbg !3 {
  br i1 %c, label %yes, label %no, !dbg !5
yes:
  ret i32 1, !dbg !6
no:
  ret i32 2, !dbg !7
}
attributes #0 = { "use-sample-profile" }
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocation(line: 2, scope: !3)
!6 = !DILocation(line: 3, scope: !3)
!7 = !DILocation(line: 4, scope: !3)
"""


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


class FileTest(DaemonTest):
    def ask(self, module, files=(), **fields):
        sent = {name: {"base64": base64.b64encode(as_bytes(content)).decode()} for name, content in dict(files).items()}
        return self.daemon.post_json("/v1/compile", {"ir": module, "files": sent, **fields}).json

    def ours(self, module, files=(), **fields):
        """The output and the artifacts."""
        result = self.ask(module, files, **fields)
        self.assertEqual(result.get("status"), "ok", result)
        output = result["output"]
        output = output["text"].encode() if "text" in output else base64.b64decode(output["base64"])
        return output, {item["name"]: self.daemon.request(item["url"]).body for item in result.get("artifacts", [])}

    def stock(self, command, module, files=()):
        """What a shell command prints, and the files that it writes."""
        folder = self.scratch()
        for name, content in dict(files).items():
            (folder / name).write_bytes(as_bytes(content))
        done = subprocess.run(["bash", "-o", "pipefail", "-c", command], input=module.encode(), cwd=folder,
                              capture_output=True, timeout=120, check=True)
        return done.stdout, {path.name: path.read_bytes() for path in folder.iterdir() if path.name not in dict(files)}


class Linking(FileTest):
    def test_with_is_llvm_link(self):
        files = {"a b.ll": LIBRARY, "é.ll": ADD}
        for llvm in VERSIONS:
            link = f"llvm-link-{llvm} - 'a b.ll' é.ll"
            for tools, fields in [
                (f"opt-{llvm} -S", {}),
                (f"llc-{llvm}", {"emit": "asm"}),
                (f"opt-{llvm} -O2 | llc-{llvm} -filetype=obj", {"emit": "obj", "passes": "default<O2>"}),
            ]:
                self.assertEqual(self.ours(MAIN, files, llvm=llvm, **{"with": list(files)}, **fields),
                                 self.stock(f"{link} | {tools}", MAIN, files))

    def test_a_linked_file_may_have_a_mark_and_crlf(self):
        saved = "\ufeff" + LIBRARY.replace("\n", "\r\n")
        for field in "with", "link":
            self.assertEqual(self.ours(MAIN, {"l": saved}, **{field: ["l"]}),
                             self.ours(MAIN, {"l": LIBRARY}, **{field: ["l"]}))

    def test_link_takes_what_is_needed_in_any_order_and_hides_it(self):
        files = {"library.ll": LIBRARY, "add.ll": ADD, "sub.ll": ADD.replace("= add", "= sub")}
        for llvm in VERSIONS:
            for order in ["library.ll", "add.ll", "sub.ll"], ["add.ll", "sub.ll", "library.ll"]:
                text = self.ours(MAIN, files, llvm=llvm, link=order)[0].decode()
                for wanted in "define i32 @main", "define internal i32 @twice", "define internal i32 @add", "= add i32":
                    self.assertIn(wanted, text)
                self.assertNotIn("unused", text)

    def test_libraries_choose_a_definition_as_a_linker_does(self):
        def twice(kind, value):
            comdat = "$twice = comdat any\n" * (kind == "linkonce_odr")
            return X86 + f"{comdat}define {kind} i32 @twice(i32) {'comdat' * bool(comdat)} {{\n ret i32 {value}\n}}\n"

        for first, second, wins in [("available_externally", "", 22), ("weak", "", 22), ("", "weak", 11), ("", "", 11),
                                    ("linkonce_odr", "linkonce_odr", 11), ("", "available_externally", 11)]:
            files = {"none": X86, "a": twice(first, 11), "b": twice(second, 22)}
            text = self.ours(MAIN, files, link=list(files))[0].decode()
            self.assertRegex(text, rf"define internal i32 @twice.*\n +ret i32 {wins}", (first, second))

    def test_a_library_for_another_target_is_an_error(self):
        files = {"arm.ll": LIBRARY.replace("x86_64", "aarch64")}
        for module in MAIN, MAIN.removeprefix(X86):
            result = self.ask(module, files, link=["arm.ll"], emit="obj")
            self.assertIn("arm.ll is for aarch64", result["diagnostics"][0]["message"])

    def test_a_fault_is_found_in_the_file_that_has_it(self):
        invalid = "define i32 @g() {\n  %x = add i32 %x, 1\n  ret i32 %x\n}\n"
        for field in "with", "link":
            for text, stage in ("\nnonsense", "parse"), (invalid, "verify"):
                first = self.ask(MAIN, {"bad.ll": text}, **{field: ["bad.ll"]})["diagnostics"][0]
                self.assertEqual((first["file"], first["line"], first["stage"]), ("bad.ll", 2, stage))
        result = self.ask(MAIN, {"again.ll": MAIN}, **{"with": ["again.ll"]})
        self.assertEqual(result["status"], "error")
        self.assertIn("multiply defined", result["diagnostics"][0]["message"])


class Tools(FileTest):
    def compare(self, tool, module, options, files=(), **fields):
        switch = {"ir": "-S", "bitcode": "", "obj": "-filetype=obj"}[fields.get("emit", "ir")]
        passes = f"'-passes={fields['passes']}'" if "passes" in fields else ""
        for llvm in VERSIONS:
            with self.subTest(llvm=llvm):
                expected = self.stock(f"{tool}-{llvm} {switch} {passes} {' '.join(options)}", module, files)
                self.assertEqual(self.ours(module, files, llvm=llvm, llvm_args=options, **fields), expected)
        return expected

    def test_sample_profiles(self):
        options = ["-pgo-kind=pgo-sample-use-pipeline", "-profile-file=f.prof"]
        files = {"f.prof": "f:1000:100\n 1: 100\n 2: 90\n 3: 10\n"}
        for drop_in in False, True:
            output = self.compare("opt", DEBUG, options, files, passes="default<O2>", drop_in=drop_in)[0]
            self.assertIn(b"function_entry_count", output)

    def test_a_malformed_file_is_no_crash(self):
        for passes, option in [("inline", "-cgscc-inline-replay"), ("extract-blocks", "-extract-blocks-file"),
                               ("lowertypetests", "-lowertypetests-read-summary"),
                               ("pgo-instr-use", "-pgo-test-profile-file")]:
            result = self.ask(MAIN, {"bad": "no such thing\n"}, passes=passes, llvm_args=[f"{option}=bad"])
            self.assertEqual(result["status"], "error", option)

    def test_a_mark_in_a_profile_is_pointed_out(self):
        result = self.ask(DEBUG, {"p": "\ufefff:1:1\n"}, passes="sample-profile", llvm_args=["-sample-profile-file=p"])
        self.assertIn("byte order mark", result["diagnostics"][0]["message"])

    def test_instrumentation(self):
        options = ["-pgo-kind=pgo-instr-gen-pipeline", "-profile-file=raw"]
        self.assertIn(b"__profc_f", self.compare("opt", DEBUG, options, passes="default<O1>")[0])

    def test_remarks(self):
        for form, mark in ("yaml", b"Inlined"), ("bitstream", b"RMRK"):
            options = ["-pass-remarks-output=remarks", f"-pass-remarks-format={form}"]
            self.assertIn(mark, self.compare("opt", MAIN, options, passes="inline")[1]["remarks"])

    def test_one_file_holds_the_remarks_of_both_tools(self):
        saved = self.ours(MAIN, passes="inline", emit="obj", llvm_args=["-pass-remarks-output=r"])[1]["r"]
        self.assertLess(saved.index(b"Inlined"), saved.index(b"StackSize"))

    def test_a_remark_has_its_name_and_arguments(self):
        remarks = self.ask(MAIN, passes="inline", remarks="inline")["diagnostics"]
        (inlined,) = (remark for remark in remarks if remark["remark_name"] == "Inlined")
        self.assertIn({"key": "Callee", "value": "local"}, inlined["arguments"])

    def test_graphs(self):
        artifacts = self.ours(MAIN, passes="dot-cfg")[1]
        self.assertEqual(sorted(artifacts), [".local.dot", ".main.dot"])
        self.assertIn(b"CFG for 'main' function", artifacts[".main.dot"])

    def test_split_dwarf(self):
        options = ["-split-dwarf-file=f.dwo", "-split-dwarf-output=f.dwo"]
        self.assertIn(b".debug_info.dwo", self.compare("llc", DEBUG, options, emit="obj")[1]["f.dwo"])

    def test_thin_modules(self):
        options = ["-thinlto-bc", "-thin-link-bitcode-file=thin.bc"]
        self.assertIn("thin.bc", self.compare("opt", LIBRARY, options, emit="bitcode")[1])

    def test_function_import(self):
        for llvm in VERSIONS:
            command = f"opt-{llvm} -module-summary -o add.bc && llvm-lto-{llvm} -thinlto -o index add.bc"
            files = self.stock(command, ADD)[1]
            options = ["-summary-file=index.thinlto.bc", "-import-all-index"]
            expected = self.stock(f"opt-{llvm} -S -passes=function-import {' '.join(options)}", LIBRARY, files)
            self.assertIn(b"available_externally", expected[0])
            fields = {"llvm": llvm, "passes": "function-import", "llvm_args": options}
            self.assertEqual(self.ours(LIBRARY, files, **fields), expected)
            del files["add.bc"]
            error = self.ask(LIBRARY, files, **fields)["error"]
            self.assertEqual((error["code"], error["missing"]), ("file_not_sent", ["add.bc"]))

    def test_a_large_included_file(self):
        content = bytes(range(256)) * 4096
        output = self.compare("llc", X86 + 'module asm ".incbin \\22data\\22"', [], {"data": content}, emit="obj")[0]
        self.assertIn(content, output)

    def test_artifacts_have_a_limit(self):
        module = "".join(f"define void @f{number}() {{\n ret void\n}}\n" for number in range(10_001))
        error = self.ask(module, passes="dot-cfg-only", emit="none")["error"]
        self.assertEqual(error["code"], "output_too_large")
        self.assertIn("more than 10000 artifacts", error["message"])


class Mir(FileTest):
    LOOP = X86 + read_input("loop.ll").decode()

    def mir(self, llvm):
        return self.stock(f"llc-{llvm} -stop-after=finalize-isel", self.LOOP)[0].decode()

    def test_output_is_llcs(self):
        for llvm in VERSIONS:
            mir = self.mir(llvm)
            for option, emit in [("-run-pass=machine-cse,dead-mi-elimination", "ir"),
                                 ("-start-before=machine-cse", "asm"),
                                 ("-start-after=finalize-isel", "obj"), ("-run-pass=none", "asm")]:
                expected = self.stock(f"llc-{llvm} -x mir {option} {'-filetype=obj' * (emit == 'obj')}", mir)
                self.assertEqual(self.ours(mir, llvm=llvm, llvm_args=[option], emit=emit), expected, (llvm, option))

    def test_passes_are_llcs(self):
        mir = self.mir(VERSIONS[0])
        self.assertEqual(self.ours(mir, passes="dead-mi-elimination"),
                         self.stock(f"llc-{VERSIONS[0]} -x mir -passes=dead-mi-elimination", mir))

    def test_bad_mir_is_no_crash(self):
        for llvm in VERSIONS:
            mir = self.mir(llvm)
            for bad in mir.replace("JMP_1", "JUMP"), mir.replace("JMP_1 %bb.", "JMP_1 "), mir + "---\nname: [":
                self.assertNotEqual(bad, mir)
                self.assertEqual(self.ask(bad, llvm=llvm, llvm_args=["-run-pass=none"])["status"], "error")

    def test_requests_that_cannot_work_say_why(self):
        mir = self.mir(VERSIONS[0])
        self.assertEqual(self.ask(mir)["error"]["field"], "emit")
        self.assertEqual(self.ask(mir, {"a": ADD}, emit="asm", link=["a"])["error"]["field"], "link")
        for module, name, words in (mir, "nope", "not registered"), (ADD, "machine-cse", "for .mir file only"):
            result = self.ask(module, emit="asm", llvm_args=[f"-run-pass={name}"])
            self.assertIn(words, result["diagnostics"][0]["message"])
