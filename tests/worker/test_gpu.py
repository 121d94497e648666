"""PTX and code objects that are ready to load, device libraries, and kernel resources."""
import re

from gpu_tools import PTXAS, GpuTest, kernel
from harness import ROOT, VERSIONS, Daemon, stock

SAXPY = (ROOT / "examples" / "saxpy.amdgpu.ll").read_bytes()
NVPTX = {"emit": "ptx", "cpu": "sm_80", "passes": "default<O3>"}
AMDGPU = {"emit": "hsaco", "cpu": "gfx90a", "passes": "default<O3>"}


def library(factor):
    """A stand-in for libdevice, which Debian's main archive lacks. It asks what the real one asks."""
    return stock(
        f"opt-{VERSIONS[-1]}",
        stdin=f"""
@question = private constant [17 x i8] c"__CUDA_PREC_SQRT\\00"
declare i32 @__nvvm_reflect(i8*)
define float @__nv_scale(float %x) {{
  %precise = call i32 @__nvvm_reflect(i8* getelementptr ([17 x i8], [17 x i8]* @question, i32 0, i32 0))
  %is = icmp ne i32 %precise, 0
  %by = select i1 %is, float {factor}.0, float 99.0
  %y = fmul float %x, %by
  ret float %y
}}
define float @__nv_unused(float %x) {{
  ret float %x
}}
""".encode(),
    )


