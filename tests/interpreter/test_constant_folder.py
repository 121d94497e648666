"""Seeded random operations on constants give in the interpreter what stock opt folds them to."""
import random
import re
import struct

from harness import VERSIONS, stock
from running import InterpreterTest

CASES = 600
WIDTHS = (1, 3, 8, 16, 31, 32, 33, 63, 64, 65, 128, 200)
FLOATS = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64", "x86_fp80": "f80", "fp128": "f128"}


class Maker:
    """Each method that makes a case gives the type of its result and its instruction."""

    def __init__(self, llvm, seed):
        self.random = random.Random(f"{llvm} {seed}")
        # The oldest folders take a bfloat for another type.
        self.floats = [kind for kind in FLOATS if kind != "bfloat" or int(llvm) > 15]
        self.declarations = set()

    def integer(self, bits):
        edges = (0, 1, 2, 2**bits - 1, 2 ** (bits - 1), 2 ** (bits - 1) - 1)
        return self.random.choice((*edges, *(self.random.getrandbits(self.random.randint(1, bits)) for _ in range(6)),
                                   *(self.random.getrandbits(bits) for _ in range(4)))) % 2**bits

    def real(self, kind):
        """A literal. None is a NaN, whose bits are open."""
        number = self.random.choice((0.0, -0.0, 1.0, 2.5, -3.5, self.random.uniform(-300, 300), self.random.random()))
        double, single = struct.pack(">d", number), struct.pack(">f", number)
        fraction, exponent = int.from_bytes(double) % 2**52, (int.from_bytes(double) >> 52) % 2048
        top = (double[0] >> 7) << 15 | (exponent - 1023 + 16383 if exponent else 0)
        return {"half": "0xH" + struct.pack(">e", number).hex(), "bfloat": "0xR" + single[:2].hex(),
                "float": "0x" + struct.pack(">d", *struct.unpack(">f", single)).hex(), "double": "0x" + double.hex(),
                "x86_fp80": f"0xK{top:04x}{bool(exponent) << 63 | fraction << 11:016x}",
                "fp128": f"0xL{(fraction << 60) % 2**64:016x}{top << 48 | fraction >> 4:016x}"}[kind]

    def call(self, result, name, *arguments):
        self.declarations.add(f"declare {result} @llvm.{name}({', '.join(kind for kind, _ in arguments)})")
        return result, f"call {result} @llvm.{name}({', '.join(f'{kind} {value}' for kind, value in arguments)})"

    def arithmetic(self, bits):
        operation = self.random.choice("add sub mul and or xor shl lshr ashr udiv urem sdiv srem".split())
        a, b = self.integer(bits), self.integer(bits)
        if "div" in operation or "rem" in operation:
            a, b = (0 if a == 2 ** (bits - 1) else a), b or 1
        return f"i{bits}", f"{operation} i{bits} {a}, {b % bits if 'sh' in operation else b}"

    def comparison(self, bits):
        predicate = self.random.choice("eq ne ult ule ugt uge slt sle sgt sge".split())
        return "i1", f"icmp {predicate} i{bits} {self.integer(bits)}, {self.integer(bits)}"

    def resizing(self, bits):
        other = self.random.choice([width for width in WIDTHS if width != bits])
        cast = "trunc" if other < bits else self.random.choice(("zext", "sext"))
        return f"i{other}", f"{cast} i{bits} {self.integer(bits)} to i{other}"

    def intrinsic(self, bits):
        kind = f"i{bits}"
        a, b, c = ((kind, self.integer(bits)) for _ in range(3))
        name, result, arguments = self.random.choice([
            *((name, kind, (a, b)) for name in "umin umax smin smax uadd.sat sadd.sat usub.sat ssub.sat".split()),
            *((f"{name}.with.overflow", f"{{{kind}, i1}}", (a, b)) for name in "sadd uadd ssub usub smul umul".split()),
            *((name, kind, (a, ("i1", 0))) for name in ("abs", "ctlz", "cttz")),
            ("fshl", kind, (a, b, c)), ("fshr", kind, (a, b, c)), ("ctpop", kind, (a,)),
            ("bitreverse" if bits % 16 else "bswap", kind, (a,))])
        return self.call(result, f"{name}.{kind}", *arguments)

    def vector(self, bits):
        kind = f"<4 x i{bits}>"
        a, b = (f"<{', '.join(f'i{bits} {self.integer(bits)}' for _ in range(4))}>" for _ in range(2))
        mask = ", ".join(f"i32 {self.random.randrange(8)}" for _ in range(4))
        operation = self.random.choice("add mul and or xor smax umin".split())
        return self.random.choice((
            (kind, f"sub {kind} {a}, {b}"), ("<4 x i1>", f"icmp slt {kind} {a}, {b}"),
            (kind, f"shufflevector {kind} {a}, {kind} {b}, <4 x i32> <{mask}>"),
            (f"i{4 * bits}", f"bitcast {kind} {a} to i{4 * bits}"),
            self.call(f"i{bits}", f"vector.reduce.{operation}.v4i{bits}", (kind, a))))

    def floating(self, bits):
        kind = self.random.choice(self.floats)
        a, b, c = ((kind, self.real(kind)) for _ in range(3))
        operation = self.random.choice(("fadd", "fsub", "fmul", "fdiv"))
        predicate = self.random.choice("oeq one olt ole ogt uge une ord".split())
        name = self.random.choice("floor ceil trunc round rint fabs".split())
        return self.random.choice((
            (kind, f"{operation} {kind} {a[1]}, {b[1]}"), ("i1", f"fcmp {predicate} {kind} {a[1]}, {b[1]}"),
            (kind, f"{self.random.choice(('sitofp', 'uitofp'))} i{bits} {self.integer(bits)} to {kind}"),
            ("i32", f"fptosi {kind} {a[1]} to i32"), ("float", f"fptrunc double {self.real('double')} to float"),
            (kind, f"fptrunc fp128 {self.real('fp128')} to {kind}" if kind != "fp128" else f"fneg fp128 {a[1]}"),
            self.call(kind, f"{name}.{FLOATS[kind]}", a), self.call(kind, f"copysign.{FLOATS[kind]}", a, b),
            self.call(kind, f"fma.{FLOATS[kind]}", a, b, c)))

    def case(self):
        makers = (self.arithmetic, self.arithmetic, self.comparison, self.resizing, self.intrinsic, self.vector,
                  self.floating, self.floating)
        return self.random.choice(makers)(self.random.choice(WIDTHS))


