"""Every field of a request changes the cache key, or is declared not to and cannot change a result."""
import hashlib
import json
import re

from cuda_tools import stand_ins
from harness import ROOT, VERSIONS, DaemonTest, read_input

TABLE = (ROOT / "schema/request_fields.c").read_text().split("{FIELD(")[1:]
IN_KEY = {re.match(r"\w+", row)[0]: ".why_not_in_key" not in row for row in TABLE}
FOR_CHECKS = {re.match(r"\w+", row)[0] for row in TABLE if ".only_for" in row}
SCHEMA = json.loads((ROOT / "schema/openapi.json").read_text())["components"]["schemas"]["CompileRequest"]["properties"]
MODULE = read_input("loop.ll")

# Where the schema does not say what the server accepts.
VALUES = {
    "llvm": [VERSIONS[0]],
    "link": [["rocm"], ["libclc"], ["rocm", "libclc"]],
    "files": [{"a": {"text": "1"}}, {"a": {"text": "2"}}, {"b": {"text": "1"}},
              {"a": {"text": "1"}, "b": {"text": ""}}],
    "with": [["x"], ["y"], ["x", "y"], ["y", "x"]],
    "plugins": [["x"], ["y"], ["x", "y"], ["y", "x"]],
    "load": [["x"], ["y"], ["x", "y"], ["y", "x"]],
    "llvm_args": [["-a"], ["-a", "-b"], ["-b", "-a"], ["-a -b"], ["-a-b"]],
    "cc1": [["-a"], ["-a", "-b"], ["-b", "-a"], ["-a -b"]],
    "kernel_attributes": [["a=1"], ["a=2"], ["k:a=1"], ["a=1", "a=2"], ["a=2", "a=1"]],
    "check_step": ["compare", "bisect:0-9", "bisect:1-9"],
    "timeout_ms": [50000, 120000],
    "memory_mb": [512, 2048],
}
BY_TYPE = {"string": ["a", "A"], "integer": [4, 5], "boolean": [True]}


def other_values(field):
    """Values that differ from each other and from the default."""
    declared = SCHEMA[field]
    if "enum" in declared:
        return [value for value in declared["enum"] if value != declared.get("default")]
    return VALUES.get(field) or BY_TYPE[declared["type"]]


class Key(DaemonTest):
    @classmethod
    def setUpClass(cls):
        cls.flags = (f"--ptxas-dir={stand_ins()}",)
        super().setUpClass()

    def key(self, **fields):
        reply = self.daemon.post_json("/v1/keys", {"ir": MODULE.decode(), **fields})
        self.assertEqual(reply.status, 200, reply.body)
        return reply.json["key"]

    def test_the_walk_misses_no_field(self):
        self.assertEqual(set(IN_KEY), set(SCHEMA) - {"ir", "bitcode", "input_sha256"})

    def test_each_value_of_each_field_has_a_key_of_its_own(self):
        files = {"x": {"text": ""}, "y": {"text": ""}}
        owners = {self.key(): "the default", self.key(files=files): "files for with",
                  self.key(ir=MODULE.decode() + " "): "another module"}
        for field in filter(IN_KEY.get, IN_KEY):
            for value in other_values(field):
                owner = f"{field}={value}"
                needed = {"files": files} if field in ("with", "plugins", "load") else {}
                needed |= {"action": "check"} if field in FOR_CHECKS else {}
                needed |= {"emit": "obj"} if field == "split_step" else {}
                needed |= {"cpu": "sm_80"} if value == "fatbin" else {}
                self.assertEqual(owners.setdefault(self.key(**needed, **{field: value}), owner), owner)

    def test_a_toolchain_counts_by_its_build(self):
        keys = [self.key(llvm=version) for version in VERSIONS]
        self.assertEqual(len(set(keys)), len(VERSIONS))
        self.assertEqual(keys[0], self.key())

    def test_the_form_of_a_request_does_not_count(self):
        key = self.key(passes="sroa", verify_each=True)
        digest = hashlib.sha256(MODULE).hexdigest()
        self.assertEqual(self.key(verify_each=True, passes="sroa", ir=None, input_sha256=digest), key)
        self.assertEqual(self.daemon.compile(MODULE, verify_each="1", passes="sroa")["key"], key)

    def test_a_field_outside_the_key_cannot_change_a_result(self):
        fields = {"passes": "default<O2>", "triple": "x86_64-unknown-linux-gnu", "emit": "obj", "remarks": ".*"}

        def result(**more):
            reply = self.daemon.compile(MODULE, **fields, **more)
            self.assertEqual((reply["status"], reply["cached"]), ("ok", False))
            return {member: reply.get(member) for member in ("key", "output", "diagnostics", "reports", "stderr")}

        expected = result(cache="bypass")
        self.assertTrue(expected["diagnostics"])
        for field in (field for field, counts in IN_KEY.items() if not counts):
            for value in other_values(field):
                with self.subTest(field=field, value=value):
                    self.assertEqual(result(**{"cache": "bypass", field: value}), expected)

    def test_a_job_that_meets_a_limit_is_not_stored(self):
        fields = {"triple": "x86_64-unknown-linux-gnu", "emit": "asm"}
        for module, limit, status in (("x86-aggregate-slow.ll", {"timeout_ms": 1}, "timeout"),
                                      ("x86-aggregate-slow.ll", {"memory_mb": 1}, "memory")):
            text = read_input(module).decode()
            self.assertEqual(self.daemon.compile(text, **fields, **limit)["status"], status)
            self.assertFalse(self.daemon.post_json("/v1/keys", {"ir": text, **fields}).json["cached"])
