"""PTX that ptxas would reject is mended or refused."""
import re

from gpu_tools import GpuTest, kernel
from harness import VERSIONS, Daemon, clang_for, stock

PTX = {"emit": "ptx", "cpu": "sm_80"}


def with_memory(size, space=3, kernels=("k",)):
    """Each kernel has an array of its own, which a function reads for it."""
    return "".join(f"""
@{name}_tile = internal addrspace({space}) global [{size} x i8] undef
define internal i8 @{name}_read(i32 %i) noinline {{
  %at = getelementptr [{size} x i8], [{size} x i8] addrspace({space})* @{name}_tile, i32 0, i32 %i
  %v = load volatile i8, i8 addrspace({space})* %at
  ret i8 %v
}}
define ptx_kernel void @{name}(i8* %p, i32 %i) {{
  %v = call i8 @{name}_read(i32 %i)
  store i8 %v, i8* %p
  ret void
}}""" for name in kernels)


def calling(result, intrinsic, *parameters):
    listed = ", ".join(f"{type} %a{i}" for i, type in enumerate(parameters))
    return f"""declare {result} @llvm.{intrinsic}({", ".join(parameters)})
define {result} @f({listed}) {{
  %r = call {result} @llvm.{intrinsic}({listed})
  ret {result} %r
}}"""


