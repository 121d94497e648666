"""The LangRef's rules for poison, undef and undefined behaviour: each broken by one case and kept by another."""
import unittest

from running import NEWEST, InterpreterTest

PRELUDE = """
@constant = constant i32 7
@array = global [4 x i32] [i32 1, i32 2, i32 3, i32 4]
@null = global ptr null
declare ptr @malloc(i64)
declare void @free(ptr)
declare i32 @unknown()
define i32 @same(i32 %x) { ret i32 %x }
define ptr @same_pointer(ptr %p) { ret ptr %p }
define float @same_float(float %x) { ret float %x }
define i32 @read(ptr %p) { %x = load i32, ptr %p  ret i32 %x }
define i32 @write(ptr %p) { store i32 1, ptr %p  ret i32 0 }
define i32 @write_readonly(ptr readonly %p) { store i32 1, ptr %p  ret i32 0 }
define i32 @copy(ptr noalias %to, ptr %from) { store i32 9, ptr %to  %x = load i32, ptr %from  ret i32 %x }
define i32 @spoil(ptr byval(i32) %p) { store i32 0, ptr %p  ret i32 0 }
define ptr @escape() { %p = alloca i32  ret ptr %p }
define i32 @second(i32 %n, ...) {
  %list = alloca [32 x i8], align 8
  call void @llvm.va_start(ptr %list)
  %a = va_arg ptr %list, double
  %b = va_arg ptr %list, i32
  ret i32 %b
}
"""

# A type, instructions whose last gives a value of it, and that value.
VALUES = [
    ("i8", "add nsw i8 127, 1", "poison"), ("i8", "add nuw i8 127, 1", "-128"), ("i8", "add nuw i8 255, 1", "poison"),
    ("i8", "sub nuw i8 1, 2", "poison"), ("i8", "sub nsw i8 1, 2", "-1"), ("i8", "mul nsw i8 64, 2", "poison"),
    ("i64", "mul nuw i64 4294967296, 4294967296", "poison"), ("i65", "mul nuw i65 4294967296, 2147483648", str(2**63)),
    ("i8", "shl i8 1, 8", "poison"), ("i8", "shl nsw i8 1, 7", "poison"), ("i8", "shl nuw i8 1, 7", "-128"),
    ("i8", "lshr exact i8 3, 1", "poison"), ("i8", "ashr exact i8 -4, 2", "-1"), ("i8", "sdiv exact i8 7, 2", "poison"),
    ("i8", "or disjoint i8 3, 1", "poison"), ("i8", "or disjoint i8 2, 1", "3"), ("i8", "and i8 poison, 0", "poison"),
    ("i16", "zext nneg i8 -1 to i16", "poison"), ("i8", "trunc nuw i16 256 to i8", "poison"),
    ("i8", "trunc nsw i16 -128 to i8", "-128"), ("i1", "icmp samesign ult i8 -1, 1", "poison"),
    ("i8", "select i1 true, i8 1, i8 poison", "1"), ("i8", "select i1 poison, i8 1, i8 1", "poison"),
    ("i8", "and i8 undef, 0", "0"), ("i8", "or i8 undef, -1", "-1"), ("i8", "xor i8 undef, 1", "undef"),
    ("i8", "%x = freeze i8 poison; sub i8 %x, %x", "0"), ("i8", "fptosi float 128.0 to i8", "poison"),
    ("i8", "call i8 @llvm.fptosi.sat.i8.f32(float 128.0)", "127"), ("float", "fdiv nnan float 0.0, 0.0", "poison"),
    ("float", "fdiv ninf float 1.0, 0.0", "poison"), ("i8", "call i8 @llvm.abs.i8(i8 -128, i1 true)", "poison"),
    ("i8", "call i8 @llvm.ctlz.i8(i8 0, i1 true)", "poison"), ("i8", "call i8 @llvm.ctlz.i8(i8 0, i1 false)", "8"),
    ("i8", "extractelement <2 x i8> <i8 1, i8 2>, i32 2", "poison"),
    ("<2 x i8>", "add nsw <2 x i8> <i8 127, i8 1>, <i8 1, i8 1>", "<poison, 2>"),
    ("<2 x i8>", "shufflevector <2 x i8> <i8 1, i8 2>, <2 x i8> poison, <2 x i32> <i32 1, i32 poison>", "<2, poison>"),
    ("i16", "bitcast <2 x i8> <i8 1, i8 poison> to i16", "poison"),
    ("{double, double}", "call {double, double} @llvm.modf.f64(double -2.5)", "{-0.5, -2}"),
    ("ptr", "getelementptr inbounds i8, ptr @array, i64 16", "@array+16"),
    ("ptr", "getelementptr inbounds i8, ptr @array, i64 17", "poison"),
    ("ptr", "getelementptr i8, ptr @array, i64 17", "@array+17"),
    ("ptr", "getelementptr nuw i8, ptr @array, i64 -1", "poison"),
    ("i32", "%p = alloca i32; load i32, ptr %p", "undef"),
    ("i32", "%p = alloca i32; store i32 0, ptr %p; store i8 poison, ptr %p; load i32, ptr %p", "poison"),
    ("i32", "%p = alloca i32; store i8 5, ptr %p; %x = load i32, ptr %p; and i32 %x, 255", "5"),
    ("i32", "load i32, ptr @constant, !range !{i32 0, i32 7}", "poison"),
    ("i32", "load i32, ptr @constant, !range !{i32 0, i32 2, i32 7, i32 9}", "7"),
    ("ptr", "load ptr, ptr @null, !nonnull !{}", "poison"),
    ("i32", "call range(i32 0, 3) i32 @same(i32 3)", "poison"),
    ("ptr", "call ptr @same_pointer(ptr nonnull null)", "poison"),
    ("ptr", "call align 4 ptr @same_pointer(ptr getelementptr (i8, ptr @array, i64 2))", "poison"),
    ("float", "call nofpclass(zero) float @same_float(float 0.0)", "poison"),
    ("i32", "call i32 @copy(ptr @array, ptr @constant)", "7"),
    ("i32", "call i32 @spoil(ptr byval(i32) @array); load i32, ptr @array", "1"),
    ("i32", "call i32 (i32, ...) @second(i32 0, double 1.0, i32 42)", "42"),
    ("i32", "atomicrmw umax ptr @array, i32 5 seq_cst; load i32, ptr @array", "5"),
    ("{i32, i1}", "cmpxchg ptr @array, i32 2, i32 5 seq_cst seq_cst", "{1, false}"),
    ("i32", "%n = ptrtoint ptr @array to i64; %m = add i64 %n, 8; %p = inttoptr i64 %m to ptr; load i32, ptr %p", "3"),
    ("i32", 'call void asm sideeffect "", "~{memory}"(); tail call i32 @read(ptr @constant)', "7"),
]

