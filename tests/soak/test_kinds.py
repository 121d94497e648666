"""Every kind of job at once, while jobs and warm workers are killed. Each answer must be that of a quiet daemon."""
import base64
import itertools
import os
import random
import signal
import threading
import time
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import scale
from harness import BUILD, INPUTS, ROOT, Daemon, stock
from soak_tools import X86, Client, status_of, workers_and_jobs

KILLS = scale.scaled(6, 100)
CLIENTS = 4


def text_of(path):
    return (ROOT / path).read_text()


def kinds_of_job():
    plugin = {"p.so": {"base64": base64.b64encode((BUILD / "examples/libShifts.so").read_bytes()).decode()}}
    program = stock("clang-22", "-O2", "-w", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "-",
                    INPUTS / "split.c").decode()
    wrong, kernel, o2 = text_of("examples/wrong-code.ll"), text_of("examples/saxpy.amdgpu.ll"), "default<O2>"
    return {
        "plugin": {"ir": text_of("examples/plugin/scale.ll"), "passes": "sroa,shifts", "files": plugin,
                   "plugins": ["p.so"]},
        "linked": {"ir": "@a = global i8 0", "files": {"b.ll": {"text": "@b = global i8 1"}}, "with": ["b.ll"]},
        "run": {"ir": wrong, "action": "run"},
        "check": {"ir": wrong, "action": "check", "passes": o2},
        "machine code": {"ir": wrong, "action": "check", "passes": "sroa", "emit": "obj"},
        "split": {"ir": program, "passes": o2, "emit": "obj", "split": True},
        "clang": {"ir": wrong, "cc1": ["-triple", X86, "-O2"], "emit": "obj"},
        "fatbin": {"ir": kernel, "passes": o2, "emit": "fatbin", "cpu": "gfx90a,gfx942", "retarget": True},
    }


def essence_of(result):
    return result.get("status", result), result.get("output", {}).get("sha256"), result.get("reports")


class Kinds(unittest.TestCase):
    def ask(self, client, request):
        client.send_json("/v1/compile", {**request, "cache": "bypass"})
        return client.reply()[1]

    def work(self, first):
        """A job that is killed twice is lost, which a client is told, and may then send again."""
        counts = Counter()
        with closing(Client(self.daemon.address)) as client:
            for turn, kind in enumerate(itertools.islice(itertools.cycle(self.kinds), first, 100000)):
                if self.is_over.is_set() and turn >= 2:
                    break
                result = self.ask(client, self.kinds[kind])
                is_lost = result.get("error", {}).get("code") == "job_lost"
                if not is_lost:
                    self.assertEqual(essence_of(result), self.expected[kind], kind)
                counts["lost" if is_lost else kind] += 1
        return counts

    def test_a_kill_changes_no_answer(self):
        self.daemon = self.enterContext(Daemon("--workers", "3", "--prime", "none"))
        self.kinds, self.is_over, choices = kinds_of_job(), threading.Event(), random.Random(scale.SEED)
        with closing(Client(self.daemon.address)) as client:
            self.expected = {kind: essence_of(self.ask(client, request)) for kind, request in self.kinds.items()}
        self.assertEqual({kind: essence[0] for kind, essence in self.expected.items()}, dict.fromkeys(self.kinds, "ok"))
        with ThreadPoolExecutor(CLIENTS) as pool:
            clients = [pool.submit(self.work, 2 * number) for number in range(CLIENTS)]
            try:
                for kill in range(KILLS):
                    time.sleep(choices.uniform(0.3, 0.7))
                    workers, jobs = workers_and_jobs(self.daemon.process.pid)
                    busy = [job for job in jobs if status_of(job, "State") == "R"]
                    with suppress(ProcessLookupError, IndexError):
                        os.kill(choices.choice(busy if busy and kill % 5 else workers), signal.SIGKILL)
            finally:
                self.is_over.set()
        counts = sum((client.result() for client in clients), Counter())
        self.assertLessEqual(counts["lost"], KILLS)
        scale.report(f"kinds: {KILLS} kills; {', '.join(f'{count} {kind}' for kind, count in counts.items())}")
