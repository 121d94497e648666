"""Reductions through the real daemon, llvm-reduce and client."""
import json
import os
import signal
import socket
import subprocess
import tarfile
import urllib.parse
from contextlib import suppress
from pathlib import Path

from harness import BUILD, VERSIONS, Daemon, DaemonTest, children_of, clean_environment, read_input, stock, wait_until

FILLER = b"".join(b"define i32 @f%d(i32 %%x) {\n  %%y = mul i32 %%x, 3\n  ret i32 %%y\n}\n" % n for n in range(30))
CYCLE = b'target triple = "nvptx64-nvidia-cuda"\n' + read_input("nvptx-global-cycle.ll") + FILLER
# Every candidate that counts takes the whole limit, so this one runs until it is stopped.
SLOW = read_input("x86-aggregate-slow.ll") + FILLER
SLOW_FIELDS = {"emit": "asm", "timeout_ms": 700}


def start(daemon, module, **fields):
    return daemon.request(f"/v1/reductions?{urllib.parse.urlencode(fields, doseq=True)}", body=module)


def follow(daemon, url, until=lambda reduction: reduction["state"] != "running"):
    return wait_until(lambda: until(reduction := daemon.request(url).json) and reduction, "it gets there", 120)


def reduce(daemon, module, **fields):
    reply = start(daemon, module, **fields)
    assert reply.status == 202, reply.body
    return follow(daemon, reply.headers["location"])


def start_slow(daemon):
    url = start(daemon, SLOW, **SLOW_FIELDS).json["url"]
    follow(daemon, url, lambda reduction: reduction["phase"] == "module")
    return url


def kill_below(parent, name):
    """Kills the processes of that name among its descendants, the deepest first."""
    for pid in children_of(parent):
        kill_below(pid, name)
        with suppress(OSError):
            if Path(f"/proc/{pid}/comm").read_text().startswith(name):
                os.kill(pid, signal.SIGKILL)


