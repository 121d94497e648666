"""Every route, tried by everybody, on things that belong to Alice."""
import base64
import hashlib
import json
import tempfile
import unittest
from pathlib import Path

from access_tools import Guarded, new_module, refusal, secret
from harness import ROOT

PATHS = json.loads((ROOT / "schema/openapi.json").read_text())["paths"]
OPERATIONS = {f"{method.upper()} {path}": item[method] for path, item in PATHS.items() for method in item}

# An admin is in a namespace of its own until it names Alice's.
CALLERS = ("no token", "a wrong one", "anonymous", "another user", "an admin", "an admin inside", "the owner")
TABLE = {
    "POST /v1/compile":                   (401, 401, 200, 200, 200, 200, 200),
    "POST /v1/run":                       (401, 401, 200, 200, 200, 200, 200),
    "POST /v1/check":                     (401, 401, 200, 200, 200, 200, 200),
    "POST /v1/batch":                     (401, 401, 200, 200, 200, 200, 200),
    "POST /v1/keys":                      (401, 401, 200, 200, 200, 200, 200),
    "GET /v1/results/{key}":              (401, 401, 404, 404, 404, 200, 200),
    "GET /v1/results/{key}/output":       (401, 401, 404, 404, 404, 200, 200),
    "GET /v1/results/{key}/trace/{step}": (401, 401, 404, 404, 404, 200, 200),
    "GET /v1/results/{key}/artifacts/{sha256}": (401, 401, 404, 404, 404, 200, 200),
    "GET /v1/files/{sha256}":             (401, 401, 404, 404, 404, 200, 200),
    "DELETE /v1/files/{sha256}":          (401, 401, 401, 404, 404, 204, 204),
    "PUT /v1/files/{sha256}":             (401, 401, 201, 201, 201, 201, 201),
    "DELETE /v1/results/{key}":           (401, 401, 401, 404, 404, 204, 204),
    "GET /v1/crashes":                    (401, 401, 401, 200, 200, 200, 200),
    "GET /v1/crashes/{id}":               (401, 401, 404, 404, 404, 200, 200),
    "GET /v1/crashes/{id}/input":         (401, 401, 404, 404, 404, 200, 200),
    "GET /v1/crashes/{id}/files/{sha256}": (401, 401, 404, 404, 404, 200, 200),
    "GET /v1/crashes/{id}/bundle":        (401, 401, 404, 404, 404, 200, 200),
    "DELETE /v1/crashes/{id}":            (401, 401, 401, 404, 404, 204, 204),
    "POST /v1/reductions":                (401, 401, 401, 404, 404, 202, 202),
    "GET /v1/reductions/{id}":            (401, 401, 404, 404, 404, 200, 200),
    "DELETE /v1/reductions/{id}":         (401, 401, 404, 404, 404, 200, 200),
    "POST /v1/links":                     (401, 401, 201, 201, 201, 201, 201),
    "GET /v1/links/{id}":                 (401, 401, 200, 200, 200, 200, 200),
    "GET /v1/links/{id}/files/{sha256}":  (401, 401, 200, 200, 200, 200, 200),
    "DELETE /v1/links/{id}":              (401, 401, 401, 403, 204, 204, 204),
    "GET /v1/info":                       (401, 401, 200, 200, 200, 200, 200),
    "GET /v1/nodes":                      (401, 401, 200, 200, 200, 200, 200),
    "GET /v1/stats":                      (401, 401, 200, 200, 200, 200, 200),
    "GET /v1/usage":                      (401, 401, 401, 200, 200, 200, 200),
    "GET /v1/jobs":                       (401, 401, 401, 200, 200, 200, 200),
    "DELETE /v1/jobs/{id}":               (401, 401, 401, 403, 404, 404, 403),
    "GET /metrics":                       (401, 401, 401, 403, 200, 200, 403),
    "GET /healthz":                       (200, 200, 200, 200, 200, 200, 200),
    "GET /openapi.json":                  (200, 200, 200, 200, 200, 200, 200),
    "GET /":                              (200, 200, 200, 200, 200, 200, 200),
    "GET /assets/{name}":                 (200, 200, 200, 200, 200, 200, 200),
}
PROGRAM = b"define i32 @main() { ret i32 0 }"
NAMES = {"a wrong one": "nobody", "another user": "bob", "an admin": "root", "an admin inside": "root",
         "the owner": "alice"}


class AlicesThings:
    """Made again after each deletion."""

    def __init__(self, daemon):
        self.daemon, self.module = daemon, new_module()
        result = daemon.compile_as("alice", self.module, passes="dot-cfg", trace=1)
        self.key, self.digest = result["key"], result["artifacts"][0]["sha256"]
        self.file = base64.b64decode(result["artifacts"][0]["base64"])
        daemon.ask("alice", f"PUT /v1/files/{self.digest}", self.file)
        self.crash = daemon.compile_as("alice", self.module, passes="trigger-crash-module",
                                       file=f"a:{self.digest}")["crash"]["id"]
        link = {"ir": self.module.decode(), "files": {"a": {"sha256": self.digest}}}
        self.link = daemon.ask("alice", "POST /v1/links", link).json["id"]
        self.reduction = daemon.ask("alice", "POST /v1/reductions", self.module).json["id"]

    def ask(self, name, route, headers):
        body = {"POST /v1/reductions": {"crash": self.crash, "budget_ms": 1}, "POST /v1/links": {"ir": ""},
                "POST /v1/compile": self.module, "POST /v1/keys": self.module,
                "POST /v1/batch": {"ir": "", "variants": [{}]},
                "POST /v1/run": PROGRAM, "POST /v1/check": PROGRAM,
                "PUT /v1/files/{sha256}": self.file}.get(route)
        own_id = self.crash if "crashes" in route else self.link if "links" in route else self.reduction
        target = route.format(key=self.key, step=0, name="a.js", id=own_id, sha256=self.digest)
        return self.daemon.ask(name, target, body, headers)


