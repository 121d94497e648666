"""A disk that is full, read-only, failing or cut from its power: compiling goes on, and no promise is broken."""
import ctypes
import errno
import itertools
import mmap
import os
import random
import shlex
import sqlite3
import subprocess
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

from api.daemon_tools import refusal_at_start
from harness import BUILD
from soak.scale import SEED, report, scaled
from storage_tools import StoringDaemon, content_of, copy_sample, is_within, returning, sql

FOR_EVER = 1 << 62
numbers = itertools.count()


class Controls(ctypes.Structure):
    """As in faulty_disk.c."""

    _fields_ = [(name, ctypes.c_int64) for name in "calls syncs first_failing last_failing error keeps_synced".split()]

    def fail(self, nth=1, count=FOR_EVER, error=errno.ENOSPC):
        self.last_failing = 0
        self.error, self.first_failing = error, self.calls + nth
        self.last_failing = self.first_failing + count - 1

    def mend(self):
        self.last_failing = 0


class StorageTest(unittest.TestCase):
    def setUp(self):
        self.folder = self.scratch()
        self.db = self.folder / "irmill.db"
        self.promised = {}

    def scratch(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory(prefix="irmill-test-")))

    def work(self, daemon):
        """Stores one thing of each kind. Returns whether the link and the crash record were acknowledged."""
        number = next(numbers)
        link, crash = daemon.add_link(f"link {number}"), daemon.add_crash(number)
        if link.status == 201:
            self.promised[link.json["url"]] = {"ir": f"link {number}"}
        else:
            self.assertEqual((link.status, link.json["error"]["code"]), (503, "storage_failed"))
        if "url" in crash:
            self.promised[crash["url"] + "/input"] = f"; {number}\n".encode().hex()
        for cached in False, True:
            result = daemon.compile(returning(number))
            self.assertEqual((result["cached"], result["output"]["text"].endswith(returning(number))), (cached, True))
        daemon.settle()
        return link.status == 201, "url" in crash

    def assert_promises_hold(self, daemon):
        for path, expected in self.promised.items():
            self.assertTrue(is_within(expected, content_of(daemon.ask(path))), path)

    def assert_refuses_only_links(self, daemon):
        self.assertEqual((self.work(daemon), daemon.is_writable()), ((False, False), False))
        self.assertEqual((daemon.ask("/healthz").status, daemon.metric("irmill_cache_damaged_total")), (200, 0))
        self.assertIn("warning: cannot write to the", daemon.log_text())
        self.assert_promises_hold(daemon)

    def assert_recovers(self, daemon):
        self.promised.pop("/v1/crashes", None)
        self.assertEqual((self.work(daemon), daemon.is_writable()), ((True, True), True))
        self.assert_promises_hold(daemon)
        self.assertEqual(sql(daemon.db, "PRAGMA integrity_check"), [("ok",)])


