"""Ten times the size costs no more than it must. Costs are CPU time and memory, and never time on the clock."""
import random
import re
import sqlite3
import tempfile
import time
import unittest
from contextlib import closing
from functools import partial
from pathlib import Path

from soak.scale import SEED, report, scaled
from storage_tools import StoringDaemon, copy_sample, returning

NUMBERS = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :count) "


def cpu_ms(pid):
    """By the process's own clock, whose id Linux derives so."""
    return time.clock_gettime(~pid << 3 | 2) * 1000


def peak_memory(pid):
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def least_costs(measure):
    """A virtual machine charges its host's page faults as CPU time, which can triple one sample."""
    samples = [measure() for _ in range(3)]
    return {name: min(sample[name] for sample in samples) for name in samples[0]}


class GrowthTest(unittest.TestCase):
    def new_db(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory(prefix="irmill-test-")), "irmill.db")

    def assert_growth(self, measure, size, most, floor_ms):
        """`measure` gives named costs for a size. Below `floor_ms` a cost is mostly noise."""
        small, large = least_costs(lambda: measure(size // 10)), least_costs(lambda: measure(size))
        for name in small:
            report(f"growth: {name}: {small[name]:.0f} ms at {size // 10:,}, {large[name]:.0f} ms at {size:,}")
            with self.subTest(name):
                self.assertLess(large[name], most * max(small[name], floor_ms))


class Database(GrowthTest):
    def cost(self, daemon, action, times):
        before = cpu_ms(daemon.process.pid)
        for number in range(times):
            action(number)
        daemon.settle()
        return cpu_ms(daemon.process.pid) - before

    def cache_costs(self, count):
        db = self.new_db()
        hit = next(iter(copy_sample(db)))
        with closing(sqlite3.connect(db)) as connection, connection:
            for insertion in (
                "INSERT INTO result_blobs SELECT 100 + n, '', x'', x'' FROM numbers",
                "INSERT INTO results SELECT (SELECT namespace FROM results), printf('%08x%056d', n * (1 << 32) / "
                "(:count + 1), 0), 100 + n, 256, n * 7919 % :count FROM numbers",
            ):
                connection.execute(NUMBERS + insertion, {"count": count})
            [(size, entries)] = connection.execute("SELECT bytes, entries FROM result_totals")
        with StoringDaemon(db, "--hot-cache-size", "0", "--cache-size", str(size)) as daemon:
            costs = {"start-up": cpu_ms(daemon.process.pid)}
            self.assertEqual(daemon.ask("/v1/stats").json["cache"]["entries"], entries)
            for name, path in ("100 hits", hit), ("100 /metrics", "/metrics"), ("100 /v1/stats", "/v1/stats"):
                costs[name] = self.cost(daemon, lambda _: self.assertEqual(daemon.ask(path).status, 200), 100)
            costs["20 misses that evict"] = self.cost(daemon, lambda number: daemon.compile(returning(number)), 20)
            self.assertGreaterEqual(daemon.metric("irmill_cache_evictions_total"), 20)
        return {f"cache entries, {name}": cost for name, cost in costs.items()}

    def test_cache_entries(self):
        self.assert_growth(self.cache_costs, scaled(100_000, 1_000_000), most=4, floor_ms=20)

    def crash_costs(self, count):
        db = self.new_db()
        record = next(path for path in copy_sample(db) if "/crashes/" in path)
        with closing(sqlite3.connect(db)) as connection, connection:
            for insertion in (
                "INSERT INTO crash_groups SELECT namespace, 's' || n, kind, stage, pass, 2, first_at, last_at, 0, 0 "
                "FROM numbers, crash_groups WHERE n <= :count / 2",
                "INSERT INTO crash_records SELECT NULL, namespace, 'local.' || n, 's' || ((n + 1) / 2), 0, created_at, "
                "weight, input_sha256, message, checksum, summary FROM numbers, crash_records WHERE serial = 1",
            ):
                connection.execute(NUMBERS + insertion, {"count": count})
        with StoringDaemon(db, "--crash-records", str(count + 2)) as daemon:
            costs = {"start-up": cpu_ms(daemon.process.pid)}
            for name, path in ("20 reads", record), ("20 pages of 100", "/v1/crashes?limit=100"):
                costs[name] = self.cost(daemon, lambda _: self.assertEqual(daemon.ask(path).status, 200), 20)
            costs["5 crashes"] = self.cost(daemon, lambda number: self.assertIn("url", daemon.add_crash(number)), 5)
        return {f"crash records, {name}": cost for name, cost in costs.items()}

    def test_crash_records(self):
        self.assert_growth(self.crash_costs, 10_000, most=5, floor_ms=20)


def module_of(size):
    """Valid, cheap to compile, and as large when printed. Its noise keeps zstd to a fifth, as for real IR."""
    chooser = random.Random(SEED)
    texts = (chooser.randbytes(2000).hex() + "x" * 6000 for _ in range(size // 10_040))
    return "".join(f'@g{n} = constant [10000 x i8] c"{text}"\n' for n, text in enumerate(texts)).encode()


class LargeModule(GrowthTest):
    def test_the_daemon_holds_a_module_about_once(self):
        for megabytes in scaled([20], [90, 100]):
            module = module_of(megabytes * 1_000_000)
            with StoringDaemon(self.new_db(), "--hot-cache-size", "0") as daemon:
                if "asan" in Path(f"/proc/{daemon.process.pid}/maps").read_text():
                    self.skipTest("the sanitizer keeps freed memory")
                # A small module is not far enough above the idle daemon for that to count.
                allowance = scaled(peak_memory(daemon.process.pid) + 5_000_000, 0)
                for kind in "miss", "hit":
                    reply = daemon.bare_output(module)
                    self.assertEqual((reply.headers["irmill-cache"], reply.body.endswith(module)), (kind, True))
                    daemon.settle()
                    peak = peak_memory(daemon.process.pid)
                    report(f"growth: a {megabytes} MB module, after a {kind}: a peak of {peak / 1e6:.0f} MB")
                    self.assertLess(peak - allowance, 1.5 * len(module))


def function_of(blocks):
    """A row of diamonds and loops, in which each of our passes has work at every step."""
    step = """b{n}:
  %x{n} = phi i64 [ %y{m}, %l{m} ], [ %z{m}, %r{m} ]
  %c{n} = icmp ult i64 %x{n}, ptrtoint ([4 x i8]* @g to i64)
  br i1 %c{n}, label %l{n}, label %r{n}
l{n}:
  %y{n} = add i64 %x{n}, %y0
  %s{n} = alloca i64
  store i64 %y{n}, i64* %s{n}
  br label %b{o}
r{n}:
  %z{n} = call i64 @next(i64 %x{n})
  %d{n} = icmp eq i64 %z{n}, 0
  br i1 %d{n}, label %r{n}, label %b{o}
"""
    steps = "".join(step.format(m=n - 1, n=n, o=n + 1) for n in range(1, blocks // 3 + 1))
    return f"""@g = global [4 x i8] zeroinitializer
declare i64 @next(i64)
define ptx_kernel void @f(i64 %z0, i1 %c) {{
entry:
  %y0 = add i64 %z0, 1
  br i1 %c, label %l0, label %r0
l0:
  br label %b1
r0:
  br label %b1
{steps}b{blocks // 3 + 1}:
  ret void
}}
"""


def fan_of(blocks):
    """Every block may leave for one exit, whose phi has an entry for each, or go back to the block before it."""
    step = """b{n}:
  switch i64 %x, label %b{o} [ i64 {n}, label %exit i64 0, label %b{m} ]
"""
    steps = "".join(step.format(m=max(n - 1, 1), n=n, o=n + 1) for n in range(1, blocks))
    entries = ", ".join(f"[ ptrtoint (i8* @g to i64), %b{n} ]" for n in range(1, blocks))
    return f"""@g = global i8 0
define i64 @f(i64 %z) {{
entry:
  %x = add i64 %z, 1
  br label %b1
{steps}b{blocks}:
  br label %exit
exit:
  %result = phi i64 {entries}, [ %x, %b{blocks} ]
  ret i64 %result
}}
"""


def functions_with_debug_info(count):
    one = """define void @f{n}() !dbg !{a} {{
  ret void, !dbg !{b}
}}
!{a} = distinct !DISubprogram(name: "f{n}", unit: !0, spFlags: DISPFlagDefinition)
!{b} = !DILocation(line: 1, scope: !{a})
"""
    return "".join(one.format(n=n, a=2 * n + 10, b=2 * n + 11) for n in range(count)) + """!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
"""


class Passes(GrowthTest):
    names = (
        "check-allocas,check-cfg<instructions>,clone-block<function=f;block=entry>,expand-constexpr,instrument-entry,"
        "list-kernels"
    )

    def setUp(self):
        self.daemon = self.enterContext(StoringDaemon(self.new_db(), "--cache-size", "0"))

    def costs(self, module, passes, unit):
        """Each pass's own CPU time, by LLVM's timers. Bisection skips the passes that structurize calls on."""
        result = self.daemon.compile(
            module, passes=f"no-op-module,{passes}", emit="none", timeout_ms=280_000,
            llvm_args=["-time-passes", "-opt-bisect-limit=0"],
        )
        self.assertEqual(result.get("status"), "ok", result.get("error") or result["diagnostics"][:1])
        rows = re.findall(r"([\d.]+) \( *[\d.]+%\) +[\d.]+ \( *[\d.]+%\) +(\S+)$", result["stderr"], re.MULTILINE)
        seconds = {name: float(cpu) for cpu, name in rows}
        own = [name.split("<")[0] for name in passes.split(",")]
        return {f"{unit}, {name}": 1000 * seconds[name] for name in own}

    def assert_linear(self, measure, size):
        self.assert_growth(measure, size, most=35, floor_ms=3)

    def test_a_long_function(self):
        """A function of 10,000 blocks can fit the processor's cache, so structurize is measured past that."""
        for passes, most in ("structurize", 300_000), (self.names, 100_000):
            self.assert_linear(lambda n: self.costs(function_of(n), passes, "blocks in a row"), scaled(15_000, most))

    def test_deep_loops_and_a_wide_phi(self):
        """Each block is a loop too, so check-cfg's report on 100,000 would be past the limit on reports."""
        self.assert_linear(lambda n: self.costs(fan_of(n), self.names, "nested blocks"), scaled(5000, 50_000))

    def test_debug_info_is_not_numbered_again_for_each_function(self):
        """LLVM's printer still walks the list of functions for each one, so the two modules are equally long."""
        count = scaled(2000, 10_000)
        with_info = functions_with_debug_info(count)
        without = re.sub(r",? !dbg !\d+|^!.*", "", with_info, flags=re.MULTILINE)
        [plain], [debug] = (least_costs(partial(self.costs, text, "check-cfg<instructions>", "")).values()
                            for text in (without, with_info))
        report(f"growth: check-cfg<instructions> on {count:,} functions: {plain:.0f} ms, {debug:.0f} with debug info")
        self.assertLess(debug, 6 * plain)