class LoadablePtx(GpuTest):
    def ptx(self, module, **fields):
        fields = PTX | fields
        ptx = self.daemon.output(module, **fields)
        self.assemble(ptx, fields["cpu"])
        return ptx.decode()

    def test_names_that_only_the_module_sees_become_valid(self):
        names = ["a.b", "a_$_b", "a-b", "1st", "größe", "function_name", "WARP_SZ", "_", "A7"]
        for linkage in "", "internal":
            module = "".join(f'define {linkage} i32 @"{name}"() noinline {{ ret i32 {i} }}\n'
                             for i, name in enumerate(names))
            module += '@"in.shared" = addrspace(3) global i32 undef\ndefine ptx_kernel void @k() {\n'
            module += "".join(f'%v{i} = call i32 @"{name}"()\nstore volatile i32 %v{i}, i32 addrspace(3)* @in.shared\n'
                              for i, name in enumerate(names)) + "ret void }"
            for llvm in VERSIONS:
                defined = re.findall(r"\.func +\(.*?\) (\S+)\(", self.ptx(module, llvm=llvm))
                self.assertEqual(len(set(defined)), len(names))
                for name in defined:
                    self.assertRegex(name, r"^([a-z]|_.)[\w$]*$")

    def test_a_name_that_a_program_asks_for_is_not_changed(self):
        for llvm in VERSIONS:
            for module, what in [(kernel("ptx").replace("@k(", "@stage.2("), "kernel 'stage.2'"),
                                 (kernel("ptx").replace("@k(", "@inlined_at("), "kernel 'inlined_at'"),
                                 ("@my.table = addrspace(1) global i32 0", "variable 'my.table'"),
                                 (kernel("ptx", "else.where"), "undefined symbol 'else.where'")]:
                self.assertEqual(self.errors(module, llvm=llvm, **PTX)[0]["message"],
                                 f"PTX cannot spell the name of the {what}")

    def test_debug_info_raises_the_version(self):
        source = b'void f(char *p) { const char *text = "ok"; p[0] = text[p[1]]; }'
        for llvm in VERSIONS:
            module = stock(clang_for(llvm), "-x", "c", "-nogpulib", "-g", "-S", "-emit-llvm",
                           "-Xclang", "-target-feature", "-Xclang", "+ptx70",  # else that of any installed CUDA
                           "--target=nvptx64-nvidia-cuda", "-march=sm_80", "-", "-o", "-", stdin=source)
            module = module.replace(b", nameTableKind: None", b"")
            ptx = self.ptx(module, llvm=llvm)
            self.assertNotRegex(ptx, r'\.file.*" "')
            if re.search(r"\.b32 \S+-", ptx):
                self.assertGreaterEqual(float(re.search(r"\.version (.*)", ptx)[1]), 7.5)
                self.assertIn("debug info needs 7.5",
                              self.errors(module, llvm=llvm, ptx_version="7.0", **PTX)[0]["message"])
            else:
                self.assertLess(int(llvm), 19)

    def test_limits_of_memory(self):
        for llvm in VERSIONS:
            self.ptx(with_memory(48 << 10, kernels=("k", "other")), llvm=llvm)
            self.ptx(with_memory(64 << 10, space=4), llvm=llvm)
            [error] = self.errors(with_memory((48 << 10) + 1), llvm=llvm, **PTX)
            self.assertEqual((error["function"], error["message"]),
                             ("k", "the kernel has 49153 bytes of static shared memory, and the limit is 49152"))
            self.assertIn("65537 bytes of constant",
                          self.errors(with_memory(65537, space=4), llvm=llvm, **PTX)[0]["message"])
            unused = "@table = internal addrspace(4) global [65537 x i8] zeroinitializer"
            self.assertIn("65537 bytes of constant", self.errors(unused, llvm=llvm, **PTX)[0]["message"])
            self.ptx(unused.replace("internal", "private"), llvm=llvm)
        self.ptx(with_memory(227 << 10), cpu="sm_90a", llvm="22")

    def test_what_a_kernel_may_not_do(self):
        called = "define ptx_kernel void @other() { ret void }\n"
        for llvm in VERSIONS:
            for module, attributes, message in [
                ("define ptx_kernel i32 @k() { ret i32 1 }", [], "a kernel cannot return a value"),
                (called + "define ptx_kernel void @k() { call ptx_kernel void @other()  ret void }", [],
                 "PTX cannot call the kernel 'other'"),
                ("define ptx_kernel void @k(i1 %a, i24 %b) { ret void }", [],
                 "PTX has no type for a kernel's parameter of 24 bits"),
                (kernel("ptx"), ["nvvm.maxntid=64", "nvvm.reqntid=32"],
                 "PTX does not allow both maxntid and reqntid on a kernel"),
            ]:
                [error] = self.errors(module, llvm=llvm, kernel_attributes=attributes, **PTX)
                self.assertEqual((error["function"], error["message"]), ("k", message))
            self.ptx("define ptx_kernel void @k(i1 %a, i128 %b, <3 x i16> %c, double %d) { ret void }", llvm=llvm)

    def test_large_parameters_raise_the_version(self):
        def taking(size):
            """The first parameter and its padding take 8 bytes."""
            array = f"[{size - 8} x i8]"
            return f"define ptx_kernel void @k(i8 %first, {array}* byval({array}) align 8 %rest) {{ ret void }}"

        for llvm in VERSIONS:
            self.assertIn(".version 7.0", self.ptx(taking(4352), llvm=llvm))
            for size in 4353, 32764:
                self.assertIn(".version 8.1", self.ptx(taking(size), llvm=llvm))
            for size, fields, words in [(32765, {}, "limit is 32764"), (4353, {"cpu": "sm_60"}, "limit is 4352"),
                                        (4353, {"ptx_version": "7.0"}, "parameters needs 8.1")]:
                self.assertIn(words, self.errors(taking(size), llvm=llvm, **PTX | fields)[0]["message"])

    def test_weak_and_inline_only_symbols_need_a_definition(self):
        call = "\ndefine ptx_kernel void @k() { call void @s()  ret void }"
        inline_only = "define available_externally void @s() noinline { ret void }"
        for llvm in VERSIONS:
            for module in ["declare extern_weak void @s()" + call, inline_only + call]:
                self.assertEqual(self.errors(module, llvm=llvm, **PTX)[0]["message"], "undefined symbol 's'")
            self.ptx("define weak void @s() { ret void }" + call, llvm=llvm)
            self.ptx(inline_only + "\ndefine available_externally void @t() { call void @s()  ret void }", llvm=llvm)

    def test_an_unknown_intrinsic_is_named(self):
        for llvm in VERSIONS:
            for module, fields in (kernel("ptx", "llvm.nvvm.novel"), PTX), \
                                  (kernel("amdgpu", "llvm.novel"), {"emit": "hsaco", "cpu": "gfx90a"}):
                self.assertRegex(self.errors(module, llvm=llvm, **fields)[0]["message"],
                                 rf"LLVM {llvm} knows no intrinsic 'llvm\.(nvvm\.)?novel'")

    def test_maths_without_an_instruction_needs_libdevice(self):
        for llvm in VERSIONS:
            [error] = self.errors(kernel("ptx", "llvm.exp.f32"), llvm=llvm, **PTX)
            self.assertEqual((error["message"], error["function"], error["hint"]),
                             ("NVPTX has no instruction for llvm.exp.f32", "k", "add libdevice to link"))
        approximate = kernel("ptx", "llvm.sin.f32").replace("call float", "call afn float")
        self.assertIn("sin.approx", self.ptx(approximate, llvm="22"))

    def test_powers_that_llvm_expands_need_no_libdevice(self):
        def power(name, type, exponent, attribute=""):
            return f"""declare float @llvm.{name}(float, {type})
                define float @f(float %x) {attribute} {{
                  %r = call fast float @llvm.{name}(float %x, {type} {exponent})
                  ret float %r
                }}"""

        for llvm in VERSIONS:
            for exponent in "0.25", "0.75":
                self.assertIn("sqrt", self.ptx(power("pow.f32", "float", exponent), llvm=llvm))
            self.ptx(power("powi.f32.i32", "i32", 1000), llvm=llvm)
            for attribute in "optsize", "minsize":
                self.ptx(power("powi.f32.i32", "i32", 32, attribute), llvm=llvm)
                negative = self.daemon.compile(power("powi.f32.i32", "i32", -2, attribute), llvm=llvm, **PTX)
                self.assertEqual(negative["status"], "ok" if llvm == "14" else "error")
                [error] = self.errors(power("powi.f32.i32", "i32", 33, attribute), llvm=llvm, **PTX)
                self.assertEqual(error["hint"], "add libdevice to link")

    def test_each_lane_calls_the_function_of_its_type(self):
        """The stand-in for libdevice gives what tells its functions apart."""
        folder = self.scratch()
        (folder / "libdevice.10.bc").write_bytes(stock(f"opt-{VERSIONS[-1]}", stdin=b"""
            define float @__nv_expf(float %x) { %y = fadd float %x, 10.0  ret float %y }
            define double @__nv_pow(double %x, double %n) { %y = fsub double %x, %n  ret double %y }
            define float @__nv_sinf(float %x) { ret float 1.0 }
            define float @__nv_cosf(float %x) { ret float 2.0 }
            define i64 @__nv_llround(double %x) { ret i64 7 }"""))
        with Daemon("--libdevice-dir", folder) as daemon:
            for module, arguments, value in [
                (calling("<2 x half>", "exp.v2f16", "<2 x half>"), "<1.0, 2.0>", "<11, 12>"),
                (calling("double", "pow.f64", "double", "double"), "5.0,2.0", "3"),
                (calling("{float, float}", "sincos.f32", "float"), "0.0", "{1, 2}"),
                (calling("i32", "lround.i32.f64", "double"), "0.0", "7"),
            ]:
                done = daemon.client("run", "--llvm=22", "--triple=nvptx64", "--link=libdevice", "--function=f",
                                     "--arguments", arguments, "-", stdin=module.encode())
                self.assertEqual((done.stdout + done.stderr).decode(), value + "\n")

    def test_the_real_libdevice_has_them_all(self):
        if not self.offering("libraries", "libdevice"):
            self.skipTest("CUDA is not installed")
        unary = "acos asin atan cos cosh exp exp10 exp2 log log10 log2 sin sinh tan tanh".split()
        for type, suffix in ("float", "f32"), ("double", "f64"):
            modules = [calling(type, f"{name}.{suffix}", type) for name in unary]
            modules += [calling(type, f"{name}.{suffix}", type, type) for name in ("pow", "atan2")]
            modules += [calling(f"{{{type}, {type}}}", f"{name}.{suffix}", type)
                        for name in ("modf", "sincos", "sincospi")]
            modules += [calling("i64", f"{name}.i64.{suffix}", type)
                        for name in ("lrint", "llrint", "lround", "llround")]
            modules += [calling(type, f"powi.{suffix}.i32", type, "i32")]
            module = "\n".join(text.replace("@f(", f"@f{i}(") for i, text in enumerate(modules))
            self.assertNotIn(".extern", self.ptx(module, link="libdevice", passes="default<O1>", llvm="22"))
