"""SIGKILL and SIGSTOP to jobs, warm workers and the daemon, while clients are at work."""
import http.client
import os
import random
import signal
import sqlite3
import time
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import scale
from harness import wait_until
from soak_tools import (CRASH, OPTIMISE, Client, lone_daemon, module_with, numbers, right_output, status_of,
                        workers_and_jobs)

KILLS = scale.scaled(12, 200)
CLIENTS = 4
VICTIMS = "job", "worker", "daemon"


def send_signal(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


class Kills(unittest.TestCase):
    def setUp(self):
        self.daemon = self.enterContext(lone_daemon("--workers", "2", "--links-per-minute", "1000000"))
        self.random = random.Random(scale.SEED)
        self.compiled, self.crashes, self.links = [], {}, {}
        self.signature = self.daemon.compile(module_with(0), **CRASH)["crash"]["signature"]

    def compile(self, client, number):
        result = client.compile(module_with(number), **OPTIMISE)
        self.assertEqual(result.get("output", {}).get("text"), right_output(number), result)

    def miss(self, client, number):
        self.compile(client, number)
        self.compiled.append(number)

    def crash(self, client, number):
        result = client.compile(module_with(number), **CRASH)
        self.assertEqual(result.get("crash", {}).get("signature"), self.signature, result)
        self.crashes[result["crash"]["url"]] = result["crash"]

    def link(self, client, number):
        link = {"ir": module_with(number).decode()}
        client.send_json("/v1/links", link)
        status, made = client.reply()
        self.assertEqual(status, 201, made)
        self.links[made["url"]] = link

    def work(self, index, choices):
        """Until the daemon is killed."""
        with closing(Client(self.daemon.address)) as client:
            try:
                while True:
                    choices.choice([self.miss, self.miss, self.crash, self.link])(client, next(numbers))
                    self.answered[index] += 1
            except (ConnectionError, http.client.IncompleteRead):
                self.assertTrue(self.daemon_is_doomed)

    def await_answers(self, clients):
        """Two each, so that no request lives through two kills."""
        before = self.answered.copy()
        wait_until(lambda: any(client.done() for client in clients)
                   or all(now >= then + 2 for now, then in zip(self.answered, before)), "clients are served", 90)

    def live_one_life(self, victims):
        """Kills each of `victims` in turn, the last of which is the daemon."""
        self.answered, self.daemon_is_doomed = [0] * CLIENTS, False
        seen = []
        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(self.work, i, random.Random(self.random.random())) for i in range(CLIENTS)]
            try:
                for victim in victims:
                    self.await_answers(clients)
                    time.sleep(self.random.uniform(0, 0.05))
                    workers, jobs = workers_and_jobs(self.daemon.process.pid)
                    seen += workers + jobs
                    if victim != "daemon":
                        busy = [job for job in jobs if status_of(job, "State") == "R"]
                        candidates = workers if victim == "worker" else busy or jobs or workers
                        send_signal([self.random.choice(candidates)], signal.SIGKILL)
            finally:
                self.daemon_is_doomed = True
                self.daemon.kill()
        for client in clients:
            client.result()
        wait_until(lambda: all(status_of(pid, "State") in ("", "Z") for pid in seen), "no process is orphaned")

    def restart(self):
        self.daemon.address = "127.0.0.1:0"
        self.daemon.start()
        with closing(sqlite3.connect(f"file:{self.daemon.db}?mode=ro", uri=True)) as database:
            self.assertEqual(database.execute("PRAGMA integrity_check").fetchall(), [("ok",)])

    def test_a_kill_loses_nothing_that_was_acknowledged(self):
        plan = [VICTIMS[i % len(VICTIMS)] for i in range(KILLS - 1)]
        self.random.shuffle(plan)
        plan.append("daemon")
        counts = Counter(plan)
        while plan:
            life = plan.index("daemon") + 1
            self.live_one_life(plan[:life])
            del plan[:life]
            self.restart()

        self.assertTrue(self.links and self.crashes and self.compiled)
        with closing(Client(self.daemon.address)) as client:
            for url, link in self.links.items():
                self.assertEqual(client.get(url), (200, link))
            for url, crash in self.crashes.items():
                self.assertEqual(client.get(url)[1]["result"]["crash"], crash)
            for number in self.compiled:
                self.compile(client, number)
            self.assertEqual([group["signature"] for group in client.get("/v1/crashes")[1]["groups"]], [self.signature])
        scale.report(f"kills: {', '.join(f'{counts[victim]} {victim}s' for victim in VICTIMS)}; checked "
                     f"{len(self.compiled)} outputs, {len(self.links)} links and {len(self.crashes)} crash records")

    def test_stopped_workers_and_jobs_go_on(self):
        with closing(Client(self.daemon.address)) as client:
            self.miss(client, next(numbers))
            workers, jobs = workers_and_jobs(self.daemon.process.pid)
            ready = [job for job in jobs if status_of(job, "Seccomp") == "2"]
            send_signal(workers + ready, signal.SIGSTOP)
            for _ in range(4):  # more than there are spares
                self.miss(client, next(numbers))
        wait_until(lambda: "was stopped by a signal" in self.daemon.log_text(), "the log tells of it")
