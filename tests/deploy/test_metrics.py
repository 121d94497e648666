"""The metrics as Prometheus reads them, and the alerts over them."""
import re

from checkers import run
from harness import BUILD, ROOT, DaemonTest

PROMTOOL = BUILD / "checkers/promtool"
ALERTS = ROOT / "deploy/prometheus/alerts.yaml"
CASES = ROOT / "tests/deploy/alert_cases.yaml"
MODULE = "define void @f() {\n  ret void\n}\n"


class MetricsTest(DaemonTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        url = [cls.daemon.compile(MODULE) for _ in range(4)][0]["url"]
        cls.daemon.request(url)
        cls.daemon.request("/no/such/route")
        cls.crashes = [cls.daemon.compile(MODULE, passes="trigger-crash-module")["crash"] for _ in range(2)]
        cls.text = cls.daemon.request("/metrics").body.decode()
        cls.samples = {name: float(value) for name, value in re.findall(r"^(irmill\S+) (\S+)$", cls.text, re.M)}

    def test_promtool_accepts_the_metrics(self):
        self.assertEqual(run(PROMTOOL, "check", "metrics", input=self.text), "")

    def test_requests_are_timed_by_class(self):
        for name, count in {"hit": 3, "compile": 3, "results": 1, "other": 1, "links": 0}.items():
            self.assertEqual(self.samples[f'irmill_http_request_duration_seconds_count{{class="{name}"}}'], count, name)

    def test_the_buckets_agree_with_the_sum(self):
        for name in ("irmill_job_wait_seconds", "irmill_job_duration_seconds"):
            least = most = previous = seen = 0
            for bound, count in re.findall(name + r'_bucket\{le="([\d.]+)"\} (\d+)', self.text):
                least += (int(count) - seen) * previous
                most += (int(count) - seen) * float(bound)
                previous, seen = float(bound), int(count)
            self.assertEqual([self.samples[name + end] for end in ("_count", '_bucket{le="+Inf"}')], [seen, 3])
            self.assertTrue(least < self.samples[name + "_sum"] <= most, self.text)

    def test_crashes_are_counted_by_signature(self):
        counted = {name: count for name, count in self.samples.items() if name.startswith("irmill_crashes_total")}
        self.assertEqual(counted, {f'irmill_crashes_total{{signature="{self.crashes[0]["signature"]}"}}': 2})

    def test_each_alert_fires_when_it_should(self):
        run(PROMTOOL, "check", "rules", "--lint-fatal", ALERTS)
        run(PROMTOOL, "test", "rules", CASES)
        self.assertCountEqual(re.findall(r"alert: (\w+)", ALERTS.read_text()),
                              re.findall(r"alertname: (\w+)", CASES.read_text()))

    def test_the_alerts_name_real_metrics(self):
        served = {name.split("{")[0] for name in self.samples}
        self.assertEqual(set(re.findall(r"irmill_\w+", ALERTS.read_text())) - served, set())