# Instructions, of which the last is at fault, and what is said of it.
FAULTS = [
    ("udiv i32 1, 0", "division by zero"), ("srem i8 -128, -1", "overflows"), ("udiv i32 1, undef", "undef"),
    ("sdiv <2 x i8> <i8 1, i8 1>, <i8 1, i8 poison>", "poison"), ("unreachable", "unreachable"),
    ("br i1 poison, label %end, label %end", "branch on poison"), ("switch i8 undef, label %end []", "undef"),
    ("load i32, ptr null", "null pointer"), ("store i32 0, ptr poison", "poison"),
    ("store i32 0, ptr @constant", "constant @constant"),
    ("load i32, ptr getelementptr (i8, ptr @array, i64 16)", "outside @array"),
    ("load i32, ptr getelementptr (i8, ptr @array, i64 2), align 4", "not aligned"),
    ("%p = call ptr @malloc(i64 4); call void @free(ptr %p); load i32, ptr %p", "freed"),
    ("%p = call ptr @malloc(i64 4); call void @free(ptr %p); call void @free(ptr %p)", "freed already"),
    ("call void @free(ptr @array)", "heap"), ("%p = call ptr @escape(); load i32, ptr %p", "gone from the stack"),
    ("%p = alloca i32; call void @llvm.lifetime.end.p0(ptr %p); store i32 0, ptr %p", "lifetime"),
    ("call i32 @same(i32 noundef undef)", "must be defined"),
    ("call ptr @same_pointer(ptr dereferenceable(5) @constant)", "dereferenceable"),
    ("%p = alloca i32; load i32, ptr %p, !noundef !{}", "must be defined"),
    ("load ptr, ptr @null, !nonnull !{}, !noundef !{}", "nonnull"),
    ("call void @llvm.assume(i1 false)", "assumption"), ("call fastcc i32 @same(i32 1)", "calling convention"),
    ('call void @llvm.assume(i1 true) ["nonnull"(ptr null)]', "nonnull"),
    ("call void @llvm.memcpy.p0.p0.i64(ptr @array, ptr getelementptr (i8, ptr @array, i64 4), i64 8, i1 false)",
     "overlap"),
]

