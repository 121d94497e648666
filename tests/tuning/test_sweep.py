"""irmill sweep."""
import csv
import io
import json

from cuda_tools import ordering, stand_ins
from harness import Daemon, DaemonTest
from tuning_tools import AMD, NVIDIA, PADDING

LIMITS = "attribute:amdgpu-num-vgpr=,24,48"


class Sweep(DaemonTest):
    def sweep(self, *arguments, module=AMD, status=0, **options):
        done = self.daemon.client("sweep", "-", *arguments, stdin=module.encode(), **options)
        self.assertEqual(done.returncode, status, done.stderr.decode())
        return done.stdout.decode(), done.stderr.decode()

    def rows(self, *arguments, **options):
        return list(csv.DictReader(io.StringIO(self.sweep("--csv", *arguments, **options)[0])))

    def test_each_row_has_the_figures_of_that_compile(self):
        rows = self.rows("--vary", "cpu=gfx900,gfx90a", "--vary", LIMITS)
        self.assertEqual([(row["cpu"], row["attribute:amdgpu-num-vgpr"], row["kernel"]) for row in rows],
                         [(cpu, limit, kernel) for cpu in ("gfx900", "gfx90a") for limit in ("", "24", "48")
                          for kernel in ("big", "small")])
        alone = self.daemon.compile(AMD, emit="hsaco", cpu="gfx900", kernel_attributes="amdgpu-num-vgpr=24")
        resources = alone["reports"]["kernels"][0]["resources"]
        for figure in "vgprs", "sgprs", "vgpr_spills", "occupancy":
            self.assertEqual(int(rows[2][figure]), resources[figure])
        self.assertEqual(int(rows[2]["size"]), alone["output"]["size"])

    def test_the_best_rows_come_first(self):
        def limits(order):
            rows = self.rows("--cpu", "gfx900", "--vary", LIMITS, "--kernel", "big", "--sort", order)
            return [row["attribute:amdgpu-num-vgpr"] for row in rows]
        self.assertEqual(limits("registers"), ["24", "48", ""])
        self.assertEqual(limits("occupancy"), ["24", "48", ""])
        self.assertEqual(limits("spills"), ["", "48", "24"])
        self.assertEqual(limits("size"), ["", "48", "24"])

    def test_the_table_is_aligned(self):
        heading, *rows = self.sweep("--vary", "cpu=gfx900,gfx1030")[0].splitlines()
        self.assertRegex(heading, r"^cpu +SGPRs +VGPRs .* Size +Kernel$")
        self.assertEqual([row[heading.index("Kernel"):] for row in rows], ["big", "small"] * 2)

    def test_nvidia_kernels_are_listed_too(self):
        said = [f"say ptxas info    : {line}" for name, registers in (("big", 60), ("small", 4))
                for line in (f"Compiling entry function '{name}' for 'sm_80'", f"Used {registers} registers")]
        self.daemon = self.enterContext(Daemon(f"--ptxas-dir={stand_ins()}"))
        rows = self.rows("--vary", "cpu=sm_80,sm_90", module=ordering(*said, names="big small"))
        self.assertEqual([(row["kernel"], row["registers"], row["status"]) for row in rows],
                         [("big", "60", "ok"), ("small", "4", "ok")] * 2)

    def test_without_ptxas_a_note_says_why_only_sizes_are_known(self):
        self.daemon = self.enterContext(Daemon("--ptxas-dir=none"))
        table, said = self.sweep("--csv", "--vary", "cpu=sm_80", module=NVIDIA)
        self.assertIn("the server has no ptxas", said)
        self.assertEqual([int(row["size"]) for row in csv.DictReader(io.StringIO(table))],
                         [len(self.daemon.output(NVIDIA, emit="ptx", cpu="sm_80"))])

    def test_brackets_hold_commas_and_a_name_may_be_repeated(self):
        rows = self.rows("--emit=ir", "--vary=passes=function(sroa,gvn),[sroa,gvn]", "--vary=passes=default<O1>")
        self.assertEqual([row["passes"] for row in rows], ["function(sroa,gvn)", "sroa,gvn", "default<O1>"])

    def test_a_spreadsheet_finds_no_formula(self):
        rows = self.rows("--emit", "ir", "--vary", 'name==1+1,-x,a"b')
        self.assertEqual([row["name"] for row in rows], ["'=1+1", "'-x", 'a"b'])

    def test_a_large_module_and_varying_files_are_sent_and_then_all_hit(self):
        folder = self.scratch()
        for name, size in ("un é.ll", 1), ("two.ll", 500):
            (folder / name).write_text(f"@g = addrspace(1) global [{size} x i8] c\"{'x' * size}\"\n")
        arguments = "--json", "--emit", "ir", "--vary", "with=un é.ll,two.ll", "--vary", "option:inline-threshold=1,2"
        for cached in False, True:
            lines = list(map(json.loads, self.sweep(*arguments, module=AMD + PADDING, cwd=folder)[0].splitlines()))
            self.assertEqual([(line["status"], line["cached"]) for line in lines], [("ok", cached)] * 4)
        sizes = {line["variant"]["with"]: line["output"]["size"] for line in lines}
        self.assertGreater(sizes["two.ll"], sizes["un é.ll"] + 490)

    def test_a_failure_is_told_once_and_the_rest_go_on(self):
        table, errors = self.sweep("--vary", "cpu=gfx900,gfx9000", "--vary", "codegen-opt-level=1,2,3", status=2)
        self.assertEqual((table.count("refused"), table.count(" ok "), errors.count("With cpu=gfx9000")), (3, 6, 1))
        self.assertIn("3 succeeded, 3 failed", errors)
        self.assertIn("crash", self.sweep("--cpu", "gfx900", "--vary", "passes=,trigger-crash-module", status=3)[0])
        errors = self.sweep("--vary", "cpu=gfx900,gfx906", "--emit=hsaco", module="define oops", status=1)[1]
        self.assertEqual(errors.count("error:"), 1)

    def test_mistakes_are_named(self):
        many = ",".join(map(str, range(65)))
        cases = {(): "what to vary", ("--vary", "cpu"): "NAME=VALUE", ("--vary", "cpus=a"): "did you mean 'cpu'",
                 ("--vary", "passes=function(a"): "brackets", ("--vary", "cpu=a", "--cpu", "b"): "both vary and",
                 ("--vary", "cpu=gfx900", "--sort", "spill"): "'spills'", ("--vary", "emit=exe"): "emit",
                 ("--vary", "cpu=gfx900", "--kernel", "bug"): "did you mean 'big'",
                 ("--vary", f"option:a={many}", "--vary", f"option:b={many}"): "at most 4096"}
        for arguments, words in cases.items():
            with self.subTest(words):
                self.assertIn(words, self.sweep(*arguments, status=2)[1])
