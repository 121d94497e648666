"""Databases of this release, of older ones and of newer ones, and who may open one."""
import shutil
import sqlite3
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

from api.daemon_tools import refusal_at_start
from harness import BUILD, ROOT
from storage_tools import SAMPLES, StoringDaemon, content_of, copy_sample, is_within, sql

MIGRATIONS = sorted((ROOT / "schema/migrations").glob("*.sql"))
SCHEMA = "SELECT type, name, sql FROM sqlite_schema ORDER BY name"


class Format(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="irmill-test-")))
        self.db = self.folder / "irmill.db"

    def assert_refused(self, db, message):
        status, said = refusal_at_start(BUILD / "irmilld", db)
        self.assertEqual(status, 1, said)
        self.assertIn(message, said)

    def assert_gives(self, daemon, replies):
        for path, expected in replies.items():
            content = content_of(daemon.ask(path))
            self.assertTrue(is_within(expected, content), f"{path}: {content}")

    def test_every_sample_reads_back_whole(self):
        self.assertTrue((SAMPLES / f"format-{len(MIGRATIONS)}.db").exists(), "run make_sample.py for the new schema")
        for sample in SAMPLES.glob("*.db"):
            db = self.folder / f"a ?#%41 café {sample.name}"
            replies = copy_sample(db, sample.stem)
            with self.subTest(sample.name), StoringDaemon(db) as daemon:
                self.assert_gives(daemon, replies)

    def test_each_older_schema_is_migrated_with_its_rows(self):
        replies = copy_sample(self.db)
        with StoringDaemon(self.folder / "new.db") as newest:
            schema = sql(newest.db, SCHEMA)
        rows = {"/results/": ["result_blobs", "results"], "/crashes": ["crash_inputs", "crash_groups", "crash_records"],
                "/links/": ["links"]}
        for version in range(1, len(MIGRATIONS)):
            old, kinds = self.folder / f"{version}.db", list(rows)[:version]
            with closing(sqlite3.connect(old)) as db:
                db.executescript("".join(step.read_text() for step in MIGRATIONS[:version]))
                db.executescript(f"PRAGMA application_id = {0x49524D4C}; PRAGMA user_version = {version}")
                db.execute("ATTACH ? AS sample", [str(self.db)])
                for table in (table for kind in kinds for table in rows[kind]):
                    db.executescript(f"INSERT INTO {table} SELECT * FROM sample.{table}")
                if "/crashes" in kinds:
                    db.executescript("REPLACE INTO crash_groups SELECT * FROM sample.crash_groups")
            with self.subTest(version), StoringDaemon(old) as daemon:
                self.assert_gives(daemon, {path: replies[path] for path in replies if any(k in path for k in kinds)})
                self.assertEqual(daemon.add_link("new").status, 201)
                self.assertEqual((sql(old, SCHEMA), sql(old, "PRAGMA user_version")), (schema, [(len(MIGRATIONS),)]))

    def test_a_newer_database_is_left_untouched_with_its_wal(self):
        copy_sample(self.db)
        newer = self.folder / "newer"
        newer.mkdir()
        with closing(sqlite3.connect(self.db)) as db:
            db.executescript(
                "PRAGMA user_version = 1000; CREATE TABLE later (x); PRAGMA writable_schema = ON;"
                "UPDATE sqlite_schema SET sql = sql || ' WITH FUTURE SYNTAX' WHERE name = 'later'"
            )
            files = [Path(shutil.copy(f"{self.db}{suffix}", newer)) for suffix in ("", "-wal")]
        before = [file.read_bytes() for file in files]
        self.assertTrue(all(before))
        self.assert_refused(files[0], "newer irmill")
        self.assertEqual([file.read_bytes() for file in files], before)

    def test_a_link_to_a_file_that_is_yet_to_be_made_shares_its_lock(self):
        alias = self.folder / "alias.db"
        alias.symlink_to(self.db)
        with StoringDaemon(alias):
            self.assert_refused(self.db, "another irmilld")

    def test_a_folder_is_no_database(self):
        self.assert_refused(self.folder, "it is not a file")
