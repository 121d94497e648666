"""The client against the real daemon."""
import json

from harness import ROOT, DaemonTest, read_input, stock, wait_until

MODULE = b"define i32 @f(i32 %x) {\n  %y = add i32 %x, 0\n  ret i32 %y\n}\n"
BROKEN = b"define i32 @f() {\n\tret i32 %missing\n}\n"


class CommandsTest(DaemonTest):
    def expect(self, status, *arguments, **options):
        done = self.daemon.client(*arguments, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def test_a_file_gives_the_bytes_of_opt(self):
        path = self.scratch() / "é &a=b+%41.ll"
        path.write_bytes(MODULE)
        done = self.expect(0, "compile", "--passes", "default<O2>", path)
        self.assertEqual((done.stdout, done.stderr), (stock("opt-22", "-S", "-passes=default<O2>", path), b""))

    def test_a_pipe_gives_the_bytes_of_llc(self):
        kernel = (ROOT / "examples/saxpy.amdgpu.ll").read_bytes()
        done = self.expect(0, "compile", "--emit=obj", "--cpu=gfx90a", "--function-sections", stdin=kernel)
        expected = stock("llc-22", "-filetype=obj", "-mcpu=gfx90a", "-function-sections", stdin=kernel)
        self.assertEqual(done.stdout, expected)

    def test_a_pipeline_too_long_for_a_url_works(self):
        passes = ",".join(["instsimplify"] * 3000)
        for module in (MODULE, stock("llvm-as-22", stdin=MODULE)):
            self.assertIn(b"ret i32 %x", self.expect(0, "compile", "--passes", passes, stdin=module).stdout)

    def test_a_parse_error_shows_its_line_however_the_file_was_saved(self):
        expected = (
            "<stdin>:2:10: error: use of undefined value '%missing'\n"
            "    2 |         ret i32 %missing\n"
            "      |                 ^\n"
        )
        for module in (BROKEN, b"\xef\xbb\xbf" + BROKEN.replace(b"\n", b"\r\n")):
            done = self.expect(1, "compile", stdin=module)
            self.assertEqual((done.stdout, done.stderr.decode()), (b"", expected))

    def test_the_verifier_names_the_function(self):
        done = self.expect(1, "compile", stdin=read_input("opt-verifier-use-before-def.ll"))
        self.assertIn(b"error: in function 'early': Instruction does not dominate", done.stderr)

    def test_a_refusal_comes_with_its_hint(self):
        done = self.expect(2, "compile", "--triple=nvptx64", "--cpu=sm90", "--json", stdin=MODULE)
        self.assertRegex(done.stderr, b"irmill: note: .*sm_90")
        self.assertEqual(json.loads(done.stdout)["error"]["field"], "cpu")

    def test_a_crash_is_reported_and_keeps_the_old_output(self):
        output = self.scratch() / "out.ll"
        output.write_text("old")
        done = self.expect(3, "compile", "--passes=trigger-crash-module", "-o", output, stdin=MODULE)
        for line in ("compiler crashed", "stage +passes", "pass +.*(?i:crash)", "signature +s1:", "stack +#0"):
            self.assertRegex(done.stderr.decode(), line)
        self.assertEqual(output.read_text(), "old")

    def test_what_a_job_prints_arrives_from_the_cache_too(self):
        for _ in range(2):
            done = self.expect(0, "compile", "--passes=print<domtree>", "--emit=none", stdin=MODULE)
            self.assertIn(b"DominatorTree for function: f", done.stderr)
            self.assertEqual(done.stdout, b"")

    def test_several_files_go_on_after_a_failure(self):
        folder = self.scratch()
        (folder / "bad.ll").write_bytes(BROKEN)
        (folder / "good.ll").write_bytes(MODULE)
        done = self.expect(1, "compile", "--emit=bitcode", "--out-dir=out", "--json", "bad.ll", "good.ll", cwd=folder)
        self.assertEqual([json.loads(line)["status"] for line in done.stdout.splitlines()], ["error", "ok"])
        self.assertEqual([path.name for path in (folder / "out").iterdir()], ["good.bc"])

    def test_info_lists_what_the_server_offers(self):
        self.assertRegex(self.expect(0, "info", "--llvm=22").stdout, rb"LLVM 22.*\n  version   22\.")
        self.assertRegex(self.expect(0, "info", "--targets").stdout, b"(?m)^amdgcn +amdgcn")
        self.assertIn(b"sm_90", self.expect(0, "info", "--cpus", "nvptx64").stdout.split())
        self.assertIn("avx2", json.loads(self.expect(0, "info", "--features", "x86-64", "--json").stdout))
        self.assertRegex(self.expect(0, "info", "--passes").stdout, b"(?m)^function +sroa<.*preserve-cfg")
        self.assertIn(b"did you mean 'amdgcn'?", self.expect(2, "info", "--cpus", "amdgnc").stderr)

    def test_stats_show_the_cache(self):
        def is_hit():
            return json.loads(self.expect(0, "compile", "--json", stdin=MODULE).stdout)["cached"]

        wait_until(is_hit, "the result is cached")
        cache = json.loads(self.expect(0, "stats", "--json").stdout)["cache"]
        self.assertGreater(cache["hits"], 0)
        shown = self.expect(0, "stats").stdout.decode()
        self.assertIn(f"hits      {cache['hits']} of {cache['hits'] + cache['misses']}", shown)
