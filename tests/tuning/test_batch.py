"""POST /v1/batch."""
import hashlib
import http.client
import json

from harness import Daemon, DaemonTest, read_input, wait_until
from tuning_tools import AMD

SLOW = {"ir": read_input("x86-selection-slow.ll").decode(), "triple": "x86_64-unknown-linux-gnu"}


def lines_of(daemon, **request):
    reply = daemon.post_json("/v1/batch", request)
    assert (reply.status, reply.headers["content-type"]) == (200, "application/x-ndjson"), reply.body
    return sorted(map(json.loads, reply.body.splitlines()), key=lambda line: line["index"])


class Batch(DaemonTest):
    flags = "--workers=2", "--queue-size=4"

    def test_each_variant_gets_what_its_own_request_would(self):
        variants = [{"cpu": "gfx900", "label": 'a "b"\n'}, {"cpu": "gfx90a", "emit": "hsaco"},
                    {"cpu": None, "emit": "ir"}, {"cpu": "gfx9000"}, {"passes": "trigger-crash-module"}]
        lines = lines_of(self.daemon, ir=AMD, emit="asm", cpu="gfx906", variants=variants)
        self.assertEqual([line["index"] for line in lines], list(range(len(variants))))
        self.assertEqual([line.get("label") for line in lines[:2]], ['a "b"\n', None])
        for line, fields in zip(lines, [{"cpu": "gfx900", "emit": "asm"}, {"cpu": "gfx90a", "emit": "hsaco"}, {}]):
            alone = self.daemon.compile(AMD, **fields)
            self.assertTrue(alone["cached"])
            self.assertEqual((line["key"], line["output"]), (alone["key"], alone["output"]))
        self.assertEqual((lines[3]["http_status"], lines[3]["error"]["field"]), (400, "cpu"))
        self.assertEqual(self.daemon.request(lines[4]["crash"]["url"]).status, 200)

    def test_a_batch_larger_than_the_queue_runs_whole_and_then_hits(self):
        variants = [{"kernel_attributes": [f"variant={number}"]} for number in range(200)]
        first = lines_of(self.daemon, ir=AMD, outputs=False, variants=variants)
        self.assertEqual({(line["status"], line["cached"]) for line in first}, {("ok", False)})
        self.assertEqual(set(first[0]["output"]), {"kind", "size", "sha256"})
        self.assertEqual(len({line["output"]["sha256"] for line in first}), 200)
        digest = hashlib.sha256(AMD.encode()).hexdigest()
        again = lines_of(self.daemon, input_sha256=digest, variants=[*variants, {"name": "new"}])
        self.assertEqual(again.pop()["error"]["code"], "not_cached")
        self.assertEqual([(line["key"], line["cached"]) for line in again], [(line["key"], True) for line in first])

    def test_lines_come_early_every_worker_is_used_and_leaving_cancels(self):
        variants = [{"label": "quick"}] + [{"emit": "asm", "name": f"slow{number}"} for number in range(6)]
        connection = http.client.HTTPConnection(self.daemon.address, timeout=60)
        body = json.dumps({**SLOW, "variants": variants})
        connection.request("POST", "/v1/batch", body, {"Content-Type": "application/json"})
        with connection.getresponse() as response:
            self.assertEqual(json.loads(response.readline())["label"], "quick")
            wait_until(lambda: self.daemon.metric("irmill_jobs_running") == 2, "both workers are busy")
            cancelled = self.daemon.metric("irmill_jobs_cancelled_total")
        connection.close()
        wait_until(lambda: self.daemon.metric("irmill_jobs_cancelled_total") == cancelled + 2, "both are cancelled")
        wait_until(lambda: self.daemon.metric("irmill_jobs_running") == 0, "no job runs")

    def test_a_malformed_batch_is_refused_whole(self):
        cases = [(None, "1 to 4096"), ([], "1 to 4096"), ([{}] * 4097, "1 to 4096"), ([{}, 3], "variants[1]"),
                 ([{"cpus": "x"}], "cpus"), ([{"ir": ""}], "cannot vary"), ([{"label": 1}], "label"),
                 ([{"label": "x" * 4097}], "4096 bytes")]
        for variants, words in cases:
            with self.subTest(words):
                reply = self.daemon.post_json("/v1/batch", {"ir": AMD, "variants": variants})
                self.assertEqual(reply.status, 400)
                self.assertIn(words, reply.json["error"]["message"])
        self.assertEqual(self.daemon.request("/v1/batch", body=AMD.encode()).status, 415)

    def test_a_daemon_stops_cleanly_under_a_batch(self):
        with Daemon() as daemon:
            connection = http.client.HTTPConnection(daemon.address, timeout=60)
            self.addCleanup(connection.close)
            body = json.dumps({**SLOW, "emit": "asm", "timeout_ms": 2000,
                               "variants": [{"name": f"{number}"} for number in range(50)]})
            connection.request("POST", "/v1/batch", body, {"Content-Type": "application/json"})
            wait_until(lambda: daemon.metric("irmill_jobs_running"), "a job runs")
            daemon.stop()
            self.assertEqual(daemon.process.returncode, 0)
            lines = [json.loads(line) for line in connection.getresponse()]
            self.assertEqual(len(lines), 50)
            self.assertEqual({line["error"]["code"] for line in lines if "error" in line}, {"shutting_down"})

    def test_the_public_has_no_more_rights_or_requests_in_a_batch(self):
        with Daemon("--public", "--public-requests-per-minute=6") as daemon:
            plugin = {"files": {"p.so": {"text": "x"}}, "plugins": ["p.so"]}
            lines = lines_of(daemon, ir=AMD, variants=[plugin, *({"name": f"{number}"} for number in range(40))])
        self.assertEqual(lines[0]["error"]["code"], "forbidden_machine_code")
        self.assertIn(sum(line.get("status") == "ok" for line in lines), range(1, 8))
        self.assertEqual(lines[-1]["http_status"], 429)
