"""Which changes to a function a check takes for a miscompile, and which it must not."""
import hashlib
import unittest

from running import NEWEST, WRONG_CODE, InterpreterTest

PRELUDE = """
@exported = global i32 0
@hidden = internal global i32 0
@line = private constant [4 x i8] c"hi\\0A\\00"
@word = private constant [3 x i8] c"hi\\00"
declare i32 @printf(ptr, ...)
declare i32 @puts(ptr)
declare ptr @malloc(i64)
declare void @free(ptr)
declare i32 @ask(i32)
declare void @look(ptr)
declare i32 @pure(i32) memory(none) nounwind willreturn
define internal i32 @one() { ret i32 1 }
define internal i32 @two() { ret i32 2 }
"""
ADD = "%y = add i32 %x, 1; ret i32 %y"
STORE = "store i32 %x, ptr %p; ret i32 0"

# The bodies of i32 @f(i32 %x, ptr %p, ptr %q, double %d) before and after, and what is said of the difference.
WRONG = [
    (ADD, "%y = add nsw i32 %x, 1; ret i32 %y", "the result differs"),
    ("%y = freeze i32 poison; ret i32 %y", "ret i32 poison", "the result differs"),
    ("ret i32 0", "ret i32 undef", "the result differs"),
    ("%c = icmp ugt i32 %x, 81237; %y = zext i1 %c to i32; ret i32 %y",
     "%c = icmp uge i32 %x, 81237; %y = zext i1 %c to i32; ret i32 %y", "the result differs"),
    ("%e = fadd double %d, 0.0; store double %e, ptr %p; ret i32 0", "store double %d, ptr %p; ret i32 0",
     "buffer2 differs"),
    ("ret i32 0", "%y = udiv i32 1, %x; ret i32 0", "undefined behaviour"),
    ("ret i32 0", "br label %again; again:; br label %again", "no longer ends"),
    (STORE, "ret i32 0", "buffer2 differs at offset 0"),
    ("ret i32 0", "store i32 %x, ptr @exported; ret i32 0", "@exported differs"),
    ("store ptr %q, ptr %p; ret i32 0", "store ptr %p, ptr %p; ret i32 0", "buffer2 differs"),
    ("store i32 1, ptr %p; store i32 2, ptr %q; %y = load i32, ptr %p; ret i32 %y",
     "store i32 1, ptr %p; store i32 2, ptr %q; ret i32 1", "the result differs"),
    ("%r = load ptr, ptr %p; store i32 1, ptr %r; ret i32 0", "%r = load ptr, ptr %p; store i32 2, ptr %r; ret i32 0",
     "the memory at"),
    ("%m = call ptr @malloc(i64 4); store i32 1, ptr %m; store ptr %m, ptr %p; ret i32 0",
     "%m = call ptr @malloc(i64 4); store ptr %m, ptr %p; ret i32 0", "a block of the heap differs"),
    ("call i32 @ask(i32 %x); ret i32 0", "ret i32 0", "call 1 of the undefined functions"),
    ("call i32 @ask(i32 1); call i32 @ask(i32 2); ret i32 0", "call i32 @ask(i32 2); call i32 @ask(i32 1); ret i32 0",
     "call 1 of the undefined functions"),
    ("%a = alloca i32; store i32 1, ptr %a; call void @look(ptr %a); ret i32 0",
     "%a = alloca i32; call void @look(ptr %a); ret i32 0", "behind argument 1"),
    ("%y = call i32 @pure(i32 1); ret i32 %y", "%y = call i32 @pure(i32 2); ret i32 %y", "the result differs"),
    ("call i32 @puts(ptr @line); ret i32 0", "call i32 @puts(ptr @word); ret i32 0", "line 2 of the output"),
    ("ret i32 0", "call void @free(ptr %p); ret i32 0", "has been freed"),
    ("%m = call ptr @malloc(i64 8); store ptr %m, ptr %p; ret i32 0",
     "%m = call ptr @malloc(i64 4); store ptr %m, ptr %p; ret i32 0", "ends sooner"),
    ("%m = call ptr @malloc(i64 1); store i8 1, ptr %m; call void @look(ptr %m); call void @free(ptr %m); ret i32 0",
     "%m = call ptr @malloc(i64 1); call void @free(ptr %m); call void @look(ptr %m); ret i32 0", "is gone"),
]