def module_of(cases, declarations):
    """@f gives all results, with a marker after each."""
    whole = "{" + ", ".join(f"{kind}, ptr" for kind, _ in cases).replace("ptr", "i8*") + "}"
    lines = [f"%all = type {whole}", *sorted(declarations), "define %all @f() {"]
    for i, (kind, instruction) in enumerate(cases):
        before = f"%all{i - 1}" if i else "zeroinitializer"
        lines += [f"%case{i} = {instruction}", f"%all{i} = insertvalue %all {before}, {kind} %case{i}, {2 * i}"]
    return "\n".join([*lines, f"ret %all %all{len(cases) - 1}", "}"])


class ConstantFolder(InterpreterTest):
    def results(self, module, llvm):
        report = self.report("run", module, function="f", llvm=llvm)
        self.assertEqual(report["outcome"], "finished", report)
        return re.sub(r"(?i)-?nan", "nan", report["value"]).split(", null")

    def test_seeded_operations(self):
        for llvm in VERSIONS:
            for seed in range(3):
                maker = Maker(llvm, seed)
                cases = [maker.case() for _ in range(CASES)]
                module = module_of(cases, maker.declarations)
                folded = stock(f"opt-{llvm}", "-S", "-passes=instsimplify", stdin=module.encode()).decode()
                with self.subTest(llvm=llvm, seed=seed):
                    self.assertLess(len(re.findall(r"%case\d+ =", folded)), CASES / 20)
                    ours, theirs = self.results(module, llvm), self.results(folded, llvm)
                    self.assertEqual(len(ours), CASES + 1)
                    self.assertEqual([found for found in zip(cases, ours, theirs) if found[1] != found[2]], [])
