"""Target ids, and modules that move from the GPU that they name to another."""
from gpu_tools import GpuTest, kernel
from harness import VERSIONS, clang_for, stock

SOURCE = b"kernel void twice(global int *p) { p[0] *= 2; }"


def from_clang(llvm, triple, *flags):
    command = [clang_for(llvm), "-x", "cl", "-nogpulib", "-O1", "-S", "-emit-llvm", f"--target={triple}"]
    return stock(*command, *flags, "-", "-o", "-", stdin=SOURCE)


def calling(convention, cpu, declaration, call, features=""):
    return f"""declare {declaration}
define {convention}_kernel void @k(i32 addrspace(1)* %p, i32 %x) "target-cpu"="{cpu}" "target-features"="{features}" {{
  {call}
  store i32 %r, i32 addrspace(1)* %p
  ret void
}}"""


class TargetIds(GpuTest):
    def test_a_target_id_is_a_cpu_with_features(self):
        module = kernel("amdgpu").encode()
        for llvm in VERSIONS:
            flags = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-mattr=-xnack,+sramecc"]
            fields = {"cpu": "gfx90a:xnack-:sramecc+", "llvm": llvm, "triple": "amdgcn-amd-amdhsa"}
            self.assertEqual(self.daemon.output(module, emit="asm", **fields),
                             stock(f"llc-{llvm}", *flags, stdin=module))
            code_object = self.daemon.output(module, emit="hsaco", **fields)
            self.assertIn("gfx90a:sramecc+:xnack-", self.inspect(code_object, "-n"))
        self.assertIn(b"gfx908:xnack+", self.daemon.output(module, emit="hsaco", llvm_args="-mcpu=gfx908:xnack+"))

    def test_bad_target_ids(self):
        for cpu, reason in [("gfx90a:xnack", "not valid"), ("gfx90a:", "not valid"), ("gfx90a:dpp+", "not valid"),
                            ("gfx90a:xnack+:xnack-", "twice"), ("gfx1030:xnack+", "no setting xnack")]:
            error = self.daemon.compile(kernel("amdgpu"), emit="hsaco", cpu=cpu)["error"]
            self.assertEqual(error["code"], "unknown_cpu")
            self.assertIn(reason, error["message"])
        fields = {"emit": "hsaco", "cpu": "gfx90a:xnack+"}
        self.assertEqual(self.refusal(kernel("amdgpu"), features="-xnack", **fields), ("invalid_value", "features"))
        module = from_clang(VERSIONS[0], "amdgcn-amd-amdhsa", "-mcpu=gfx90a:xnack-")
        self.assertEqual(self.refusal(module, **fields), ("cpu_mismatch", "cpu"))
        self.assertIn(b"gfx90a:xnack+", self.daemon.output(module, retarget="true", **fields))

    def test_no_hint_names_another_gpu(self):
        for emit, typed, meant in [("ptx", "sm80", "sm_80"), ("ptx", "compute_75", "sm_75"), ("ptx", "sm_81", None),
                                   ("ptx", "sm_80a", None), ("ptx", "gfx90a", None), ("hsaco", "gfx90b", None),
                                   ("hsaco", "gxf90A:xnack+", "gfx90a:xnack+"), ("hsaco", "fijii", "fiji"),
                                   ("hsaco", "mi300", None), ("hsaco", "gfx11", None), ("hsaco", "", None)]:
            hint = self.daemon.compile("", emit=emit, cpu=typed)["error"]["hint"]
            if meant:
                self.assertEqual(hint, f"did you mean '{meant}'?")
            else:
                self.assertNotRegex(hint, r"did you mean|sm_\d|gfx\d")

    def test_a_misspelt_feature_is_refused(self):
        for emit, cpu, typed, hint in [("hsaco", "gfx90a", "+xnak", "did you mean '+xnack'?"),
                                       ("ptx", "sm_80", "ptx_72", "did you mean '+ptx72'?"),
                                       ("ptx", "sm_80", "+sm_81", None)]:
            error = self.daemon.compile("", emit=emit, cpu=cpu, features=typed)["error"]
            self.assertEqual((error["field"], error.get("hint")), ("features", hint))
        self.assertEqual(self.refusal("", emit="ptx", llvm_args="-mattr=+nope"), ("invalid_value", "llvm_args"))
        self.daemon.output("", emit="asm", triple="nvptx64", features="+nope")


