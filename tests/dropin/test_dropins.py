"""Links named opt and llc behave as the stock tools do."""
import os
import pty
import shlex
import signal
import subprocess
from pathlib import Path

from harness import BUILD, VERSIONS, Daemon, DaemonTest, clean_environment, read_input, stock_folder

NEWEST = VERSIONS[0]
MODULE = b"""
target triple = "x86_64-unknown-linux-gnu"
declare double @sqrt(double)
define double @root() {
  %r = call double @sqrt(double 4.0)
  ret double %r
}
define i32 @pick(i32 %a, i32 %b) {
entry:
  switch i32 %a, label %other [i32 1, label %one
                               i32 2, label %join]
one:
  %sum = add i32 %a, %b
  br label %join
other:
  %same = add i32 %b, 0
  br label %join
join:
  %r = phi i32 [%sum, %one], [%same, %other], [7, %entry]
  ret i32 %r
}
"""
FILES = {
    "m.ll": MODULE,
    "naïve name.ll": MODULE,
    "typo.ll": b"define void @f() {\n  ret viod\n}\n",
    "invalid.ll": read_input("opt-verifier-use-before-def.ll"),
    "asm.ll": read_input("x86-bad-inline-asm.ll"),
    "codeview.ll": b'!llvm.module.flags = !{!0}\n!0 = !{i32 2, !"CodeView", i32 1}\n',
    "old.s": b"stale",
    "outer.rsp": b"\xef\xbb\xbf-S\r\n@inner.rsp\r\n",
    "inner.rsp": "'-passes=function(sroa)' naïve\\ name.ll".encode(),
    "loop.rsp": b"@loop.rsp",
    "keep.txt": b"pick\n",
    "pick.prof": b"pick:100:1\n 1: 1\n",
    "incbin.ll": b'module asm ".include \\22outer.inc\\22"\n',
    "inc/outer.inc": '.incbin "naïve name.ll"\n'.encode(),
    "m.mir": b"---\nname: f\nbody: |\n  bb.0:\n    $eax = COPY $edi\n    $eax = COPY $esi\n    RET64 $eax\n...\n",
}

# The same status, files and standard output, in every LLVM.
SAME_OUTPUT = """
opt -O2 -S m.ll
opt --Oz m.ll -o=out.bc
opt -passes instcombine -S -o - -- m.ll
opt -S=false -passes=instcombine -disable-builtin sqrt -codegen-opt-level=2
opt -S -O1 -passes-ep-peephole=reg2mem,instnamer -inline-threshold 5 m.ll
opt -S -O1 -inline-threshold -5
opt -S -verify-dom-info m.ll
opt -S -mtriple=amdgcn-- -lowerswitch -structurizecfg -si-annotate-control-flow
opt -codegenprepare m.ll
opt -S -mtriple=nvptx -march=nvptx64 -nvptx-short-ptr
opt -S -mtriple=riscv32 -target-abi=ilp32e
opt -S -mtriple=csky
opt -S -basic-aa -instcombine -simplifycfg
opt -O1 -O2 m.ll
opt -S -O2 -passes=sroa
opt -S -passes=instcombine -disable-builtin=nonesuch
opt -filetype=obj m.ll
opt @outer.rsp
opt -S m.ll m.ll
opt -S missing.ll
llc m.ll
llc -O0 -filetype obj 'naïve name.ll'
llc -O=3 -mattr=+avx -mattr +bmi --relocation-model pic -dwarf-directory=0
llc -mtriple=x86_64-windows-msvc -filetype=obj -incremental-linker-compatible=0 m.ll
llc -filetype=null m.ll
llc -march=nvptx64 -mtriple=nvptx64 -stop-after finalize-isel
llc -stop-before=greedy -verify-machineinstrs m.ll -o -
llc -output-asm-variant=1
llc -mtriple=riscv64 -M no-aliases
llc -O7 m.ll
llc -S m.ll
llc -filetype=obj asm.ll -o old.s
llc typo.ll -o old.s
"""

# The same, where files are read and written.
SAME_FILES = """
opt -S -passes=internalize -internalize-public-api-file keep.txt
opt -S -passes=internalize -internalize-public-api-file=inc/../keep.txt m.ll
opt -S -passes=internalize -internalize-public-api-file=missing.txt
opt -S -passes=sample-profile -sample-profile-file=missing.prof
opt -S -passes=sample-profile -sample-profile-file=pick.prof
opt -thinlto-bc -thin-link-bitcode-file inc/thin.bc m.ll -o out.bc
opt -S -passes=sroa -print-after=sroa -ir-dump-directory=new/dumps m.ll
llc -pass-remarks-output=./inc/remarks.yaml -pass-remarks-filter=prologepilog m.ll
llc -pass-remarks-output=nowhere/remarks.yaml -o - m.ll
llc -filetype=obj -split-dwarf-file=name.dwo -split-dwarf-output old.s m.ll
llc -filetype=obj -I inc incbin.ll
llc -filetype=obj incbin.ll
llc -run-pass machine-cp m.mir
llc -passes=machine-cp -o - m.mir
llc -start-after=machine-cp m.mir
llc -x ir m.mir
/bin/sh -c 'llc -x mir -run-pass=none < m.mir'
"""