class Routes(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        web = cls.enterClassContext(tempfile.TemporaryDirectory(prefix="irmill-test-"))
        cls.closed = cls.enterClassContext(Guarded("--web-dir", web))
        cls.public = cls.enterClassContext(Guarded("--web-dir", web, "--public"))
        (Path(web) / "a.js").write_text(";")

    def test_every_route_has_a_row(self):
        self.assertCountEqual(TABLE, OPERATIONS)

    def test_schema_says_which_routes_are_open(self):
        self.assertCountEqual([route for route, statuses in TABLE.items() if statuses[0] != 401],
                              [route for route, operation in OPERATIONS.items() if operation.get("security") == []])

    def test_table(self):
        things = {daemon: AlicesThings(daemon) for daemon in (self.closed, self.public)}
        for route, statuses in TABLE.items():
            for caller, status in zip(CALLERS, statuses, strict=True):
                daemon = self.public if caller == "anonymous" else self.closed
                headers = {"Irmill-Namespace": "alice"} if caller == "an admin inside" else {}
                with self.subTest(route=route, caller=caller):
                    reply = things[daemon].ask(NAMES.get(caller), route, headers)
                    self.assertEqual(reply.status, status, reply.body)
                    self.assertEqual("www-authenticate" in reply.headers, status == 401)
                if status == 204:
                    things[daemon] = AlicesThings(daemon)
        self.assertIn(" bob@127.0.0.1 GET /v1/info 200 ", self.closed.log_text())
        self.assertNotIn(secret("")[:9], self.closed.log_text())

    def test_node_prefix_and_head_are_guarded_too(self):
        for route in "GET /nodes/local/v1/info", "HEAD /v1/info":
            self.assertEqual(self.closed.ask(None, route).status, 401)

    def test_digest_fetches_only_within_a_namespace(self):
        module = new_module()
        self.closed.compile_as("ann", module)
        digest = hashlib.sha256(module).hexdigest()
        self.assertTrue(self.closed.compile_as("ben", b"", input_sha256=digest)["cached"])
        self.assertEqual(self.closed.compile_as("bob", b"", input_sha256=digest)["error"]["code"], "not_cached")
        self.assertFalse(self.closed.ask("bob", "POST /v1/keys", module).json["cached"])
        self.assertFalse(self.closed.compile_as("bob", module)["cached"])

    def test_a_job_gets_only_the_files_of_its_namespace(self):
        digest = hashlib.sha256(b"ours").hexdigest()
        self.assertEqual(self.closed.ask("ann", f"PUT /v1/files/{digest}", b"ours").status, 201)
        self.assertEqual(self.closed.compile_as("ben", new_module(), file=f"a:{digest}")["status"], "ok")
        self.assertEqual(self.closed.compile_as("bob", new_module(), file=f"a:{digest}")["error"]["missing"], [digest])
        self.assertEqual(refusal(self.closed.ask("ann", f"DELETE /v1/files/{digest}")), (403, "forbidden"))

    def test_a_file_without_a_token_has_the_public_limit(self):
        content = bytes((1 << 20) + 1)
        route = f"PUT /v1/files/{hashlib.sha256(content).hexdigest()}"
        self.assertEqual(refusal(self.public.ask(None, route, content)), (413, "body_too_large"))
        self.assertEqual(self.public.ask("bob", route, content).status, 201)

    def test_crashes_are_listed_within_a_namespace(self):
        self.closed.crash_as("ann")
        for name, headers, groups in ("ben", {}, 1), ("bob", {}, 0), ("root", {"Irmill-Namespace": "team"}, 1):
            self.assertEqual(len(self.closed.ask(name, "GET /v1/crashes", None, headers).json["groups"]), groups)
        for name, space, status in ("bob", "team", 403), ("bob", "bob", 200), ("root", "a b", 400):
            self.assertEqual(self.closed.ask(name, "GET /v1/info", None, {"Irmill-Namespace": space}).status, status)

    def test_only_an_admin_deletes_from_a_shared_namespace(self):
        daemon = self.public
        for url in daemon.compile_as("ann", new_module())["url"], f"/v1/crashes/{daemon.crash_as('ann')}":
            self.assertEqual(refusal(daemon.ask("ann", f"DELETE {url}")), (403, "forbidden"))
            self.assertEqual(daemon.ask("root", f"DELETE {url}", None, {"Irmill-Namespace": "team"}).status, 204)
        for route, status in ("POST /v1/links", 204), ("POST /v1/reductions", 200):
            url = daemon.ask("ann", route, {"ir": ""}).json["url"]
            self.assertEqual([daemon.ask(name, f"DELETE {url}").status for name in ("ben", "ann")], [403, status])
