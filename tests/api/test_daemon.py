"""Starting: settings, addresses and the database's guards."""
import re
import socket
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

from daemon_tools import new_module, refusal_at_start
from harness import BUILD, Daemon, DaemonTest, curl


class Starting(DaemonTest):
    def assert_does_not_start(self, status, message, *flags, db=None):
        outcome = refusal_at_start(BUILD / "irmilld", db or self.scratch() / "db", *flags)
        self.assertEqual(outcome[0], status, outcome[1])
        self.assertIn(message, outcome[1])

    def test_idle_daemon_stays_under_30_mb(self):
        self.daemon.output(new_module(), emit="obj")
        process = Path(f"/proc/{self.daemon.process.pid}")
        libraries = (process / "maps").read_text()
        self.assertNotIn("LLVM", libraries)
        if "libasan" in libraries:
            self.skipTest("the sanitizer's own memory would count")
        self.assertLess(int(re.search(r"VmRSS:\s*(\d+)", (process / "status").read_text())[1]) * 1024, 30_000_000)

    def test_flags_win_over_the_environment(self):
        environment = {"IRMILLD_NODE": "far", "IRMILLD_CACHE_SIZE": "3g", "IRMILLD_MAX_TIMEOUT_MS": "5000"}
        with Daemon("--node", "near", environment=environment) as daemon:
            info = daemon.request("/v1/info").json
        self.assertEqual(info["node"], "near")
        self.assertEqual((info["limits"]["cache_bytes"], info["limits"]["default_timeout_ms"]), (3 << 30, 5000))

    def test_wrong_settings_are_named(self):
        for flag in ("--workers=0", "--workers=1K", "--cache-size=1X", "--cache-size=99999999999T", "--node=a/b",
                     "--db=", "--wrokers=1", "stray"):
            self.assert_does_not_start(2, flag.split("=")[0], flag)

    def test_two_values_for_one_flag_are_refused(self):
        for flag, values in ("--workers", "23"), ("--node", "ab"), ("--backup", "ab"):
            message = f"{flag} can be given once, but is both '{values[0]}' and '{values[1]}'"
            self.assert_does_not_start(2, message, flag, values[0], f"{flag}={values[1]}")
        config = self.scratch() / "settings"
        config.write_text("workers = 3\n")
        with Daemon("--config", config, "--workers=1", "--workers=1", "--allow-host=a", "--allow-host=b") as daemon:
            for host in "ab":
                self.assertEqual(daemon.request("/v1/info", "-H", f"Host: {host}").json["limits"]["workers"], 1)

    def test_wrong_addresses_are_named(self):
        self.assert_does_not_start(1, "--allow-remote", "--listen", "0.0.0.0:0")
        self.assert_does_not_start(1, "in use", "--listen", self.daemon.address)
        for address in "127.0.0.1", "127.0.0.1:70000", ":80":
            self.assert_does_not_start(1, "HOST:PORT", "--listen", address)

    def test_unix_socket_is_private_and_replaces_only_a_stale_one(self):
        path = self.scratch() / "socket"
        listen = "--listen", f"unix:{path}"
        path.write_text("precious")
        self.assert_does_not_start(1, "in use", *listen)
        self.assertEqual(path.read_text(), "precious")
        path.unlink()
        with socket.socket(socket.AF_UNIX) as stale:
            stale.bind(str(path))
        with Daemon(*listen) as daemon:
            self.assert_does_not_start(1, "in use", *listen)
            self.assertEqual(curl("http://any.test/healthz", "--unix-socket", path).status, 200)
            self.assertEqual([stat.S_IMODE(file.stat().st_mode) & 0o077 for file in (path, daemon.db)], [0, 0])
        self.assertFalse(path.exists())

    def test_second_daemon_on_a_database_is_refused(self):
        alias = self.scratch() / "alias.db"
        alias.symlink_to(self.daemon.db)
        for db in self.daemon.db, alias:
            self.assert_does_not_start(1, "another irmilld", db=db)

    def test_newer_and_foreign_databases_are_left_untouched(self):
        newer, foreign, text = (self.scratch() / "db" for _ in range(3))
        with closing(sqlite3.connect(self.daemon.db)) as ours, closing(sqlite3.connect(newer)) as copy:
            ours.backup(copy)
            copy.execute("PRAGMA user_version = 1000")
        with closing(sqlite3.connect(foreign)) as db:
            db.execute("CREATE TABLE notes (text)")
        text.write_text("some notes\n" * 100)
        for path, message in (newer, "newer irmill"), (foreign, "another application"), (text, "not a database"):
            before = path.read_bytes()
            self.assert_does_not_start(1, message, db=path)
            self.assertEqual(path.read_bytes(), before)
