"""The queue: its bound, shared jobs, cancellation and stopping."""
import json

from daemon_tools import new_module, send_compile
from harness import Daemon, DaemonTest, read_input, wait_until


class Scheduling(DaemonTest):
    flags = "--workers", "1", "--queue-size", "2", "--max-connections", "16"

    def setUp(self):
        self.wait_for(jobs_running=0, jobs_queued=0)

    def wait_for(self, **figures):
        wait_until(lambda: all(self.daemon.metric(f"irmill_{name}") == figures[name] for name in figures), figures)

    def send(self, module, **fields):
        connection = send_compile(self.daemon.address, module, **fields)
        self.addCleanup(connection.close)
        return connection

    def send_slow(self, **fields):
        return self.send(read_input("x86-aggregate-slow.ll"), emit="asm", **fields)

    def occupy(self, **fields):
        connection = self.send_slow(**fields)
        self.wait_for(jobs_running=1)
        return connection

    def test_full_queue_refuses_jobs_but_not_hits(self):
        known = new_module()
        self.daemon.output(known)
        slow = self.occupy()
        queued = [self.send(new_module()) for _ in range(2)]
        self.wait_for(jobs_queued=2)
        reply = self.daemon.upload(new_module())
        self.assertEqual((reply.status, reply.json["error"]["code"]), (503, "queue_full"))
        self.assertEqual(reply.headers["retry-after"], "1")
        self.assertTrue(self.daemon.compile(known)["cached"])
        slow.close()
        for connection in queued:
            self.assertGreater(json.load(connection.getresponse())["timings_ms"]["queue"], 0)

    def test_equal_requests_share_a_job_up_to_the_cap_on_waiters(self):
        before = self.daemon.metric("irmill_jobs_total")
        slow, module = self.occupy(), new_module()
        equal = [self.send(module) for _ in range(11)]
        self.wait_for(requests_waiting=12, jobs_queued=1)
        self.assertEqual(self.daemon.compile(module)["error"]["code"], "overloaded")
        slow.close()
        self.assertEqual(len({connection.getresponse().read() for connection in equal}), 1)
        self.assertEqual(self.daemon.metric("irmill_jobs_total"), before + 1)

    def test_other_limits_and_bypass_get_jobs_of_their_own(self):
        self.occupy()
        self.send_slow(timeout_ms=50_000)
        self.send_slow(cache="bypass")
        self.wait_for(jobs_queued=2)
        self.assertEqual(self.daemon.metric("irmill_requests_waiting"), 3)

    def test_job_is_cancelled_when_its_last_client_goes(self):
        finished, cancelled = (self.daemon.metric(f"irmill_jobs_{name}") for name in ("total", "cancelled_total"))
        first, second, queued = self.occupy(), self.send_slow(), self.send(new_module())
        self.wait_for(requests_waiting=3)
        first.close()
        queued.close()
        self.wait_for(requests_waiting=1, jobs_queued=0, jobs_running=1, jobs_cancelled_total=cancelled + 1)
        second.close()
        self.wait_for(jobs_running=0, jobs_cancelled_total=cancelled + 2)
        self.assertEqual(self.daemon.metric("irmill_jobs_total"), finished)
        self.assertEqual(self.daemon.compile(new_module())["status"], "ok")

    def test_sigterm_finishes_running_jobs_and_refuses_the_rest(self):
        self.daemon = self.enterContext(Daemon("--workers", "1"))
        running, queued = self.occupy(timeout_ms=2500), self.send(new_module())
        self.wait_for(jobs_queued=1)
        self.daemon.process.terminate()
        self.assertEqual(json.load(queued.getresponse())["error"]["code"], "shutting_down")
        self.assertEqual(self.daemon.request("/healthz").status, 503)
        self.assertEqual(json.load(running.getresponse())["status"], "timeout")
        self.assertEqual(self.daemon.process.wait(30), 0)
