"""What cannot be made again survives damage to the pages of cached results."""
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import BUILD, clean_environment, wait_until
from storage_tools import StoringDaemon, content_of, copy_sample, is_within, returning, sql


class Repair(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="irmill-test-")))
        self.db = self.folder / "la base.db"

    def irmilld(self, *flags):
        done = subprocess.run([BUILD / "irmilld", "--db", self.db, *flags], capture_output=True, text=True,
                              env=clean_environment(), timeout=60)
        return done.returncode, done.stderr

    def spoil_root_of(self, table):
        [(page,)] = sql(self.db, "SELECT rootpage FROM sqlite_schema WHERE name = ?", table)
        [(size,)] = sql(self.db, "PRAGMA page_size")
        with self.db.open("r+b") as file:
            file.seek((page - 1) * size)
            file.write(b"\xff" * size)

    def fill(self):
        with StoringDaemon(self.db) as daemon:
            daemon.compile(returning(1))
            paths = [daemon.add_link("; a link").json["url"], daemon.add_crash("a crash")["url"], "/v1/crashes"]
            return {path: daemon.ask(path).json for path in paths}

    def assert_sound(self, db, kept):
        self.assertEqual(sql(db, "PRAGMA integrity_check"), [("ok",)])
        with StoringDaemon(db) as daemon:
            for path, content in kept.items():
                self.assertTrue(is_within(content, content_of(daemon.ask(path))), path)
            self.assertEqual(daemon.compile(returning(2))["status"], "ok")
            daemon.settle()
            self.assertEqual(daemon.ask("/v1/stats").json["database"], {"writable": True, "damaged": False})
        self.assertEqual(sql(db, "SELECT entries FROM result_totals"), sql(db, "SELECT count(*) FROM results"))
        self.assertEqual(sql(db, "SELECT records FROM crash_totals"), sql(db, "SELECT count(*) FROM crash_records"))

    def test_damage_is_shown_and_a_backup_and_a_repair_get_past_it(self):
        kept = self.fill()
        self.spoil_root_of("result_blobs")
        with StoringDaemon(self.db) as daemon:
            daemon.compile(returning(3))
            wait_until(lambda: daemon.metric("irmill_cache_write_failures_total"), "a write has failed")
            link = daemon.add_link("; a later link").json["url"]
            kept[link] = daemon.ask(link).json
            self.assertFalse(daemon.is_writable())
            self.assertEqual(daemon.metric("irmill_database_damaged"), 1)
            self.assertIn(b"is damaged, and writes fail; irmilld --repair", daemon.client("stats").stdout)
            self.assertEqual(daemon.log_text().count("--repair"), 1)

            status, said = self.irmilld("--backup", self.folder / "copy")
            self.assertEqual(status, 0, said)
            self.assertIn("all share links, all crash records and the readable cached results", said)
            self.assertIn("stop the daemon first", self.irmilld("--repair")[1])
        damaged = self.db.read_bytes()
        self.assertEqual(self.irmilld("--repair")[0], 0)
        self.assertEqual([path.read_bytes() for path in self.folder.glob("*.damaged-*[0-9]")], [damaged])
        for db in self.db, self.folder / "copy":
            self.assert_sound(db, kept)

    def test_a_damaged_index_costs_nothing(self):
        kept = self.fill()
        self.spoil_root_of("results_by_use")
        status, said = self.irmilld("--repair")
        self.assertEqual((status, "readable" in said), (0, False), said)
        with StoringDaemon(self.db) as daemon:
            self.assertTrue(daemon.compile(returning(1))["cached"])
        self.assert_sound(self.db, kept)

    def test_a_loss_of_links_has_an_exit_status_of_its_own(self):
        kept = {path: content for path, content in self.fill().items() if "crashes/" in path}
        self.spoil_root_of("links")
        self.spoil_root_of("crash_groups")
        status, said = self.irmilld("--repair")
        self.assertEqual((status, "the readable share links" in said), (3, True), said)
        self.assert_sound(self.db, kept)

    def fill_with_files(self):
        """The ids of two links and two crash records, each with a file of its own."""
        with StoringDaemon(self.db) as daemon:
            def post(path, name, **fields):
                request = {"ir": f"; {name}", "files": {"lib.ll": {"text": f"; of {name}"}}, **fields}
                return daemon.ask(path, json.dumps(request).encode(), Content_Type="application/json").json

            return ([post("/v1/links", name)["id"] for name in "ab"],
                    [post("/v1/compile", name, passes="trigger-crash-module")["crash"]["id"] for name in "ab"])

    def test_a_sound_database_with_files_is_not_called_damaged(self):
        self.fill_with_files()
        self.assertEqual(self.irmilld("--backup", self.folder / "copy"), (0, ""))

    def test_a_repair_names_and_drops_what_is_damaged_within_its_rows(self):
        links, crashes = self.fill_with_files()
        sound, link, crash = self.db.read_bytes(), f"/v1/links/{links[0]}", f"/v1/crashes/{crashes[0]}/bundle"
        file_of_crash = "crash_inputs WHERE sha256 = (SELECT sha256 FROM crash_files WHERE serial = 1)"
        for number, (path, damage) in enumerate((
            (link, "UPDATE links SET body = zeroblob(length(body)) WHERE rowid = 1"),
            (link, "UPDATE link_contents SET content = zeroblob(length(content)) WHERE rowid = 1"),
            (crash, "UPDATE crash_records SET summary = zeroblob(length(summary)) WHERE serial = 1"),
            (crash, "UPDATE crash_inputs SET module = zeroblob(length(module)) WHERE rowid = 1"),
            (crash, f"DELETE FROM {file_of_crash}"),
        )):
            with self.subTest(damage):
                self.db = self.folder / f"{number}.db"
                self.db.write_bytes(sound)
                sql(self.db, damage)
                with StoringDaemon(self.db) as daemon:
                    self.assertIn("is damaged", daemon.ask(path).json["error"]["message"])
                    self.assertEqual(daemon.ask("/v1/stats").json["database"], {"writable": True, "damaged": True})
                named = f"the share link {links[0]}" if path == link else f"the crash record {crashes[0]}"
                for flags in ("--backup", self.folder / f"{number}.copy"), ("--repair",):
                    status, said = self.irmilld(*flags)
                    self.assertEqual((status, said.count("is left out"), named in said), (3, 1, True), said)
                self.assertEqual(self.irmilld("--backup", self.folder / f"{number}.later"), (0, ""))
                with StoringDaemon(self.db) as daemon:
                    paths = [f"/v1/links/{each}" for each in links] + [f"/v1/crashes/{each}/input" for each in crashes]
                    self.assertEqual([daemon.ask(each).status for each in paths],
                                     [404, 200, 200, 200] if path == link else [200, 200, 404, 200])

    def test_a_file_that_has_lost_its_owner_is_a_loss(self):
        self.fill_with_files()
        sound = self.db.read_bytes()
        for table, trigger in ("link_files", "link_file_removed"), ("crash_files", "crash_file_removed"):
            self.db = self.folder / f"{table}.db"
            self.db.write_bytes(sound)
            sql(self.db, f"DROP TRIGGER {trigger}")
            sql(self.db, f"DELETE FROM {table} WHERE sha256 = (SELECT min(sha256) FROM {table})")
            self.assertEqual(self.irmilld("--repair")[0], 3, table)

    def test_the_first_releases_format_is_repaired_too(self):
        kept = {path: content for path, content in copy_sample(self.db).items() if "/results/" not in path}
        self.spoil_root_of("results")
        self.assertEqual(self.irmilld("--repair")[0], 0)
        self.assert_sound(self.db, kept)

    def test_no_loss_passes_in_silence_and_no_copy_is_unsound(self):
        with StoringDaemon(self.db) as daemon:
            for length in [100] * 40 + [9000]:
                daemon.add_link(os.urandom(length).hex())
            daemon.add_crash(os.urandom(9000).hex())
        sound, [(size,)] = self.db.read_bytes(), sql(self.db, "PRAGMA page_size")
        precious = "SELECT * FROM links", "SELECT * FROM crash_records", "SELECT * FROM crash_inputs"
        expected, statuses = [sql(self.db, query) for query in precious], set()
        for end in range(3 * size, len(sound) + 1, size):
            db, copy = self.folder / f"{end}.db", self.folder / f"{end}.copy"
            db.write_bytes(sound[:end - 512] + bytes(512) + sound[end:])
            self.db = db
            status, said = self.irmilld("--backup", copy)
            statuses.add(status)
            if status != 1:
                self.assertEqual(sql(copy, "PRAGMA integrity_check"), [("ok",)], end)
            if status == 0:
                self.assertTrue([sql(copy, query) for query in precious] == expected, (end, said))
        self.assertLessEqual({0, 3}, statuses)

    def test_a_file_that_has_lost_its_last_page(self):
        kept = self.fill()
        with StoringDaemon(self.db) as daemon:
            daemon.compile(f'@noise = global [60000 x i8] c"{os.urandom(30000).hex()}"')
        os.truncate(self.db, self.db.stat().st_size - 4096)
        with StoringDaemon(self.db) as daemon:
            self.assertEqual({path: daemon.ask(path).json for path in kept}, kept)
        self.assertEqual(self.irmilld("--repair")[0], 0)
        self.assert_sound(self.db, kept)
