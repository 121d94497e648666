"""Programs from split objects do what those from whole ones do."""
import re
import subprocess
from pathlib import Path

from harness import INPUTS, ROOT, VERSIONS, stock
from split_tools import SplitTest, front_end, output_of, symbols

C_SOURCE, CPP_SOURCE = (INPUTS / "split.c").read_text(), (INPUTS / "split.cpp").read_text()


class Programs(SplitTest):
    def test_c_with_all_that_a_cut_could_break(self):
        for llvm in {"19", "22"} & set(VERSIONS):
            module = front_end(C_SOURCE, "-g", "-fcommon", llvm=llvm)
            whole, result = self.whole(module, llvm=llvm), self.split(module, llvm=llvm)
            self.assertGreater(len(result["parts"]), 10)
            self.assertEqual(symbols(output_of(result), "-g"), symbols(whole, "-g"))
            self.assertIn("t count", symbols(output_of(result)))
            expected = stock(self.link(whole))
            self.assertIn(b"early\nzulu\nalpha\nmike\nbravo\n1 2 3 4 5 ", expected)
            for linker in "bfd", "lld":
                self.assertEqual(stock(self.link(output_of(result), flags=(f"-fuse-ld={linker}",))), expected)

    def test_other_levels_and_section_options(self):
        module = front_end(C_SOURCE + "void defined_nowhere(void) {}\n")
        for fields in ({"passes": "default<O0>"}, {"passes": ""}, {"passes": "default<Os>"},
                       {"function_sections": "true"}, {"code_model": "large"}):
            whole, code = self.whole(module, **fields), output_of(self.split(module, **fields))
            self.assertEqual(symbols(code, "-g"), symbols(whole, "-g"), fields)
            self.assertEqual(*(stock(self.link(each, flags=("-fuse-ld=lld",))) for each in (code, whole)), fields)
            self.assertEqual(b".text.main" in code, "function_sections" in fields)

    def test_other_architectures_give_the_same_symbols(self):
        source = re.sub(r"#include.*|.*(ifunc|dispatched\(\)).*", "", C_SOURCE)
        source = "int puts(const char *), printf(const char *, ...);\n" + source
        for target in "i686-linux-gnu", "aarch64-linux-gnu", "armv7-linux-gnueabihf", "riscv64-linux-gnu":
            module = front_end(source, f"--target={target}")
            code = output_of(self.split(module))
            self.assertEqual(symbols(code, "-g"), symbols(self.whole(module), "-g"), target)
            (self.folder / "a.o").write_bytes(code)
            stock("ld.lld-22", "-shared", self.folder / "a.o", "-o", self.folder / "a.so")

    def test_cpp_with_exceptions(self):
        module = front_end(CPP_SOURCE, "-g", "-std=c++17", language="c++")
        whole, code = self.whole(module), output_of(self.split(module))
        expected = stock(self.link(whole))
        self.assertIn(b"7\nstart scope 2\nend scope 2\nlogic error after 2\n", expected)
        self.assertEqual([s for s in symbols(code, "-g") if s[0] not in "WV"],
                         [s for s in symbols(whole, "-g") if s[0] not in "WV"])
        self.assertIn(b"No errors", stock("llvm-dwarfdump-22", "--verify", "-", stdin=code))
        # Another object has the same inline functions, and the linker may choose either's.
        other = self.whole(front_end(CPP_SOURCE.replace("int main", "int unused").replace("report", "tell")
                                     .replace("Loud::Loud(", "inline Loud::Loud(").replace("Loud zulu(", "//")
                                     .replace("static Loud alpha(", "//"), "-std=c++17", language="c++"))
        for flags in ("-fuse-ld=bfd",), ("-fuse-ld=lld", "-Wl,--gc-sections"):
            self.assertEqual(stock(self.link(code, flags=flags)), expected)
            for objects in ((code, other), (whole, other)), ((other, code), (other, whole)):
                self.assertEqual(*(stock(self.link(*pair, flags=flags)) for pair in objects))

    def test_two_objects_with_equal_static_names(self):
        source = ("static int state = %d;\n__attribute__((noinline)) static int next(void) { return state++; }\n"
                  "int %s(void) { return next() + next(); }\n")
        main = 'int one(void), two(void), printf(const char *, ...);\nint main() { printf("%d %d", one(), two()); }'
        sources = source % (1, "one"), source % (10, "two"), main
        self.assertEqual(stock(self.link(*(output_of(self.split(front_end(each))) for each in sources))), b"3 21")

    def test_symbols_named_after_a_static_one_are_local_too(self):
        for source, flag in (("static __thread int count = 1; int f(void) { return count++; }",
                              "--target=aarch64-linux-android24"),
                             ("static int g(int x) { return x * 3; } void *f(void) { return g; }", "-fsanitize=kcfi")):
            module = front_end(source, flag)
            code = output_of(self.split(module))
            self.assertRegex(" ".join(symbols(code)), "[dt] (__emutls_v.count|__cfi_g)")
            self.assertEqual(symbols(code, "-g"), symbols(self.whole(module), "-g"))

    def test_a_named_section_keeps_its_order(self):
        source = """int printf(const char *, ...);
            #pragma clang section data="numbers"
            int one = 1, two = 2, three = 3, four = 4, five = 5;
            #pragma clang section data=""
            #define IN_RAM __attribute__((section("ram")))
            IN_RAM int first(int x) { return x + 1; }
            IN_RAM __attribute__((noinline)) static int second(int x) { return x * x; }
            IN_RAM static int inlined(int x) { return x - 1; }
            IN_RAM int third(int x) { return second(x) + 3; }
            IN_RAM void end_marker(void) {}
            void wrong_size(void);
            IN_RAM __attribute__((always_inline)) static int load(int n) { if (n != 4) wrong_size(); return 0; }
            extern int __start_numbers[], __stop_numbers[];
            int main(int count, char **words) {
                for (int *each = __start_numbers; each < __stop_numbers; each++) printf("%d", *each);
                return second(inlined(count)) + load(4);
            }"""
        for llvm in {"19", "22"} & set(VERSIONS):
            module = front_end(source, llvm=llvm)
            orders = []
            for code in self.whole(module, llvm=llvm), output_of(self.split(module, llvm=llvm)):
                program = self.link(code)
                self.assertEqual(stock(program), b"12345")
                orders.append(re.findall(r" (first|second|third|end_marker)\n", stock("nm", "-n", program).decode()))
            self.assertEqual((len(orders[0]), orders[1]), (4, orders[0]))

    def test_gdb_steps_from_part_to_part(self):
        (self.folder / "steps.c").write_text(
            "static int total = 5;\n__attribute__((noinline)) static int add(int amount) {\n"
            "    static int calls = 100;\n    total += amount;\n    return ++calls;\n}\n"
            "int main(int count, char **words) {\n    int first = add(count + 1);\n"
            "    return add(first) == total;\n}\n")
        module = stock("clang-22", "-g", "-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o", "-",
                       self.folder / "steps.c")
        code = output_of(self.split(module))
        self.assertIn(b"No errors", stock("llvm-dwarfdump-22", "--verify", "-", stdin=code))
        commands = "break main", "run", "step", "print amount", "print calls", "next", "print total", "backtrace"
        shown = stock("gdb", "-batch", "-nx", *(f"-ex={command}" for command in commands), self.link(code)).decode()
        self.assertRegex(shown, r"(?s)add \(amount=.*steps\.c:4.*\$1 = 2\n\$2 = 100\n5\s.*\$3 = 7\n.*#1 .* main .*c:8")

    def test_duktape_runs_a_script(self):
        programs = ROOT / "tests/bench/programs"
        engine = front_end(Path("/usr/share/duktape/duktape.c").read_text(), "-I/usr/share/duktape")
        driver = self.whole(front_end((programs / "script.c").read_text()))
        program = self.link(output_of(self.split(engine)), driver)
        script = (programs / "script.js").read_text()
        self.assertEqual(stock(program, script), stock("node", "--print", script))

    def test_csmith_programs_print_the_same(self):
        for seed in 1, 2, 3, 4, 5, 6:
            source = subprocess.run(["csmith", "--seed", str(seed)], cwd=self.folder, capture_output=True, check=True)
            module = front_end(source.stdout.decode(), "-I/usr/include/csmith")
            printed = stock(self.link(self.whole(module)))
            self.assertIn(b"checksum", printed)
            self.assertEqual(stock(self.link(output_of(self.split(module)))), printed, seed)

    def test_a_function_named_like_the_c_librarys_keeps_its_own_meaning(self):
        module = front_end("static char pool[65536]; static unsigned long used; void *volatile keep;\n"
                           "__attribute__((noinline)) void *malloc(unsigned long n)"
                           "{ return pool + (used += n) - n; }\n"
                           "int main(void) { unsigned long was = used; keep = malloc(32); return used - was - 32; }")
        self.assertEqual(subprocess.run([self.link(output_of(self.split(module)))]).returncode, 0)

    def test_dead_code_with_pairs_of_relocations_links(self):
        source = ("%s int n; static int verbose;\n__attribute__((noinline)) static int trace(void) { return ++n; }\n"
                  "int main(void) { return verbose ? trace() : 0; }")
        code = output_of(self.split(front_end(source % "static __thread")))
        self.assertEqual(stock(self.link(code, flags=("-fuse-ld=bfd",))), b"")
        (self.folder / "a.o").write_bytes(output_of(self.split(front_end(source % "extern", "--target=riscv64"))))
        stock("ld.lld-22", "-shared", self.folder / "a.o", "-o", self.folder / "a.so")

    def test_a_string_has_one_address(self):
        source = ('static const char *const NONE = "the sentinel that means no value at all, ok.....";\n'
                  "__attribute__((noinline)) const char *get(void) { return NONE; }\n"
                  "int is_none(const char *p, char *o) { __builtin_memcpy(o, NONE, 40); return p == NONE; }")
        for target in "x86_64", "aarch64", "riscv64", "armv7", "powerpc64le":
            (self.folder / "a.o").write_bytes(output_of(self.split(front_end(source, f"--target={target}-linux-gnu"))))
            linked = stock("ld.lld-22", "-shared", self.folder / "a.o", "-o", "-")
            self.assertEqual(linked.count(b"the sentinel that means no value at all, ok.....\0"), 1, target)
