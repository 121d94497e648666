"""Kernels that are linked with a device library compute the right values, and get the library that fits them."""
import json
import math
import re
import urllib.parse

from gpu_tools import GpuTest, kernel
from harness import stock

HSA = "amdgcn-amd-amdhsa"
THREADS, BLOCK = 16, 8  # the interpreter's grid
QUESTIONS = {
    "get_global_id(0)": list(range(THREADS)),
    "get_global_id(1)": [0] * THREADS,
    "get_local_id(0)": list(range(BLOCK)) * 2,
    "get_group_id(0)": [0] * BLOCK + [1] * BLOCK,
    "get_global_offset(0)": [0] * THREADS,
    "get_global_offset(2)": [0] * THREADS,
    "get_global_offset(3)": [0] * THREADS,
    "get_global_size(0)": [THREADS] * THREADS,
    "get_local_size(0)": [BLOCK] * THREADS,
    "get_num_groups(0)": [2] * THREADS,
    "get_work_dim()": [1] * THREADS,
}


def opencl(source, *flags, triple=HSA):
    command = ["clang-22", "-x", "cl", "-cl-std=CL1.2", "-O1", "-S", "-emit-llvm", f"--target={triple}", *flags]
    return stock(*command, "-nogpulib", "-", "-o", "-", stdin=source.encode())


