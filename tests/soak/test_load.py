"""Many clients at once, with every reply checked; afterwards the daemon holds no more than before."""
import os
import random
import socket
import struct
import time
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import scale
from harness import wait_until
from soak_tools import (CRASH, OPTIMISE, SLOW, X86, Client, descriptors_of, is_sanitized, lone_daemon, megabytes,
                        module_with, numbers, right_output, workers_and_jobs)

CLIENTS = scale.scaled(64, 256)
ROUNDS = scale.scaled(3, 10)
ROUND_SECONDS = scale.scaled(2, scale.SECONDS / ROUNDS)
LARGE = 1_200_000  # so that module and output lie in memory files
# Limits so small that the first round fills the queue, the cache and the crash records.
FLAGS = ("--workers", "2", "--queue-size", str(CLIENTS // 8), "--cache-size", "1M", "--hot-cache-size", "128K",
         "--crash-records", "50", "--client-timeout-ms", "10000")
MIX = {"hit": 60, "miss": 20, "large_miss": 0.5, "error": 2, "crash": 3, "timeout": 0.5, "health": 4, "disconnect": 10}


class QueueFull(Exception):
    pass


class Visitor:
    """One client, with a method for each kind of request in MIX."""

    def __init__(self, test, seed):
        self.test, self.random = test, random.Random(seed)
        self.client = Client(test.daemon.address)

    def run(self, until):
        counts = Counter()
        with closing(self.client):
            while time.monotonic() < until:
                kind = self.random.choices(list(MIX), MIX.values())[0]
                try:
                    getattr(self, kind)()
                except QueueFull:
                    kind = "queue_full"
                counts[kind] += 1
                time.sleep(self.random.uniform(0, CLIENTS / 1000))
        return counts

    def run_job(self, module, **fields):
        self.client.send_compile(module, **fields)
        status, result = self.client.reply()
        if status == 503 and result["error"]["code"] == "queue_full":
            raise QueueFull
        self.test.assertIn("status", result)
        self.test.assertEqual(status, 200 if result["status"] == "ok" else 422)
        return result

    def check(self, result, cached, number, padding=0):
        self.test.assertIs(result.get("cached"), cached, result.get("error"))
        self.test.assertTrue(result["output"]["text"] == right_output(number, padding), f"wrong output for {number}")

    def hit(self):
        number = self.random.choice(self.test.known)
        self.check(self.client.compile(module_with(number), **OPTIMISE), True, number)

    def miss(self, padding=0):
        number = next(numbers)
        self.check(self.run_job(module_with(number, padding), **OPTIMISE), False, number, padding)

    def large_miss(self):
        self.miss(LARGE)

    def error(self):
        word = f"wrong{next(numbers)}"
        result = self.run_job(f"@a = global i32* @{word}\n".encode())
        self.test.assertIn(word, result["diagnostics"][0]["message"])

    def crash(self):
        result = self.run_job(module_with(next(numbers)), **CRASH)
        self.test.assertEqual(result["crash"]["signature"], self.test.signature)

    def timeout(self):
        result = self.run_job(SLOW, emit="asm", triple=X86, timeout_ms=self.random.randint(20, 100))
        self.test.assertEqual(result["status"], "timeout")

    def health(self):
        self.test.assertEqual(self.client.get("/healthz"), (200, {"status": "ok"}))

    def disconnect(self):
        """Within the headers or the body, while queued or running, or with the reply unread; by FIN or by RST."""
        module = self.random.choice([SLOW, module_with(next(numbers)), module_with(self.test.known[0])])
        request = b"POST /v1/compile?emit=asm HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (
            len(module), module)
        with socket.create_connection((self.client.host, self.client.port), timeout=120) as connection:
            connection.sendall(request[:self.random.choice([len(request), self.random.randrange(len(request))])])
            time.sleep(self.random.uniform(0.001, 0.2))
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", self.random.randrange(2), 0))


class Load(unittest.TestCase):
    def setUp(self):
        self.daemon = self.enterContext(lone_daemon(*FLAGS))
        self.pid = self.daemon.process.pid
        self.known = [next(numbers) for _ in range(24)]
        with closing(Client(self.daemon.address)) as client:
            for number in self.known:
                client.compile(module_with(number), **OPTIMISE)
            self.signature = client.compile(module_with(0), **CRASH)["crash"]["signature"]
        for padding in 0, LARGE:
            right_output(0, padding)

    def run_round(self, number):
        until = time.monotonic() + ROUND_SECONDS
        with ThreadPoolExecutor(CLIENTS) as pool:
            visitors = [Visitor(self, f"{scale.SEED} {number} {client}") for client in range(CLIENTS)]
            return sum(pool.map(lambda visitor: visitor.run(until), visitors), Counter())

    def held_at_rest(self):
        gauges = "jobs_running", "jobs_queued", "requests_waiting", "cache_unwritten"
        wait_until(lambda: not any(self.daemon.metric(f"irmill_{name}") for name in gauges), "all work has ended", 60)
        return {
            "MB of memory": round(megabytes(self.pid, "RssAnon") + megabytes(self.pid, "RssShmem"), 1),
            "descriptors": descriptors_of(self.pid),
            "processes": sum(map(len, workers_and_jobs(self.pid))),
            "MB of WAL": round(os.path.getsize(f"{self.daemon.db}-wal") / 2**20, 1),
        }

    def test_replies_are_right_and_nothing_piles_up(self):
        counts, held = Counter(), []
        for number in range(ROUNDS):
            counts += self.run_round(number)
            held.append(self.held_at_rest())
        scale.report(f"load: {CLIENTS} clients for {ROUNDS * ROUND_SECONDS:g} s sent {counts.total()} requests: "
                     + ", ".join(f"{count} {kind}" for kind, count in counts.most_common()))
        for name in held[0]:
            scale.report(f"load: {name} after each round: {' '.join(str(figures[name]) for figures in held)}")
        scale.report(f"load: MB of memory at the peak: {megabytes(self.pid, 'VmHWM'):.1f}")

        self.assertLessEqual(set(MIX) | {"queue_full"} if scale.LONG else {"hit", "miss", "disconnect"}, set(counts))
        first, last = held[0], held[-1]
        readers = 2 * max(4, os.cpu_count())  # each helper thread may come to open the database and its WAL
        wait_until(lambda: descriptors_of(self.pid) <= first["descriptors"] + 2 * readers, "descriptors are closed")
        wait_until(lambda: sum(map(len, workers_and_jobs(self.pid))) <= 6, "two workers with two spares each are left")
        self.assertLess(last["MB of WAL"], 16)
        if not is_sanitized(self.pid):
            self.assertLess(last["MB of memory"], first["MB of memory"] + 16)
        self.assertNotRegex(self.daemon.log_text(), "warning|CRITICAL|starting it again")

    def test_memory_is_given_back_after_large_requests(self):
        def send_large(_):
            with closing(Client(self.daemon.address)) as client:
                client.send_json("/v1/compile", {"ir": ";" * 12_000_000, "cache": "bypass"})
                return client.reply()[0]

        before = megabytes(self.pid, "RssAnon")
        with ThreadPoolExecutor(4) as pool:
            self.assertEqual(set(pool.map(send_large, range(12))), {200})
        if not is_sanitized(self.pid):
            wait_until(lambda: megabytes(self.pid, "RssAnon") < before + 12, "the memory is given back")