class Retarget(GpuTest):
    def reason(self, module, **fields):
        error = self.daemon.compile(module, retarget="true", **fields)["error"]
        self.assertEqual(error["code"], "cannot_retarget", error)
        return error["message"]

    def test_the_code_is_that_of_a_module_for_the_new_gpu(self):
        for llvm in VERSIONS:
            module = from_clang(llvm, "amdgcn-amd-amdhsa", "-mcpu=gfx90a")
            mismatch = self.daemon.compile(module, emit="hsaco", cpu="gfx908", llvm=llvm)["error"]
            self.assertIn("retarget", mismatch["hint"])
            for cpu in "gfx803", "gfx908", "gfx1030":
                fields = {"emit": "hsaco", "passes": "default<O2>", "llvm": llvm}
                moved = self.daemon.output(module, cpu=cpu, retarget="true", **fields)
                native = from_clang(llvm, "amdgcn-amd-amdhsa", f"-mcpu={cpu}", "-mwavefrontsize64")
                self.assertEqual(*(self.inspect(code, "-x", ".text").split()[-40:][2::6]
                                   for code in (moved, self.daemon.output(native, **fields))))
                self.assertRegex(self.inspect(moved, "-n"), rf"(?s)wavefront_size: +64.*--{cpu}\n")
            text = self.daemon.output(module, cpu="gfx803", retarget="true", llvm=llvm)
            self.assertNotRegex(text, b"gfx90a|mai-insts")

    def test_the_ptx_version_follows_the_gpu(self):
        module = kernel("ptx", attributes='"target-cpu"="sm_75" "target-features"="+ptx64,+sm_75"')
        for llvm in VERSIONS:
            for cpu, version in ("sm_70", "6.4"), ("sm_86", "7.1"):
                ptx = self.daemon.output(module, emit="ptx", cpu=cpu, retarget="true", llvm=llvm)
                self.assertIn(f".version {version}\n.target {cpu}\n".encode(), ptx)

    def test_a_wave_size_stays_unless_the_request_changes_it(self):
        plain = kernel("amdgpu", attributes='"target-cpu"="gfx1030"')  # as from rustc, with no features
        self.assertIn("waves of 32 lanes", self.reason(plain, emit="hsaco", cpu="gfx90a"))
        wide = {"emit": "hsaco", "cpu": "gfx90a", "features": "+wavefrontsize64"}
        self.daemon.output(plain, retarget="true", **wide)
        lane = calling("amdgpu", "gfx1030", "i32 @llvm.amdgcn.mbcnt.lo(i32, i32)",
                       "%r = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)", "+wavefrontsize32")
        self.assertIn("llvm.amdgcn.mbcnt.lo", self.reason(lane, **wide))
        self.assertEqual(self.refusal(lane, **wide | {"cpu": "gfx1030"}), ("cpu_mismatch", "features"))
        narrow = {"emit": "hsaco", "cpu": "gfx90a", "features": "+wavefrontsize32"}
        self.assertEqual(self.refusal(kernel("amdgpu"), **narrow), ("invalid_value", "features"))

    def test_an_intrinsic_that_would_mean_something_else_is_refused(self):
        shuffle = ("i32 @llvm.amdgcn.ds.bpermute(i32, i32)", "%r = call i32 @llvm.amdgcn.ds.bpermute(i32 %x, i32 %x)")
        narrow = ("i32 @llvm.amdgcn.cvt.pk.fp8.f32(float, float, i32, i1)",
                  "%r = call i32 @llvm.amdgcn.cvt.pk.fp8.f32(float 1.0, float 2.0, i32 %x, i1 0)")
        load = ("i32 @llvm.amdgcn.raw.buffer.load.i32(<4 x i32>, i32, i32, i32)",
                "%r = call i32 @llvm.amdgcn.raw.buffer.load.i32(<4 x i32> <i32 0, i32 0, i32 -1, i32 131072>, "
                "i32 %x, i32 0, i32 0)")
        for call, old, fitting, others, words in [
            (shuffle, "gfx90a", "gfx942", ("gfx1030", "gfx1100"), "half of a wave"),
            (shuffle, "gfx1030", "gfx1200", (), ""),
            (narrow, "gfx942", "gfx942:xnack+", ("gfx950", "gfx1200"), "floats of 8 bits"),
            (narrow, "gfx950", "gfx1200", ("gfx942",), "floats of 8 bits"),
            (load, "gfx90a", "gfx908", ("gfx1100",), "another encoding"),
        ]:
            module = calling("amdgpu", old, *call)
            self.daemon.output(module, retarget="true", emit="hsaco", cpu=fitting)
            for cpu in others:
                self.assertIn(words, self.reason(module, emit="hsaco", cpu=cpu))

    def test_an_intrinsic_that_cannot_move_is_named(self):
        dot = calling("amdgpu", "gfx90a", "i32 @llvm.amdgcn.udot4(i32, i32, i32, i1)",
                      "%r = call i32 @llvm.amdgcn.udot4(i32 %x, i32 %x, i32 %x, i1 0)", "+dot7-insts")
        wait = calling("amdgpu", "gfx90a", "i32 @llvm.amdgcn.s.getreg(i32)",
                       "%r = call i32 @llvm.amdgcn.s.getreg(i32 4)")
        redux = calling("ptx", "sm_80", "i32 @llvm.nvvm.redux.sync.add(i32, i32)",
                        "%r = call i32 @llvm.nvvm.redux.sync.add(i32 %x, i32 -1)", "+ptx70")
        for llvm in VERSIONS:
            self.assertRegex(self.reason(dot, emit="hsaco", cpu="gfx900", llvm=llvm), "'k'.*gfx900.*llvm.amdgcn.udot4")
            self.assertIn("s.getreg", self.reason(wait, emit="hsaco", cpu="gfx1030", llvm=llvm))
            self.assertIn("redux.sync.add", self.reason(redux, emit="ptx", cpu="sm_75", llvm=llvm))
            self.daemon.output(dot, emit="hsaco", cpu="gfx908", retarget="true", llvm=llvm)
        clustered = kernel("ptx", attributes='"target-cpu"="sm_90" "nvvm.cluster_dim"="2"')
        self.assertIn("clusters", self.reason(clustered, emit="ptx", cpu="sm_80"))

    def test_it_needs_a_gpu(self):
        self.assertEqual(self.refusal(kernel("ptx"), emit="ptx", retarget="true"), ("missing_cpu", "cpu"))
        self.assertEqual(self.refusal("", triple="x86_64", retarget="true"), ("wrong_target", "retarget"))
