"""Who does what: the list of jobs, cancelling one, each token's use, and the log."""
import json
import unittest

from access_tools import Guarded, new_module, receive, refusal, secret
from harness import read_input, wait_until

SLOW = read_input("x86-aggregate-slow.ll")


class Activity(unittest.TestCase):
    def setUp(self):
        self.daemon = self.enterContext(Guarded("--workers", "1"))

    def client(self, name, *arguments):
        return self.daemon.client(*arguments, IRMILL_TOKEN=secret(name))

    def jobs(self, name):
        return json.loads(self.client(name, "jobs", "--json").stdout)["jobs"]

    def start_slow(self, name, module_name, count):
        waiting = self.daemon.send(name, f"POST /v1/compile?emit=asm&name={module_name}", SLOW)
        self.addCleanup(waiting.close)
        wait_until(lambda: len(self.jobs("root")) == count, "the job is listed")
        return waiting

    def test_an_admin_sees_and_cancels_all_jobs_and_others_see_their_own(self):
        running, queued = self.start_slow("alice", "a%1B.ll", 1), self.start_slow("bob", "b.ll", 2)
        first, second = self.jobs("root")
        self.assertEqual([(job["state"], job["owner"], job["name"]) for job in (first, second)],
                         [("running", "alice", "a\x1b.ll"), ("queued", "bob", "b.ll")])
        self.assertGreaterEqual(first["age_ms"], second["age_ms"])
        self.assertEqual([job["id"] for job in self.jobs("bob")], [second["id"]])
        self.assertRegex(self.client("root", "jobs").stdout.decode(), r"running +[\d.]+ s +alice +compile +a<U\+001B>")

        self.assertEqual(self.client("bob", "jobs", "--cancel", second["id"]).returncode, 2)
        for job, waiting in (second, queued), (first, running):
            self.assertEqual(self.client("root", "jobs", "--cancel", job["id"]).returncode, 0)
            self.assertEqual(refusal(receive(waiting)), (409, "cancelled_by_admin"))
        self.assertIn(b"may have ended", self.client("root", "jobs", "--cancel", first["id"]).stderr)
        self.assertEqual(self.client("root", "jobs").stdout, b"no jobs\n")
        self.assertEqual(self.daemon.ask("alice", "GET /v1/crashes").json["groups"], [])
        self.assertEqual(self.daemon.compile_as("alice", new_module())["status"], "ok")

    def test_a_reduction_whose_job_is_cancelled_fails(self):
        url = self.daemon.ask("alice", "POST /v1/reductions?emit=asm&timeout_ms=1000", SLOW).json["url"]

        def cancel_until_over():
            reduction = self.daemon.ask("alice", f"GET {url}").json
            for job in self.jobs("root") if reduction["phase"] != "confirm" else []:
                self.daemon.ask("root", f"DELETE /v1/jobs/{job['id']}")
            return reduction["state"] != "running" and reduction

        ended = wait_until(cancel_until_over, "the reduction ends")
        self.assertEqual((ended["state"], ended["failure"]["code"]), ("failed", "cancelled_by_admin"))

    def test_use_is_counted_for_each_token_and_namespace(self):
        module = new_module()
        for name in "ann", "ben", "ben":
            self.daemon.compile_as(name, module)
        self.assertEqual(self.daemon.compile_as("bob", SLOW, emit="asm", timeout_ms=1000)["status"], "timeout")

        def usage(name, by):
            rows = json.loads(self.client(name, "stats", "--by", by, "--json").stdout)["usage"]
            return {row.pop(by): row for row in rows}

        tokens = usage("root", "token")
        self.assertEqual(tokens["ben"], {"requests": 2, "hits": 2, "misses": 0, "jobs": 0, "cpu_ms": 0})
        self.assertEqual(list(tokens)[0], "bob")
        self.assertTrue(tokens["ann"]["cpu_ms"] < tokens["bob"]["cpu_ms"] < 2500, tokens)
        team = usage("root", "namespace")["team"]
        self.assertEqual((team["requests"], team["hits"], team["misses"], team["jobs"]), (3, 2, 1, 1))
        self.assertCountEqual(usage("ann", "token"), ["ann", "ben"])
        metrics = self.daemon.ask("root", "GET /metrics").body.decode()
        self.assertIn('irmill_token_hits_total{token="ben",namespace="team"} 2\n', metrics)
        self.assertRegex(metrics, r'irmill_token_cpu_seconds_total{token="bob",namespace="bob"} [\d.]*[1-9]')

    def test_a_line_of_the_log_names_the_module_and_is_short(self):
        self.daemon.ask("alice", f"POST /v1/compile?name={'far/' * 100}kernel.ll&passes={'dce,' * 99}dce", new_module())
        line = wait_until(lambda: [line for line in self.daemon.log_text().splitlines() if "POST" in line], "a line")[0]
        self.assertRegex(line, r"Z alice@127.0.0.1 POST /v1/compile 200 \d+ \d+ [\d.]+ms miss for \.\.\..*/kernel.ll$")
        self.assertLess(len(line), 160)