class Reducing(DaemonTest):
    def assert_reproduces(self, result):
        again = self.daemon.post_json("/v1/compile", {**result["request"], "ir": result["ir"]}).json
        self.assertEqual(again["crash"]["signature"], result["crash"]["signature"])

    def test_code_generation_ends_with_no_passes_on_every_version(self):
        for llvm in VERSIONS:
            with self.subTest(llvm):
                fields = {"llvm": llvm, "passes": "default<O1>", "emit": "asm", "llvm_args": "-inline-threshold=9"}
                signature = self.daemon.compile(CYCLE, **fields)["crash"]["signature"]
                jobs = self.daemon.request("/v1/stats").json["jobs"]
                reduction = reduce(self.daemon, CYCLE, **fields)
                self.assertEqual(self.daemon.request("/v1/stats").json["jobs"], jobs)
                result = reduction["result"]
                self.assertEqual((reduction["state"], result["request"]), ("done", {"llvm": llvm, "emit": "asm"}))
                self.assertEqual(result["crash"]["signature"], signature)
                self.assertLessEqual(len(result["ir"].splitlines()), 10)
                self.assertNotIn("mul", result["ir"])
                self.assertEqual([v["status"] for v in result["versions"] if v["llvm"] == llvm], ["crash"])
                self.assertCountEqual([version["llvm"] for version in result["versions"]], VERSIONS)
                self.assert_reproduces(result)

    def test_the_guilty_pass_is_found_inside_a_standard_pipeline(self):
        module = read_input("opt-huge-vector.ll") + FILLER
        result = reduce(self.daemon, module, passes="default<O2>", emit="obj")["result"]
        self.assertEqual(result["request"], {"llvm": VERSIONS[0], "passes": "early-cse"})
        self.assertEqual((result["crash"]["kind"], result["pass"]), ("memory", "early-cse"))
        self.assertNotIn("mul", result["ir"])
        self.assert_reproduces(result)

    def test_candidates_fill_neither_the_cache_nor_the_crash_list(self):
        with Daemon() as daemon:
            cache = daemon.request("/v1/stats").json["cache"]
            self.assertGreater(reduce(daemon, CYCLE, emit="asm")["tests"], 10)
            self.assertEqual(daemon.request("/v1/stats").json["cache"], cache)
            self.assertEqual([group["count"] for group in daemon.request("/v1/crashes").json["groups"]], [0])

    def test_what_cannot_be_reduced_says_why(self):
        deep = b"@g = external global " + b"[1 x " * 200000 + b"i8" + b"]" * 200000
        for module, code, words in ((FILLER, "no_crash", "compiles"), (b"define wrong", "no_crash", "expected type"),
                                    (deep, "not_reducible", "parses")):
            reduction = reduce(self.daemon, module)
            self.assertEqual((reduction["state"], reduction["failure"]["code"]), ("failed", code))
            self.assertIn(words, reduction["failure"]["message"])
            self.assertNotIn("result", reduction)

    def test_the_pass_that_breaks_the_module_is_named(self):
        result = reduce(self.daemon, FILLER, passes="globaldce,trigger-verifier-error")["result"]
        self.assertEqual((result["crash"]["kind"], result["pass"]), ("invalid_ir", "trigger-verifier-error"))

    def test_llvm_reduce_is_not_run_where_it_cannot_be_confined(self):
        with Daemon(environment={"TMPDIR": str(self.scratch() / "missing")}) as daemon:
            reduction = reduce(daemon, CYCLE, emit="asm")
        self.assertEqual((reduction["state"], reduction["failure"]["code"]), ("failed", "cannot_reduce"))
        self.assertIn("cannot make a scratch folder", reduction["failure"]["message"])

    def test_descriptors_in_flight_do_not_matter(self):
        large = CYCLE + b'@text = constant [300000 x i8] c"%s"\n' % (b"x" * 300000)
        ours, theirs = socket.socketpair()
        with ours, theirs, open(os.devnull) as file:
            socket.send_fds(ours, [b"x"], [file.fileno()] * 100)
            reduction = reduce(self.daemon, large, emit="asm")
        self.assertEqual(reduction["state"], "done")
        self.assertLess(reduction["size"]["bytes"], 1000)

    def test_a_test_that_does_not_work_is_not_blamed_on_the_module(self):
        workers = self.scratch()
        for name in f"irmill-worker-{VERSIONS[0]}", "irmill-reduce-sandbox":
            (workers / name).symlink_to(BUILD / name)
        (workers / "irmill-reduce-test").symlink_to("/bin/false")
        with Daemon("--worker-dir", workers) as daemon:
            done = daemon.client("reduce", "--emit", "asm", "-", stdin=CYCLE)
        self.assertEqual(done.returncode, 4, done.stderr)
        self.assertIn(b"the server cannot run llvm-reduce", done.stderr)

    def test_a_module_that_llvm_reduce_rejects_is_blamed(self):
        invalid = b"define i32 @f() {\n  %a = add i32 %b, 1\n  %b = add i32 %a, 1\n  ret i32 %a\n}\n"
        reduction = reduce(self.daemon, invalid, passes="trigger-crash-module", llvm_args="-disable-verify")
        self.assertEqual((reduction["state"], reduction["failure"]["code"]), ("failed", "not_reducible"))

    def test_what_is_killed_gives_no_verdict(self):
        for name, code in ("llvm-reduce", "cannot_reduce"), ("irmill-job", "job_lost"):
            with self.subTest(name), Daemon("--workers", "1") as daemon:
                url = start(daemon, SLOW, emit="asm", timeout_ms=1500).json["url"]
                follow(daemon, url, lambda reduction: reduction["phase"] == "module")

                def kill_and_look():
                    for worker_or_keeper in children_of(daemon.process.pid):
                        kill_below(worker_or_keeper, name)
                    return (reduction := daemon.request(url).json)["state"] != "running" and reduction

                reduction = wait_until(kill_and_look, "the reduction ends", 120)
                self.assertEqual((reduction["state"], reduction["failure"]["code"]), ("failed", code))
                self.assertEqual(reduction["result"]["crash"]["kind"], "timeout")

    def test_bitcode_becomes_text_once_no_option_forbids_it(self):
        module = stock(f"llvm-as-{VERSIONS[0]}", stdin=CYCLE)
        result = reduce(self.daemon, module, passes="clang<O1>", emit="asm", llvm_args="-discard-value-names")["result"]
        self.assertLessEqual(len(result["ir"].splitlines()), 10)
        self.assert_reproduces(result)

    def test_the_heap_that_shows_the_crash_is_used(self):
        module = read_input("opt-fix-irreducible-switch.ll") + FILLER
        result = reduce(self.daemon, module, passes="fix-irreducible", llvm="22")["result"]
        self.assertNotIn("mul", result["ir"])
        self.assert_reproduces(result)
        [version] = [version for version in result["versions"] if version["llvm"] == "22"]
        self.assertEqual((version["same_signature"], version["heap"]), (True, result["request"].get("heap", "system")))

    def test_refusals(self):
        for body, status, code in (({}, 400, "missing_input"), ({"ir": "", "budget_ms": 0}, 400, "invalid_value"),
                                   ({"ir": "x", "crash": "local.1"}, 400, "conflicting_input"),
                                   ({"crash": 1}, 400, "invalid_value"),
                                   ({"ir": "", "llvm": "3"}, 400, "unknown_llvm")):
            reply = self.daemon.post_json("/v1/reductions", body)
            self.assertEqual((reply.status, reply.json["error"]["code"]), (status, code))
        self.assertEqual(self.daemon.post_json("/v1/reductions", {"crash": "local.1"}).status, 404)
        self.assertEqual(self.daemon.request("/v1/reductions/local.1").json["error"]["code"], "unknown_reduction")

    def test_the_budget_keeps_the_best_so_far(self):
        reduction = reduce(self.daemon, SLOW, budget_ms=2500, **SLOW_FIELDS)
        self.assertEqual((reduction["state"], reduction["result"]["crash"]["kind"]), ("out_of_time", "timeout"))

    def test_client_from_a_crash_id_with_its_bundle(self):
        folder = self.scratch()
        crash = self.daemon.compile(CYCLE, emit="asm")["crash"]["id"]
        done = self.daemon.client("reduce", "--crash", crash, "-o", "small é.ll", "--bundle", "b.tar.gz", cwd=folder)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn(f"irmill compile --llvm {VERSIONS[0]} --emit asm\n", done.stderr.decode())
        with tarfile.open(folder / "b.tar.gz") as bundle:
            files = [bundle.extractfile(member).read() for member in bundle if member.isfile()]
        self.assertIn((folder / "small é.ll").read_bytes(), files)

    def test_client_without_a_crash(self):
        folder = self.scratch()
        done = self.daemon.client("reduce", "-", "-o", "out.ll", stdin=FILLER, cwd=folder)
        self.assertEqual((done.returncode, list(folder.iterdir())), (1, []))
        self.assertIn(b"there is no crash to reduce", done.stderr)
        self.assertEqual(self.daemon.client("reduce").returncode, 2)

    def test_client_with_a_request_that_the_job_refuses(self):
        for flag in "--cpu=nope", "--triple=nope", "--llvm-args=-nope":
            done = self.daemon.client("reduce", flag, "--emit=asm", "-", stdin=FILLER)
            self.assertEqual(done.returncode, 2, done.stderr)
            self.assertIn(b"nope", done.stderr)

    def test_ctrl_c_still_writes(self):
        folder = self.scratch()
        (folder / "in.ll").write_bytes(SLOW)
        idle = len(children_of(self.daemon.process.pid))
        command = [BUILD / "irmill", "reduce", "--emit=asm", "--timeout-ms=700", "--json", "in.ll", "-o", "out.ll"]
        with subprocess.Popen(command, cwd=folder, env=clean_environment(IRMILL_SERVER=self.daemon.url),
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as client:
            wait_until(lambda: len(children_of(self.daemon.process.pid)) > idle, "llvm-reduce runs")
            client.send_signal(signal.SIGINT)
            reduction = json.loads(client.stdout.read())
        self.assertEqual((client.returncode, reduction["state"]), (0, "cancelled"))
        self.assertEqual((folder / "out.ll").read_text(), reduction["result"]["ir"])

    def test_it_yields_is_limited_and_stops_with_the_daemon(self):
        temporary = self.scratch()
        flags = ("--workers", "1", "--queue-size", "0", "--max-reductions", "1")
        with Daemon(*flags, environment={"TMPDIR": str(temporary)}) as daemon:
            url = start(daemon, SLOW, emit="asm").json["url"]
            wait_until(lambda: daemon.request("/v1/stats").json["jobs"]["running"], "its job has the only slot")
            self.assertEqual(daemon.compile(FILLER)["status"], "ok")
            self.assertEqual(daemon.request(url).json["tests"], 0)
            self.assertEqual(start(daemon, CYCLE).json["error"]["code"], "too_many_reductions")
            daemon.request(url, "-X", "DELETE")
            self.assertEqual(follow(daemon, url)["state"], "cancelled")
            start_slow(daemon)
            wait_until(lambda: list(temporary.iterdir()), "llvm-reduce has its folder")
        self.assertEqual(list(temporary.iterdir()), [])