class FaultyDisk(StorageTest):
    @classmethod
    def setUpClass(cls):
        cls.shim = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="irmill-test-")), "faulty_disk.so")
        source = Path(__file__).with_name("faulty_disk.c")
        flags = "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"
        subprocess.run(["cc", *flags, source, "-o", cls.shim], check=True)

    def setUp(self):
        super().setUp()
        self.controls = self.folder / "controls"
        self.controls.write_bytes(bytes(Controls()))
        with self.controls.open("r+b") as file:
            self.disk = Controls.from_buffer(mmap.mmap(file.fileno(), 0))

    def start(self, db=None):
        sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        environment = {"LD_PRELOAD": str(self.shim), "FAULTY_DISK": str(self.controls), "ASAN_OPTIONS": sanitizer}
        return StoringDaemon(db or self.db, environment=environment)

    def test_a_disk_that_fills_up(self):
        with self.start() as daemon:
            self.work(daemon)
            self.disk.fail()
            self.assert_refuses_only_links(daemon)
            self.assertIn("disk is full", daemon.log_text())
            self.assertEqual((daemon.ask("/v1/crashes").status, daemon.is_writable()), (200, False))
            daemon.stop()
            daemon.start()
            self.assertEqual(self.work(daemon), (False, False))
            self.disk.mend()
            self.assert_recovers(daemon)

    def test_a_disk_that_is_full_at_start_up(self):
        self.promised = copy_sample(self.db)
        self.disk.fail()
        with self.start() as daemon:
            self.assert_refuses_only_links(daemon)
            self.disk.mend()
            self.assert_recovers(daemon)

    def test_the_nth_write_fails(self):
        """Alone with EIO, or with all later ones with ENOSPC, until a round of work has no Nth write."""
        outcomes, stride = set(), scaled(5, 1)
        with self.start() as daemon:
            for count, error in (1, errno.EIO), (FOR_EVER, errno.ENOSPC):
                for nth in itertools.count(1 + random.Random(SEED + error).randrange(stride), stride):
                    self.disk.fail(nth, count, error)
                    outcomes.add(self.work(daemon))
                    self.disk.mend()
                    if self.disk.calls < self.disk.first_failing:
                        break
                self.assert_recovers(daemon)
            daemon.kill()
            daemon.start()
            self.assert_recovers(daemon)
        self.assertEqual(len(outcomes), 4)
        report(f"storage: each of the {nth - 1} writes and syncs of a link, a crash record and a result failed")

    def test_the_nth_write_of_a_first_start_or_of_a_stop_fails(self):
        with self.start() as daemon:
            starting = self.disk.calls
            self.work(daemon)
            working = self.disk.calls
        stopping = self.disk.calls - working
        chooser = random.Random(SEED)
        for nth in chooser.sample(range(1, starting + 1), scaled(2, starting)):
            self.promised = {}
            self.disk.fail(nth)
            with self.subTest(start=nth), self.start(self.scratch() / "irmill.db") as daemon:
                self.disk.mend()
                self.assert_recovers(daemon)
                self.disk.fail(1 + nth % stopping)
                daemon.stop()
                self.disk.mend()
                daemon.start()
                self.assert_recovers(daemon)
        report(f"storage: a first start makes {starting} writes and syncs, and a stop {stopping}")

    def test_what_was_acknowledged_survives_a_power_cut(self):
        self.disk.keeps_synced = True
        with self.start() as daemon:
            self.work(daemon)
            for promise in "link", "crash":
                syncs = self.disk.syncs
                daemon.compile(returning(next(numbers)))
                daemon.settle()
                self.assertEqual(self.disk.syncs, syncs, "a result costs no sync")
                url = daemon.add_link("last").json["url"] if promise == "link" else daemon.add_crash("last")["url"]
                self.assertEqual(self.disk.syncs, syncs + 1)
                self.promised[url] = daemon.ask(url).json
            daemon.kill()
        after = self.scratch()
        for name in "irmill.db", "irmill.db-wal":
            (self.folder / f"{name}.synced").rename(after / name)
        with self.start(after / "irmill.db") as daemon:
            self.assert_recovers(daemon)


class ReadOnly(StorageTest):
    def setUp(self):
        super().setUp()
        self.program = BUILD / "irmilld"
        if os.geteuid() == 0:
            # Without this capability root too must heed a file's mode.
            command = "setpriv --bounding-set=-dac_override --inh-caps=-dac_override"
            script = self.scratch() / "irmilld"
            script.write_text(f'#!/bin/sh\nexec {command} {shlex.quote(str(self.program))} "$@"\n')
            script.chmod(0o700)
            self.program = script

    def check_while_protected(self, *paths, db=None):
        for path in paths:
            path.chmod(0o500)
        with StoringDaemon(db or self.db, program=self.program) as daemon:
            self.assert_refuses_only_links(daemon)
            for path in paths:
                path.chmod(0o700)
            self.assert_recovers(daemon)

    def test_a_folder_without_a_database(self):
        self.check_while_protected(self.folder, db=self.folder / "below/irmill.db")

    def test_a_folder_with_a_database(self):
        self.promised = copy_sample(self.db)
        self.check_while_protected(self.folder, self.db)

    def test_only_the_file(self):
        self.promised = copy_sample(self.db)
        self.check_while_protected(self.db)

    def test_a_newer_database_is_still_refused(self):
        copy_sample(self.db)
        sql(self.db, "PRAGMA user_version = 1000")
        self.folder.chmod(0o500)
        self.assertIn("newer irmill", refusal_at_start(self.program, self.db)[1])

    def test_a_database_that_stays_locked_does_not_keep_the_daemon_from_stopping(self):
        with StoringDaemon(self.db) as daemon, closing(sqlite3.connect(self.db)) as db:
            self.work(daemon)
            db.execute("BEGIN IMMEDIATE")
            self.assertEqual([daemon.compile(b"")["cached"] for _ in range(2)], [False, True])
            daemon.stop()
