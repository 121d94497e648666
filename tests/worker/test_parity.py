"""The output is byte for byte that of opt, llc or `opt | llc`."""
import base64
import itertools
import subprocess

from harness import INPUTS, VERSIONS, DaemonTest, clang_for, read_input, stock

X86 = "x86_64-unknown-linux-gnu"
LOOP = read_input("loop.ll")
TARGETS = [
    (X86, "skylake"),
    ("aarch64-linux-gnu", "cortex-a72"),
    ("nvptx64-nvidia-cuda", "sm_70"),
    ("amdgcn-amd-amdhsa", "gfx900"),
]


def cpp_program(llvm, *flags):
    front_end = ["-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-S", "-o-", f"--target={X86}"]
    return stock(clang_for(llvm), *front_end, *flags, INPUTS / "program.cpp")


class Parity(DaemonTest):
    def same(self, module, commands, versions=VERSIONS, **fields):
        """`commands` is a pipe of stock tools."""
        for llvm in versions:
            with self.subTest(llvm=llvm, commands=commands):
                expected = module
                for tool, *arguments in (command.split() for command in commands.split(" | ")):
                    expected = stock(f"{tool}-{llvm}", *arguments, stdin=expected)
                self.assertEqual(self.daemon.output(module, llvm=llvm, **fields), expected)

    def test_no_passes_and_no_target(self):
        self.same(LOOP, "opt -S")
        self.same(b"", "opt -S")
        self.same(LOOP, "opt -passes=default<O2>", passes="default<O2>", emit="bitcode")
        self.same(LOOP, "llc", emit="asm")
        self.same(LOOP, "opt -passes=default<O2> | llc -filetype=obj", passes="default<O2>", emit="obj")

    def test_a_missing_layout_comes_from_the_triple(self):
        for triple, cpu in TARGETS:
            flags, fields = f"-mtriple={triple} -mcpu={cpu}", {"triple": triple, "cpu": cpu}
            self.same(LOOP, f"opt -S -passes=default<O3> {flags}", passes="default<O3>", **fields)
            self.same(LOOP, f"llc {flags}", emit="asm", **fields)

    def test_cpp_with_constructors_and_debug_info(self):
        for llvm in VERSIONS:
            for module in cpp_program(llvm), cpp_program(llvm, "-g"):
                self.same(module, "opt -S -passes=default<O2>", [llvm], passes="default<O2>")
                self.same(module, "opt -passes=default<O1>", [llvm], passes="default<O1>", emit="bitcode")
                self.same(module, "llc -O0", [llvm], emit="asm", codegen_opt_level="0")
                self.same(module, "opt -O2 | llc -filetype=obj", [llvm], passes="default<O2>", emit="obj")
            self.assertIn(b".init_array", self.daemon.output(module, llvm=llvm, emit="asm"))

    def test_what_the_bitcode_reader_upgrades_between_the_tools(self):
        function = 'target triple = "%s"\ndefine i32 @f(i32 %%a) %s {\n  ret i32 %%a\n}\n'
        for attribute in '"no-frame-pointer-elim"="true"', '"implicit-section-name"="mine"':
            module = (function % (X86, attribute)).encode()
            self.same(module, "opt -O2 | llc", passes="default<O2>", emit="asm")

    def test_a_module_without_a_target_gets_no_cpu(self):
        self.same(LOOP, "opt -S -mattr=+avx", features="+avx")
        self.same(LOOP, "opt -S -march=x86-64 -mcpu=haswell", cpu="haswell", llvm_args="-march=x86-64")

    def test_debug_info_that_the_parser_cannot_drop(self):
        module = b"""!named = !{!0}
        !0 = !DICompositeType(tag: DW_TAG_class_type, flags: DIFlagTypePassByValue | DIFlagTypePassByReference)
        !2 = !DICompositeType(tag: DW_TAG_class_type, flags: DIFlagLValueReference | DIFlagRValueReference)
        !more = !{!2}
        """
        version = b'!llvm.module.flags = !{!3}\n!3 = !{i32 2, !"Debug Info Version", i32 3}\n'
        for llvm, text in itertools.product(VERSIONS, (module, module + version)):
            self.assertRaises(subprocess.CalledProcessError, stock, f"opt-{llvm}", stdin=text)
            self.assertEqual(self.daemon.compile(text, llvm=llvm)["status"], "error")
            self.assertIn("input module is broken", self.daemon.compile(text, llvm=llvm, drop_in=1)["stderr"])
        self.same(module + version, "opt -S -disable-verify", llvm_args="-disable-verify")

    def test_code_generation_fields(self):
        fields = {"reloc": "pic", "code_model": "large", "function_sections": 1, "data_sections": 1}
        flags = "-relocation-model=pic -code-model=large -function-sections -data-sections -O3 -mattr=+avx2,+fma"
        fields |= {"emit": "asm", "codegen_opt_level": "3", "features": "+avx2,+fma"}
        for llvm in VERSIONS:
            self.same(cpp_program(llvm), f"llc {flags}", [llvm], **fields)

    def test_llvm_args(self):
        for flags in "-frame-pointer=all --asm-verbose=false", "-x86-asm-syntax intel -show-mc-encoding", "-march=x86":
            self.same(LOOP, f"llc {flags}", emit="asm", llvm_args=flags.split())
        flag = "-inline-threshold=-100000"
        self.same(LOOP, f"opt -S -passes=inline {flag}", passes="inline", llvm_args=[flag])

    def test_options_do_not_reach_the_next_job(self):
        plain = self.daemon.output(LOOP, emit="asm", cache="bypass")
        self.assertNotEqual(self.daemon.output(LOOP, emit="asm", llvm_args="-x86-asm-syntax=intel"), plain)
        self.assertEqual(self.daemon.output(LOOP, emit="asm", cache="bypass"), plain)

    def test_layout_and_alias_analyses(self):
        fields = {"data_layout": "E-i64:64", "aa_pipeline": "tbaa", "passes": "gvn"}
        self.same(LOOP, "opt -S -data-layout=E-i64:64 -aa-pipeline=tbaa -passes=gvn", **fields)

    def test_bitcode_in(self):
        bitcode = stock(f"opt-{VERSIONS[-1]}", stdin=LOOP)
        self.same(bitcode, "opt -S -passes=default<O2>", passes="default<O2>")
        reply = self.daemon.post_json("/v1/compile", {"bitcode": base64.b64encode(bitcode).decode()}).json
        self.assertIn("@total", reply["output"]["text"])

    def test_a_module_that_fills_its_last_page(self):
        self.same(LOOP.ljust(4096, b"\n"), "opt -S")

    def test_the_name_is_the_file_name(self):
        text = self.daemon.output(LOOP, name="dir/é x.ll").decode()
        self.assertTrue(text.startswith("; ModuleID = 'dir/é x.ll'\n"), text)

    def test_files_as_people_save_them(self):
        clean = self.daemon.output(LOOP)
        for saved in b"\xef\xbb\xbf" + LOOP, LOOP.replace(b"\n", b"\r\n"), b"; caf\xe9\n" + LOOP, LOOP.rstrip():
            self.assertEqual(self.daemon.output(saved), clean)

    def test_every_target_is_there(self):
        for toolchain in self.daemon.request("/v1/info").json["toolchains"]:
            listing = stock(f"llc-{toolchain['llvm']}", "--version").decode().split("Registered Targets:")[1]
            expected = {line.split()[0] for line in listing.strip().splitlines()}
            self.assertEqual({target["name"] for target in toolchain["targets"]}, expected)

    def test_the_expanded_pipeline(self):
        for llvm in VERSIONS:
            expected = stock(f"opt-{llvm}", "-S", "-passes=default<O1>", "-print-pipeline-passes").decode()
            result = self.daemon.compile("", llvm=llvm, passes="default<O1>", llvm_args="-print-pipeline-passes")
            self.assertEqual(result["stdout"], expected)

    def test_emit_none(self):
        self.assertEqual(self.daemon.output(LOOP, emit="none", passes="verify"), b"")