class Libraries(GpuTest):
    def memory_after(self, module, argument, **fields):
        query = urllib.parse.urlencode({"llvm": "22", "function": "k", "arguments": argument, **fields})
        reply = self.daemon.request(f"/v1/run?{query}", body=module).json
        self.assertEqual(reply.get("reports", {}).get("run", {}).get("outcome"), "finished", reply)
        [memory] = reply["reports"]["run"]["memory"]
        values = []
        for item in memory[memory.index("[") + 1:-1].split(", "):
            value, _, count = item.partition("*")
            values += [json.loads(value)] * int(count or 1)
        return values

    def test_each_work_item_knows_its_place(self):
        stores = "".join(f"p[{row * THREADS} + i] = {question};" for row, question in enumerate(QUESTIONS))
        source = f"kernel void k(global long *p) {{ size_t i = get_group_id(0) * 8 + get_local_id(0); {stores} }}"
        for version in 4, 5, 6:
            module = opencl(source, f"-mcode-object-version={version}")
            for library in "libclc", "rocm":
                values = self.memory_after(module, f"i64[9*{len(QUESTIONS) * THREADS}]", link=library, cpu="gfx90a")
                rows = [values[start:start + THREADS] for start in range(0, len(values), THREADS)]
                self.assertEqual(dict(zip(QUESTIONS, rows)), QUESTIONS, (version, library))

    def test_the_offset_is_read_where_the_code_object_says_it_is(self):
        source = "kernel void k(global long *p) { *p = get_global_offset(1); }"
        for version in 4, 5:
            assembly = self.daemon.output(opencl(source, f"-mcode-object-version={version}"), link="libclc",
                                          cpu="gfx90a", passes="default<O2>", emit="asm", llvm="22").decode()
            offset = re.search(r"\.offset: +(\d+)\n +\.size: +8\n +\.value_kind: +hidden_global_offset_y", assembly)
            self.assertRegex(assembly, rf"s_load_dwordx2 .*, {int(offset[1]):#x}\n")

    def test_a_barrier_has_a_fence_on_each_side(self):
        source = """kernel void k(global int *p) {
            local int tile[8];
            tile[get_local_id(0)] = get_global_id(0);
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            p[get_global_id(0)] = tile[7 - get_local_id(0)];
        }"""
        fields = {"link": "libclc", "cpu": "gfx1030", "passes": "default<O2>"}
        self.assertEqual(self.memory_after(opencl(source), "i32[0*16]", **fields),
                         [*range(7, -1, -1), *range(15, 7, -1)])
        assembly = self.daemon.output(opencl(source), emit="asm", llvm="22", **fields)
        self.assertRegex(assembly, rb"s_barrier\n(\ts_wait.*\n)*\tbuffer_gl0_inv")

    def test_maths(self):
        """The other functions use intrinsics of the GPU, which the interpreter does not know."""
        for triple, cpu, library, names in [
            (HSA, "gfx90a", "libclc", "atan cbrt cos erf exp floor log sqrt tanh"),
            (HSA, "gfx90a", "rocm", "atan erf exp floor sqrt"),
            ("nvptx64-nvidia-nvcl", "sm_80", "libclc", "atan floor"),
        ]:
            calls = "".join(f"p[{i + 1}] = {name}(p[0]);" for i, name in enumerate(names.split()))
            module = opencl(f"kernel void k(global double *p) {{ {calls} }}", triple=triple)
            values = self.memory_after(module, "double[1.75, 9.0*9]", link=library, cpu=cpu)
            for name, value in zip(names.split(), values[1:]):
                self.assertAlmostEqual(value, getattr(math, name)(1.75), places=14, msg=(name, library, cpu))

    def test_libdevice(self):
        if not self.offering("libraries", "libdevice"):
            self.skipTest("CUDA is not installed")
        source = """int __nv_popc(int), __nv_clz(int), __nv_abs(int);
            kernel void k(global int *p) { p[1] = __nv_popc(p[0]); p[2] = __nv_clz(p[0]); p[3] = __nv_abs(-p[0]); }"""
        module = opencl(source, triple="nvptx64-nvidia-cuda")
        self.assertEqual(self.memory_after(module, "i32[11, 0*3]", link="libdevice", cpu="sm_80"), [11, 3, 28, 11])

    def controls(self, module, **fields):
        text = self.daemon.output(module, link="rocm", triple=HSA, llvm="22", **fields).decode()
        return {name: int(value) for name, value in re.findall(r"@__oclc_(\w+) = .*constant i\d+ (\d+)", text)}

    def test_controls_follow_the_settled_target(self):
        module = """declare i32 @__ockl_lane_u32()
            declare i64 @__ockl_get_local_size(i32)
            declare float @__ocml_sin_f32(float)
            declare float @__ocml_log_f32(float)
            define float @f() {
              call i32 @__ockl_lane_u32()
              call i64 @__ockl_get_local_size(i32 0)
              call float @__ocml_sin_f32(float 1.0)
              %y = call float @__ocml_log_f32(float 1.0)
              ret float %y
            }"""
        for fields, name, value in [
            ({}, "wavefrontsize64", 0),
            ({"llvm_args": "-mattr=+wavefrontsize64"}, "wavefrontsize64", 1),
            ({"features": "+wavefrontsize64"}, "wavefrontsize64", 1),
            ({}, "ABI_version", 600),
            ({"llvm_args": "-amdhsa-code-object-version=4"}, "ABI_version", 400),
            ({}, "daz_opt", 0),
            ({"llvm_args": "-denormal-fp-math-f32=preserve-sign"}, "daz_opt", 1),
            ({"cpu": "fiji"}, "ISA_version", 8003),
            ({"cpu": "gfx10-3-generic"}, "ISA_version", 10300),
            ({"cpu": "gfx9-4-generic"}, "ISA_version", 9400),
        ]:
            self.assertEqual(self.controls(module, **{"cpu": "gfx1030", **fields})[name], value, fields)
        sizes = "".join(f'define void @w{size}() "target-features"="+wavefrontsize{size}" {{ ret void }}'
                        for size in (32, 64))
        self.assertIn("both sizes", self.errors(module + sizes, link="rocm", triple=HSA, cpu="gfx1030")[0]["message"])

    def test_linked_functions_flush_denormals_with_the_module(self):
        flushing = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'
        module = kernel("amdgpu", "__ocml_log_f32", attributes=flushing)
        mixed = module + kernel("amdgpu", "__ocml_exp_f32").replace("@k(", "@other(")
        self.assertEqual(self.controls(module, cpu="gfx90a")["daz_opt"], 1)
        self.assertEqual(self.controls(mixed, cpu="gfx90a")["daz_opt"], 0)
        for text in module, mixed:
            optimised = self.daemon.output(text, link="rocm", triple=HSA, cpu="gfx90a", passes="default<O2>", llvm="22")
            self.assertNotRegex(optimised, rb"call .*@__ocml")

    def test_printf_links(self):
        module = opencl('kernel void k(int n) { printf("lane %d\\n", n); }', "-Xclang", "-disable-llvm-passes")
        fields = {"emit": "hsaco", "cpu": "gfx90a", "llvm": "22"}
        for passes in "", "sroa", "default<O3>":
            code_object = self.daemon.output(module, link="rocm", passes=passes, **fields)
            self.assert_loadable(code_object)
            self.assertRegex(self.inspect(code_object, "--notes"), r"(?s)hidden_printf_buffer.*amdhsa.printf")
            self.assertNotIn("__printf_alloc", self.inspect(code_object, "--dyn-syms"))
        self.assertEqual(self.errors(module, **fields)[0]["hint"], "add rocm to link")

    def test_instrument_entry_leaves_libraries_alone(self):
        folder = self.scratch()
        (folder / "mine.ll").write_text(f'target triple = "{HSA}"\ndefine float @mine(float %x) {{ ret float %x }}')
        done = self.daemon.client("compile", "--llvm=22", "--link=rocm", "--link", folder / "mine.ll", "--triple", HSA,
                                  "--cpu=gfx90a", "--passes=instrument-entry<count>", "-",
                                  stdin=kernel("amdgpu", "__ocml_sin_f32", "mine").encode())
        self.assertEqual(re.findall(rb"^@irmill_count_(\w+)", done.stdout, re.M), [b"k"], done.stderr)
