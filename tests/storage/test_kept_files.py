"""The files of crash records and links: outside the cache, stored once, limited, and freed with their last owner."""
import base64
import hashlib
import random
import tempfile
import unittest
from pathlib import Path

from harness import BUILD, stock
from storage_tools import StoringDaemon, copy_sample, sql

NOISE = random.Random(1).randbytes(30000)
DIGEST = hashlib.sha256(NOISE).hexdigest()
FILES = {"a b/é.prof": {"base64": base64.b64encode(NOISE).decode()}, "empty": {"text": ""}, "t": {"text": "é\r\n"}}
TOTALS = "SELECT (SELECT bytes FROM crash_totals), (SELECT bytes FROM link_totals)"


def add_both(daemon, text, files=FILES):
    """The urls of a crash record and of a link."""
    request = {"ir": f"; {text}", "passes": "trigger-crash-module", "files": files}
    crash = daemon.post_json("/v1/compile", request).json["crash"]
    return crash.get("url"), daemon.post_json("/v1/links", request).json.get("url")


class KeptFiles(unittest.TestCase):
    def setUp(self):
        self.db = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="irmill-test-"))) / "irmill.db"

    def test_a_migrated_database_keeps_them_through_eviction_and_a_backup(self):
        copy_sample(self.db)
        with StoringDaemon(self.db) as daemon:
            daemon.put_file(NOISE)
            crash, link = add_both(daemon, "a", {**FILES, "a b/é.prof": {"sha256": DIGEST}})
            self.assertEqual(daemon.request(f"/v1/files/{DIGEST}", "-X", "DELETE").status, 204)
            stock(BUILD / "irmilld", "--db", self.db, "--backup", self.db.with_name("copy.db"))
        with StoringDaemon(self.db.with_name("copy.db")) as daemon:
            for owner in crash, link:
                self.assertEqual(daemon.ask(f"{owner}/files/{DIGEST}").body, NOISE)
                for other in "0" * 64, "x":
                    self.assertEqual(daemon.ask(f"{owner}/files/{other}").json["error"]["code"], "unknown_file")
            self.assertIn({"name": "a b/é.prof", "size": len(NOISE), "sha256": DIGEST}, daemon.ask(crash).json["files"])
            opened = daemon.ask(link).json
            self.assertEqual(opened["files"], FILES)
            self.assertEqual(daemon.post_json("/v1/compile", opened).json["key"],
                             daemon.ask(crash).json["result"]["key"])

    def test_they_are_stored_once_and_go_with_their_last_owner(self):
        with StoringDaemon(self.db) as daemon:
            first, second = add_both(daemon, "a"), add_both(daemon, "b", {**FILES, "module": {"text": "; a"}})
            for total in sql(self.db, TOTALS)[0]:
                self.assertIn(total, range(len(NOISE), 2 * len(NOISE)))
            for owner in first:
                self.assertEqual(daemon.request(owner, "-X", "DELETE").status, 204)
                self.assertEqual(daemon.ask(f"{owner}/files/{DIGEST}").status, 404)
            for owner in second:
                self.assertEqual(daemon.ask(f"{owner}/files/{DIGEST}").body, NOISE)
                self.assertEqual(daemon.ask(f"{owner}/files/{hashlib.sha256(b'; a').hexdigest()}").body, b"; a")
                daemon.request(owner, "-X", "DELETE")
            self.assertEqual(sql(self.db, TOTALS), [(0, 0)])

    def test_they_count_towards_the_limits(self):
        limits = "--crash-size", "100K", "--link-storage-size", "20K", "--max-link-size", "50K"
        with StoringDaemon(self.db, *limits) as daemon:
            self.assertEqual(add_both(daemon, "a"), (None, None))
            self.assertEqual(sql(self.db, TOTALS), [(0, 0)])
            self.assertNotIn(None, add_both(daemon, "a", {"t": {"text": "small"}}))
            twice = {"ir": "", "files": {"a": {"sha256": DIGEST}, "b": {"sha256": DIGEST}}}
            self.assertEqual(daemon.post_json("/v1/links", twice).json["error"]["missing"], [DIGEST])
            daemon.put_file(NOISE)
            self.assertIn("with its files", daemon.post_json("/v1/links", twice).json["error"]["message"])

    def test_a_damaged_one_is_an_error_until_it_is_saved_again(self):
        with StoringDaemon(self.db) as daemon:
            crash, link = add_both(daemon, "a")
            for table, column in ("crash_inputs", "module"), ("link_contents", "content"):
                [(packed,)] = sql(self.db, f"SELECT {column} FROM {table} WHERE sha256 = ?", DIGEST)
                sql(self.db, f"UPDATE {table} SET {column} = ? WHERE sha256 = ?", packed[:-9] + b"123456789", DIGEST)
            paths = f"{crash}/files/{DIGEST}", f"{crash}/bundle", link
            for path in paths:
                self.assertIn("damaged", daemon.ask(path).json["error"]["message"])
            add_both(daemon, "a")
            self.assertEqual([daemon.ask(path).status for path in paths], [200] * 3)
