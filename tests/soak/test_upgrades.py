"""A worker or a device library is replaced under a running daemon."""
import random
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import scale
from harness import VERSIONS, Daemon, stock, wait_until
from soak_tools import NEWEST, OPTIMISE, Client, module_with, numbers, right_output, workers_and_jobs

MODULE = module_with(1)


class Upgrades(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(TemporaryDirectory(prefix="irmill-test-")))
        self.library = self.folder / "libdevice.10.bc"
        self.library.write_bytes(self.library_giving(0))
        self.install(NEWEST)
        self.daemon = self.enterContext(
            Daemon("--worker-dir", self.folder, "--libdevice-dir", self.folder, "--workers", "2"))
        self.client = self.connect()

    def connect(self):
        return self.enterContext(closing(Client(self.daemon.address)))

    def install(self, program):
        """By renaming, as a package manager does."""
        (self.folder / "new").symlink_to(program)
        (self.folder / "new").rename(self.folder / NEWEST.name)

    def program(self, name, content):
        path = self.folder / name
        path.write_bytes(content)
        path.chmod(0o700)
        return path

    def another_build(self):
        build_id = bytes.fromhex(self.client.get("/v1/info")[1]["toolchains"][0]["build_id"])
        return self.program("other", NEWEST.read_bytes().replace(build_id, build_id[::-1]))

    @staticmethod
    def library_giving(value):
        return stock(f"opt-{VERSIONS[-1]}", stdin=b"define i32 @__nv_value() {\n ret i32 %d\n}\n" % value)

    def keep_compiling(self, client, done):
        while not done.is_set():
            number = next(numbers)
            result = client.compile(module_with(number), **OPTIMISE)
            self.assertEqual(result.get("output", {}).get("text"), right_output(number), result)

    def test_each_build_answers_under_its_own_keys(self):
        builds, keys, done = [NEWEST, self.another_build()], {}, threading.Event()
        with ThreadPoolExecutor() as pool:
            others = [pool.submit(self.keep_compiling, self.connect(), done) for _ in range(2)]
            try:
                for turn in range(scale.scaled(4, 100)):
                    build = builds[turn % 2]
                    self.install(build)
                    result = self.client.compile(MODULE)
                    self.assertEqual(result["cached"], build in keys)
                    self.assertEqual(result["key"], keys.setdefault(build, result["key"]))
            finally:
                done.set()
        for other in others:
            other.result()
        self.assertEqual(len(set(keys.values())), 2)
        wait_until(lambda: len(workers_and_jobs(self.daemon.process.pid)[0]) <= 2, "the old programs have ended")

    def test_a_broken_replacement_gives_no_hit_of_the_old_one(self):
        self.client.compile(MODULE)
        self.install(self.program("broken", b"half a file"))
        self.assertIn("replaced by one that does not start", self.client.compile(MODULE)["error"]["message"])
        self.install(NEWEST)
        wait_until(lambda: self.client.compile(MODULE).get("cached"), "the worker is back")

    def test_a_slow_start_holds_up_only_those_who_need_the_worker(self):
        url = self.client.compile(MODULE)["url"]
        began, gate = self.folder / "began", self.folder / "gate"
        script = f"#!/bin/sh\n: >'{began}'\nuntil [ -e '{gate}' ]; do sleep 0.05; done\nexec '{NEWEST}'\n"
        self.install(self.program("slow", script.encode()))
        waiting = [self.connect() for _ in range(32)]
        for client in waiting:
            client.send_compile(MODULE)
        wait_until(began.exists, "the new program has begun")
        for path in ["/healthz", url] * 8:
            self.assertEqual(self.connect().get(path)[0], 200)
        gate.touch()
        self.assertEqual({client.reply()[0] for client in waiting}, {200})

    def test_a_library_that_is_rewritten_in_place(self):
        module = b"declare i32 @__nv_value()\ndefine i32 @f() {\n %v = call i32 @__nv_value()\n ret i32 %v\n}\n"
        fields = {"link": "libdevice", "triple": "nvptx64-nvidia-cuda", "passes": "default<O2>"}
        libraries = {value: self.library_giving(value) for value in (101, 102, 103)}
        for value in random.Random(scale.SEED).choices(list(libraries), k=scale.scaled(100, 5000)):
            with self.library.open("r+b") as file:
                file.write(libraries[value])
                file.truncate()
            self.assertIn(f"ret i32 {value}\n", self.client.compile(module, **fields)["output"]["text"])