# The same standard error too.
SAME_MESSAGES = """
opt typo.ll
opt -mcpu=nonesuch
opt -S invalid.ll
opt -passes=print<domtree> -disable-output -o ignored
opt -S -passes=instcombine -enable-debugify
opt -S -passes=instcombine -debugify-each
opt -passes=loop(licm) -disable-output -passes-ep-peephole=sroa
llc typo.ll
llc -filetype=obj asm.ll
llc -pass-remarks-analysis=prologepilog m.ll
llc -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -filetype=null -O0 -amdgpu-function-calls=0
"""


class DropIns(DaemonTest):
    def setUp(self):
        self.links = self.scratch()
        for tool in ("opt", "llc"):
            for name in (tool, *(f"{tool}-{version}" for version in VERSIONS)):
                (self.links / name).symlink_to(BUILD / "irmill")

    def environment(self, **extra):
        settings = {"IRMILL_SERVER": self.daemon.url, "IRMILL_FALLBACK": "0", "LLVM_DISABLE_SYMBOLIZATION": "1"}
        return clean_environment(**{**settings, "PATH": f"{self.links}:{os.environ['PATH']}", **extra})

    def run_tool(self, *command, stdout=subprocess.PIPE, **environment):
        """Runs in a new folder that holds FILES; `files` is what it holds afterwards."""
        folder = self.scratch()
        (folder / "inc").mkdir()
        for name, contents in FILES.items():
            (folder / name).write_bytes(contents)
        done = subprocess.run(command, input=MODULE, stdout=stdout, stderr=subprocess.PIPE, cwd=folder,
                              env=self.environment(**environment), timeout=120, check=False)
        done.files = {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        return done

    def compare(self, lines, versions, *members):
        for version in versions:
            stock_path = str(stock_folder(version))
            for line in lines.strip().splitlines():
                with self.subTest(version=version, line=line):
                    expected = self.run_tool(*shlex.split(line), PATH=stock_path)
                    actual = self.run_tool(*shlex.split(line), IRMILL_LLVM=version)
                    for member in members:
                        self.assertEqual(getattr(actual, member), getattr(expected, member), actual.stderr)

    def test_output_is_the_tools(self):
        self.compare(SAME_OUTPUT, VERSIONS, "returncode", "stdout", "files")

    def test_files_are_read_and_written_as_by_the_tools(self):
        self.compare(SAME_FILES, [NEWEST], "returncode", "stdout", "files")

    def test_graphs_are_written_where_the_tool_writes_them(self):
        for flags in ("-passes=dot-cfg", "-passes=dot-cfg -cfg-dot-filename-prefix=inc/", "-passes=dot-callgraph"):
            ours, theirs = (self.run_tool(opt, "-S", *flags.split(), "m.ll")
                            for opt in ("opt", f"/usr/lib/llvm-{NEWEST}/bin/opt"))
            self.assertGreater(set(ours.files), set(FILES), ours.stderr)
            self.assertEqual(set(ours.files), set(theirs.files))  # their texts hold addresses

    def test_messages_are_the_tools(self):
        self.compare(SAME_MESSAGES, [NEWEST], "returncode", "stderr")

    def test_lit_suite_passes_with_the_stock_tools_and_with_the_links(self):
        llvm = Path(f"/usr/lib/llvm-{NEWEST}")
        lit = ["/usr/lib/llvm-22/bin/lit", "-v", Path(__file__).parent / "suite"]
        for first, jobs in (("", range(1)), (f"{self.links}:", range(10, 100))):
            before = self.daemon.metric("irmill_jobs_total")
            done = self.run_tool(*lit, f"-Dscratch={self.scratch()}", PATH=f"{first}{llvm}/bin:/usr/bin")
            self.assertEqual(done.returncode, 0, (done.stdout + done.stderr).decode())
            self.assertIn(self.daemon.metric("irmill_jobs_total") - before, jobs)

    def test_name_chooses_the_llvm(self):
        for version in VERSIONS:
            done = self.run_tool(f"llc-{version}", "--version", IRMILL_LLVM="1")
            self.assertRegex(done.stdout.decode(), rf"(?s)LLVM version {version}\..*Registered Targets:.* nvptx64 ")
        self.assertIn(b"'1-asserts'", self.run_tool(BUILD / "irmill", "opt", IRMILL_LLVM="1-asserts").stderr)

    def test_help_needs_no_server(self):
        done = self.run_tool("opt", "-help", IRMILL_SERVER=f"unix:{self.links}/nobody")
        self.assertIn(b"-passes=PIPELINE", done.stdout)

    def test_crash_dies_of_its_signal_and_names_its_record(self):
        done = self.run_tool("opt", "-passes=function(trigger-crash-function)", "-o", "old.s")
        self.assertEqual(-done.returncode, signal.SIGABRT, done.stderr)
        self.assertRegex(done.stderr.decode(), r"irmill crashes \S+ --bundle")
        self.assertNotIn("old.s", done.files)

    def test_bitcode_is_not_written_to_a_terminal(self):
        for fd in (terminal := pty.openpty()):
            self.addCleanup(os.close, fd)
        self.assertIn(b"not written to a terminal", self.run_tool("opt", stdout=terminal[1]).stderr)

    def test_what_cannot_be_honoured_is_refused_by_name(self):
        for line in ("opt -run-twice", "opt -info-output-file=x", "opt -no-such-option", "llc -mcpu=native",
                     "opt @loop.rsp"):
            with self.subTest(line):
                done = self.run_tool(*line.split())
                self.assertEqual((done.returncode, done.stdout), (1, b""))
                self.assertIn(line.split()[1].split("=")[0].lstrip("@"), done.stderr.decode())
        self.assertIn(b"-run-twice is unsupported", self.run_tool("opt", "-run-twice").stderr)

    def test_codeview_is_served_only_where_it_needs_no_file_name(self):
        self.assertEqual(self.run_tool("llc", "codeview.ll", "-o", "-").returncode, 0)
        for line in ("llc codeview.ll", "opt codeview.ll | llc -o codeview.s"):
            self.assertIn(b"'codeview.s' into CodeView", self.run_tool("sh", "-c", line).stderr)

    def test_local_tool_gets_the_input_that_was_read(self):
        expected = self.run_tool(f"opt-{NEWEST}", "-S").stdout
        nobody = {"IRMILL_SERVER": f"unix:{self.links}/nobody"}
        for flags, server in ((["-run-twice"], {}), (["-info-output-file=x"], {}), ([], nobody)):
            with self.subTest(flags):
                done = self.run_tool(f"opt-{NEWEST}", "-S", *flags, IRMILL_FALLBACK="1", IRMILL_VERBOSE="1", **server)
                self.assertEqual(done.stdout, expected, done.stderr)
                self.assertRegex(done.stderr.decode(), r"^irmill: running /\S+, because .*\n$")

    def path_with_stock_opts(self, *versions):
        """Only the links, and then a program named opt for each of these versions."""
        folders = [self.scratch() for _ in versions]
        for folder, version in zip(folders, versions):
            (folder / "opt").symlink_to(f"/usr/lib/llvm-{version}/bin/opt")
        return ":".join(map(str, [self.links, *folders]))

    def test_fallback_runs_the_servers_default_version_or_fails(self):
        expected = self.run_tool(f"/usr/lib/llvm-{NEWEST}/bin/opt", "-run-twice").stdout
        for path in (self.environment()["PATH"], self.path_with_stock_opts("14", NEWEST)):
            done = self.run_tool("opt", "-run-twice", IRMILL_FALLBACK="1", PATH=path)
            self.assertEqual(done.stdout, expected, done.stderr)
        done = self.run_tool("opt", "-run-twice", IRMILL_FALLBACK="1", PATH=self.path_with_stock_opts("14"))
        self.assertEqual((done.returncode, done.stdout), (1, b""))
        self.assertIn(f"the server's LLVM version, {NEWEST}.", done.stderr.decode())

    def test_fallback_remembers_the_version_of_a_server_that_is_down(self):
        with Daemon("--default-llvm", VERSIONS[-1]) as daemon:
            known = {"IRMILL_SERVER": daemon.url, "IRMILL_FALLBACK": "1", "IRMILL_RETRIES": "0",
                     "XDG_RUNTIME_DIR": str(self.scratch())}
            expected = self.run_tool("opt", **known).stdout
        done = self.run_tool("opt", **known)
        self.assertEqual((done.returncode, done.stdout), (0, expected), done.stderr)
        self.assertIn(f"LLVM version {VERSIONS[-1]}.", self.run_tool("llc", "--version", **known).stdout.decode())
        done = self.run_tool("opt", **{**known, "XDG_RUNTIME_DIR": str(self.scratch())})
        self.assertEqual((done.returncode, done.stdout), (1, b""))
        self.assertRegex(done.stderr, b"(?s)version is not known.*IRMILL_LLVM")

    def test_fallback_finds_neither_irmill_nor_a_wrapper_twice(self):
        wrapper = self.scratch() / "opt"
        wrapper.write_text(f'#!/bin/sh\nexec "{BUILD}/irmill" opt "$@"\n')
        wrapper.chmod(0o755)
        for hindrance in ({}, {"IRMILL_RETRIES": "no number"}):  # so that the wrapper's --version falls back too
            done = self.run_tool("opt", "-run-twice", IRMILL_FALLBACK="1", PATH=f"{self.links}:{wrapper.parent}",
                                 **hindrance)
            self.assertEqual(done.returncode, 1)
            self.assertIn(b"no other opt on PATH", done.stderr)