RIGHT = [
    ("%y = add nsw i32 %x, 1; ret i32 %y", ADD),
    ("ret i32 undef", "ret i32 5"),
    ("%a = alloca i32; %y = load i32, ptr %a; ret i32 %y", "ret i32 7"),
    ("%y = udiv i32 %x, %x; ret i32 %y", "ret i32 1"),
    ("store i32 %x, ptr @hidden; ret i32 0", "ret i32 0"),
    ("store i32 undef, ptr %p; ret i32 0", "ret i32 0"),
    ("%m = call ptr @malloc(i64 4); call void @free(ptr %m); ret i32 0", "ret i32 0"),
    ("call i32 (ptr, ...) @printf(ptr @line); ret i32 0", "call i32 @puts(ptr @word); ret i32 0"),
    ("%a = call i32 @pure(i32 %x); %b = call i32 @pure(i32 %x); %y = sub i32 %a, %b; ret i32 %y", "ret i32 0"),
    ("call void @free(ptr %p); ret i32 0", "call void @free(ptr %p); ret i32 0"),
    ("call void @look(ptr @one); ret i32 0", "tail call void @look(ptr @one); ret i32 0"),
    ("%y = call i32 @ask(i32 %x); ret i32 %y", "%y = tail call i32 @ask(i32 %x); ret i32 %y"),
]

# These may rightly differ, so that the runs tell nothing.
OPEN = [
    ("call void @look(ptr @one); ret i32 0", "call void @look(ptr @two); ret i32 0"),
    ("%y = freeze i32 undef; ret i32 %y", "ret i32 5"),
    ("%a = alloca i32; %y = ptrtoint ptr %a to i32; ret i32 %y",
     "alloca [99 x i8]; %a = alloca i32; %y = ptrtoint ptr %a to i32; ret i32 %y"),
    ("%e = fdiv arcp double 5.0, 3.0; %b = bitcast double %e to i64; %y = trunc i64 %b to i32; ret i32 %y",
     "ret i32 -1431655766"),
    ("%c = freeze i1 undef; br i1 %c, label %a, label %b; a:; ret i32 1; b:; ret i32 2", "ret i32 1"),
]


