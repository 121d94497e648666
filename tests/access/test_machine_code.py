"""Who may run a plugin, and that a plugin which lies to the daemon spoils only its own result."""
# mypy: allow-untyped-calls
import base64
import io
import re
import shutil
import tarfile
import tempfile
import unittest
from functools import cache
from pathlib import Path
from typing import Any

from access_tools import TOKENS, Guarded, new_module, refusal, tokens_text
from harness import BUILD, ROOT, VERSIONS, Daemon, children_of, stock, wait_until

FORBIDDEN = 403, "forbidden_machine_code"
RIGHTS = {**TOKENS, "alice": "compile+machine-code 4", "ann": "compile+machine-code 4 team"}
CRASH = {"passes": "trigger-crash-module"}


@cache
def liar() -> str:
    with tempfile.TemporaryDirectory(prefix="irmill-test-") as folder:
        flags = "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", f"-I{ROOT}"
        stock("cc", *flags, Path(__file__).with_name("liar.c"), "-o", Path(folder, "liar.so"))
        return base64.b64encode(Path(folder, "liar.so").read_bytes()).decode()


def loading(lie: str = "", **fields: object) -> dict[str, Any]:
    """A request with the library, which is harmless without a lie."""
    files = {"liar.so": {"base64": liar()}, "lie": {"text": lie}}
    return {"ir": new_module().decode(), "files": files, "load": ["liar.so"], **fields}


class WithRights(unittest.TestCase):
    daemon: Guarded

    @classmethod
    def setUpClass(cls) -> None:
        cls.daemon = cls.enterClassContext(Guarded("--public", "--workers=2", "--prime=none"))
        cls.daemon.reload(tokens_text(RIGHTS), "read 6 tokens")


class Right(WithRights):
    def test_only_a_token_that_says_so_has_it(self) -> None:
        for name in "alice", "bob", "root", None:
            self.assertEqual(self.daemon.ask(name, "GET /v1/info").json["caller"]["machine_code"], name == "alice")
        self.assertEqual(self.daemon.ask("alice", "POST /v1/compile", loading()).json["status"], "ok")

    def test_every_route_asks_for_it(self) -> None:
        for request in loading(), loading(load=None, plugins=["liar.so"]):
            for route in "compile", "keys", "reductions", "links":
                for name in ("bob", "root") + (None,) * (route != "reductions"):
                    self.assertEqual(refusal(self.daemon.ask(name, f"POST /v1/{route}", request)), FORBIDDEN)
        self.assertEqual(self.daemon.ask("alice", "POST /v1/links", loading()).status, 201)

    def test_a_hit_needs_it_too(self) -> None:
        request = loading()
        self.assertEqual([self.daemon.ask("ann", "POST /v1/compile", request).json["cached"] for _ in "12"], [0, 1])
        self.assertEqual(refusal(self.daemon.ask("ben", "POST /v1/compile", request)), FORBIDDEN)

    def test_a_record_does_not_lend_it(self) -> None:
        crash = self.daemon.ask("ann", "POST /v1/compile", loading(**CRASH)).json["crash"]["id"]
        self.assertEqual(refusal(self.daemon.ask("ben", "POST /v1/reductions", {"crash": crash})), FORBIDDEN)
        bundle = self.daemon.ask("ben", f"GET /v1/crashes/{crash}/bundle")
        with tarfile.open(fileobj=io.BytesIO(bundle.body)) as archive:
            texts = b"".join(file.read() for member in archive if (file := archive.extractfile(member)))
        self.assertTrue(b"that takes a token with the right machine-code" in texts, "the bundle says why")

    def test_no_option_of_llvm_is_a_way_around_it(self) -> None:
        for option in "-load=liar.so", "--load=./liar.so", "-load-pass-plugin=liar.so", "@options":
            request = loading("finish", load=None, llvm_args=[option])
            request["files"]["options"] = {"text": "-load=liar.so"}
            self.assertEqual(self.daemon.ask("bob", "POST /v1/compile", request).status, 400, option)

    def test_a_wrong_right_is_named(self) -> None:
        self.daemon.reload(tokens_text({"alice": "compile+plugins 4"}), ":1: only +machine-code may follow the role")

    def test_without_tokens_only_local_callers_have_it(self) -> None:
        with Daemon("--trusted-proxy=127.0.0.1", "--prime=none") as daemon:
            self.assertEqual(daemon.post_json("/v1/compile", loading()).json["status"], "ok")
            self.assertEqual(refusal(daemon.post_json("/v1/compile", loading(), "-HX-Forwarded-For: 192.0.2.1")),
                             FORBIDDEN)

    def test_settings_that_take_it_from_everybody(self) -> None:
        for flag in "--no-machine-code", "--unsafe-no-sandbox":
            with Daemon(flag, "--prime=none") as daemon:
                reply = daemon.post_json("/v1/compile", loading())
                self.assertEqual(refusal(reply), FORBIDDEN)
                self.assertIn(flag, reply.json["error"]["message"])
                self.assertFalse(daemon.request("/v1/info").json["caller"]["machine_code"])


