"""emit=cubin: our side of it with a stand-in, and NVIDIA's ptxas where that is installed."""
import hashlib
import io
import os
import re
import shutil
import signal
import subprocess
import tarfile
import unittest
from pathlib import Path

from cuda_tools import PTXAS, is_running_ptxas, nvptx, ordering, running_ptxas, stand_ins
from daemon_tools import refusal_at_start, send_compile
from harness import BUILD, ROOT, VERSIONS, Daemon, DaemonTest, wait_until

CUBIN = {"emit": "cubin", "cpu": "sm_80"}
STATISTICS = """ptxas info    : 0 bytes gmem, 256 bytes cmem[3]
ptxas info    : Compiling entry function 'b' for 'sm_80'
ptxas info    : Function properties for b
    8 bytes stack frame, 4 bytes spill stores, 12 bytes spill loads
ptxas info    : Used 24 registers, used 0 barriers, 364 bytes cmem[0]
ptxas info    : Compile time = 61.566 ms
ptxas info    : Function properties for callee
    16 bytes stack frame, 99 bytes spill stores, 99 bytes spill loads
ptxas info    : Compiling entry function 'a' for 'sm_80'
ptxas info    : Function properties for a
    64 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 10 registers, used 1 barriers, 128 bytes cumulative stack size, 256 bytes smem"""


