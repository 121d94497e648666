"""irmilld --backup, and restoring what it wrote."""
import contextlib
import resource
import shutil
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import BUILD, Daemon, DaemonTest, clean_environment, wait_until


def module(number):
    return f"define i32 @f() {{\n  ret i32 {number}\n}}\n"


def back_up(database, copy, **options):
    command = [BUILD / "irmilld", "--db", database, "--backup", copy]
    return subprocess.run(command, capture_output=True, text=True, env=clean_environment(), timeout=60, **options)


class BackupTest(DaemonTest):
    def keep_writing(self, done):
        for number in range(1000, 20000):
            self.assertEqual(self.daemon.compile(module(number))["status"], "ok")
            if done.is_set():
                return

    def test_a_backup_taken_under_load_restores(self):
        outputs = [self.daemon.output(module(number)) for number in range(10)]
        link = self.daemon.post_json("/v1/links", {"ir": module(0)}).json["url"]
        crash = self.daemon.compile(module(0), passes="trigger-crash-module")["crash"]["id"]
        wait_until(lambda: not self.daemon.metric("irmill_cache_unwritten"), "all is written")

        folder, done = self.scratch(), threading.Event()
        with ThreadPoolExecutor() as pool:
            load = pool.submit(self.keep_writing, done)
            try:
                for turn in range(1, 4):
                    wait_until(lambda: self.daemon.metric("irmill_cache_entries") > 10 + 5 * turn, "more is written")
                    copy = folder / f"file:café 'no. {turn}'.db"
                    made = back_up(self.daemon.db, copy.name, cwd=folder)
                    self.assertEqual((made.returncode, made.stderr), (0, ""))
            finally:
                done.set()
            load.result()
        self.assertEqual([file.stat().st_mode & 0o777 for file in folder.iterdir()], [0o600] * 3)
        self.assertEqual(self.daemon.metric("irmill_cache_write_failures_total"), 0)

        with Daemon() as restored:
            restored.stop()
            shutil.copy(copy, restored.db)
            with contextlib.closing(sqlite3.connect(restored.db)) as database:
                self.assertEqual(database.execute("PRAGMA integrity_check").fetchall(), [("ok",)])
                self.assertEqual(database.execute("PRAGMA auto_vacuum").fetchall(), [(2,)], "it can still shrink")
            restored.start()
            self.assertEqual([restored.output(module(number)) for number in range(10)], outputs)
            self.assertEqual(restored.metric("irmill_jobs_total"), 0)
            self.assertGreater(restored.metric("irmill_cache_entries"), 25)
            self.assertEqual(restored.request(link).body, self.daemon.request(link).body)
            self.assertEqual(restored.request(f"/v1/crashes/{crash}/bundle").status, 200)

    def test_a_failure_names_its_cause_and_leaves_nothing(self):
        folder = self.scratch()
        notes, copy = folder / "notes", folder / "copy"
        notes.write_text("This is no database. " * 100)
        full_disk = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192))}
        for database, target, options, cause in (
            (self.daemon.db, notes, {}, "that file exists"),
            (self.daemon.db, self.daemon.db, {}, "that file exists"),
            (self.daemon.db, folder / "absent/copy", {}, "cannot create a file there"),
            (self.daemon.db, copy, full_disk, "disk"),
            (folder / "absent.db", copy, {}, "cannot find the database"),
            (notes, copy, {}, "not a database"),
        ):
            with self.subTest(cause):
                made = back_up(database, target, **options)
                self.assertEqual(made.returncode, 1)
                self.assertIn(cause, made.stderr)
                self.assertEqual(list(folder.iterdir()), [notes])
        self.assertEqual(notes.read_text(), "This is no database. " * 100)