# The same, where the fault lies in the function that is called.
FAULTS_IN_CALLS = [
    ("call i32 @write_readonly(ptr @array)", "write_readonly", "readonly"),
    ("call i32 @copy(ptr @array, ptr @array)", "copy", "noalias"),
    ("call i32 @write(ptr @array) memory(read)", "write", "attributes"),
    ("call i32 @same(i32 1) noreturn", "same", "noreturn"),
    ("%p = alloca i32; tail call i32 @write(ptr %p)", "write", "tail marker"),
]


@unittest.skipUnless(int(NEWEST) >= 22, "the cases have the syntax of LLVM 22")
class Semantics(InterpreterTest):
    def run_last(self, instructions):
        """The report, and the line of the last instruction."""
        head = PRELUDE + "define i32 @main() {\n" + instructions.replace("; ", "\n")
        ends_block = instructions.startswith(("br ", "switch ", "unreachable"))
        tail = ("" if ends_block else "\nbr label %end") + "\nend:\nret i32 0\n}"
        return self.report("run", head + tail), head.count("\n") + 1

    def test_values(self):
        for kind, instructions, value in VALUES:
            with self.subTest(instructions):
                *steps, last = instructions.split("; ")
                body = "\n".join([*steps, f"%result = {last}", f"ret {kind} %result"])
                report = self.report("run", f"{PRELUDE}define {kind} @f() {{\n{body}\n}}", function="f")
                self.assertEqual((report["outcome"], report.get("value")), ("finished", value), report)

    def test_faults_have_their_line(self):
        for instructions, message in FAULTS:
            with self.subTest(instructions):
                report, line = self.run_last(instructions)
                self.assertEqual([report.get(name) for name in ("outcome", "function", "line")],
                                 ["undefined_behaviour", "main", line], report)
                self.assertIn(message, report["message"])

    def test_faults_in_calls_have_their_stack(self):
        for instructions, callee, message in FAULTS_IN_CALLS:
            with self.subTest(instructions):
                report, _ = self.run_last(instructions)
                self.assertEqual([frame["function"] for frame in report["stack"]], [callee, "main"])
                self.assertIn(message, report["message"])

    def test_what_is_not_known_is_named(self):
        for instructions, name in (("call i32 @unknown()", "@unknown"), ('call void asm "nop", ""()', "assembly"),
                                   ("call i64 @llvm.vscale.i64()", "llvm.vscale"),
                                   ("add <vscale x 1 x i8> poison, poison", "vscale x 1 x i8"),
                                   ("call i32 @main()", "100000 deep"),
                                   ("call ptr @malloc(i64 1000000000)", "1000000000 bytes")):
            with self.subTest(instructions):
                report, _ = self.run_last(instructions)
                self.assertEqual(report["outcome"], "unsupported")
                self.assertIn(name, report["message"])

    def test_a_run_that_might_go_otherwise_says_so(self):
        report, _ = self.run_last("%c = freeze i1 undef; br i1 %c, label %next, label %end; next:")
        self.assertEqual(report["outcome"], "finished")
        self.assertIn("frozen", report["depends_on"])

    def test_the_data_layout_decides(self):
        body = """@word = global i32 u0x01020304
                  define {i8, i64} @f() {
                    %first = load i8, ptr @word
                    %size = ptrtoint ptr getelementptr ({ptr, i64}, ptr null, i32 1) to i64
                    %half = insertvalue {i8, i64} poison, i8 %first, 0
                    %both = insertvalue {i8, i64} %half, i64 %size, 1
                    ret {i8, i64} %both
                  }"""
        values = {"x86_64": "{4, 16}", "i686-linux": "{4, 12}", "powerpc": "{1, 16}", "avr": "{4, 10}"}
        for triple, value in values.items():
            with self.subTest(triple):
                report = self.report("run", f'target triple = "{triple}"\n{body}', function="f")
                self.assertEqual(report.get("value"), value, report)
