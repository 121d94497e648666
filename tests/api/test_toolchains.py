"""Workers start when they are needed and end when they are idle, and one that is broken costs only itself."""
# mypy: allow-untyped-calls, no-warn-return-any
import os
import tempfile
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from daemon_tools import new_module, refusal_at_start
from harness import BUILD, VERSIONS, Daemon, children_of, wait_until

NINE = [str(number) for number in range(22, 13, -1)]
NEWEST = BUILD / f"irmill-worker-{VERSIONS[0]}"
ONLY_OLD = "@g = global i32 0\n@h = global i64 zext (i32 ptrtoint (i32* @g to i32) to i64)\n"


class Toolchains(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="irmill-test-")))
        self.notes = self.folder / "starts"
        self.notes.touch()

    def install(self, name: str, command: str = f"exec '{NEWEST}'", prefix: str = "irmill-worker-") -> None:
        """A worker that notes each of its starts."""
        new = self.folder / "new"
        new.write_text(f"#!/bin/sh\necho {name} >>'{self.notes}'\n{command}\n")
        new.chmod(0o700)
        new.rename(self.folder / (prefix + name))

    def starts(self) -> list[str]:
        return self.notes.read_text().split()

    def serve(self, names: list[str], *flags: str) -> Any:
        for name in names:
            self.install(name)
        self.daemon: Any = self.enterContext(Daemon("--worker-dir", self.folder, "--prime=none", *flags))
        return self.daemon

    def running(self) -> int:
        return len(children_of(self.daemon.process.pid))

    def test_only_the_default_starts_with_the_daemon(self) -> None:
        daemon = self.serve([*NINE, "9"])
        self.assertEqual(self.starts(), ["22"])
        with ThreadPoolExecutor(8) as pool:
            results = pool.map(lambda module: daemon.compile(module, llvm="16"), [new_module() for _ in range(8)])
        self.assertEqual({(result["status"], result["llvm"]) for result in results}, {("ok", "16")})
        self.assertEqual((self.starts(), self.running()), (["22", "16"], 2))

    def test_info_describes_all_and_keeps_none_alive(self) -> None:
        self.install("20", prefix="irmill-plugins-")
        daemon = self.serve(NINE)
        for _ in range(2):
            info = daemon.request("/v1/info").json
            self.assertEqual((sorted(self.starts(), reverse=True), self.running()), (NINE, 1))
        self.assertEqual([each["llvm"] for each in info["toolchains"]], NINE)
        self.assertEqual([each["llvm"] for each in info["toolchains"] if each["plugins"]], ["20"])
        self.assertTrue(all(each["passes"] and "libraries" in each for each in info["toolchains"]))
        self.assertEqual(daemon.compile(new_module(), llvm="15")["status"], "ok")

    def test_an_idle_worker_ends_and_its_hits_stay(self) -> None:
        daemon, module = self.serve(["22", "21"], "--worker-idle-ms=300"), new_module()
        self.assertFalse(daemon.compile(module, llvm="21")["cached"])
        wait_until(lambda: self.running() == 1, "the idle worker has ended")
        before = self.starts()
        self.assertTrue(daemon.compile(module, llvm="21")["cached"])
        self.assertEqual(daemon.compile(new_module())["status"], "ok")
        self.assertEqual(self.starts(), before)
        self.assertEqual(daemon.compile(new_module(), llvm="21")["status"], "ok")
        self.assertEqual(self.starts(), [*before, "21"])

    def test_no_job_is_lost_to_a_worker_that_keeps_ending(self) -> None:
        daemon = self.serve(["22", "21"], "--worker-idle-ms=1")
        with ThreadPoolExecutor(2) as pool:
            results = pool.map(lambda module: daemon.compile(module, llvm="21"), [new_module() for _ in range(30)])
        self.assertEqual({result.get("status") for result in results}, {"ok"})

    def test_a_resting_worker_that_is_replaced_or_removed_gives_no_hit(self) -> None:
        daemon, module = self.serve(["22", "21", "20"], "--worker-idle-ms=50"), new_module()
        for llvm in "21", "20":
            self.assertEqual(daemon.compile(module, llvm=llvm)["status"], "ok")
        wait_until(lambda: self.running() == 1, "the idle workers have ended")
        self.install("21", "exit 1")
        (self.folder / "irmill-worker-20").unlink()
        for llvm in "21", "20":
            self.assertEqual(daemon.upload(module, llvm=llvm).status, 503)

    def test_a_broken_worker_costs_only_its_toolchain(self) -> None:
        self.install("22", "exit 127")
        self.install("19", "exit 127")
        daemon = self.serve(["21", "20"])
        info = daemon.request("/v1/info").json
        self.assertEqual((info["default_llvm"], info["broken_toolchains"]), ("21", ["22", "19"]))
        self.assertEqual([each["llvm"] for each in info["toolchains"]], ["21", "20"])
        self.assertEqual(daemon.compile(b"", llvm="19")["error"]["message"], "the worker for LLVM 19 does not start")
        self.assertIn("irmill-worker-19 cannot run a job: it exited with status 127", daemon.log_text())
        self.install("19")
        self.assertEqual(daemon.compile(b"", llvm="19")["status"], "ok")
        flags = f"--worker-dir={self.folder}", "--default-llvm=22"
        status, message = refusal_at_start(BUILD / "irmilld", self.folder / "db", *flags)
        self.assertEqual(status, 1)
        self.assertIn("irmilld: " + str(self.folder / "irmill-worker-22 cannot run a job"), message)

    def test_a_worker_that_is_slow_to_fail_does_not_hold_up_every_request(self) -> None:
        self.install("19", "sleep 1; exit 127")
        daemon = self.serve(["22"])
        self.assertEqual(daemon.request("/v1/info").json["broken_toolchains"], ["19"])
        starts = self.starts()
        time.sleep(0.4)  # longer than the pause after a quick failure
        self.assertEqual((daemon.request("/v1/info").json["broken_toolchains"], self.starts()), (["19"], starts))

    def test_a_name_that_is_no_number_counts_by_its_version(self) -> None:
        self.assertEqual(self.serve(["1", "trunk"]).request("/v1/info").json["default_llvm"], "trunk")
        self.assertEqual(self.running(), 1)

    def test_a_toolchain_without_a_worker_for_plugins(self) -> None:
        request = {"ir": "", "files": {"p.so": {"text": ""}}, "plugins": ["p.so"]}
        reply = self.serve(["22"]).post_json("/v1/compile", request)
        self.assertEqual((reply.status, reply.json["error"]["code"]), (400, "no_plugin_worker"))
        self.install("22", "exit 1", prefix="irmill-plugins-")
        error = self.daemon.post_json("/v1/compile", request).json["error"]
        self.assertEqual(error["message"], "the worker for plugins of LLVM 22 does not start")
        self.assertEqual(self.daemon.compile(b"")["status"], "ok")

    def test_a_typo_is_not_tried_on_every_toolchain(self) -> None:
        result = self.serve(NINE).compile("define nonsense")
        self.assertNotIn("hint", result["diagnostics"][0])
        self.assertEqual(self.starts(), ["22", "17", "15", "14"])
        self.assertEqual(self.daemon.compile("define nonsense"), {**result, "cached": True})

    def test_the_hint_follows_the_toolchains(self) -> None:
        if not {"14", "22"} <= set(VERSIONS):
            self.skipTest("needs LLVM 14 and 22")

        def hint() -> tuple[bool, bool]:
            result = daemon.compile(ONLY_OLD)
            return result["cached"], "set llvm to 14" in result["diagnostics"][0].get("hint", "")

        daemon = self.serve(NINE[:-1])
        self.assertEqual([hint(), hint()], [(False, False), (True, False)])
        daemon.stop()
        os.symlink(BUILD / "irmill-worker-14", self.folder / "irmill-worker-14")
        daemon.start()
        self.assertEqual([hint(), hint()], [(False, True), (True, True)])
        daemon.stop()
        daemon.start()
        self.assertEqual(hint(), (True, True))
        self.install("14")
        self.assertEqual(hint(), (False, False))
