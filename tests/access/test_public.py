"""People without a token: their limits, and whose address counts."""
import unittest

from access_tools import Guarded, new_module, refusal
from harness import Daemon


class Public(unittest.TestCase):
    def test_limits_are_the_callers_own(self):
        daemon = self.enterContext(Guarded("--public", "--public-body-size", "4K", "--workers", "2"))
        names = "max_body_bytes", "max_timeout_ms", "default_memory_mb", "jobs_at_once", "max_reductions"
        for name, expected in (None, [4096, 10000, 1024, 1, 0]), ("bob", [256 << 20, 600000, 4096, 2, 4]):
            self.assertEqual([daemon.ask(name, "GET /v1/info").json["limits"][limit] for limit in names], expected)
        for padding, fields, code in ((5000, {}, "body_too_large"), (0, {"timeout_ms": 10001}, "invalid_value"),
                                      (0, {"memory_mb": 1025}, "invalid_value"),
                                      (0, {"fresh_worker": 1}, "token_needed")):
            module = new_module() + b" " * padding
            self.assertEqual(daemon.compile_as(None, module, **fields)["error"]["code"], code)
            self.assertEqual(daemon.compile_as("bob", module, **fields)["status"], "ok")
        self.assertEqual(refusal(daemon.ask("nobody", "GET /v1/info")), (401, "invalid_token"))
        crash = daemon.crash_as(None)
        for path in "", "/input", "/bundle":
            self.assertEqual(daemon.ask(None, f"GET /v1/crashes/{crash}{path}").status, 200)

    def test_reductions_can_be_allowed(self):
        daemon = self.enterContext(Daemon("--public", "--public-reductions", "1"))
        self.assertEqual(daemon.post_json("/v1/reductions", {"ir": ""}).json["budget_ms"], 60000)

    def assert_statuses(self, daemon, *rows):
        for *lines, status in rows:
            options = [word for line in lines for word in ("-H", f"X-Forwarded-For: {line}")]
            self.assertEqual(daemon.request("/v1/stats", *options).status, status, lines)

    def test_rate_limit_ignores_a_strangers_claim(self):
        daemon = self.enterContext(Guarded("--public", "--public-requests-per-minute", "1",
                                           "--trusted-proxy", "127.0.0.2/31"))
        self.assert_statuses(daemon, ("192.0.2.1", 200), ("192.0.2.2", 429))
        self.assertGreater(int(daemon.request("/v1/stats").headers["retry-after"]), 1)
        self.assertEqual([daemon.ask("bob", "GET /v1/stats").status, daemon.request("/healthz").status], [200, 200])

    def test_rate_limit_behind_proxies(self):
        daemon = self.enterContext(Daemon("--public", "--public-requests-per-minute", "1",
                                          "--trusted-proxy", "127.0.0.0/8", "--trusted-proxy", "2001:db8:f::1"))
        self.assert_statuses(
            daemon, ("192.0.2.1", 200), ("192.0.2.2", 200), ("192.0.2.1", 429), ("::ffff:192.0.2.1", 429),
            ("192.0.2.3, 192.0.2.1", 429), ("192.0.2.4", "192.0.2.1", 429), ("192.0.2.1,2001:db8:f::1", 429),
            ("2001:db8::1", 200), ("2001:db8::ffff:2", 429), ("2001:db8:0:1::1", 200),
            ("192.0.2.5, unknown", 200), (429,),
        )
        self.assertIn(" 192.0.2.2 GET /v1/stats 200 ", daemon.log_text())
