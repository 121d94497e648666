"""A flipped byte anywhere in the file may lose something, but never gives a wrong answer or ends the daemon."""
import collections
import random
import sqlite3
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

from api.daemon_tools import refusal_at_start
from harness import BUILD
from soak.scale import SEED, report, scaled
from storage_tools import StoringDaemon, content_of, copy_sample, is_within, returning, sql

# These bytes of the header say what the file is, so with one of them changed it may be another's.
IDENTITY = {*range(24), *range(60, 64), *range(68, 72)}
PAGE_SIZE = 4096


class Damage(unittest.TestCase):
    def setUp(self):
        self.renew()

    def renew(self):
        self.db = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="irmill-test-")), "irmill.db")
        self.replies = copy_sample(self.db)
        del self.replies["/v1/crashes"]  # counts, which have no checksum

    def flip(self, offset, bits):
        data = bytearray(self.db.read_bytes())
        data[offset] ^= bits
        self.db.write_bytes(data)

    def lost_paths(self, daemon):
        lost = []
        for path, expected in self.replies.items():
            reply = daemon.ask(path)
            if reply.status in (404, 503):
                lost.append(path)
            else:
                self.assertTrue(is_within(expected, content_of(reply)), f"{path} is wrong: {reply.body}")
        return lost

    def survives(self):
        """Returns what the damage cost."""
        with StoringDaemon(self.db) as daemon:
            lost = self.lost_paths(daemon)
            self.assertTrue(daemon.compile(returning(7))["output"]["text"].endswith(returning(7)))
            self.assertIn(daemon.ask("/v1/crashes").status, (200, 503))
            link = daemon.add_link("; the first café")
            if link.status == 201:
                self.assertEqual(daemon.ask(link.json["url"]).json, {"ir": "; the first café"})
            daemon.add_crash("new")
            daemon.settle()
            self.lost_paths(daemon)
            return "stopped writes" if not daemon.is_writable() else "lost something" if lost else "lost nothing"

    def test_a_byte_anywhere(self):
        data, chooser, costs = self.db.read_bytes(), random.Random(SEED), collections.Counter()
        used = [at for at, byte in enumerate(data) if (byte or at % PAGE_SIZE < 12) and at not in IDENTITY]
        page_headers = [at for at in used if at % PAGE_SIZE < 12]
        for offset in chooser.sample(used, scaled(6, 300)) + chooser.sample(page_headers, scaled(3, 100)):
            bits = chooser.randrange(1, 256)
            with self.subTest(offset=offset, bits=bits):
                self.renew()
                self.flip(offset, bits)
                costs[self.survives()] += 1
        report(f"storage: {costs.total()} flipped bytes: {dict(costs)}")

    def test_a_byte_in_each_stored_blob(self):
        for table, column in ("result_blobs", "output"), ("crash_records", "summary"), ("links", "body"):
            for (blob,) in sql(self.db, f"SELECT DISTINCT {column} FROM {table}"):
                damaged = blob[:-1] + bytes([blob[-1] ^ 1])
                sql(self.db, f"UPDATE {table} SET {column} = ? WHERE {column} = ?", damaged, blob)
        with StoringDaemon(self.db) as daemon:
            self.assertEqual(self.lost_paths(daemon), list(self.replies))

    def test_an_index_that_leads_to_another_row(self):
        """Row 2 becomes row 3 in each index of ids, where the row's number is the byte after the id."""
        with StoringDaemon(self.db) as daemon:
            daemon.add_link("third")
            daemon.add_crash("third")
        for table in "links", "crash_records":
            [(name,)] = sql(self.db, f"SELECT id FROM {table} WHERE rowid = 2")
            [(page,)] = sql(self.db, "SELECT rootpage FROM sqlite_schema WHERE name = ?", f"sqlite_autoindex_{table}_1")
            self.flip(self.db.read_bytes().index(name.encode() + b"\2", (page - 1) * PAGE_SIZE) + len(name), 1)
        with StoringDaemon(self.db) as daemon:
            self.assertEqual(len(self.lost_paths(daemon)), 3)

    def test_a_damaged_link_is_not_handed_out_again(self):
        for column in "id", "sha256":
            self.renew()
            [(text,)] = sql(self.db, f"SELECT {column} FROM links WHERE rowid = 1")
            [(page,)] = sql(self.db, "SELECT rootpage FROM sqlite_schema WHERE name = 'links'")
            self.flip(self.db.read_bytes().index(text.encode(), (page - 1) * PAGE_SIZE), 1)
            self.assertEqual(self.survives(), "lost something")

    def test_wrong_totals_neither_drop_crash_records_nor_end_caching(self):
        with closing(sqlite3.connect(self.db)) as db:
            db.executescript("UPDATE crash_totals SET records = 30000; UPDATE result_totals SET bytes = 1 << 39")
        with StoringDaemon(self.db, "--hot-cache-size", "0") as daemon:
            for number in range(2):
                daemon.compile(returning(number))
                daemon.settle()
            self.assertTrue(daemon.compile(returning(1))["cached"])
            self.assertEqual([path for path in self.lost_paths(daemon) if "/results/" not in path], [])

    def test_a_schema_that_cannot_be_read(self):
        self.flip(self.db.read_bytes().index(b"CREATE TABLE links"), 1)
        self.assertEqual(self.survives(), "stopped writes")

    def test_a_file_that_may_be_anothers_is_refused_and_left_alone(self):
        for offset in 0, 16, 62, 70:
            self.renew()
            self.flip(offset, 1)
            before = self.db.read_bytes()
            self.assertEqual((refusal_at_start(BUILD / "irmilld", self.db)[0], self.db.read_bytes()), (1, before))
