"""Every failure is recorded, grouped by signature, and kept within the limits."""
import contextlib
import json
import random
import sqlite3
import unittest

from crash_tools import CRASH, LOOP, NVPTX, calling, groups_of, is_kept
from harness import Daemon


def noise(seed, size):
    return random.Random(seed).randbytes(size).hex()


def sql(daemon, statement):
    with contextlib.closing(sqlite3.connect(daemon.db)) as database, database:
        return database.execute(statement).fetchall()


class Records(unittest.TestCase):
    def start(self, *flags):
        return self.enterContext(Daemon(*flags))

    def test_a_record_is_exact_and_survives_a_kill(self):
        daemon = self.start("--cache-size", "0")
        module = b"\xef\xbb\xbf; caf\xe9\r\n" + LOOP
        result = daemon.compile(module, name="a b.ll", timeout_ms=9000, **CRASH)
        daemon.kill()
        daemon.start()
        record = daemon.request(result["crash"]["url"]).json
        self.assertEqual(record["result"]["crash"], result["crash"])
        fields = {"name": "a b.ll", "llvm": result["llvm"], "timeout_ms": 9000, "memory_mb": 4096, **CRASH}
        self.assertEqual(record["request"], fields)
        self.assertEqual(daemon.client("crashes", record["id"], "--input", "-").stdout, module)

    def test_groups_pages_and_deletion(self):
        daemon = self.start()
        self.assertEqual(daemon.client("crashes").stdout, b"no crashes\n")
        daemon.compile("define wrong")
        crashes = [daemon.compile(calling(name), **NVPTX)["crash"] for name in ("sin", "cos", "sin")]
        groups = groups_of(daemon)
        sine = groups[crashes[0]["signature"]]
        self.assertEqual((len(groups), sine["count"], sine["latest_id"]), (2, 2, crashes[2]["id"]))
        self.assertLess(sine["first_seen"], sine["last_seen"])
        self.assertEqual(sql(daemon, "SELECT count(*) FROM crash_inputs"), [(2,)])

        first = daemon.request("/v1/crashes?limit=1").json
        second = daemon.request(f"/v1/crashes?limit=1&after={first['next']}").json
        self.assertEqual([group["signature"] for group in first["groups"] + second["groups"]], sorted(groups))
        self.assertNotIn("next", second)
        for query in "limit=0", "limit=1001", "limit=x", "aftr=s1":
            self.assertEqual(daemon.request(f"/v1/crashes?{query}").status, 400)

        self.assertEqual(json.loads(daemon.client("crashes", "--json").stdout)["groups"][0], sine)
        self.assertIn(f"{sine['signature']}  2 times", daemon.client("crashes").stdout.decode())
        self.assertIn("Cannot select", daemon.client("crashes", crashes[0]["id"]).stdout.decode())

        statuses = [daemon.request(crashes[index]["url"], "-X", "DELETE").status for index in (2, 2, 1)]
        self.assertEqual(statuses, [204, 404, 204])
        sine = groups_of(daemon)[sine["signature"]]
        self.assertEqual((sine["count"], sine["kept"], sine["latest_id"]), (2, 1, crashes[0]["id"]))
        self.assertEqual(sql(daemon, "SELECT count(*) FROM crash_inputs"), [(1,)])

    def flood(self, daemon, size):
        rare = daemon.compile(calling("cos", noise(0, size)), **NVPTX)["crash"]
        flood = [daemon.compile(calling("sin", noise(seed, size)), **NVPTX)["crash"] for seed in range(1, 9)]
        self.assertEqual([is_kept(daemon, crash) for crash in (rare, flood[0], flood[-1])], [True, False, True])
        self.assertEqual(groups_of(daemon)[flood[0]["signature"]]["count"], 8)

    def test_a_flood_pushes_out_only_itself_by_count(self):
        daemon = self.start("--crash-records", "3")
        self.flood(daemon, 10)
        self.assertEqual(sum(group["kept"] for group in groups_of(daemon).values()), 3)

    def test_a_flood_pushes_out_only_itself_by_size(self):
        daemon = self.start("--crash-size", "100K")
        self.flood(daemon, 18000)
        stored = "SELECT (SELECT sum(length(module)) FROM crash_inputs) + sum(length(summary)) FROM crash_records"
        self.assertEqual(sql(daemon, stored), sql(daemon, "SELECT bytes FROM crash_totals"))
        self.assertLessEqual(sql(daemon, stored)[0][0], 100 * 1024)
        huge = daemon.compile(calling("sin", noise(0, 90000)), **NVPTX)["crash"]
        self.assertNotIn("url", huge)
        self.assertEqual(groups_of(daemon)[huge["signature"]]["count"], 9)

    def test_a_flood_of_signatures_spares_other_namespaces(self):
        for limit, size in ("--crash-records=6", 10), ("--crash-size=130K", 18000):
            daemon = self.start(limit)
            ours = [daemon.compile(calling("sin", noise(seed, size)), **NVPTX)["crash"] for seed in range(3)]
            for seed in range(3, 11):
                fields = [f"--{name}={value}" for name, value in NVPTX.items()]
                done = daemon.client("compile", *fields, "-", stdin=calling("cos", noise(seed, size)).encode(),
                                     IRMILL_NAMESPACE="flood")
                self.assertEqual(done.returncode, 3, done.stderr)
                for table in "crash_groups", "crash_records":  # as if a plugin had made up the signature
                    sql(daemon, f"UPDATE {table} SET signature = '{seed}' "
                                "WHERE namespace = 'flood' AND signature LIKE 's1:%'")
            self.assertEqual([is_kept(daemon, crash) for crash in ours], [True] * 3)
            self.assertEqual(sql(daemon, "SELECT count(*) FROM crash_records"), [(6,)])
            self.assertEqual(sql(daemon, "SELECT sum(signatures), sum(records), sum(bytes) FROM crash_shares"),
                             sql(daemon, "SELECT * FROM crash_totals"))

    def test_a_flood_of_counts_spares_other_namespaces(self):
        daemon = self.start("--crash-records=0")
        signature = daemon.compile(LOOP, **CRASH)["crash"]["signature"]
        sql(daemon, "WITH RECURSIVE numbers(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM numbers LIMIT 100002) "
                    "INSERT INTO crash_groups SELECT 'flood', n, 'exit', NULL, NULL, 1, 1, 1 << 60, 0, 0 FROM numbers")
        self.assertEqual(list(groups_of(daemon)), [signature])
        self.assertEqual(sql(daemon, "SELECT count(*) FROM crash_groups"), [(100000,)])

    def test_age_damage_and_a_failed_write(self):
        daemon = self.start("--crash-days", "2")
        old = daemon.compile(LOOP, **CRASH)["crash"]
        sql(daemon, "UPDATE crash_records SET created_at = created_at - 3 * 86400000000")
        group = groups_of(daemon)[old["signature"]]
        self.assertEqual((group["count"], group["kept"], is_kept(daemon, old)), (1, 0, False))

        damaged = daemon.compile(LOOP, **CRASH)["crash"]
        sql(daemon, "UPDATE crash_inputs SET module = x'00'")
        self.assertIn("damaged", daemon.request(damaged["url"] + "/input").json["error"]["message"])
        again = daemon.compile(LOOP, **CRASH)["crash"]
        self.assertEqual(daemon.request(again["url"] + "/input").body, LOOP)

        sql(daemon, "CREATE TRIGGER full BEFORE INSERT ON crash_records BEGIN SELECT raise(FAIL, 'no room'); END")
        result = daemon.compile(LOOP, **CRASH)
        self.assertEqual((result["status"], "url" in result["crash"]), ("crash", False))
        self.assertIn("no room", daemon.log_text())