class WithStandIn(DaemonTest):
    @classmethod
    def setUpClass(cls):
        cls.flags = (f"--ptxas-dir={stand_ins()}", "--max-output-size=1M")
        super().setUpClass()

    def jobs(self):
        return self.daemon.metric("irmill_jobs_total")

    def test_ptxas_gets_the_ptx_of_the_same_request(self):
        module = nvptx().replace("@k()", '@k() "target-cpu"="sm_75"')
        for llvm in VERSIONS:
            ptx, cubin = (self.daemon.output(module, llvm=llvm, emit=kind) for kind in ("ptx", "cubin"))
            self.assertTrue(cubin.startswith(b"-v\n-arch=sm_75\n--output-file=") and cubin.endswith(ptx), cubin)

    def test_each_job_is_cached_by_itself(self):
        module = nvptx("// cached")
        self.daemon.output(module, emit="ptx", cpu="sm_80")
        for fields, cached, jobs in (({}, False, 1), ({}, True, 0), ({"passes": "verify"}, False, 1),
                                     ({"cache": "refresh"}, False, 2), ({"cache": "bypass"}, False, 2)):
            before = self.jobs()
            reply = self.daemon.compile(module, **CUBIN, **fields)
            self.assertEqual((reply["output"]["kind"], reply["cached"], self.jobs() - before), ("cubin", cached, jobs))

    def test_figures_become_resources(self):
        module = ordering(*(f"say {line}" for line in STATISTICS.splitlines()), names="a b")
        reply = self.daemon.compile(module, **CUBIN)
        members = ("registers", "shared_bytes", "stack_bytes", "spill_store_bytes", "spill_load_bytes")
        self.assertEqual(reply["diagnostics"], [])
        self.assertEqual(reply["reports"]["kernels"], [
            {"name": "a", "resources": dict(zip(members, (10, 256, 128, 0, 0)))},
            {"name": "b", "resources": dict(zip(members, (24, 0, 8, 4, 12)))}])
        listed = self.daemon.compile(module, **CUBIN, passes="list-kernels")["reports"]["kernels"]
        self.assertEqual([(k["name"], "marked_by" in k, k["resources"]["registers"]) for k in listed],
                         [("a", True, 10), ("b", True, 24)])
        done = self.daemon.client("compile", "--emit=cubin", "--cpu=sm_80", stdin=module.encode())
        self.assertRegex(done.stderr.decode(), r"Registers +Shared bytes.*\n +10 +256 +128 +0 +0 +a\n")

    def test_messages_become_diagnostics(self):
        reply = self.daemon.compile(ordering(
            "say ptxas warning : Entry function 'k' is odd", "say ptxas /proc/self/fd/6, line 6; error   : Bad",
            "say ptxas info    : Potential Performance Loss", "say anything \\FF else",
            "say ptxas fatal   : Ptx assembly aborted due to errors", "fail"), **CUBIN)
        self.assertEqual((reply["status"], reply["diagnostics"]), ("error", [
            {"severity": "warning", "stage": "output", "message": "ptxas: Entry function 'k' is odd", "function": "k"},
            {"severity": "error", "stage": "output", "message": "ptxas: Bad",
             "hint": "line 6 of the PTX is: .target sm_80"},
            {"severity": "note", "stage": "output", "message": "ptxas: Potential Performance Loss"},
            {"severity": "note", "stage": "output", "message": "ptxas: anything \ufffd else"}]))

    def test_many_messages_do_not_hide_the_error(self):
        orders = [f"say ptxas warning : {number}" for number in range(1100)]
        told = self.daemon.compile(ordering(*orders, "say ptxas fatal   : Bad", "fail"), **CUBIN)["diagnostics"]
        self.assertEqual([each["message"] for each in told[1000:]],
                         ["ptxas: Bad", "100 more messages of ptxas were left out"])

    def test_what_llvm_says_comes_first(self):
        self.assertEqual(self.daemon.compile("define wrong", **CUBIN)["diagnostics"][0]["stage"], "parse")
        for fields, code in (({"cpu": "sm_1234"}, "unknown_cpu"),
                             ({"triple": "x86_64-linux-gnu", "cpu": ""}, "wrong_target"),
                             ({"cpu": "sm_80,sm_90"}, "invalid_value"), ({"trace": 1}, "invalid_value"),
                             ({"action": "check"}, "invalid_value")):
            self.assertEqual(self.daemon.compile(nvptx(), **{**CUBIN, **fields})["error"]["code"], code, fields)

    def test_failures_are_recorded_and_not_cached(self):
        for orders, status, message in (
            (["crash"], "crash", "ptxas died of SIG"),
            (["quit"], "crash", "neither an output nor an error"),
            (["fail"], "crash", "neither an output nor an error"),
            (["say ptxas fatal   : Memory allocation failure", "fail"], "memory", "ptxas needed more than"),
            (["wait"], "timeout", "ptxas did not finish within 200 ms"),
        ):
            with self.subTest(orders):
                module, limit = ordering(*orders), {"timeout_ms": 200} if status == "timeout" else {}
                self.daemon.output(module, emit="ptx", cpu="sm_80")
                reply = self.daemon.compile(module, **CUBIN, **limit)
                self.assertEqual((reply["status"], reply["crash"]["pass"]), (status, "ptxas"))
                self.assertIn(message, reply["crash"]["message"])
                self.assertEqual(self.daemon.request(reply["crash"]["url"]).json["request"]["emit"], "cubin")
                self.assertFalse(self.daemon.post_json("/v1/keys", {"ir": module, **CUBIN}).json["cached"])
        self.assertEqual(self.daemon.compile(ordering("flood"), **CUBIN)["error"]["code"], "output_too_large")

    def test_a_crash_is_bundled_and_reduced(self):
        module = ordering("crash") + "define void @needless() {\n  ret void\n}\n"
        crash = self.daemon.compile(module, **CUBIN)["crash"]
        with tarfile.open(fileobj=io.BytesIO(self.daemon.request(crash["url"] + "/bundle").body)) as bundle:
            report = next(bundle.extractfile(file).read() for file in bundle if file.name.endswith(".md"))
        self.assertIn(b"Report this to NVIDIA", report)
        done = self.daemon.client("reduce", "--emit=cubin", "--cpu=sm_80", "-", stdin=module.encode())
        self.assertEqual((done.returncode, b"DO crash" in done.stdout, b"needless" in done.stdout), (0, True, False))

    def test_it_is_confined(self):
        private = self.scratch() / f"private#{self.daemon.process.pid}"
        private.write_text("private")
        told = self.daemon.compile(ordering(f"try {private}"), **CUBIN)["diagnostics"]
        self.assertEqual([each["message"] for each in told], ["ptxas: input worked"])
        self.assertEqual(private.read_text(), "private")


