"""One client's jobs leave room for another's."""
import unittest

from access_tools import Guarded, new_module, receive, refusal
from harness import read_input, wait_until

SLOW = read_input("x86-aggregate-slow.ll")


class Fairness(unittest.TestCase):
    def start(self, *flags):
        self.daemon = self.enterContext(Guarded(*flags))

    def wait_for(self, running, queued):
        def jobs():
            lines = self.daemon.ask("root", "GET /metrics").body.decode().splitlines()
            return {f"irmill_jobs_running {running}", f"irmill_jobs_queued {queued}"} <= set(lines)
        wait_until(jobs, f"{running} jobs run and {queued} wait")

    def send(self, name, route, body=None):
        connection = self.daemon.send(name, route, body)
        self.addCleanup(connection.close)
        return connection

    def send_slow(self, name, running, queued, cache="bypass"):
        connection = self.send(name, f"POST /v1/compile?emit=asm&cache={cache}", SLOW)
        self.wait_for(running, queued)
        return connection

    def test_newcomer_goes_before_a_backlog_and_into_a_full_queue(self):
        self.start("--workers", "1", "--queue-size", "3", "--public")
        backlog = [self.send_slow("alice", 1, queued) for queued in range(4)]
        self.assertEqual(self.daemon.compile_as("alice", new_module())["error"]["code"], "queue_full")
        newcomer = self.send(None, "POST /v1/compile", new_module())
        self.assertEqual(refusal(receive(backlog[-1])), (503, "queue_full"))
        backlog[0].close()
        self.assertEqual(receive(newcomer).json["status"], "ok")
        self.wait_for(1, 1)

    def test_jobs_at_once_hold_for_bundles_and_reductions_too(self):
        self.start("--workers", "2")
        crash = self.daemon.compile_as("farm", new_module(), passes="list-kernels,trigger-crash-module")["crash"]["id"]
        first, second = self.send_slow("farm", 1, 0), self.send_slow("farm", 1, 1)
        bundle = self.send("farm", f"GET /v1/crashes/{crash}/bundle")
        self.wait_for(1, 2)
        order = "POST /v1/reductions", {"crash": crash}
        url = self.daemon.ask("farm", *order).json["url"]
        self.assertEqual(refusal(self.daemon.ask("farm", *order)), (503, "too_many_reductions"))
        self.assertEqual(self.daemon.compile_as("bob", new_module())["status"], "ok")
        self.assertEqual(self.daemon.ask("farm", f"GET {url}").json["tests"], 0)
        second.close()
        first.close()
        self.assertEqual(receive(bundle).status, 200)
        wait_until(lambda: self.daemon.ask("farm", f"GET {url}").json["tests"], "the reduction goes on")

    def test_own_reduction_yields_to_a_compile(self):
        self.start("--workers", "2")
        url = self.daemon.ask("farm", "POST /v1/reductions?emit=asm", SLOW).json["url"]
        self.wait_for(1, 0)
        self.assertEqual(self.daemon.compile_as("farm", new_module())["status"], "ok")
        self.assertEqual(self.daemon.ask("farm", f"GET {url}").json["tests"], 0)

    def test_jobs_are_shared_only_within_a_namespace(self):
        self.start("--workers", "1")
        self.send_slow("ann", 1, 0, cache="use")
        self.send_slow("bob", 1, 1, cache="use")
        self.send_slow("ben", 1, 1, cache="use")
        wait_until(lambda: b"\nirmill_requests_shared_total 1\n" in self.daemon.ask("root", "GET /metrics").body,
                   "Ben has joined Ann's job")

    def test_one_address_queues_few_jobs(self):
        self.start("--workers", "2", "--public", "--public-timeout-ms", "60000")
        for queued in range(10):
            self.send_slow(None, 1, queued)
        self.assertEqual(self.daemon.compile_as(None, new_module())["error"]["code"], "queue_full")
        self.assertEqual(self.daemon.compile_as("bob", new_module())["status"], "ok")