class Gpu(GpuTest):
    def test_a_code_object_is_what_llc_and_lld_give(self):
        self.assertEqual(self.offering("emit", "hsaco"), VERSIONS)
        for llvm in VERSIONS:
            module, folder = kernel("amdgpu").encode(), self.scratch()
            flags = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-filetype=obj"]
            (folder / "k.o").write_bytes(stock(f"llc-{llvm}", *flags, stdin=module))
            expected = stock(f"ld.lld-{llvm}", "-shared", folder / "k.o", "-o", "-")
            self.assertEqual(self.daemon.output(module, llvm=llvm, emit="hsaco", cpu="gfx90a"), expected)

    def test_the_cpu_comes_from_the_module(self):
        for_sm_80 = kernel("ptx", attributes='"target-cpu"="sm_80" "target-features"="+ptx72"')
        for_gfx908 = kernel("amdgpu", attributes='"target-cpu"="gfx908"')
        for llvm in VERSIONS:
            self.assertIn(b".version 7.2\n.target sm_80\n", self.daemon.output(for_sm_80, emit="ptx", llvm=llvm))
            self.assertIn("gfx908", self.inspect(self.daemon.output(for_gfx908, emit="hsaco", llvm=llvm), "--notes"))
        self.assertEqual(self.refusal(for_sm_80, emit="ptx", cpu="sm_70"), ("cpu_mismatch", "cpu"))
        self.assertEqual(self.refusal(for_gfx908, **AMDGPU), ("cpu_mismatch", "cpu"))
        self.assertEqual(self.refusal(kernel("amdgpu"), emit="hsaco"), ("missing_cpu", "cpu"))
        self.assertEqual(self.refusal(SAXPY, emit="ptx"), ("wrong_target", "emit"))

    def test_each_undefined_symbol_is_named(self):
        for llvm in VERSIONS:
            for module, fields, library_name in [
                (kernel("ptx", "__nv_sinf", "mine"), NVPTX, "libdevice"),
                (kernel("amdgpu", "__ocml_sin_f32", "mine"), AMDGPU, "rocm"),
            ]:
                first, second = self.errors(module, llvm=llvm, **fields)
                self.assertEqual((first["hint"], first["function"]), (f"add {library_name} to link", "k"))
                self.assertEqual(second["message"], "undefined symbol 'mine'")
        self.assertIn(b"vprintf", self.daemon.output(kernel("ptx", "vprintf"), **NVPTX))

    def test_pinned_versions(self):
        for llvm in VERSIONS:
            for spelling in "7.3", "73":
                ptx = self.daemon.output(kernel("ptx"), ptx_version=spelling, llvm=llvm, **NVPTX)
                self.assertIn(b".version 7.3\n", ptx)
            code_object = self.daemon.output(kernel("amdgpu"), code_object_version=4, llvm=llvm, **AMDGPU)
            self.assertRegex(self.inspect(code_object, "--file-header"), r"ABI Version: +2\n")
        self.assertRegex(self.errors(kernel("ptx"), ptx_version="6.0", **NVPTX)[0]["message"], r"6\.0.*7\.0")
        self.assertEqual(self.refusal(kernel("ptx"), ptx_version="7.9", **NVPTX), ("invalid_value", "ptx_version"))
        self.assertEqual(self.refusal(kernel("amdgpu"), code_object_version=9, **AMDGPU)[1], "code_object_version")

    def test_rocm(self):
        module = kernel("amdgpu", "__ocml_sin_f32", "__ocml_sqrt_f32", "__ockl_wfred_add_f32")
        self.assertIn("22", self.offering("libraries", "rocm"))
        for llvm in self.offering("libraries", "rocm"):
            newest = "gfx942" if int(llvm) >= 17 else "gfx940"
            for cpu, passes in ("gfx90a", "default<O3>"), ("gfx1100", "default<O3>"), (newest, ""):
                fields = {"emit": "hsaco", "link": "rocm", "cpu": cpu, "passes": passes, "llvm": llvm}
                if llvm == "15":  # it keeps the module's typed pointers, which the library no longer has
                    self.assertIn("-opaque-pointers", self.daemon.compile(module, **fields)["diagnostics"][0]["hint"])
                    fields["llvm_args"] = "-opaque-pointers"
                self.assert_loadable(self.daemon.output(module, **fields))
        for llvm in set(VERSIONS) - set(self.offering("libraries", "rocm")):
            self.assertEqual(self.refusal(module, link="rocm", llvm=llvm, **AMDGPU), ("unknown_library", "link"))
        linked = self.daemon.output(module, link="rocm", triple="amdgcn-amd-amdhsa", cpu="gfx90a").decode()
        self.assertRegex(linked, r"@__oclc_ISA_version = internal .*constant i32 9010")
        self.assertEqual(re.findall(r"^define (?!internal).*@(\w+)", linked, re.M), ["k"])
        self.assertNotIn("__ocml_tan_f32", linked)

    def test_libclc(self):
        self.assert_loadable(self.daemon.output(kernel("amdgpu", "_Z3cosf"), link="libclc", **AMDGPU))

    def test_libdevice_and_ptxas(self):
        if not PTXAS or not self.offering("libraries", "libdevice"):
            self.skipTest("CUDA is not installed")
        module = kernel("ptx", "__nv_sinf", "__nv_sqrtf")
        for llvm in VERSIONS:
            fields = {"link": "libdevice", "ptx_version": "7.0", "llvm": llvm, **NVPTX}
            ptx = self.daemon.output(module, **fields)
            self.assertIn(b"sqrt.rn", ptx)
            self.assertIn(b"sqrt.approx", self.daemon.output(module, gpu_math="fast", **fields))
            self.assemble(ptx)

    def test_a_library_named_in_the_settings_and_then_replaced(self):
        folder = self.scratch() / "CUDA [12] é"
        folder.mkdir()
        (folder / "libdevice.10.bc").write_bytes(library(3))
        module = kernel("ptx", "__nv_scale")
        fields = {"link": "libdevice", "triple": "nvptx64-nvidia-cuda", "passes": "default<O2>"}
        with Daemon("--libdevice-dir", folder) as daemon:
            text = daemon.output(module, **fields)
            self.assertIn(b"3.000000e+00", text)
            self.assertNotIn(b"__nv_", text)
            self.assertIn(b"9.900000e+01", daemon.output(module, gpu_math="fast", **fields))
            (folder / "libdevice.10.bc").write_bytes(library(5))
            self.assertIn(b"5.000000e+00", daemon.output(module, **fields))
            self.assertEqual(daemon.compile(SAXPY, link="libdevice", cpu="gfx90a")["error"]["code"], "wrong_target")
            self.assertEqual(daemon.compile(module, link="libdevise")["error"]["hint"], "did you mean 'libdevice'?")

    def test_resources_are_those_in_the_assembly(self):
        module = """
@tile = internal addrspace(3) global [256 x i32] undef
define amdgpu_kernel void @k(i32 %i) {
  %own = alloca [100 x i32], addrspace(5)
  %a = getelementptr [100 x i32], [100 x i32] addrspace(5)* %own, i32 0, i32 %i
  %v = load volatile i32, i32 addrspace(5)* %a
  %b = getelementptr [256 x i32], [256 x i32] addrspace(3)* @tile, i32 0, i32 %i
  store volatile i32 %v, i32 addrspace(3)* %b
  ret void
}
"""
        for llvm in VERSIONS:
            fields = {"triple": "amdgcn-amd-amdhsa", "cpu": "gfx900", "llvm": llvm}
            assembly = self.daemon.output(module, emit="asm", **fields).decode()
            comments = {name: int(value) for name, value in re.findall(r"; (\w+): (\d+)", assembly)}
            expected = {"vgprs": comments["NumVgprs"], "scratch_bytes": comments["ScratchSize"], "lds_bytes": 1024}
            expected |= {"vgpr_spills": 0, "wavefront_size": 64}
            expected |= {} if llvm == "14" else {"occupancy": comments["Occupancy"]}
            for emit in "asm", "obj", "hsaco":
                result = self.daemon.compile(module, emit=emit, **fields)
                [entry] = result["reports"]["kernels"]
                self.assertEqual({name: entry["resources"].get(name) for name in expected}, expected)
                self.assertEqual(result["diagnostics"], [])

    def test_the_client_prints_a_table(self):
        done = self.daemon.client("compile", "--emit", "hsaco", "--cpu", "gfx90a", "-", stdin=SAXPY)
        self.assertRegex(done.stderr.decode(), r"^SGPRs +VGPRs .* Occupancy +Kernel\n( +\d+){8}  saxpy\n$")
