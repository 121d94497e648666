"""A query says each thing once."""
from harness import DaemonTest


class Queries(DaemonTest):
    def test_two_values_for_one_parameter_are_refused(self):
        for path, field, body in (
            ("/v1/compile?cpu=a&cpu=b", "cpu", b""),
            ("/v1/compile?emit=ir&passes=&emit=asm", "emit", b""),
            ("/v1/keys?trace&trace=false", "trace", b""),
            (f"/v1/compile?input_sha256={'0' * 64}&input_sha256={'1' * 64}", "input_sha256", b""),
            ("/v1/reductions?budget_ms=1&budget_ms=2", "budget_ms", b""),
            ("/v1/crashes?limit=1&limit=2", "limit", None),
        ):
            with self.subTest(path):
                error = self.daemon.request(path, body=body).json["error"]
                self.assertEqual((error["code"], error["field"]), ("invalid_value", field))
                self.assertIn("can be given once", error["message"])

    def test_lists_and_equal_values_may_repeat(self):
        reply = self.daemon.request("/v1/keys?cpu=a&llvm_args=-x&cpu=a&llvm_args=-y", body=b"")
        self.assertEqual(reply.json["ingredients"]["request"], {"cpu": "a", "llvm_args": ["-x", "-y"]})
