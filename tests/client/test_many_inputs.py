"""irmill compile over folders and several files."""
import json
from xml.etree import ElementTree

from harness import DaemonTest, stock

BROKEN = "define i32 @f() {\n  ret i32 %missing\n}\n"
KERNEL = """
target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @k(i1 %again) "nvvm.maxntid"="256" {
entry:
  br label %loop
loop:
  call void @note()
  br i1 %again, label %loop, label %exit
exit:
  ret void
}
define void @spare() {
  ret void
}
declare void @note()
"""


class ManyInputs(DaemonTest):
    def setUp(self):
        self.folder = self.scratch()

    def save(self, *names, text=None):
        for name in names:
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text or f'@"{name}" = global i8 0\n')

    def compile(self, status, *arguments, **environment):
        done = self.daemon.client("compile", *arguments, cwd=self.folder, **environment)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def listing(self, name):
        top = self.folder / name
        return sorted(str(path.relative_to(top)) for path in top.rglob("*") if path.is_file())

    def test_a_folder_keeps_its_structure(self):
        self.save("src/k.ll", "src/a/k.ll", "src/é b/c/k.ll", "src/notes.txt", "src/.git/k.ll")
        (self.folder / "src/circle").symlink_to(".")
        for _ in range(2):  # the second run must not take the first's outputs for inputs
            self.compile(0, "-j3", "--out-dir", "src/out", "src/")
            self.assertEqual(self.listing("src/out"), ["a/k.ll", "k.ll", "é b/c/k.ll"])
        self.compile(0, "--out-dir", "whole", self.folder / "src/a")
        self.assertEqual((self.folder / "whole/k.ll").read_bytes(), stock("opt-22", "-S", self.folder / "src/a/k.ll"))

    def test_files_keep_their_folders_only_where_their_names_are_equal(self):
        self.save("src/a/k.ll", "src/ab/k.ll", "src/ab/m.ll")
        for out, operands, expected in (("1", ["src/a/k.ll", "src/ab/m.ll"], ["k.s", "m.s"]),
                                        ("2", ["src/a/k.ll", "./src/ab/k.ll"], ["a/k.s", "ab/k.s"]),
                                        ("3", ["src/a", "src/ab"], ["a/k.s", "ab/k.s", "ab/m.s"])):
            self.compile(0, "--emit=asm", "--out-dir", out, *operands)
            self.assertEqual(self.listing(out), expected)

    def test_json_and_junit_name_each_input_and_cpu(self):
        self.save("good.ll", text=KERNEL.replace("call void @note()", ""))
        self.save("bad.ll", text=BROKEN)
        done = self.compile(1, "-j6", "--json", "--junit=r.xml", "--emit=ptx", "--cpu=sm_80,sm_90",
                            "good.ll", "bad.ll", "gone.ll")
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        self.assertEqual([(line["input"], line["cpu"], line.get("status")) for line in lines],
                         [(name, cpu, status) for name, status in (("good.ll", "ok"), ("bad.ll", "error"),
                                                                   ("gone.ll", None)) for cpu in ("sm_80", "sm_90")])
        self.assertIn(".target sm_90", lines[1]["output"]["text"])
        cases = list(ElementTree.parse(self.folder / "r.xml").iter("testcase"))[1::2]
        self.assertEqual([(case.get("name"), case[0].tag) for case in cases],
                         [("good.ll, for sm_90", "system-out"), ("bad.ll, for sm_90", "failure"),
                          ("gone.ll, for sm_90", "error")])
        self.assertEqual(cases[1][0].get("message"), "use of undefined value '%missing'")

    def test_junit_counts_what_was_not_tried(self):
        self.save("a.ll", "b.ll")
        self.compile(4, "--junit=r.xml", ".", IRMILL_SERVER=f"unix:{self.folder}/nobody", IRMILL_RETRIES="0")
        self.assertEqual(ElementTree.parse(self.folder / "r.xml").find("testsuite").get("errors"), "2")

    def test_reports_are_printed(self):
        self.save("k.ll", text=KERNEL)
        passes = "--passes=list-kernels,function(check-cfg<function=k>)"
        expected = """\
k.ll: control flow of 'k'
  block entry -> loop
  block loop -> loop, exit
  block exit
  reverse post order: entry, loop, exit
  back edge: loop -> loop
  loop at loop: loop
k.ll: kernel 'k'
  marked by: ptx_kernel
  max threads: 256, 1, 1
  undefined callees: note
k.ll: no kernel reaches: spare
"""
        self.assertEqual(self.compile(0, passes, "--emit=none", "k.ll").stdout.decode(), expected)
        self.assertEqual(self.compile(0, passes, "k.ll").stderr.decode(), expected)