class OwnDaemon(unittest.TestCase):
    def test_a_server_without_ptxas_says_so(self):
        with Daemon("--ptxas-dir=none") as daemon:
            for kind in ("cubin", "fatbin"):
                done = daemon.client("compile", "--emit", kind, "--cpu=sm_80", stdin=nvptx().encode())
                self.assertRegex(done.stderr.decode(), "(?s)lacks NVIDIA's ptxas.*--ptxas-dir")
            self.assertEqual(daemon.compile(nvptx(), **CUBIN)["error"]["code"], "missing_tool")
            self.assertNotIn("cubin", daemon.request("/v1/info").json["toolchains"][0]["emit"])
            status, message = refusal_at_start(BUILD / "irmilld", daemon.folder / "db", f"--ptxas-dir={daemon.folder}")
        self.assertEqual((status, "holds no program ptxas" in message), (1, True))

    def test_a_script_in_its_place_is_refused_at_the_start(self):
        folder = stand_ins().with_name("wrapped")
        folder.mkdir()
        (folder / "ptxas").write_text(f'#!/bin/sh\nexec {stand_ins()}/ptxas "$@"\n')
        (folder / "ptxas").chmod(0o755)
        status, message = refusal_at_start(BUILD / "irmilld", folder / "db", f"--ptxas-dir={folder}")
        self.assertEqual((status, "a script that starts it will not do" in message), (1, True))

    def test_it_is_found_under_cuda_home_and_its_digest_is_in_the_key(self):
        ptxas = stand_ins().with_name("CUDA [13]") / "bin" / "ptxas"
        ptxas.parent.mkdir(parents=True)
        shutil.copy(stand_ins() / "ptxas", ptxas)
        with Daemon(environment={"CUDA_HOME": str(ptxas.parent.parent)}) as daemon:
            self.assertIn("cubin", daemon.request("/v1/info").json["toolchains"][0]["emit"])
            for jobs in (2, 3):
                explained = daemon.post_json("/v1/keys", {"ir": nvptx(), **CUBIN}).json
                self.assertEqual(explained["ingredients"]["ptxas"], hashlib.sha256(ptxas.read_bytes()).hexdigest())
                self.assertEqual([daemon.compile(nvptx(), **CUBIN)["cached"] for _ in range(2)], [False, True])
                self.assertEqual(daemon.metric("irmill_jobs_total"), jobs)
                ptxas.write_bytes(ptxas.read_bytes() + b"another build")
            self.assertIn("fatbinary", daemon.compile(nvptx(), emit="fatbin", cpu="sm_80")["error"]["message"])
            for damage in (lambda: ptxas.write_text("no program"), ptxas.unlink):
                damage()
                self.assertEqual(daemon.compile(nvptx(), **CUBIN)["error"]["code"], "cannot_run_tool")

    def test_a_kill_is_no_result_and_ptxas_never_outlives_the_daemon(self):
        with Daemon(f"--ptxas-dir={stand_ins()}") as daemon:
            connection = send_compile(daemon.address, ordering("wait").encode(), **CUBIN)
            os.kill(wait_until(lambda: running_ptxas(daemon.process.pid), "ptxas runs")[0], signal.SIGKILL)
            self.assertIn(b"job_lost", connection.getresponse().read())
            connection.close()
            connection = send_compile(daemon.address, ordering("wait").encode(), **CUBIN)
            (pid,) = wait_until(lambda: running_ptxas(daemon.process.pid), "ptxas runs again")
            daemon.kill()
            wait_until(lambda: not is_running_ptxas(pid), "ptxas has gone")
            connection.close()


@unittest.skipUnless(PTXAS, "CUDA is not installed")
class WithPtxas(DaemonTest):
    flags = (f"--ptxas-dir={Path(PTXAS or '').parent}",)

    def test_the_bytes_and_registers_are_those_of_ptxas(self):
        module, folder = (ROOT / "examples" / "saxpy.nvptx.ll").read_bytes(), self.scratch()
        for llvm in (version for version in VERSIONS if int(version) >= 15):  # the example has opaque pointers
            (folder / "k.ptx").write_bytes(self.daemon.output(module, llvm=llvm, emit="ptx", cpu="sm_80"))
            said = subprocess.run([PTXAS, "-v", "-arch=sm_80", "k.ptx", "-o", "k.cubin"], cwd=folder, check=True,
                                  capture_output=True, text=True).stderr
            self.assertEqual(self.daemon.output(module, llvm=llvm, **CUBIN), (folder / "k.cubin").read_bytes())
            reply = self.daemon.compile(module, llvm=llvm, **CUBIN)
            self.assertEqual(reply["diagnostics"], [])
            self.assertEqual([str(kernel["resources"]["registers"]) for kernel in reply["reports"]["kernels"]],
                             re.findall(r"Used (\d+) registers", said))

    def test_its_errors(self):
        error = self.daemon.compile(nvptx("no such thing"), **CUBIN)["diagnostics"][0]
        self.assertEqual(error["severity"], "error")
        self.assertRegex(error["hint"], r"line \d+ of the PTX is: no such thing")
        error = self.daemon.compile(nvptx(), emit="cubin", cpu="sm_20")["diagnostics"][0]
        self.assertIn("does not know this GPU", error["hint"])
