"""--file, --with, --link and --artifacts against the real daemon."""
import shlex

from harness import DaemonTest, stock

MODULE = "define i32 @f() {\n  %x = call i32 @g()\n  ret i32 %x\n}\ndeclare i32 @g()\n"
LIBRARY = "define i32 @g() {\n  ret i32 7\n}\ndefine void @spare() {\n  ret void\n}\n"


class Files(DaemonTest):
    def setUp(self):
        self.folder = self.scratch()
        for name, text in {"m.ll": MODULE, "é lib.ll": LIBRARY, "keep me.txt": "g\n"}.items():
            (self.folder / name).write_text(text)

    def compile(self, status, *arguments):
        done = self.daemon.client("compile", *arguments, cwd=self.folder)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def test_with_links_all_and_link_what_is_needed(self):
        whole, needed = (self.compile(0, flag, "é lib.ll", "m.ll").stdout for flag in ("--with", "--link"))
        self.assertEqual([(b"ret i32 7" in ir, b"@spare" in ir) for ir in (whole, needed)],
                         [(True, True), (True, False)])

    def test_an_error_quotes_the_file_that_has_it(self):
        (self.folder / "bad.ll").write_text("define void @h() {\n  ret viod\n}\n")
        for arguments in "--with ./bad.ll m.ll", "--link bad.ll m.ll", "--with m.ll bad.ll":
            self.assertIn(b"bad.ll:2:7: error: expected type\n    2 |   ret viod\n",
                          self.compile(1, *arguments.split()).stderr)

    def test_the_refusal_of_an_unsent_file_gives_the_flag_that_mends_it(self):
        arguments = ["--passes=internalize", "--llvm-args=-internalize-public-api-file=keep me.txt", "é lib.ll"]
        advice = self.compile(2, *arguments).stderr.decode().partition("note: add ")[2]
        self.assertEqual(advice, "--file 'keep me.txt'\n")
        self.assertRegex(self.compile(0, *arguments, *shlex.split(advice)).stdout,
                         rb"(?s)define i32 @g.*define internal void @spare")

    def test_artifacts_are_saved_for_each_input_or_else_mentioned(self):
        arguments = ["--passes=dot-cfg", "--emit=none"]
        self.assertIn(b"the job wrote '.f.dot'; --artifacts DIR", self.compile(0, *arguments, "m.ll").stderr)
        self.compile(0, *arguments, "--artifacts=one", "m.ll")
        self.compile(0, *arguments, "--artifacts=all", ".")
        self.assertEqual({str(path.relative_to(self.folder)) for path in self.folder.rglob("*.dot")},
                         {"one/.f.dot", "all/m.ll/.f.dot", "all/é lib.ll/.g.dot", "all/é lib.ll/.spare.dot"})

    def test_remarks_are_opts(self):
        passes, library = "--passes=inline", self.folder / "é lib.ll"
        linked = stock("llvm-link-22", self.folder / "m.ll", library)
        stock("opt-22", passes, f"-pass-remarks-output={self.folder}/expected", stdin=linked)
        self.compile(0, passes, "--with", library, "--llvm-args=-pass-remarks-output=../r", "--artifacts=out", "m.ll")
        self.assertIn("Inlined", (self.folder / "expected").read_text())
        self.assertEqual((self.folder / "out/r").read_text(), (self.folder / "expected").read_text())

    def test_a_name_that_is_too_long_costs_no_other_artifact(self):
        folder = self.scratch()
        module = "".join(f"define void @{name}() {{\n ret void\n}}\n" for name in ("a" * 300, "b"))
        done = self.daemon.client("compile", "-", "--passes=dot-cfg", "--artifacts", folder, stdin=module.encode())
        self.assertIn(b"too long", done.stderr)
        self.assertEqual([path.name for path in folder.iterdir()], [".b.dot"])