class Lies(WithRights):
    def tell(self, lie: str, **fields: object) -> Any:
        return self.daemon.ask("alice", "POST /v1/compile", loading(lie, **fields)).json

    def tearDown(self) -> None:
        """Others are served and saw nothing, and no process is left but each worker's spares."""
        self.assertEqual(self.daemon.compile_as("bob", new_module())["status"], "ok")
        self.assertIn("ret i32", self.tell("")["output"]["text"])
        self.assertEqual(self.daemon.ask("bob", "GET /v1/crashes").json["groups"], [])
        self.assertNotIn("forged", self.daemon.log_text())
        wait_until(lambda: [len(children_of(worker)) for worker in children_of(self.daemon.process.pid)] == [2, 2],
                   "only spares are left")

    def test_a_forged_end(self) -> None:
        self.assertEqual(self.tell("finish")["status"], "ok")
        self.assertEqual(self.tell("fail_without_a_word")["status"], "error")

    def test_no_valid_report_is_a_crash_and_no_reason_to_try_again(self) -> None:
        for lie in ("do_nothing", "babble", "hang_up", "claim_timeout", "claim_code", "announce_too_much",
                    "flood_reports"):
            with self.subTest(lie):
                crash = self.tell(lie)["crash"]
                self.assertEqual(crash["kind"], "exit")
                self.assertIn("without a valid report", crash["message"])

    def test_a_job_without_end_meets_its_limit(self) -> None:
        for lie in "stall", "flood_all":
            result = self.tell(lie, timeout_ms=300)
            self.assertEqual(result["status"], "timeout")
            self.assertLessEqual(len(result.get("stderr", "")), 4 << 20)

    def test_a_forged_crash_stays_text(self) -> None:
        crash = self.tell("crash")["crash"]
        self.assertRegex(crash["signature"], r"^s\d:fatal_error:[0-9a-f]{16}$")
        self.assertIn("DROP TABLE", crash["pass"])
        self.assertNotIn("plugins", crash.get("target", {}))
        record = f"GET /v1/crashes/{crash['id']}"
        self.assertEqual(self.daemon.ask("alice", record).json["result"]["crash"], crash)
        for route in record + "/bundle", "GET /v1/crashes":
            self.assertEqual(self.daemon.ask("alice", route).status, 200)
        self.assertEqual(self.daemon.ask("bob", record).status, 404)

    def test_a_forged_trace(self) -> None:
        key = self.tell("forge_trace", trace=True)["key"]
        self.assertEqual(self.daemon.ask("alice", f"GET /v1/results/{key}/trace/0").status, 404)

    def test_reports_that_nest_without_end(self) -> None:
        self.assertEqual(self.tell("nest_reports")["error"]["code"], "output_too_large")


class Builds(unittest.TestCase):
    def test_a_fresh_worker_and_the_key_are_those_for_plugins(self) -> None:
        with Daemon("--prime=none") as daemon:
            self.assertEqual(daemon.post_json("/v1/compile", loading("finish", fresh_worker=True)).status, 200)
            keys = [daemon.post_json("/v1/keys", request).json for request in (loading(), loading(load=None))]
            self.assertNotEqual(*(key["ingredients"]["worker"] for key in keys))

    def test_a_replaced_libllvm_is_noticed(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="irmill-test-")))
        program = BUILD / f"irmill-plugins-{VERSIONS[0]}"
        (path,) = re.findall(r"=> (/\S*libLLVM\S*)", stock("ldd", program).decode())
        library = Path(shutil.copy(path, folder))
        (folder / f"irmill-worker-{VERSIONS[0]}").symlink_to(BUILD / f"irmill-worker-{VERSIONS[0]}")
        (folder / program.name).write_text(f"#!/bin/sh\nLD_PRELOAD='{library}' exec '{program}'\n")
        (folder / program.name).chmod(0o700)
        with Daemon("--worker-dir", folder, "--prime=none") as daemon:
            for _ in range(2):
                self.assertEqual(daemon.post_json("/v1/compile", loading()).status, 200)
                self.assertNotIn("was replaced", daemon.log_text())
            library.touch()
            self.assertEqual(daemon.post_json("/v1/compile", loading()).status, 200)
            self.assertIn(f"{program.name} was replaced", daemon.log_text())
