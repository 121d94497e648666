"""irmill replay tells the same crash, another failure and a fix apart."""
import hashlib
import http.server
import json
import socketserver
import tarfile
import threading
import unittest
from xml.etree import ElementTree

from crash_tools import CRASH, LOOP, NVPTX, calling, save_bundle
from harness import VERSIONS, Daemon, DaemonTest, read_input

FIXED, SAME, OTHER = 0, 3, 5


def succeeded(text):
    return {"status": "ok", "output": {"text": text, "sha256": hashlib.sha256(text.encode()).hexdigest()}}


class FlakyCompiler(http.server.BaseHTTPRequestHandler):
    """Stands in for a server, since no real bug is flaky on demand."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.path = self.path
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + json.dumps(self.server.results.pop()).encode())


class Replay(DaemonTest):
    def replay(self, status, *arguments):
        done = self.daemon.client("replay", *arguments)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return (done.stdout + done.stderr).decode()

    def unpacked(self, crash, parent, name, module):
        """The crash's bundle as a folder, with another input."""
        with tarfile.open(save_bundle(self.daemon, crash, self.scratch() / "a.tgz")) as archive:
            archive.extractall(parent)
        folder = (parent / f"crash-{crash['id']}").rename(parent / name)
        (folder / "input.ll").write_text(module)
        return folder

    def test_the_report_points_to_what_works(self):
        report = self.daemon.client("compile", "--passes", CRASH["passes"], "-", stdin=LOOP).stderr.decode()
        command = report.split("bug report: irmill ")[1].split("\n")[0].split()
        folder = self.scratch()
        self.assertEqual(self.daemon.client(*command, cwd=folder).returncode, 0)
        self.assertIn("irmill reduce", report)
        self.assertIn("same crash", self.replay(SAME, folder / "crash.tar.gz"))
        self.assertIn("reproduced 3 of 3", self.replay(SAME, command[1], "--runs", "3"))

    def test_a_folder_gives_junit(self):
        crash, folder = self.daemon.compile(calling("sin"), **NVPTX)["crash"], self.scratch()
        save_bundle(self.daemon, crash, folder / "a <é>: \x01.tar.gz")
        self.replay(FIXED, self.unpacked(crash, folder, "b", calling("fabs")))
        self.assertIn("fcos", self.replay(OTHER, self.unpacked(crash, folder, "c", calling("cos"))))
        self.replay(OTHER, self.unpacked(crash, folder, "d", "define wrong"))
        (folder / "e.tar.gz").write_text("no archive")
        self.assertIn("is not a bundle", self.replay(1, folder / "e.tar.gz"))
        self.replay(OTHER, folder, "--junit", folder / "out.xml")
        suite = ElementTree.parse(folder / "out.xml").find("testsuite")
        self.assertEqual([suite.get(name) for name in ("tests", "failures", "errors")], ["5", "3", "1"])
        types = [case[0].get("type") for case in suite]
        self.assertEqual(types, ["same crash", None, "another failure", "another failure", "unreadable"])

    @unittest.skipUnless({"14", "22"} <= set(VERSIONS), "needs LLVM 14 and 22")
    def test_another_version(self):
        crash = self.daemon.compile(read_input("opt-instcombine-fixpoint.ll"), passes="instcombine", llvm="22")["crash"]
        verdict = json.loads(self.replay(FIXED, crash["id"], "--llvm", "14", "--json"))
        self.assertEqual((verdict["verdict"], verdict["reproduced"], verdict["result"]["llvm"]), ("fixed", 0, "14"))

    def test_fresh_workers_have_layouts_of_their_own(self):
        def addresses(**fields):
            """LLVM prints the address of the node that it cannot select."""
            results = [self.daemon.compile(calling("sin"), **NVPTX, **fields) for _ in range(3)]
            return {result["crash"]["message"] for result in results}

        self.assertEqual((len(addresses()), len(addresses(fresh_worker=1))), (1, 3))
        self.assertEqual([self.daemon.compile(LOOP, fresh_worker=1)["cached"] for _ in range(2)], [False, False])

    def test_output_that_differs_between_runs(self):
        crash = self.daemon.compile(LOOP, **CRASH)["crash"]
        bundle = save_bundle(self.daemon, crash, self.scratch() / "a.tar.gz")
        server = self.enterContext(socketserver.TCPServer(("127.0.0.1", 0), FlakyCompiler))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.shutdown)
        flags = ("--runs", "3", "--server", f"127.0.0.1:{server.server_address[1]}")
        server.results = [succeeded(text) for text in "aabbaa"]
        self.assertIn("reproduced 0 of 3; the output differs between runs (2", self.replay(OTHER, bundle, *flags))
        server.results = [succeeded("a"), succeeded("a"), {"status": "crash", "crash": crash}, succeeded("a"),
                          {"status": "error"}]
        self.assertIn("reproduced 1 of 3; 1 failed in another way", self.replay(SAME, bundle, *flags))
        self.assertIn("fresh_worker=true", server.path)
        self.assertEqual(server.results, [])

    def test_a_crash_that_one_heap_hides_is_not_fixed(self):
        module, fields = read_input("opt-fix-irreducible-switch.ll"), {"passes": "fix-irreducible", "llvm": "22"}
        crash = self.daemon.compile(module, heap="scribbled", **fields)["crash"]
        folder = self.unpacked(crash, self.scratch(), "a", module.decode())
        record = json.loads((folder / "crash.json").read_text())
        del record["request"]["heap"]
        (folder / "crash.json").write_text(json.dumps(record))
        verdict = json.loads(self.replay(SAME, folder, "--runs", "2", "--json"))
        self.assertEqual((verdict["runs"], verdict["reproduced"]), (2, 2))
        self.assertEqual(json.loads(self.replay(SAME, crash["id"], "--json"))["heap"], "scribbled")

    @unittest.skipUnless({"19", "22"} <= set(VERSIONS), "needs LLVM 19 and 22")
    def test_a_crash_that_stock_opt_has_is_not_fixed_in_the_other_version(self):
        module = read_input("opt-fix-irreducible-switch.ll")
        for llvm, heap, other in ("22", "scribbled", "19"), ("19", "system", "22"):
            fields = {"llvm": llvm, "heap": heap, "fresh_worker": int(heap == "system")}
            crash = self.daemon.compile(module, passes="fix-irreducible", **fields)["crash"]
            self.assertIn(self.daemon.client("replay", crash["id"], "--llvm", other).returncode, (SAME, OTHER))

    def test_without_a_token_it_says_what_was_not_tried(self):
        crash = self.daemon.compile(calling("sin"), **NVPTX)["crash"]
        folder = self.unpacked(crash, self.scratch(), "a", calling("fabs"))
        with Daemon("--public", "--public-timeout-ms", "60000", "--public-memory-mb", "4096") as public:
            done = public.client("replay", folder)
        self.assertEqual(done.returncode, FIXED, done.stderr)
        self.assertIn(b"not tried in a new worker", done.stdout)

    def test_mistakes(self):
        self.assertIn("no crash is recorded", self.replay(2, "local.nothing"))
        self.assertIn("No such file", self.replay(1, "missing.tar.gz"))
        self.assertIn("no bundles", self.replay(1, self.scratch()))
        self.assertIn("--runs", self.replay(2, "x", "--runs", "0"))
        self.replay(2)