@unittest.skipUnless(int(NEWEST) >= 16, "the cases have the syntax of LLVM 16")
class Refinement(InterpreterTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.daemon.put_file(WRONG_CODE.read_bytes())

    def check(self, before, after, **fields):
        head = "i32 @f{}(i32 %x, ptr %p, ptr %q, double %d) {{\n{}\n}}\n"
        module = PRELUDE + f"define {head.format('', before)}define internal {head.format('.after', after)}"
        return self.report("check", module.replace("; ", "\n"), passes="take-twins", plugins="p", no_bisect="true",
                           file="p:" + hashlib.sha256(WRONG_CODE.read_bytes()).hexdigest(), **fields)

    def test_wrong_changes(self):
        for before, after, message in WRONG:
            with self.subTest(before=before, after=after):
                report = self.check(before, after)
                self.assertEqual(report["verdict"], "miscompile", report)
                self.assertIn(message, report["message"])
                self.assertNotEqual(report["expected"], report["got"])

    def test_right_changes(self):
        for before, after in RIGHT:
            with self.subTest(before=before, after=after):
                report = self.check(before, after)
                self.assertEqual(report["verdict"], "same", report)

    def test_differences_that_are_allowed_tell_nothing(self):
        for before, after in OPEN:
            with self.subTest(before=before, after=after):
                report = self.check(before, after)
                self.assertEqual(report["verdict"], "inconclusive", report)
                self.assertIn("may rightly", report["coverage"]["not_compared"][0]["reason"])

    def test_a_change_of_convention_is_not_the_same(self):
        plugin = {"plugins": "p", "file": "p:" + hashlib.sha256(WRONG_CODE.read_bytes()).hexdigest()}
        plain, calling = "i8 @f(i8 signext %x) { ret i8 %x }", "void @f(i8 %x) { call void @take(i8 %x) ret void }"
        for before, after in ((plain, "x86_regcallcc " + plain), ("signext " + plain, plain),
                              (plain, plain.replace("signext", "zeroext")),
                              (calling.replace("take(i8", "take(i8 signext"), calling)):
            with self.subTest(before=before, after=after):
                module = f"declare void @take(i8)\ndefine {before}\ndefine internal {after.replace('@f', '@f.after')}"
                report = self.report("check", module, passes="take-twins", **plugin)
                self.assertEqual(report["verdict"], "inconclusive", report)
                self.assertIn("calling convention", report["message"])

    def test_a_header_s_copy_of_a_library_function_hides_nothing(self):
        plugin = {"plugins": "p", "file": "p:" + hashlib.sha256(WRONG_CODE.read_bytes()).hexdigest()}
        module = """declare i32 @atoi(ptr)
                    define {} i64 @atol(ptr %p) {{ %n = call i32 @atoi(ptr %p) %w = sext i32 %n to i64 ret i64 %w }}
                    @text = constant [3 x i8] c"-5\\00"
                    define i64 @f() {{ %n = call i64 @atol(ptr @text) ret i64 %n }}"""
        for linkage, verdict in ("available_externally", "miscompile"), ("weak", "inconclusive"):
            report = self.report("check", module.format(linkage), passes="drop-signs", function="f", **plugin)
            self.assertEqual(report["verdict"], verdict, report)

    def test_coverage_counts_the_runs_that_differ(self):
        either = "%c = icmp eq i32 %x, 0; %u = freeze i32 undef; %y = select i1 %c, i32 5, i32 %u; ret i32 %y"
        report = self.check(either, "ret i32 5")
        self.assertEqual(report["verdict"], "same")
        self.assertIn(f"Of those, {report['coverage']['not_compared'][0]['runs']} differed",
                      report["coverage"]["summary"])

    def test_the_arguments_that_are_shown_can_be_given(self):
        before, after, _ = WRONG[10]
        arguments = self.check(before, after)["arguments"]
        self.assertRegex(arguments, "buffer2, buffer2,")
        self.assertEqual(self.check(before, after, function="f", arguments=arguments)["verdict"], "miscompile")
        apart = "0, buffer2, buffer2+4, 0"
        self.assertEqual(self.check(before, after, function="f", arguments=apart)["verdict"], "same")

    def test_coverage_counts_every_run(self):
        coverage = self.check(*RIGHT[3], tries=50)["coverage"]
        (compared,), (left_out,) = coverage["compared"], coverage["not_compared"]
        self.assertEqual(compared["runs"] + left_out["runs"], 50)
        self.assertIn("division by zero", left_out["reason"])
        self.assertIn("no proof", coverage["summary"])

    def test_coverage_names_functions_that_no_run_reached(self):
        self.assertIn("No run reached @one and 2 other functions.", self.check(*RIGHT[0])["coverage"]["summary"])

    def test_the_reason_for_no_verdict_is_the_commonest(self):
        call = "%y = call i32 %p(); ret i32 %y"
        self.assertIn("does not support", self.check(call, call)["message"])

    def test_a_program_that_only_starts_its_runtime_is_not_the_same(self):
        start = "@_ZN3std2rt19lang_start_internal17h0123456789abcdefE"
        main = f"define i32 @main() {{ %s = call i32 {start}(ptr @one) ret i32 %s }}"
        module = PRELUDE + f"declare i32 {start}(ptr)\n{main}"
        self.assertEqual(self.report("check", module, passes="gvn")["verdict"], "inconclusive")

    def test_what_passes_may_assume_is_no_miscompile(self):
        far = "define ptr @f(ptr %p, i64 %n) {\n %q = getelementptr inbounds i64, ptr %p, i64 %n\n ret ptr %q\n}\n"
        unused = "".join(f"@g{i} = internal global [9999 x i8] zeroinitializer\n" for i in range(99))
        listed = """define i32 @first(...) noinline {
                      %list = alloca ptr
                      call void @llvm.va_start(ptr %list)
                      %x = va_arg ptr %list, i32
                      ret i32 %x
                    }
                    define i32 @main() {  %x = call i32 (...) @first(i32 3)  ret i32 %x  }"""
        hinted = """define double @sum(ptr %p) {
                      br label %loop
                    loop:
                      %i = phi i64 [0, %0], [%j, %loop]
                      %sum = phi double [0.0, %0], [%more, %loop]
                      %number = uitofp i64 %i to double
                      %part = fmul double %number, 0.1
                      %more = fadd double %sum, %part
                      %j = add i64 %i, 1
                      %done = icmp eq i64 %j, 333
                      br i1 %done, label %end, label %loop, !llvm.loop !0
                    end:
                      ret double %more
                    }
                    !0 = distinct !{!0, !{!"llvm.loop.vectorize.width", i32 4}}"""
        for module, passes in (far + unused, "globaldce"), (listed, "function-attrs"), (hinted, "loop-vectorize"):
            with self.subTest(passes):
                self.assertIn(self.report("check", module, passes=passes)["verdict"], ("same", "inconclusive"))
