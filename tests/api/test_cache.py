"""What is kept, for how long, and what happens when the database lets the daemon down."""
import random
import resource
import sqlite3
from contextlib import closing

from daemon_tools import new_module
from harness import Daemon, DaemonTest, wait_until


def settle(daemon):
    wait_until(lambda: daemon.metric("irmill_cache_unwritten") == 0, "the cache is written")


def noisy_module(size):
    """Its output compresses to about half of `size`."""
    return new_module(random.Random(size).randbytes(size // 2).hex())


class Cache(DaemonTest):
    def test_modes(self):
        module = new_module()
        modes = "bypass", "use", "use", "refresh", "bypass", "use"
        cached = [self.daemon.compile(module, cache=mode)["cached"] for mode in modes]
        self.assertEqual(cached, [False, False, True, False, False, True])

    def test_key_follows_what_can_change_the_result(self):
        module = new_module()
        plain = self.daemon.compile(module)
        for fields in {"timeout_ms": 9999}, {"memory_mb": 999}, {"llvm": plain["llvm"]}, {"emit": "ir"}:
            self.assertEqual(self.daemon.compile(module, **fields), {**plain, "cached": True})
        others = [self.daemon.compile(module, **fields) for fields in ({"name": "a"}, {"passes": "dce"})]
        others.append(self.daemon.compile(module + b"\n"))
        self.assertEqual(len({result["key"] for result in [plain, *others]}), 4)

    def test_errors_are_kept_and_crashes_are_not(self):
        self.assertEqual([self.daemon.compile("not IR")["cached"] for _ in range(2)], [False, True])
        first, second = (self.daemon.compile(b"", passes="trigger-crash-module") for _ in range(2))
        self.assertEqual((second["status"], second["cached"]), ("crash", False))
        self.assertNotEqual(first["crash"]["id"], second["crash"]["id"])
        self.assertTrue(first["crash"]["id"].startswith("local."))

    def test_results_outlast_a_restart_unless_deleted(self):
        requests = [(new_module(), "obj"), (new_module(), "none"), (noisy_module(1_200_000), "ir"), (b"wrong", "ir")]
        results = [self.daemon.compile(module, emit=emit) for module, emit in requests]
        url = self.daemon.compile(new_module())["url"]
        self.assertEqual([self.daemon.request(url, "-X", "DELETE").status for _ in range(2)], [204, 404])
        self.assertEqual(self.daemon.request(url).status, 404)
        self.daemon.stop()
        self.daemon.start()
        for (module, emit), result in zip(requests, results):
            self.assertEqual(self.daemon.compile(module, emit=emit), {**result, "cached": True})
        self.assertEqual(self.daemon.request(url).status, 404)

    def test_damage_is_a_miss_and_is_mended(self):
        with Daemon("--hot-cache-size", "0") as daemon, closing(sqlite3.connect(daemon.db)) as db:
            module = new_module()
            output = daemon.output(module)
            for column in "summary", "output":
                settle(daemon)
                with db:
                    damaged = bytearray(db.execute(f"SELECT {column} FROM result_blobs").fetchone()[0])
                    damaged[len(damaged) // 2] ^= 1
                    db.execute(f"UPDATE result_blobs SET {column} = ?", [damaged])
                results = [daemon.compile(module) for _ in range(2)]
                self.assertEqual([result["cached"] for result in results], [False, True])
                self.assertEqual(results[1]["output"]["text"].encode(), output)
            self.assertEqual(daemon.metric("irmill_cache_damaged_total"), 2)

    def test_least_recently_used_go_first(self):
        with Daemon("--cache-size", "120K") as daemon:
            urls = [daemon.compile(noisy_module(100_000))["url"] for _ in range(2)]
            settle(daemon)
            daemon.request(urls[0])
            urls.append(daemon.compile(noisy_module(100_000))["url"])
            settle(daemon)
            self.assertEqual([daemon.request(url).status for url in urls], [200, 404, 200])
            stats = daemon.request("/v1/stats").json["cache"]
            self.assertEqual(stats["entries"], 2)
            self.assertLessEqual(stats["bytes"], stats["limit_bytes"])

    def test_a_lower_limit_shrinks_the_file(self):
        with Daemon() as daemon:
            daemon.output(noisy_module(6_000_000), emit="bitcode")
            daemon.stop()
            self.assertGreater(daemon.db.stat().st_size, 3_000_000)
            daemon.flags = "--cache-size", "0"
            daemon.start()
            with closing(sqlite3.connect(daemon.db)) as db:
                wait_until(lambda: db.execute("PRAGMA page_count").fetchone()[0] < 300, "the file has shrunk")
            self.assertEqual([daemon.compile(b"")["cached"] for _ in range(2)], [False, False])

    def test_a_failed_write_does_not_fail_the_job(self):
        with Daemon() as daemon:
            for _ in range(3):
                daemon.output(noisy_module(100_000))
            settle(daemon)
            limit = daemon.db.with_name("irmill.db-wal").stat().st_size
            resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
            self.assertEqual(daemon.compile(new_module())["status"], "ok")
            wait_until(lambda: daemon.metric("irmill_cache_write_failures_total") == 1, "the write has failed")
            resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            daemon.output(new_module())
            wait_until(lambda: daemon.metric("irmill_cache_entries") == 4, "writes work again")

    def test_a_hit_does_not_wait_for_its_write(self):
        with Daemon("--hot-cache-size", "0") as daemon, closing(sqlite3.connect(daemon.db)) as db:
            db.execute("BEGIN IMMEDIATE")
            module = new_module()
            self.assertEqual([daemon.compile(module)["cached"] for _ in range(2)], [False, True])
            self.assertEqual(daemon.metric("irmill_cache_entries"), 0)
