"""emit=fatbin: HIP's offload bundle, and CUDA's fat binary with stand-ins and with NVIDIA's tools."""
import base64
import json
import shutil
import subprocess
import unittest
from pathlib import Path

from cuda_tools import PTXAS, nvptx, ordering, running_ptxas, stand_ins
from daemon_tools import send_compile
from harness import ROOT, VERSIONS, DaemonTest, stock, wait_until

SAXPY = (ROOT / "examples" / "saxpy.amdgpu.ll").read_text()
PLAIN = "define amdgpu_kernel void @k() {\n  ret void\n}\n"
BUNDLER = next(filter(shutil.which, (f"clang-offload-bundler-{llvm}" for llvm in range(22, 13, -1))), None)
HOST, DEVICE = "host-x86_64-unknown-linux-gnu-", "hipv4-amdgcn-amd-amdhsa--"


class Fatbin(DaemonTest):
    @classmethod
    def setUpClass(cls):
        cls.flags = (f"--ptxas-dir={stand_ins()}", "--workers=2", "--queue-size=2", "--max-output-size=64K")
        super().setUpClass()

    def compile(self, module, cpu, **fields):
        return self.daemon.compile(module, emit="fatbin", cpu=cpu, **fields)

    def test_the_bundler_takes_the_code_objects_out(self):
        folder, cpus = self.scratch(), ["gfx908", "gfx90a", "gfx1030"]
        for llvm in VERSIONS:
            flags = ["--llvm", llvm, "--emit=fatbin", "--cpu", ",".join(cpus), "-o", "k.fatbin"]
            done = self.daemon.client("compile", *flags, stdin=PLAIN.encode(), cwd=folder)
            self.assertRegex(done.stderr.decode(), r"GPU +SGPRs.*\ngfx908 .* k\ngfx90a .* k\ngfx1030 .* k\n")
            given = ["--type=o", f"--inputs={folder / 'k.fatbin'}"]
            self.assertCountEqual(stock(BUNDLER, "--list", *given).decode().split(),
                                  [HOST, *(DEVICE + c for c in cpus)])
            for cpu in cpus:
                stock(BUNDLER, "--unbundle", *given, f"--targets={DEVICE}{cpu}", f"--outputs={folder / cpu}")
                self.assertEqual((folder / cpu).read_bytes(),
                                 self.daemon.output(PLAIN, llvm=llvm, emit="hsaco", cpu=cpu))

    def test_the_bundler_would_write_the_same(self):
        folder, cpus = self.scratch(), ["gfx90a", "gfx1030"]
        for cpu in cpus:
            (folder / cpu).write_bytes(self.daemon.output(SAXPY, emit="hsaco", cpu=cpu))
        stock(BUNDLER, "--type=o", "--bundle-align=4096", f"--targets={HOST},{','.join(DEVICE + c for c in cpus)}",
              f"--inputs=/dev/null,{','.join(str(folder / cpu) for cpu in cpus)}", f"--outputs={folder / 'all'}")
        self.assertEqual(self.daemon.output(SAXPY, emit="fatbin", cpu=",".join(cpus)), (folder / "all").read_bytes())

    def test_an_entry_is_named_by_what_its_code_needs(self):
        bundle = self.daemon.output(PLAIN, emit="fatbin", cpu="gfx90a", features="+xnack,-sramecc")
        self.assertIn(f"{DEVICE}gfx90a:sramecc-:xnack+".encode(), bundle[:4096])

    def test_each_gpu_is_cached_by_itself(self):
        module = PLAIN + "; cached"
        alone = self.daemon.compile(module, emit="hsaco", cpu="gfx90a")
        first, second = self.compile(module, "gfx908, gfx90a"), self.compile(module, "gfx908,gfx906,gfx90a")
        self.assertEqual(first["parts"][1], {"name": "gfx90a", "status": "ok", "key": alone["key"], "cached": True})
        self.assertEqual([[part["cached"] for part in reply["parts"]] for reply in (first, second)],
                         [[False, True], [True, False, True]])
        self.assertTrue(self.compile(module, "gfx908,gfx906,gfx90a")["cached"])
        self.assertEqual(self.compile(module, "gfx908,gfx906,gfx90a", cache="bypass")["output"], second["output"])
        self.assertEqual([(k["cpu"], k["name"]) for k in first["reports"]["kernels"]],
                         [("gfx908", "k"), ("gfx90a", "k")])

    def test_a_diagnostic_comes_once_and_names_the_gpus_unless_all_give_it(self):
        (error,) = self.compile("define wrong", "gfx908,gfx90a")["diagnostics"]
        self.assertEqual(error, self.daemon.compile("define wrong", emit="hsaco", cpu="gfx90a")["diagnostics"][0])
        module = PLAIN.replace("  ret", '  call void asm sideeffect "v_accvgpr_write_b32 a0, 0", ""()\n  ret')
        reply = self.compile(module, "gfx900,gfx908,gfx906")
        self.assertEqual([part["status"] for part in reply["parts"]], ["error", "ok", "error"])
        self.assertEqual((reply["status"], "output" in reply), ("error", False))
        self.assertRegex(reply["diagnostics"][0]["message"], "^for gfx900, gfx906: ")

    def test_a_crash_is_recorded_for_its_gpu(self):
        reply = self.compile(PLAIN, "gfx908,gfx90a", passes="trigger-crash-module")
        request = self.daemon.request(reply["crash"]["url"]).json["request"]
        self.assertEqual((reply["status"], request["emit"], request["cpu"]), ("crash", "hsaco", "gfx908"))

    def test_artifacts_lie_in_a_folder_for_each_gpu(self):
        reply = self.compile(PLAIN, "gfx908,gfx90a", passes="dot-cfg")
        self.assertEqual([artifact["name"] for artifact in reply["artifacts"]], ["gfx908/.k.dot", "gfx90a/.k.dot"])

    def test_refusals(self):
        many = "gfx700,gfx701,gfx801,gfx802,gfx803,gfx900,gfx902,gfx904,gfx906,gfx908,gfx909,gfx90a,gfx90c"
        many += ",gfx1010,gfx1011,gfx1012,gfx1030"
        for cpu, code, words in (
            ("", "missing_cpu", "needs its GPUs"),
            ("gfx90a,", "unknown_cpu", "''"),
            ("gfx90a,gfx9999", "unknown_cpu", "gfx9999"),
            ("sm_80,file=x", "unknown_cpu", "file=x"),
            ("gfx90a,sm_80", "invalid_value", "both gfx90a and sm_80"),
            ("gfx90a,gfx908,gfx90a", "invalid_value", "twice"),
            (",".join(f"sm_{number}" for number in range(10, 43)), "invalid_value", "more than 32"),
            (many, "output_too_large", "offload bundle"),
        ):
            error = self.compile(PLAIN, cpu)["error"]
            self.assertEqual((error["code"], words in error["message"]), (code, True), error)
        self.assertEqual(self.compile(SAXPY, "sm_80")["error"]["hint"],
                         "that is a GPU of NVIDIA, and the module is for AMD's")

    def test_fatbinary_gets_each_cubin_and_the_ptx(self):
        module, cpus = nvptx("// packed"), ["sm_70", "sm_75", "sm_80", "sm_86", "compute_86"]
        reply = self.compile(module, ",".join(cpus))
        inputs = [self.daemon.request(f"/v1/results/{part['key']}/output").body for part in reply["parts"]]
        self.assertEqual(inputs, [*(self.daemon.output(module, emit="cubin", cpu=cpu) for cpu in cpus[:4]),
                                  self.daemon.output(module, emit="ptx", cpu="sm_86")])
        packed = base64.b64decode(reply["output"]["base64"])
        self.assertTrue(packed.endswith(b"".join(inputs)))
        self.assertRegex(packed, b"=kind=elf,sm=86,.*\n.*=kind=ptx,sm=86,")
        explained = self.daemon.client("compile", "--emit=fatbin", "--cpu=sm_70,sm_80", "--explain-key", "--json")
        self.assertLessEqual({"ptxas", "fatbinary"}, set(json.loads(explained.stdout)["ingredients"]))

    def test_jobs_run_at_once_and_end_when_the_client_leaves(self):
        connection = send_compile(self.daemon.address, ordering("wait").encode(), emit="fatbin",
                                  cpu="sm_70,sm_75,sm_80")
        wait_until(lambda: len(running_ptxas(self.daemon.process.pid)) == 2, "two jobs run")
        connection.close()
        wait_until(lambda: not self.daemon.metric("irmill_jobs_running"), "the jobs have ended")
        self.assertEqual((running_ptxas(self.daemon.process.pid), self.daemon.metric("irmill_jobs_queued")), ([], 0))


@unittest.skipUnless(PTXAS and Path(PTXAS).with_name("fatbinary").exists(), "CUDA is not installed")
class WithFatbinary(DaemonTest):
    flags = (f"--ptxas-dir={Path(PTXAS or '').parent}",)

    def test_the_bytes_are_those_of_fatbinary(self):
        module, folder, images = (ROOT / "examples" / "saxpy.nvptx.ll").read_bytes(), self.scratch(), []
        for emit, kind, number in (("cubin", "elf", 80), ("cubin", "elf", 86), ("ptx", "ptx", 86)):
            (folder / f"{number}.{emit}").write_bytes(self.daemon.output(module, emit=emit, cpu=f"sm_{number}"))
            images.append(f"--image3=kind={kind},sm={number},file={number}.{emit}")
        subprocess.run([Path(PTXAS).with_name("fatbinary"), "--64", "--create=all", *images], cwd=folder, check=True)
        self.assertEqual(self.daemon.output(module, emit="fatbin", cpu="sm_80,sm_86,compute_86"),
                         (folder / "all").read_bytes())
